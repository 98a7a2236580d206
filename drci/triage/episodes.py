"""What "broken", "fixed" and "flaky" mean. Triage, the trunk's page, the flaky ranking and the audit all ask here.

A failure's sightings on good code fall into episodes. An episode is a break if chance does not explain it, and is fixed
by the first execution after it that ran the test and did not fail it. Every other sighting that went away is a flake.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import comb

from drci.model.ci import JobKey
from drci.model.failure import Failure, Kind
from drci.model.history import Execution, Need, identity
from drci.triage.chain import is_revert
from drci.triage.timeline import Timeline

REPEATABLE = (Kind.BUILD, Kind.LINT)  # the same code gives the same result
RECURRENT = 3  # a failure with this many other episodes has a rate by which to judge this one
BY_CHANCE = 0.003  # an episode is a break when that rate would give fewer than this many like it in the window
_ABOUT_THE_PULL = re.compile(r"(?i)\b(pull.request|pr|labels?|title|milestone|description|changelog|approvals?)\b")

Order = Callable[[Execution], tuple[int, datetime]]


@dataclass(frozen=True, slots=True)
class Episode:
    """Executions that show a failure with no clean one between them, joined across the jobs that have it."""

    seen: tuple[Execution, ...]  # in order
    before: Execution | None  # the last clean execution before it
    after: Execution | None  # the first one after it; None while it goes on
    longest: int = 1  # streak of one job
    is_break: bool = False

    @property
    def jobs(self) -> set[JobKey]:
        return {execution.job for execution in self.seen}

    def covers(self, time: datetime) -> bool:
        return not ((self.before and time < self.before.time) or (self.after and time > self.after.began))


@dataclass(frozen=True, slots=True)
class Past:
    """All that history says about one failure."""

    on_trunk: tuple[Episode, ...]  # stretches of the trunk's commits
    in_time: tuple[Episode, ...]  # stretches of time, on the trunk and on merged PRs alike
    flakes: tuple[Execution, ...]  # where it struck good code outside any break, or went on a rerun; newest first
    unread: tuple[Need, ...]  # what could yet show that those few flakes were a break

    @property
    def breaks(self) -> list[Episode]:
        return [episode for episode in self.on_trunk if episode.is_break]

    def breaks_the_trunk(self, episode: Episode) -> bool:
        """A single sighting that has not gone away counts as a break, unless the failure is known as a flake."""
        return episode.is_break or (episode.after is None and not self.flakes)


def past_of(timeline: Timeline, failure: Failure) -> Past:
    """Where the trunk is not the default branch, the flakes of that branch count too."""
    key, own = identity(failure), timeline.history.branch
    others = {each.branch for each in timeline.sightings.get(key, ()) if timeline.place(each) is None} - {own}
    past, *elsewhere = (_past_on(timeline, failure, branch) for branch in (own, *others))
    flakes = {each.id: each for each in (*past.flakes, *(flake for other in elsewhere for flake in other.flakes))}
    breaks = [each for one in (past, *elsewhere) for each in one.in_time if each.is_break and _spans_commits(each)]
    for each in timeline.passed_later.get(key, ()):
        # A rerun also passes once a dependency is mended, or once the PR has the label that the job asks for.
        if not any(episode.covers(each.began) for episode in breaks) and not _checks_the_pull(timeline, each, failure):
            flakes[each.id] = each
    recent = (each for each in flakes.values() if each.time >= timeline.history.since)
    return replace(past, flakes=tuple(sorted(recent, key=lambda each: (each.began, each.id), reverse=True)))


def fix_of(timeline: Timeline, failure: Failure, episode: Episode) -> Execution | None:
    """The first trunk execution after the episode that got as far, and in which the test failed in no way."""
    if episode.after is None:
        return None
    results = timeline.results(episode.after.job, failure)
    later = (results[place] for place in sorted(results) if place >= timeline.code_of(episode.after))
    return next((each for each in later if not timeline.shows(each, failure) and not hides(each, failure)), None)


def hides(execution: Execution, failure: Failure) -> bool:
    """Whether the same test failed there. Behind another error, this one may still be."""
    return failure.test is not None and any(other.test == failure.test for other in execution.failures)


def _past_on(timeline: Timeline, failure: Failure, branch: str | None) -> Past:
    is_own = branch == timeline.history.branch

    def belongs(each: Execution) -> bool:
        return is_own if timeline.place(each) is not None else each.branch == branch

    sightings = list(filter(belongs, timeline.sightings.get(identity(failure), ())))
    jobs = sorted({each.job for each in sightings})
    good = [[e for e in timeline.of_job(job) if belongs(e) and timeline.is_conclusive(e, failure)] for job in jobs]
    trunk = [[each for each in of_job if each.on_trunk] for of_job in good]
    on_trunk = _episodes(timeline, failure, trunk, lambda each: (timeline.place(each) or 0, each.time))
    in_time = _episodes(timeline, failure, good, lambda each: (0, each.time))
    unread: list[Need] = []
    if is_own and len(in_time) <= RECURRENT:
        on_trunk = [_by_its_files(timeline, episode, unread) for episode in on_trunk]
        unread += [need for each in on_trunk if not each.is_break for need in _unread_beside(timeline, each)]
    no_flakes = [each for each in (*on_trunk, *in_time) if each.is_break] + [e for e in in_time if e.after is None]
    excluded = {each.id for episode in no_flakes for each in episode.seen}
    flakes = [each for each in sightings if each.id not in excluded and failure.kind not in REPEATABLE]
    flakes = [each for each in flakes if each.on_trunk or _trunk_was_clean(timeline, each, failure, on_trunk)]
    if len(flakes) == 1 and timeline.code_of(flakes[0]) not in timeline.results(flakes[0].job, failure) and is_own:
        flakes = []  # on a merged PR alone, it may be a break that no run of the trunk met
    return Past(tuple(on_trunk), tuple(in_time), tuple(flakes), tuple(unread))


def _episodes(timeline: Timeline, failure: Failure, of_jobs: Sequence[list[Execution]], order: Order) -> list[Episode]:
    """`of_jobs` holds the conclusive executions of each job that ever had the failure."""
    streaks = [each for of_job in of_jobs for each in _streaks(timeline, failure, sorted(of_job, key=order))]
    groups: list[list[Episode]] = []
    end = None
    for streak in sorted(streaks, key=lambda each: order(each.seen[0])):
        # A streak joins a group if it began before anything showed that the group had ended.
        start = streak.seen[0]
        if not groups or (end is not None and (order(end) <= order(start) or end.sha == start.sha)):
            groups.append([])
        groups[-1].append(streak)
        end = _joined(groups[-1], order).after
    streaks_of = Counter(streak.seen[0].job for streak in streaks)
    total = sum(map(timeline.executions_of, streaks_of))
    found = []
    for group in groups:
        episode = _joined(group, order)
        if failure.kind in REPEATABLE:
            is_break = True
        elif len(groups) <= RECURRENT:
            is_break = _is_rare_break(timeline, episode)
        else:
            rate = (len(streaks) - len(group)) / max(total, len(streaks))
            is_break = len(streaks) * _chance_of(episode, rate, len(streaks_of)) < BY_CHANCE
        found.append(replace(episode, is_break=is_break))
    return found


def _streaks(timeline: Timeline, failure: Failure, of_job: Sequence[Execution]) -> Iterator[Episode]:
    seen: list[Execution] = []
    before = None
    for execution in of_job:
        if timeline.shows(execution, failure):
            seen.append(execution)
            continue
        if seen:
            yield Episode(tuple(seen), before, execution, len(seen))
        seen, before = [], execution
    if seen:
        yield Episode(tuple(seen), before, None, len(seen))


def _joined(streaks: Sequence[Episode], order: Order) -> Episode:
    if len(streaks) == 1:
        return streaks[0]
    seen = sorted((execution for streak in streaks for execution in streak.seen), key=order)
    before = [each.before for each in streaks if each.before and order(each.before) <= order(seen[0])]
    after = [each.after for each in streaks if each.after and order(each.after) >= order(seen[-1])]
    longest = max(streak.longest for streak in streaks)
    return Episode(tuple(seen), max(before, key=order, default=None), min(after, key=order, default=None), longest)


def _is_rare_break(timeline: Timeline, episode: Episode) -> bool:
    """For a failure too rare to have a rate. Twice is enough, unless it came or went with no change of code."""
    first, last, before, after = episode.seen[0], episode.seen[-1], episode.before, episode.after
    place = timeline.place(after) if after else None
    if after and place is not None and after.sha != last.sha and is_revert(timeline.chain.commits[place]):
        return True
    same_code = (before and before.sha == first.sha) or (after and after.sha == last.sha)
    return len(episode.seen) > (2 if same_code else 1)


def _chance_of(episode: Episode, rate: float, jobs: int) -> float:
    """That a flake of this rate, which has struck once, goes on to so long a streak or to so many jobs of one run."""
    in_run = defaultdict(set)
    for each in episode.seen:
        in_run[each.sha, each.run_id].add(each.job)
    widest = max(map(len, in_run.values()))
    return min(rate ** (episode.longest - 1), comb(jobs - 1, widest - 1) * rate ** (widest - 1))


def _by_its_files(timeline: Timeline, episode: Episode, unread: list[Need]) -> Episode:
    """A failure that came and went with edits to one file was a break. A file that every commit edits shows nothing."""
    before, first, after = episode.before, episode.seen[0], episode.after
    if episode.is_break or not (before and after) or before.sha == first.sha or after.sha == episode.seen[-1].sha:
        return episode
    files, shas = timeline.history.files, (first.sha, after.sha, before.sha)
    if missing := [Need(sha, files=True) for sha in shas if sha not in files]:
        unread += missing
        return episode
    began_with, ended_with, earlier = (set(files[sha]) for sha in shas)
    return replace(episode, is_break=bool(began_with & ended_with - earlier))


def _unread_beside(timeline: Timeline, episode: Episode) -> list[Need]:
    """Until the runs next to it are read, it may be longer than it looks."""
    if episode.after is None:
        return []
    first, last = episode.seen[0], episode.seen[-1]
    start = timeline.code_of(episode.before) if episode.before else -1
    earlier = timeline.unread(first.job, range(timeline.code_of(first) - 1, start, -1))
    return earlier[:1] + timeline.unread(last.job, range(timeline.code_of(last) + 1, timeline.code_of(episode.after)))


def _trunk_was_clean(timeline: Timeline, sighting: Execution, failure: Failure, on_trunk: Sequence[Episode]) -> bool:
    """Whether a merged PR's failure was its own bad luck, and neither a break that it had from the trunk nor a policy.

    A PR may have been tested on an old trunk, so where that commit is unknown, any break of the trunk may be the cause.
    """
    breaks, tested = [each for each in on_trunk if each.is_break], timeline.code_of(sighting)
    if failure.test is None or _checks_the_pull(timeline, sighting, failure) or (tested < 0 and breaks):
        return False
    for episode in breaks:
        start = timeline.code_of(episode.before) if episode.before else -1
        if start < tested and (episode.after is None or tested < timeline.code_of(episode.after)):
            return False
    place = tested if tested >= 0 else timeline.chain.tip_at(sighting.time)
    return place is not None and not timeline.unread(sighting.job, range(place, place + 1))


def _checks_the_pull(timeline: Timeline, execution: Execution, failure: Failure) -> bool:
    """Whether the failure is likely about a PR's labels or title. Two of three signs make it so."""
    signs = (
        failure.kind not in (Kind.TEST, Kind.CRASH, Kind.TIMEOUT),
        not timeline.runs_on_trunk(execution.job),
        _ABOUT_THE_PULL.search(f"{execution.full_name} {failure.headline}") is not None,
    )
    return not execution.on_trunk and sum(signs) >= 2


def _spans_commits(episode: Episode) -> bool:
    return len({each.sha for each in episode.seen}) > 1
