"""Reads a trunk's history, and ranks the flaky tests in it."""

from drci.history.outline import outline_of
from drci.history.trunk import Trunk, study
from drci.model.history import Need
from drci.project import Project
from drci.sync.backfill import Backfill
from drci.sync.pulls import sync_merged_pulls
from drci.sync.trunk import sync_trunk


def read_and_study(project: Project, requests: int) -> Trunk:
    """Spends about that many requests on history that the store lacks, the newest first."""
    branch, backfill = project.default_trunk, Backfill(project, requests)
    sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    _read_merged_pulls(Backfill(project, backfill.spare // 2), branch)
    for _ in backfill.search(branch):
        pass
    return study(project.store, outline_of(project, branch))


def _read_merged_pulls(backfill: Backfill, branch: str) -> None:
    """A search leaves them for last, so on a busy trunk it would end before it had seen what any PR paid."""
    on_trunk = {commit.sha for commit in outline_of(backfill.project, branch).commits}
    for sha in backfill.unread_commits(branch):
        if sha not in on_trunk:
            backfill.read(branch, [Need(sha)])
