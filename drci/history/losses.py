"""What breaks, flakes and outages have cost, day by day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum

from drci.history.breaks import Break
from drci.model.failure import Kind
from drci.model.history import identity
from drci.triage.timeline import Timeline

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


class Loss(StrEnum):
    BREAKS = "breaks"
    FLAKES = "flakes"
    OUTAGES = "outages"


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    red_hours: float  # for which the trunk had a break
    pulls: int  # whose CI last ran on it
    pulls_hit: int  # those of them that a flake failed
    minutes: Mapping[Loss, float]


def minutes_lost(
    timeline: Timeline, breaks: Sequence[Break], flaky: Collection[str | None]
) -> dict[tuple[date, Loss], float]:
    """A failed job's time is split evenly among its failures. The shares of a PR's own failures are no loss."""
    broken: dict[str | None, list[Break]] = defaultdict(list)
    for each in breaks:
        for failure in each.failures:
            broken[identity(failure)].append(each)
    lost: dict[tuple[date, Loss], float] = defaultdict(float)
    for run in (each for each in timeline.history.executions if each.began >= timeline.history.since):
        for failure in run.failures:
            if any(timeline.code_of(run) in each.places for each in broken.get(identity(failure), ())):
                lost[run.began.date(), Loss.BREAKS] += run.minutes / len(run.failures)
            elif failure.kind is Kind.INFRA or identity(failure) in flaky:
                cause = Loss.OUTAGES if failure.kind is Kind.INFRA else Loss.FLAKES
                lost[run.began.date(), cause] += run.minutes / len(run.failures)
    return dict(lost)


def by_day(
    since: datetime,
    now: datetime,
    breaks: Iterable[Break],
    lost: Mapping[tuple[date, Loss], float],
    pulls: Mapping[int, date],
    hit: Collection[int],
) -> list[Day]:
    """`pulls` gives each PR's day, and `hit` names those that a flake failed."""
    red = _red_periods(breaks, now)
    counts, hits = Counter(pulls.values()), Counter(day for number, day in pulls.items() if number in hit)
    days = []
    for day in (since.date() + n * DAY for n in range((now.date() - since.date()).days + 1)):
        start = datetime.combine(day, time(), UTC)
        hours = sum(max(0, (min(last, start + DAY) - max(first, start)) / HOUR) for first, last in red)
        days.append(Day(day, hours, counts[day], hits[day], {cause: lost.get((day, cause), 0) for cause in Loss}))
    return days


def _red_periods(breaks: Iterable[Break], now: datetime) -> list[tuple[datetime, datetime]]:
    """With none overlapping."""
    periods: list[tuple[datetime, datetime]] = []
    for first, last in sorted(
        (each.first_bad.time, each.fixed_in.time if each.fixed_in else now) for each in breaks if each.confirmed
    ):
        if periods and first <= periods[-1][1]:
            periods[-1] = periods[-1][0], max(last, periods[-1][1])
        else:
            periods.append((first, last))
    return periods
