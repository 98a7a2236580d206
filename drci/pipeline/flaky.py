"""Reads a trunk's history, and ranks the flaky tests in it."""

from drci.history.flakes import Flake, find_suspects, rank
from drci.model.evidence import Need
from drci.model.report import Depth
from drci.project import Project
from drci.store import overview
from drci.sync.backfill import Backfill
from drci.sync.pulls import sync_merged_pulls
from drci.sync.trunk import history, latest_merges, sync_trunk
from drci.triage.index import index_of, is_read


def rank_flakes(project: Project, requests: int) -> tuple[list[Flake], Depth]:
    """Spends about that many requests on history that the store lacks, the newest first."""
    branch, store, backfill = project.default_trunk, project.store, Backfill(project, requests)
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    _read_merged_pulls(Backfill(project, backfill.spare // 2), branch)
    for _ in backfill.search(branch):
        pass
    index = index_of(history(project, branch))
    suspects = find_suspects(index, store.open_pulls())
    return rank(suspects, overview.flaked_jobs(store, index.history.since)), index.depth


def _read_merged_pulls(backfill: Backfill, branch: str) -> None:
    """A search leaves them for last, so on a busy trunk it would end before it had seen what any PR paid."""
    known = history(backfill.project, branch)
    for pull in latest_merges(known):
        if not is_read(known, pull.head_sha):
            backfill.meet(branch, [Need(pull.head_sha)])
