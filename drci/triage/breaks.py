"""Joins failures that began and ended together into breaks, and finds the commits that may have begun each."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from drci.model.ci import Commit, JobKey, Pull
from drci.model.failure import Failure, Kind
from drci.model.history import BreakState, History, Need, identity
from drci.model.triggers import passes
from drci.model.trunk import Break, BreakPart, FailureSummary, Origin, PackageChange, PullSighting, Suspect
from drci.triage.chain import pull_in_title
from drci.triage.edits import chooses_packages, is_prose, same_file
from drci.triage.packages import names_one_of
from drci.triage.timeline import Timeline

READ_BEFORE = 20  # so many commits before a break must be read, since they may show that it is a flake
MOST_FILTERED = 50  # suspects whose files are read, to hold them against a workflow's path filter
MOST_FILES = 300  # a path filter looks at no more of a commit's files, and drci reads no more
_STRENGTH = {origin: rank for rank, origin in enumerate(Origin)}


@dataclass(frozen=True)
class Surroundings:
    """The facts about PRs and workflows that bear on a break. They change often, so they are not stored with it."""

    history: History  # the trunk's commits, what is unread at them, and the suspects' files
    pulls: Mapping[str, Pull]  # the PR that each commit was pushed to or merged from
    merge_bases: Mapping[str, str]  # the merge base of each PR commit
    fixing_pulls: Mapping[str, Collection[int]]  # the open PRs that mend a failure, by its identity
    paths: Mapping[str, tuple[str, ...]]  # each workflow's path filter for pushes
    retired: Mapping[JobKey, datetime]  # the jobs that no longer run, and when each last did

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.history)

    def place(self, sha: str | None) -> int:
        """Returns a commit's index on the trunk, or -1 if it is unknown or older than those at hand."""
        return self.timeline.chain.places.get(sha or "", -1)

    def tested(self, sighting: PullSighting) -> int:
        """Returns the place of the newest trunk commit in the code that a PR's job ran on."""
        return self.place(self.merge_bases.get(sighting.sha) if sighting.bare else sighting.merged_into)

    def suspect(self, commit: Commit) -> Suspect:
        if (pull := self.pulls.get(commit.sha)) and pull.merge_commit == commit.sha:
            return Suspect(commit, pull.number, pull.author, merged=True)
        return Suspect(commit, pull_in_title(commit), commit.author)


@dataclass(frozen=True, slots=True)
class _Start:
    origin: Origin
    last_good: int  # a place on the trunk, or -1
    suspects: Sequence[Commit]
    package_changes: tuple[PackageChange, ...] = ()
    unread: Sequence[Need] = ()


@dataclass(frozen=True, slots=True)
class _Share:
    """One failure's part in a break, with what that part alone says about the start."""

    summary: FailureSummary
    part: BreakPart
    start: _Start


def find_breaks(parts: Iterable[tuple[FailureSummary, BreakPart]], around: Surroundings) -> list[Break]:
    """Returns the breaks that last, and then those that ended within the window, each newest first."""
    alike: dict[Hashable, list[_Share]] = defaultdict(list)
    for summary, stored in parts:
        part = _unless_retired(stored, around.retired)
        if around.place(part.last_bad) >= 0 and (part.ended_at is None or part.ended_at >= around.history.since):
            error = summary.failure.error_signature or identity(summary.failure)
            share = _Share(summary, part, _start(summary, part, around))
            alike[part.first_bad, part.state, part.ended_in, error].append(share)
    # Other errors belong to the same break only if they have the same suspects.
    together: dict[Hashable, list[_Share]] = defaultdict(list)
    for shares in alike.values():
        part, start = shares[0].part, _common_start(shares)
        suspects = None if start.origin is Origin.OUTSIDE else start.last_good
        together[part.first_bad, part.state, part.ended_in, suspects] += shares
    breaks = [_break(shares, around) for shares in together.values()]
    return sorted(breaks, key=lambda one: (not one.lasts, -around.place(one.first_bad.sha), one.headline))


def retired_jobs(days: Mapping[JobKey, Collection[int]]) -> set[JobKey]:
    """Returns the jobs that have been away for twice as long as ever before, given the days on which each ran.

    Only days on which the trunk ran anything are counted. A job with no name stands for its workflow's unlisted green
    runs, in which any of its jobs may have run.
    """
    active = {day: number for number, day in enumerate(sorted(set().union(*days.values())))}
    retired = set()
    for job, ran in days.items():
        numbers = sorted({active[day] for day in (*ran, *days.get((job[0], ""), ()))})
        longest = max((later - earlier for earlier, later in pairwise(numbers)), default=numbers[0] + 1)
        if len(active) - 1 - numbers[-1] >= 2 * longest:
            retired.add(job)
    return retired


def rules_out(paths: Mapping[str, tuple[str, ...]], workflow: str, files: Sequence[str] | None) -> bool:
    """Tells whether a workflow's path filter keeps it from running on a commit that changes those files."""
    if not files or len(files) >= MOST_FILES or workflow not in paths:
        return False
    return not any(passes(paths[workflow], file) for file in files)


def _unless_retired(part: BreakPart, retired: Mapping[JobKey, datetime]) -> BreakPart:
    if part.state is not BreakState.BROKEN or not all(execution.job in retired for execution in part.jobs):
        return part
    return replace(part, state=BreakState.GONE, ended_at=max(retired[execution.job] for execution in part.jobs))


def _common_start(shares: Sequence[_Share]) -> _Start:
    """Returns the best-supported start among a break's failures, which holds for all of them."""
    return min((share.start for share in shares), key=lambda start: (_STRENGTH[start.origin], -start.last_good))


def _break(shares: Sequence[_Share], around: Surroundings) -> Break:
    commits, start, part = around.history.commits, _common_start(shares), shares[0].part
    last, ended_in = max(around.place(share.part.last_bad) for share in shares), around.place(part.ended_in)
    end = len(commits) if part.state is BreakState.BROKEN else ended_in if ended_in >= 0 else last + 1
    first, failures = max(0, around.place(part.first_bad)), tuple(share.summary.failure for share in shares)
    places = range(min(first, start.last_good + 1), end)
    jobs = {execution.job: execution for share in reversed(shares) for execution in share.part.jobs}
    hurt = {number for share in shares for number in _hurt_pulls(share, start, places, around)}
    fixing = {number for failure in failures for number in around.fixing_pulls.get(identity(failure) or "", ())}
    about_the_end = [need for share in shares for need in share.part.unread]
    return Break(
        failures=failures,
        jobs=tuple(sorted(jobs.values(), key=lambda execution: execution.full_name)),
        last_good=commits[start.last_good] if start.last_good >= 0 else None,
        first_bad=commits[first],
        last_bad=commits[last],
        since=min(share.part.since for share in shares),
        state=part.state,
        ended_in=commits[ended_in] if ended_in >= 0 and part.state is not BreakState.GONE else None,
        ended_at=part.ended_at,
        places=places,
        origin=start.origin,
        suspects=tuple(map(around.suspect, start.suspects)),
        pulls=tuple(sorted(hurt, reverse=True)),
        fixing_pulls=tuple(sorted(fixing - hurt, reverse=True)) if part.state is BreakState.BROKEN else (),
        package_changes=start.package_changes,
        unread=tuple(dict.fromkeys((*about_the_end, *start.unread))),
        end_is_assumed=part.state is not BreakState.BROKEN and any(n.sha == part.ended_in for n in about_the_end),
    )


def _start(summary: FailureSummary, part: BreakPart, around: Surroundings) -> _Start:
    onset, history = part.onset, around.history
    first, good = max(0, around.place(part.first_bad)), around.place(onset.last_good)
    commits: Sequence[Commit] = history.commits[good + 1 : first + 1]
    if onset.by_itself and part.is_break and not part.may_be_flake:
        return _Start(Origin.OUTSIDE, good, ())
    witnesses = _failed_without(summary, part, commits, around) if good >= 0 and not part.may_be_flake else []
    if len({pull.author for pull in witnesses}) > 1 or any(pull.merged_at for pull in witnesses):
        return _Start(Origin.OUTSIDE, good, ())
    unread = [*onset.unread, *_unread_before(part, good, first, around)]
    if good >= 0 and len(commits) > 1:
        commits = _within_filters(commits, {execution.job[0] for execution in part.jobs}, around, unread)
    if not part.is_break or part.may_be_flake or good < 0:
        origin = Origin.KNOWN_FLAKE if part.may_be_flake else Origin.BEFORE_HISTORY
        return _Start(origin if part.is_break else Origin.SEEN_ONCE, good, commits, (), unread)
    changes, failure = onset.package_changes, summary.failure
    unknown = [commit.sha for commit in commits if commit.sha not in history.files]
    unread += [Need(sha, files=True) for sha in unknown if changes or len(commits) == 1]
    files = {path for commit in commits for path in history.files.get(commit.sha, ())}
    if any(map(chooses_packages, files)):  # then other packages are the commit's doing
        changes = ()
    only_prose = bool(files) and failure.test is not None and _cannot_matter(files, failure)
    if changes and not unknown and (only_prose or _is_about_a_package(failure, onset.error, changes, files)):
        return _Start(Origin.OUTSIDE, good, (), changes)
    if len(commits) > 1:
        origin = Origin.SEVERAL_COMMITS
    elif witnesses or changes or only_prose:
        origin = Origin.COMMIT_OR_OUTSIDE
    else:
        origin = Origin.BEING_READ if unread else Origin.ONE_COMMIT
    return _Start(origin, good, commits, changes, unread)


def _unread_before(part: BreakPart, good: int, first: int, around: Surroundings) -> list[Need]:
    """Returns the unread runs among the suspects, and those just before them that lie within the window."""
    timeline = around.timeline
    start = max(first - READ_BEFORE, timeline.chain.tip_at(around.history.since) or 0)
    places = range(first, min(start, good if good >= 0 else start) - 1, -1)
    needs = (need for execution in part.jobs for need in timeline.unread(execution.job, places))
    return list(dict.fromkeys(needs))[:READ_BEFORE]


def _within_filters(
    commits: Sequence[Commit], workflows: Collection[str], around: Surroundings, unread: list[Need]
) -> Sequence[Commit]:
    """Leaves out the commits that change nothing that the workflows are run for, as in a monorepo."""
    files = around.history.files
    if len(commits) > MOST_FILTERED or not all(workflow in around.paths for workflow in workflows):
        return commits
    unread += [Need(commit.sha, files=True) for commit in commits if commit.sha not in files]
    left = [one for one in commits if not all(rules_out(around.paths, w, files.get(one.sha)) for w in workflows)]
    return left or commits


def _failed_without(
    summary: FailureSummary, part: BreakPart, commits: Sequence[Commit], around: Surroundings
) -> list[Pull]:
    """Returns the PRs that had the failure on code from before those commits, after that code had passed."""
    onset = part.onset
    places = range(around.place(onset.earlier_sighting) + 1, around.place(onset.last_good) + 1)
    on_older_code = (seen for seen in summary.on_pulls if around.tested(seen) in places)
    pulls = [around.pulls.get(seen.sha) for seen in on_older_code if onset.passed_at and seen.began > onset.passed_at]
    # The commits' own PRs, with their stacks and their copies, hold that code before it lands.
    suspects = map(around.suspect, commits if pulls else ())
    theirs = {name for suspect in suspects for name in (suspect.author, suspect.commit.author)}
    return [pull for pull in pulls if pull and pull.author not in theirs]


def _is_about_a_package(failure: Failure, error: str, changes: Sequence[PackageChange], files: Collection[str]) -> bool:
    """Tells whether the error names a package that changed, and no file that the commits edit."""
    in_the_error = any(path.rpartition("/")[2] in error or same_file(path, failure.file or "") for path in files)
    return not in_the_error and names_one_of(error, changes)


def _cannot_matter(files: Collection[str], failure: Failure) -> bool:
    named = any(path.rpartition("/")[2] in failure.headline for path in files)
    return failure.kind is not Kind.LINT and not named and all(map(is_prose, files))


def _hurt_pulls(share: _Share, start: _Start, places: range, around: Surroundings) -> Iterable[int]:
    """Yields the open PRs whose head has the failure, and ran on the broken code or while an outside cause lasted."""
    before, after = share.part.clean_before, share.part.clean_after
    for seen in share.summary.on_pulls:
        pull = around.pulls.get(seen.sha)
        if pull and pull.open and pull.head_sha == seen.sha and not seen.passed_later:
            by_time = start.origin is Origin.OUTSIDE or around.tested(seen) < 0
            in_time = not ((before and seen.began < before) or (after and seen.began > after))
            if around.tested(seen) in places or (by_time and in_time):
                yield pull.number
