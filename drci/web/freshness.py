"""How old a repository's data is."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from drci.config import Settings
from drci.render.data import Json
from drci.store import RepoStore, records

SLACK = timedelta(minutes=5)  # data is stale once it is this much older than two sweep intervals


@dataclass(frozen=True, slots=True)
class Freshness:
    as_of: datetime | None  # when the last sweep that ended had begun
    stale: bool

    @property
    def json(self) -> Json:
        return {"as_of": self.as_of.isoformat() if self.as_of else None, "stale": self.stale}


def freshness(store: RepoStore, settings: Settings) -> Freshness:
    swept = records.SWEPT_AT.get(store)
    patience = 2 * timedelta(minutes=settings.sweep.interval_minutes) + SLACK
    return Freshness(swept, swept is None or datetime.now(UTC) - swept > patience)
