"""A trunk's outline: its commits, and how much of their CI has been read. It is a History with no executions."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import takewhile

from drci.model.ci import Commit
from drci.model.history import Depth, History, Need
from drci.project import Project
from drci.store import RepoStore
from drci.store.history import Search, search

OLDER_COMMITS = 40  # kept from before the window, as a baseline for PRs that branched off then


def days_back(now: datetime, days: float) -> datetime:
    """The midnight before. It moves once a day, so that verdicts on an idle repository stand still."""
    return (now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)


def window_start(project: Project) -> datetime:
    return days_back(project.now(), project.settings.history.days)


def outline_of(project: Project, branch: str) -> History:
    return outline(project.store, branch, window_start(project), project.parser)


def outline(store: RepoStore, branch: str, since: datetime, parser: str = "") -> History:
    return _outline_at(store, branch, since, parser, store.revision())


def outline_before(store: RepoStore, today: History, merge_commit: str | None, moment: datetime) -> History:
    """As it stood just before a merge. A merge queue makes its commits ahead of time, and a rebase several at once."""
    made = min([moment, *(commit.time for commit in today.commits if commit.sha == merge_commit)])
    commits = tuple(takewhile(lambda commit: commit.time < made, today.commits))
    return _with_what_is_unread(store, History(today.branch, today.since, today.parser, moment, commits))


def searching(store: RepoStore, history: History) -> AbstractContextManager[Search]:
    """A release branch shares its early commits, and most of its flakes, with the default branch."""
    return search(store, (history.branch, store.repo.default_branch), history.since, history.until)


def chain_from(commits: Mapping[str, Commit], tip: str | None, since: datetime) -> Iterator[Commit]:
    """First parents from the tip, through the window and a little beyond, as far as they are known."""
    older, sha = 0, tip
    while sha is not None and sha in commits and older < OLDER_COMMITS:
        yield commits[sha]
        older, sha = older + (commits[sha].time < since), commits[sha].parent


@lru_cache(maxsize=8)
def _outline_at(store: RepoStore, branch: str, since: datetime, parser: str, revision: int) -> History:
    commits = _chain(store, store.tip(branch), since, store.count_commits())
    return _with_what_is_unread(store, History(branch, since, parser, None, commits))


@lru_cache(maxsize=8)
def _chain(store: RepoStore, tip: str | None, since: datetime, stored_commits: int) -> tuple[Commit, ...]:
    """Oldest first. The count is there so that the cache misses once older commits have been fetched."""
    return tuple(chain_from(store.commits(), tip, since))[::-1]


def _with_what_is_unread(store: RepoStore, history: History) -> History:
    with searching(store, history) as found:
        unlisted, pieces = found.unlisted(), found.unread()
        unread = [Need(commit.sha) for commit in history.commits if commit.sha in unlisted] if unlisted else []
        unread += sorted(set(pieces), key=str)
        partly_read = {need.sha for need in unread}
        window = [commit for commit in history.commits if commit.time >= history.since]
        read = [commit for commit in window if commit.sha not in partly_read]
        merged = found.count_listed_merges(besides={need.sha for need in pieces})
        depth = Depth(len(read), len(window), merged, read[0].time if read else None)
        return replace(history, depth=depth, unread=tuple(unread), green_runs=tuple(found.green_runs()))
