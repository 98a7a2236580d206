"""Keeps the database bounded, without dropping what an active PR or the history window needs."""

from datetime import datetime

from drci.config import Settings
from drci.history.outline import chain_from, days_back
from drci.store import Database, RepoStore, retention


def prune(database: Database, settings: Settings, now: datetime) -> None:
    with database.lock("retention"):
        for store in RepoStore.all(database):
            own = settings.for_repo(store.repo.name)
            before, commits = horizon(own, now), store.commits()
            branches = retention.trunks(store, before) | {own.history.branch or store.repo.default_branch}
            kept = {commit.sha for branch in branches for commit in chain_from(commits, store.tip(branch), before)}
            retention.prune_repo(store, before, branches, kept)
        retention.prune_shared(database, horizon(settings, now))


def horizon(settings: Settings, now: datetime) -> datetime:
    """It moves once a day, since a deletion makes the next sweep judge every PR again."""
    days = max(settings.service.retention_days, settings.history.days, settings.sweep.active_days)
    return days_back(now, days)
