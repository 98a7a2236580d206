"""Splits a failure's history into episodes, and tells the ones that last from chance."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from drci.model.ci import JobKey
from drci.model.failure import Failure, Kind
from drci.triage.executions import Execution

REPEATABLE = (Kind.BUILD, Kind.LINT)  # the same code gives the same result
RECURRENT = 3  # a failure with this many other episodes has a rate by which to judge this one
CHANCE = 1e-4  # an episode lasts when it is less likely than this at that rate

Key = tuple[int, datetime]
Order = Callable[[Execution], Key]


def by_commit(execution: Execution) -> Key:
    return execution.position or 0, execution.time


def by_time(execution: Execution) -> Key:
    return 0, execution.time


@dataclass(frozen=True, slots=True)
class _Streak:
    """Executions of one job that show the failure with no clean one among them, and the clean ones around."""

    seen: list[Execution]
    before: Execution | None
    after: Execution | None


@dataclass(frozen=True, slots=True)
class Episode:
    """Streaks of any jobs that overlap."""

    seen: tuple[Execution, ...]  # in order
    before: Execution | None  # the last clean execution before it
    after: Execution | None  # the first one after it; None while it goes on
    weight: int  # the longest streak, and one for each further job
    lasting: bool = False

    @property
    def lanes(self) -> set[JobKey]:
        return {execution.job.key for execution in self.seen}


def episodes(
    failure: Failure, lanes: Sequence[Sequence[Execution]], order: Order, reverts: Container[str]
) -> list[Episode]:
    """`lanes` holds the executions of each job that ever had the failure."""
    telling = [sorted((each for each in lane if each.tells(failure)), key=order) for lane in lanes]
    streaks = sorted((s for lane in telling for s in _streaks(failure, lane)), key=lambda s: order(s.seen[0]))
    groups = list(_overlapping(streaks, order))
    found = []
    for group in groups:
        episode = _episode(group, order)
        if len(groups) > RECURRENT:
            rate = (len(streaks) - len(group)) / sum(map(len, telling))
            lasting = rate ** (episode.weight - 1) < CHANCE
        else:
            lasting = episode.weight > 1 or (episode.after is not None and episode.after.sha in reverts)
        found.append(replace(episode, lasting=lasting or failure.kind in REPEATABLE))
    return found


def _streaks(failure: Failure, lane: Sequence[Execution]) -> Iterator[_Streak]:
    seen: list[Execution] = []
    before = None
    for execution in lane:
        if execution.shows(failure):
            seen.append(execution)
            continue
        if seen:
            yield _Streak(seen, before, execution)
        seen, before = [], execution
    if seen:
        yield _Streak(seen, before, None)


def _overlapping(streaks: Sequence[_Streak], order: Order) -> Iterator[list[_Streak]]:
    """A streak joins a group if it began before anything showed that the group had ended."""
    group: list[_Streak] = []
    for streak in streaks:
        start = streak.seen[0]
        end = _episode(group, order).after if group else None
        if end is not None and (order(end) <= order(start) or end.sha == start.sha):
            yield group
            group = []
        group.append(streak)
    if group:
        yield group


def _episode(group: Sequence[_Streak], order: Order) -> Episode:
    seen = sorted((execution for streak in group for execution in streak.seen), key=order)
    before = [s.before for s in group if s.before and order(s.before) <= order(seen[0])]
    after = [s.after for s in group if s.after and order(s.after) >= order(seen[-1])]
    weight = max(len(streak.seen) for streak in group) + len({each.job.key for each in seen}) - 1
    return Episode(tuple(seen), max(before, key=order, default=None), min(after, key=order, default=None), weight)
