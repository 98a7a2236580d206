"""Reads a trunk's history, and ranks the flaky tests in it."""

from drci.bot import survey
from drci.bot.dig import Digger
from drci.bot.project import Project
from drci.bot.trunk import history, latest_merges, sync_trunk
from drci.insight.flakes import Flake, find_suspects, rank
from drci.model.evidence import Need
from drci.model.report import Depth
from drci.store import overview
from drci.triage.index import index_of, is_read


def rank_flakes(project: Project, requests: int) -> tuple[list[Flake], Depth]:
    """Spends about that many requests on history that the store lacks, the newest first."""
    branch, store, digger = project.default_trunk, project.store, Digger(project, requests)
    survey.sync_merged_pulls(project)
    sync_trunk(project, branch, project.now())
    _read_merged_pulls(Digger(project, digger.spare // 2), branch)
    for _ in digger.search(branch):
        pass
    index = index_of(history(project, branch))
    suspects = find_suspects(index, store.open_pulls())
    return rank(suspects, overview.flaked_jobs(store, index.history.since)), index.depth


def _read_merged_pulls(digger: Digger, branch: str) -> None:
    """A search leaves them for last, so on a busy trunk it would end before it had seen what any PR paid."""
    known = history(digger.project, branch)
    for pull in latest_merges(known):
        if not is_read(known, pull.head_sha):
            digger.meet(branch, [Need(pull.head_sha)])
