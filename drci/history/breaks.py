"""The stretches of commits over which a trunk was broken."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from drci.history.pasts import Pasts
from drci.history.suspects import BreakEvidence, Origin, PackageChange, Start, Suspect
from drci.model.ci import Commit
from drci.model.failure import Failure
from drci.model.history import Execution, Need, identity
from drci.triage.episodes import Episode, fix_of
from drci.triage.timeline import Timeline

# Among the failures of one break, the evidence about any of them holds for all. The strongest comes first.
_STRENGTH = (
    Origin.OUTSIDE,
    Origin.COMMIT_OR_OUTSIDE,
    Origin.ONE_COMMIT,
    Origin.SEVERAL_COMMITS,
    Origin.BEFORE_HISTORY,
    Origin.SEEN_ONCE,
)


@dataclass(frozen=True, slots=True)
class Break:
    """Failures that began together and ended together."""

    failures: tuple[Failure, ...]
    jobs: tuple[Execution, ...]  # each job that had them, in its first such run
    last_good: Commit | None  # None where the history holds no run without them before
    first_bad: Commit
    last_bad: Commit
    fixed_in: Commit | None  # None until the failing tests have run and passed
    places: range  # of the commits that may have it, including those at either end where the jobs did not run
    origin: Origin
    suspects: tuple[Suspect, ...]  # every commit that may have begun it, oldest first; none where no commit did
    pulls: tuple[int, ...]  # the open PRs that it is known to have failed, newest first
    package_changes: tuple[PackageChange, ...] = ()  # between the last good run and the first bad one
    unread: tuple[Need, ...] = ()  # what could tell more about its start

    @property
    def headline(self) -> str:
        return self.failures[0].headline

    @property
    def culprit(self) -> Suspect | None:
        return self.suspects[0] if self.origin is Origin.ONE_COMMIT else None

    @property
    def exact(self) -> bool:
        return self.culprit is not None

    @property
    def confirmed(self) -> bool:
        """It is known not to be a flake."""
        return self.origin is not Origin.SEEN_ONCE


@dataclass(frozen=True, slots=True)
class BrokenEpisode:
    """An episode that broke the trunk, with the failures that share it."""

    failures: list[Failure]
    episode: Episode
    fix: Execution | None


def broken_episodes(timeline: Timeline, pasts: Pasts, counts: Callable[[Execution], bool]) -> Iterator[BrokenEpisode]:
    """In the jobs that count."""
    for failures, past in pasts:
        for episode in past.on_trunk:
            if past.breaks_the_trunk(episode) and any(map(counts, episode.seen)):
                fix = fix_of(timeline, failures[0], episode)
                # One that a rerun of its first commit ended was never the code's.
                if fix is None or (fix.sha != episode.seen[0].sha and fix.time >= timeline.history.since):
                    yield BrokenEpisode(failures, episode, fix)


def find_breaks(evidence: BreakEvidence, episodes: Sequence[BrokenEpisode]) -> list[Break]:
    """The breaks that last, and then the fixed ones, each newest first."""
    alike: dict[Hashable, list[tuple[BrokenEpisode, Start]]] = defaultdict(list)
    for broken in episodes:
        error = broken.failures[0].error_signature or identity(broken.failures[0])
        start = evidence.start_of(broken.failures[0], broken.episode)
        alike[broken.episode.seen[0].sha, broken.fix and broken.fix.sha, error].append((broken, start))
    # Other errors belong to the same break only if they have the same suspects.
    together: dict[Hashable, list[tuple[BrokenEpisode, Start]]] = defaultdict(list)
    for parts in alike.values():
        broken, start = parts[0][0], _common_start(parts)
        suspects = "none" if start.origin is Origin.OUTSIDE else start.last_good
        together[broken.episode.seen[0].sha, broken.fix and broken.fix.sha, suspects] += parts
    places = evidence.timeline.chain.places
    breaks = [_break(evidence, parts) for parts in together.values()]
    return sorted(breaks, key=lambda each: (each.fixed_in is not None, -places[each.first_bad.sha]))


def _common_start(parts: Sequence[tuple[BrokenEpisode, Start]]) -> Start:
    starts = [start for _, start in parts]
    return min(starts, key=lambda start: (_STRENGTH.index(start.origin), -(start.last_good or 0)))


def _break(evidence: BreakEvidence, parts: Sequence[tuple[BrokenEpisode, Start]]) -> Break:
    commits, place = evidence.timeline.chain.commits, evidence.timeline.code_of
    seen = sorted((each for broken, _ in parts for each in broken.episode.seen), key=place)
    start, first, fix = _common_start(parts), place(seen[0]), parts[0][0].fix
    places = range(0 if start.last_good is None else start.last_good + 1, place(fix) if fix else len(commits))
    suspects = () if start.origin is Origin.OUTSIDE else commits[places.start : first + 1]
    first_runs = {each.job: each for each in reversed(seen)}
    hurt = {number for broken, _ in parts for number in _hurt_pulls(evidence, broken, start, places)}
    return Break(
        failures=tuple(failure for broken, _ in parts for failure in broken.failures),
        jobs=tuple(sorted(first_runs.values(), key=lambda each: each.full_name)),
        last_good=None if start.last_good is None else commits[start.last_good],
        first_bad=commits[first],
        last_bad=commits[place(seen[-1])],
        fixed_in=commits[place(fix)] if fix else None,
        places=places,
        origin=start.origin,
        suspects=tuple(map(evidence.suspect, suspects)),
        pulls=tuple(sorted(hurt, reverse=True)),
        package_changes=start.package_changes,
        unread=start.unread,
    )


def _hurt_pulls(evidence: BreakEvidence, broken: BrokenEpisode, start: Start, places: range) -> Iterator[int]:
    """Those whose head has the failure, and ran on the broken code or, for an outside cause, while it lasted."""
    timeline = evidence.timeline
    for key in map(identity, broken.failures):
        for each in evidence.on_pulls.get(key, ()):
            pull = evidence.pulls.get(each.sha)
            if not (pull and pull.open and pull.head_sha == each.sha) or key in map(identity, each.passed_later):
                continue
            by_time = start.origin is Origin.OUTSIDE or timeline.code_of(each) < 0
            if evidence.tested(each) in places or (by_time and broken.episode.covers(each.began)):
                yield pull.number
