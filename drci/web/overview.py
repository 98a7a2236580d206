"""The overview: how long the trunk was red, how many PRs flakes hit, and the CI minutes lost."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from drci.history.losses import Day, Loss, by_day
from drci.web.charts import bar_chart
from drci.web.page import Page, Scope


def overview(scope: Scope) -> Page:
    snapshot, now = scope.snapshots.get(scope.store), datetime.now(UTC)
    trunk, outline = snapshot.trunk, snapshot.trunk.outline
    since = outline.depth.since or now  # days that are unread would look green
    hit = {number for flake in trunk.flakes for number in flake.pulls}
    days = by_day(since, now, trunk.breaks, trunk.lost, snapshot.pull_days, hit)
    totals = _totals(days, (now - since).total_seconds() / 3600)
    charts = {
        "red": bar_chart([{"breaks": day.red_hours} for day in days], 24),
        "hit": bar_chart([{"flakes": 100 * day.pulls_hit / (day.pulls or 1)} for day in days], 100),
        "minutes": bar_chart([{str(cause): day.minutes[cause] for cause in Loss} for day in days]),
    }
    return Page(
        "overview",
        {"days": days, "totals": totals, "charts": charts, "trunk": trunk},
        lambda: {**totals, "days": [asdict(day) | {"date": day.date.isoformat()} for day in days]},
    )


def _totals(days: Sequence[Day], hours: float) -> dict[str, object]:
    red = sum(day.red_hours for day in days)
    return {
        "red_hours": red,
        "red_share": min(1, red / hours) if hours > 0 else 0,
        "pulls": sum(day.pulls for day in days),
        "pulls_hit": sum(day.pulls_hit for day in days),
        "minutes": {str(cause): sum(day.minutes[cause] for day in days) for cause in Loss},
    }
