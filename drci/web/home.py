"""The front page: across all repositories, the trunks that are red and the flakes that cost the most."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from drci.config import Settings
from drci.model.ci import Repo
from drci.model.report import Status
from drci.model.trunk import Trunk
from drci.render.data import Json
from drci.store import RepoStore, overview
from drci.web.freshness import Freshness, freshness
from drci.web.page import Page
from drci.web.snapshots import Snapshots

FLAKES = 10


@dataclass(frozen=True, slots=True)
class RepoRow:
    repo: Repo
    pulls: Counter[Status | None]
    synced: Freshness
    trunk: Trunk | None  # None while its history is being loaded

    @property
    def breaks(self) -> int:
        return sum(one.confirmed for one in self.trunk.lasting) if self.trunk else 0


def home(stores: Sequence[RepoStore], settings: Settings, snapshots: Snapshots, *, offer_login: bool) -> Page:
    rows = sorted((_row(store, settings, snapshots) for store in stores), key=lambda row: not row.breaks)
    ranked = ((row.repo, flake) for row in rows if row.trunk for flake in row.trunk.flakes[:FLAKES])
    flakes = sorted(ranked, key=lambda pair: (-len(pair[1].pulls), -pair[1].minutes))[:FLAKES]
    return Page(
        "home",
        {"rows": rows, "flakes": flakes, "offer_login": offer_login},
        lambda: {
            "repos": [*map(_row_json, rows)],
            "flaky": [
                {"repo": repo.name, "name": flake.name, "pulls": len(flake.pulls), "minutes": round(flake.minutes)}
                for repo, flake in flakes
            ],
        },
    )


def _row(store: RepoStore, settings: Settings, snapshots: Snapshots) -> RepoRow:
    branch = settings.for_repo(store.repo.name).history.branch or store.repo.default_branch
    snapshot = snapshots.if_ready(store, branch)
    pulls = Counter(overview.open_statuses(store).values())
    return RepoRow(store.repo, pulls, freshness(store, settings), snapshot.trunk if snapshot else None)


def _row_json(row: RepoRow) -> Json:
    breaks = row.breaks if row.trunk else None
    return {"repo": row.repo.name, "open_pulls": row.pulls.total(), "breaks": breaks, **row.synced.json}
