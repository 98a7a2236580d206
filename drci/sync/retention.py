"""Keeps the database bounded, without dropping what an active PR or the history window needs."""

from datetime import datetime

from drci.config import Settings
from drci.history.account import catch_up
from drci.history.outline import chain_from, days_back, start_of_window
from drci.store import Database, RepoStore, records, retention


def prune(database: Database, settings: Settings, now: datetime) -> None:
    """Prunes every repository in the database, and the tables that they share."""
    with database.lock("retention"):
        for store in RepoStore.all(database):
            _prune_repo(store, settings.for_repo(store.repo.name), now)
        retention.prune_shared(database, horizon(settings, now))


def prune_unswept(database: Database, settings: Settings, now: datetime) -> None:
    """Prunes once a day, unless `poll` or `serve` uses the database: their settings may keep more than these."""
    stores, before = RepoStore.all(database), horizon(settings, now)
    is_swept = any((swept_at := records.SWEPT_AT.get(store)) and swept_at >= before for store in stores)
    if not is_swept and any(_is_due(store, settings.for_repo(store.repo.name), now) for store in stores):
        prune(database, settings, now)


def horizon(settings: Settings, now: datetime) -> datetime:
    """Returns the time before which things are deleted. It moves once a day."""
    days = max(settings.service.retention_days, settings.history.days, settings.sweep.active_days)
    return days_back(now, days)


def _is_due(store: RepoStore, settings: Settings, now: datetime) -> bool:
    return records.PRUNED_BEFORE.get(store) != _horizon_of(store, settings, now)


def _horizon_of(store: RepoStore, settings: Settings, now: datetime) -> datetime:
    """Returns one repository's horizon. A quiet trunk's window may reach further back than any setting."""
    trunk = settings.history.branch or store.repo.default_branch
    return min(horizon(settings, now), start_of_window(store, trunk, now, settings.history.days))


def _prune_repo(store: RepoStore, settings: Settings, now: datetime) -> None:
    if _is_due(store, settings, now):
        before, commits = _horizon_of(store, settings, now), store.commits()
        branches = retention.trunks(store, before) | {settings.history.branch or store.repo.default_branch}
        kept = {commit.sha for branch in branches for commit in chain_from(commits, store.tip(branch), before)}
        retention.prune_repo(store, before, branches, kept)
        catch_up(store, settings.history.branch or store.repo.default_branch)
