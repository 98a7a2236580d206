"""The stretches of commits over which a trunk was broken."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from drci.history.pasts import Pasts
from drci.model.ci import Commit
from drci.model.failure import Failure
from drci.model.history import Execution
from drci.triage.episodes import Episode, fix_of
from drci.triage.timeline import Timeline


@dataclass(frozen=True, slots=True)
class Break:
    """Failures that began together and ended together."""

    failures: tuple[Failure, ...]
    jobs: tuple[Execution, ...]  # each job that had them, in its first such run
    last_good: Commit | None  # None where the history holds no run without them before
    first_bad: Commit
    last_bad: Commit
    fixed_in: Commit | None  # None while it lasts
    places: range  # of the commits that may have it, including those at either end where the jobs did not run
    exact: bool  # the commit just before `first_bad` is known not to have it


def find_breaks(timeline: Timeline, pasts: Pasts, counts: Callable[[Execution], bool]) -> list[Break]:
    """In the jobs that count: the breaks that last, and then the fixed ones, each newest first."""
    together: dict[Hashable, list[tuple[list[Failure], Episode]]] = defaultdict(list)
    for failures, past in pasts:
        for episode in past.on_trunk:
            if past.breaks_the_trunk(episode) and any(map(counts, episode.seen)):
                fix = fix_of(timeline, failures[0], episode)
                # One that a rerun of its first commit ended was never the code's.
                if fix is None or (fix.sha != episode.seen[0].sha and fix.time >= timeline.history.since):
                    together[episode.seen[0].sha, fix and fix.sha].append((failures, episode))
    breaks = [_break(timeline, parts) for parts in together.values()]
    return sorted(breaks, key=lambda each: (each.fixed_in is not None, -timeline.chain.places[each.first_bad.sha]))


def _break(timeline: Timeline, parts: list[tuple[list[Failure], Episode]]) -> Break:
    commits, place, episodes = timeline.chain.commits, timeline.code_of, [episode for _, episode in parts]
    seen = sorted((each for episode in episodes for each in episode.seen), key=place)
    first, fix = place(seen[0]), fix_of(timeline, parts[0][0][0], episodes[0])
    good = max({place(episode.before) for episode in episodes if episode.before} - {first}, default=None)
    first_runs = {each.job: each for each in reversed(seen)}
    return Break(
        failures=tuple(failure for failures, _ in parts for failure in failures),
        jobs=tuple(sorted(first_runs.values(), key=lambda each: each.full_name)),
        last_good=None if good is None else commits[good],
        first_bad=commits[first],
        last_bad=commits[place(seen[-1])],
        fixed_in=commits[place(fix)] if fix else None,
        places=range(0 if good is None else good + 1, place(fix) if fix else len(commits)),
        exact=good == first - 1,
    )
