"""What breaks, flakes and outages have cost, day by day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from drci.history.flakes import Hits
from drci.history.pasts import joined
from drci.model.failure import Kind
from drci.model.trunk import Break, FailureSummary, Loss

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    red_hours: float  # how long CI showed the trunk to be broken
    pulls: int  # how many PRs had their last CI run on this day
    pulls_hit: int  # how many of those a flake failed
    minutes: Mapping[Loss, float]


def minutes_lost(summaries: Iterable[FailureSummary], hits: Hits, since: datetime) -> dict[tuple[date, Loss], float]:
    """A failed job's time is split evenly among its failures. The shares of a PR's own failures are no loss."""
    lost: dict[tuple[date, Loss], float] = defaultdict(float)
    for summary in summaries:
        for day, minutes in summary.minutes:
            if day >= since.date():
                lost[day, Loss.OUTAGES if summary.failure.kind is Kind.INFRA else Loss.BREAKS] += minutes
    for _, hit in hits:
        lost[hit.execution.began.date(), Loss.FLAKES] += hit.minutes
    return dict(lost)


def by_day(
    since: datetime,
    now: datetime,
    breaks: Iterable[Break],
    lost: Mapping[tuple[date, Loss], float],
    pulls: Mapping[int, date],
    hit: Collection[int],
) -> list[Day]:
    """Returns each day's figures. `pulls` gives each PR's day, and `hit` names those that a flake failed."""
    red = joined((one.since, one.ended_at or now) for one in breaks if one.confirmed)
    counts, hits = Counter(pulls.values()), Counter(day for number, day in pulls.items() if number in hit)
    days = []
    for day in (since.date() + n * DAY for n in range((now.date() - since.date()).days + 1)):
        start = datetime.combine(day, time(), UTC)
        hours = sum(max(0, (min(last, start + DAY) - max(first, start)) / HOUR) for first, last in red)
        days.append(Day(day, hours, counts[day], hits[day], {cause: lost.get((day, cause), 0) for cause in Loss}))
    return days
