"""Each trunk's account: every failure's past, worked out once and stored. All that reads it comes here first.

A past goes stale when a run that bears on it is stored, and is worked out again before it is next read.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from drci.history.outline import searching, whole_chain, whole_outline
from drci.history.pasts import work_out
from drci.model.ci import Commit
from drci.model.history import History, StoredPast
from drci.model.trunk import FailureSummary
from drci.store import RepoStore, account
from drci.store.account import Account, WorkedOut
from drci.store.rows import parts

RULES = 1  # raise it with any change to what is worked out, and stored pasts are worked out again
BATCH = 200  # failures that are worked out together, while others wait for the lock


def catch_up(store: RepoStore, branch: str) -> None:
    """Marks as stale the pasts that recent writes bear on, and counts their runs. It waits only if there are any."""
    if not account.is_current(store, branch, _account(store, whole_chain(store, branch))):
        with _caught_up(store, branch):
            pass


def pasts_of(store: RepoStore, history: History, identities: Collection[str]) -> dict[str, StoredPast]:
    """Returns those failures' pasts on a history's trunk. For a look back, they are worked out and not stored."""
    branch = history.branch
    catch_up(store, branch)
    if history.until:
        entries = _worked_out(store, history, identities)
        return {key: entry.past if entry else StoredPast() for key, entry in entries.items()}
    pasts, stale = account.stored_pasts(store, branch, identities)
    for part in parts(stale, BATCH):
        with _caught_up(store, branch):
            _settle(store, branch, account.stored_pasts(store, branch, part)[1])  # a rival may have done some
            pasts |= account.stored_pasts(store, branch, part)[0]
    return {key: pasts.get(key, StoredPast()) for key in sorted(identities)}


def summaries_of(store: RepoStore, branch: str) -> list[FailureSummary]:
    """Returns the summary of every failure that the trunk's account holds. Only those that changed are loaded."""
    while True:
        with _caught_up(store, branch):
            _settle(store, branch, stale := account.stale(store, branch, BATCH))
            if len(stale) < BATCH:
                versions, held = account.versions(store, branch), _held(store, branch)
                changed = [key for key, version in versions.items() if key not in held or held[key][0] != version]
                for key in held.keys() - versions.keys():
                    del held[key]
                held |= account.summaries(store, branch, changed)
                return [held[key][1] for key in sorted(held)]


@lru_cache(maxsize=8)
def _held(store: RepoStore, branch: str) -> dict[str, tuple[str, FailureSummary]]:
    """The summaries that this process has loaded, each with its version. The account's lock guards it."""
    return {}


def _account(store: RepoStore, chain: Sequence[Commit]) -> Account:
    root, tip = (chain[0].sha, chain[-1].sha) if chain else (None, None)
    return Account(root, tip, f"{RULES} {store.repo.default_branch}")


@contextmanager
def _caught_up(store: RepoStore, branch: str) -> Iterator[None]:
    """Holds the account's lock, with every past that the logged changes bear on marked as stale."""
    with store.database.lock(f"account {store.repo.id}"):
        chain = whole_chain(store, branch)
        if not account.is_current(store, branch, now := _account(store, chain)):
            account.catch_up(store, branch, [(commit.sha, commit.time) for commit in chain], now)
        yield


def _settle(store: RepoStore, branch: str, identities: Collection[str]) -> None:
    if identities:
        account.save(store, branch, _worked_out(store, whole_outline(store, branch), identities))


def _worked_out(store: RepoStore, trunk: History, identities: Collection[str]) -> dict[str, WorkedOut | None]:
    jobs = account.job_spans(store, (trunk.branch,), trunk.until)
    with searching(store, trunk) as search:
        return work_out(search, store.repo, replace(trunk, jobs=tuple(jobs)), identities)
