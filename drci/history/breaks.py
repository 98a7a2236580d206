"""The stretches of commits over which a trunk was broken."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass

from drci.history.patterns import alike_failures
from drci.model.ci import Commit, Job, JobKey
from drci.model.failure import Failure
from drci.triage.episodes import Episode
from drci.triage.executions import Execution
from drci.triage.index import Index


@dataclass(frozen=True, slots=True)
class Break:
    """Failures that began together and ended together."""

    failures: tuple[Failure, ...]
    jobs: tuple[Job, ...]  # each job that had them, in its first such run
    last_good: Commit | None  # None where the history holds no run without them before
    first_bad: Commit
    last_bad: Commit
    fixed_in: Commit | None  # None while it lasts
    places: range  # of the commits that may have it, including those at either end where the jobs did not run
    exact: bool  # the commit just before `first_bad` is known not to have it


def find_breaks(index: Index, lanes: Container[JobKey], flaky: Container[str | None]) -> list[Break]:
    """In those jobs: the breaks that last, and then the fixed ones, each newest first."""
    together: dict[Hashable, list[tuple[list[Failure], Episode]]] = defaultdict(list)
    for failures in alike_failures(index):
        for episode in index.trunk_episodes(failures[0]):
            known_flake = failures[0].signature in flaky
            if _is_break(index, episode, known_flake=known_flake) and any(lane in lanes for lane in episode.lanes):
                together[episode.seen[0].sha, episode.after and episode.after.sha].append((failures, episode))
    breaks = [_break(index, parts) for parts in together.values()]
    return sorted(breaks, key=lambda each: (each.fixed_in is not None, -index.position[each.first_bad.sha]))


def _is_break(index: Index, episode: Episode, *, known_flake: bool) -> bool:
    """One that goes on needs no more proof. One that a rerun of its first commit ended was never the code's."""
    if episode.after is None:
        return episode.lasting or not known_flake
    return episode.lasting and episode.after.sha != episode.seen[0].sha and episode.after.time >= index.history.since


def _break(index: Index, parts: list[tuple[list[Failure], Episode]]) -> Break:
    episodes = [episode for _, episode in parts]
    seen = sorted((each for episode in episodes for each in episode.seen), key=lambda each: index.position[each.sha])
    first, last = index.position[seen[0].sha], index.position[seen[-1].sha]
    good = max(_places(index, (episode.before for episode in episodes)) - {first}, default=None)
    fix = min(_places(index, (episode.after for episode in episodes)), default=None)
    first_runs = {each.job.key: each.job for each in reversed(seen)}
    return Break(
        failures=tuple(failure for failures, _ in parts for failure in failures),
        jobs=tuple(sorted(first_runs.values(), key=lambda job: job.full_name)),
        last_good=None if good is None else index.commits[good],
        first_bad=index.commits[first],
        last_bad=index.commits[last],
        fixed_in=None if fix is None else index.commits[fix],
        places=range(0 if good is None else good + 1, len(index.commits) if fix is None else fix),
        exact=good == first - 1,
    )


def _places(index: Index, executions: Iterable[Execution | None]) -> set[int]:
    return {index.position[each.sha] for each in executions if each}
