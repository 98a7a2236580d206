"""The overview: how long the trunk was red, how many PRs flakes hit and the CI minutes lost, period beside period."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, time, timedelta

from starlette.exceptions import HTTPException

from drci.history.losses import Day, by_day
from drci.model.trunk import Loss
from drci.render.data import Json
from drci.web.charts import bar_chart
from drci.web.page import Page, Scope, whole_number

PERIODS = (7, 14, 21, 30, 90)  # days; one is offered if the history holds it twice
LONGEST_PERIOD = 365


@dataclass(frozen=True, slots=True)
class Totals:
    """What some consecutive days add up to. Each figure counts only what drci has read, and so is a lower bound."""

    known_days: int
    red_hours: float
    red_share: float
    pulls: int
    pulls_hit: int
    minutes: dict[str, float]  # by what they were lost to

    @property
    def hit_share(self) -> float:
        return self.pulls_hit / (self.pulls or 1)

    @property
    def all_minutes(self) -> float:
        return sum(self.minutes.values())


def overview(scope: Scope) -> Page:
    length = whole_number(scope.text("days") or str(PERIODS[0]))
    if not 1 <= length <= LONGEST_PERIOD:
        raise HTTPException(400, f"A period has from 1 to {LONGEST_PERIOD} days.")
    snapshot, now = scope.snapshots.get(scope.store), datetime.now(UTC)
    trunk, outline = snapshot.trunk, snapshot.trunk.outline
    since = outline.depth.since or now  # days that are unread would look green
    hit = {number for flake in trunk.flakes for number in flake.pulls}
    days = by_day(since, now, trunk.breaks, trunk.lost, snapshot.pull_days, hit)
    shown = days[-2 * length :]
    whole, period, previous = (_totals(part, since, now) for part in (days, shown[-length:], shown[:-length]))
    charts = {
        "red": bar_chart([{"breaks": day.red_hours} for day in shown], 24),
        "hit": bar_chart([{"flakes": day.pulls_hit, "spared": day.pulls - day.pulls_hit} for day in shown]),
        "minutes": bar_chart([{str(cause): day.minutes[cause] for cause in Loss} for day in shown]),
    }
    lengths = sorted({PERIODS[0], length, *(days for days in PERIODS if 2 * days <= scope.settings.history.days)})
    values = {"days": shown, "period": period, "previous": previous, "length": length, "lengths": lengths}
    return Page(
        "overview",
        {**values, "charts": charts, "trunk": trunk},
        lambda: {**asdict(whole), "period": asdict(period), "previous": asdict(previous), "days": [*map(_json, days)]},
    )


def _totals(days: Sequence[Day], since: datetime, now: datetime) -> Totals:
    starts = [datetime.combine(day.date, time(), UTC) for day in days]
    known = min(now, starts[-1] + timedelta(days=1)) - max(since, starts[0]) if days else timedelta()
    red = sum(day.red_hours for day in days)
    return Totals(
        known_days=len(days),
        red_hours=red,
        red_share=min(1, timedelta(hours=red) / known) if known > timedelta() else 0,
        pulls=sum(day.pulls for day in days),
        pulls_hit=sum(day.pulls_hit for day in days),
        minutes={str(cause): sum(day.minutes[cause] for day in days) for cause in Loss},
    )


def _json(day: Day) -> Json:
    return asdict(day) | {"date": day.date.isoformat()}
