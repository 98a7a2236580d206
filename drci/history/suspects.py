"""Which commits may have begun a break, and whether the evidence leaves just one."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from drci.model.ci import Commit, Pull, Repo
from drci.model.failure import Failure, Kind, Reading
from drci.model.history import Execution, Extent, Need, identity
from drci.triage.case import same_file
from drci.triage.episodes import Episode, hides
from drci.triage.timeline import Timeline

_PULL_IN_TITLE = re.compile(r"\(#(\d{1,9})\)$|^Merge pull request #(\d{1,9})")
_CHOOSES_PACKAGES = re.compile(
    r"(?i)requirements|constraints|environment|dockerfile|gemfile|pipfile|install|lock|^\.github/|^\.?ci/"
    r"|\.(toml|ini|cfg|gradle|kts|mod|sum|csproj|props|sh)$|(^|/)(setup\.py|package\.json|pom\.xml|makefile)$"
)
_PROSE = re.compile(r"(?i)\.(md|rst|adoc|png|jpg)$")

PackageChange = tuple[str, str, str]
"""A package's name, its version in the last good run, and its version in the first bad one."""


class Origin(StrEnum):
    """What the evidence says about the start of a break."""

    ONE_COMMIT = "one_commit"
    SEVERAL_COMMITS = "several_commits"  # the jobs were cancelled, skipped or stopped by another error in between
    BEFORE_HISTORY = "before_history"  # no earlier run without it is known
    SEEN_ONCE = "seen_once"  # so it may be a flake
    COMMIT_OR_OUTSIDE = "commit_or_outside"  # something outside the code may have changed at the same time
    OUTSIDE = "outside"  # no commit began it, as after a dependency's release


@dataclass(frozen=True, slots=True)
class Suspect:
    commit: Commit
    pull: int | None  # the PR that it was merged from
    author: str  # of that PR, or else of the commit
    merged: bool = False  # GitHub says that this PR made the commit; otherwise only the commit's title does


@dataclass(frozen=True, slots=True)
class Start:
    """How one episode of a failure began."""

    origin: Origin
    last_good: int | None  # a place on the trunk
    package_changes: tuple[PackageChange, ...] = ()
    unread: tuple[Need, ...] = ()  # what could tell more


@dataclass(frozen=True)
class BreakEvidence:
    """The evidence from which a break's start is worked out."""

    repo: Repo
    timeline: Timeline
    pulls: Mapping[str, Pull]  # by commit
    on_pulls: Mapping[str | None, Sequence[Execution]]  # the PRs' executions that have a failure, by its identity
    readings: Mapping[int, Reading]  # by execution, of those that `compared` names
    files: Mapping[str, tuple[str, ...]]  # that a commit changes, where they have been read
    merge_bases: Mapping[int, str]  # by execution, where an open PR's bare head was checked out

    def tested(self, execution: Execution) -> int:
        """The place of the newest trunk commit in the code that it ran on; -1 if unknown."""
        merge_base = self.merge_bases.get(execution.id, "")
        return self.timeline.chain.places.get(merge_base, self.timeline.code_of(execution))

    def suspect(self, commit: Commit) -> Suspect:
        if (pull := self.pulls.get(commit.sha)) and pull.merge_commit == commit.sha:
            return Suspect(commit, pull.number, pull.author, merged=True)
        in_title = _PULL_IN_TITLE.search(commit.title)
        return Suspect(commit, int(in_title[1] or in_title[2]) if in_title else None, commit.author)

    def start_of(self, failure: Failure, episode: Episode) -> Start:
        timeline, first = self.timeline, self.timeline.code_of(episode.seen[0])
        clean = last_clean(timeline, failure, episode)
        good = max((place for each in clean if (place := timeline.code_of(each)) < first), default=None)
        if _came_or_went_by_itself(episode, clean) and episode.is_break:
            return Start(Origin.OUTSIDE, good)
        if good is None:
            return Start(Origin.BEFORE_HISTORY if episode.is_break else Origin.SEEN_ONCE, None)
        commits = timeline.chain.commits[good + 1 : first + 1]
        witnesses = self._failed_without(commits, failure, clean[-1], good)
        if len({pull.author for pull in witnesses}) > 1 or any(pull.merged_at for pull in witnesses):
            return Start(Origin.OUTSIDE, good)
        if not episode.is_break:
            return Start(Origin.SEEN_ONCE, good)
        changes, unread = self._package_changes(failure, episode)
        unread += [
            Need(each.sha, files=True)
            for each in commits
            if each.sha not in self.files and (changes or len(commits) == 1)
        ]
        files = {path for each in commits for path in self.files.get(each.sha, ())}
        if any(map(_CHOOSES_PACKAGES.search, files)):  # then other packages are the commit's doing
            changes = ()
        only_prose = bool(files) and failure.test is not None and _cannot_matter(files, failure)
        if changes and not unread and (only_prose or self._names_a_package(failure, episode, changes, files)):
            return Start(Origin.OUTSIDE, good, changes)
        if len(commits) > 1:
            return Start(Origin.SEVERAL_COMMITS, good, changes, tuple(unread))
        in_doubt = witnesses or changes or only_prose or any(need.green for need in unread)
        return Start(Origin.COMMIT_OR_OUTSIDE if in_doubt else Origin.ONE_COMMIT, good, changes, tuple(unread))

    def _failed_without(self, commits: Sequence[Commit], failure: Failure, clean: Execution, good: int) -> list[Pull]:
        """The PRs that had the failure on code from before those commits, after that code had passed."""
        theirs = {name for each in map(self.suspect, commits) for name in (each.author, each.commit.author)}
        had_it = (self.timeline.code_of(each) for each in self.timeline.sightings[identity(failure)] if each.on_trunk)
        earlier_break = max((place for place in had_it if place <= good), default=-1)
        before = (
            each
            for each in self.on_pulls.get(identity(failure), ())
            if earlier_break < self.tested(each) <= good and each.began > clean.began
        )
        # The commits' own PRs, with their stacks and their copies, hold that code before it lands.
        return [pull for each in before if (pull := self.pulls.get(each.sha)) and pull.author not in theirs]

    def _package_changes(self, failure: Failure, episode: Episode) -> tuple[tuple[PackageChange, ...], list[Need]]:
        bad, good = compared(self.timeline, failure, episode)
        now = self.readings[bad.id].packages if bad.id in self.readings else ()
        if good is None or not now:
            return (), []
        if good.id not in self.readings:
            return (), [Need(good.sha, *good.job, green=good.extent is Extent.PASSED)]
        then, own = dict(self.readings[good.id].packages), _squashed(self.repo.name.partition("/")[2])
        # The project's own version may change with every commit.
        others = ((name, version) for name, version in now if _squashed(name) != own and bad.sha[:7] not in version)
        return tuple((name, then[name], version) for name, version in others if then.get(name, version) != version), []

    def _names_a_package(
        self, failure: Failure, episode: Episode, changes: Sequence[PackageChange], files: Collection[str]
    ) -> bool:
        """Whether the error is about a package that changed, and in no file that the commits edit."""
        logged = [each for each in self.readings[episode.seen[0].id].failures if identity(each) == identity(failure)]
        text = " ".join(f"{each.headline} {each.excerpt}" for each in logged)
        words = set(map(_squashed, re.findall(r"[\w-]+", text)))
        in_the_error = any(path.rpartition("/")[2] in text or same_file(path, failure.file or "") for path in files)
        return not in_the_error and any(_squashed(name) in words for name, _, _ in changes)


def last_clean(timeline: Timeline, failure: Failure, episode: Episode) -> list[Execution]:
    """For each job, its last trunk execution before the episode that would have shown the failure. Oldest first."""
    first, found = _order(timeline, episode.seen[0]), []
    for job in episode.jobs:
        for each in sorted(timeline.on_trunk(job), key=lambda each: _order(timeline, each), reverse=True):
            if _order(timeline, each) >= first or not timeline.is_conclusive(each, failure):
                continue
            if timeline.shows(each, failure):
                break
            if not hides(each, failure):
                found.append(each)
                break
    return sorted(found, key=lambda each: _order(timeline, each))


def compared(timeline: Timeline, failure: Failure, episode: Episode) -> tuple[Execution, Execution | None]:
    """The first bad execution, and the last good one of the same job."""
    bad = episode.seen[0]
    return bad, next((each for each in last_clean(timeline, failure, episode) if each.job == bad.job), None)


def _order(timeline: Timeline, execution: Execution) -> tuple[int, float]:
    return timeline.code_of(execution), execution.time.timestamp()


def _came_or_went_by_itself(episode: Episode, clean: Sequence[Execution]) -> bool:
    """Whether one job both had it and did not have it at one commit."""
    failed = {(each.job, each.sha) for each in episode.seen}
    return any((each.job, each.sha) in failed for each in (*clean, episode.after) if each)


def _cannot_matter(files: Collection[str], failure: Failure) -> bool:
    named = any(path.rpartition("/")[2] in failure.headline for path in files)
    return failure.kind is not Kind.LINT and not named and all(map(_PROSE.search, files))


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
