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
from drci.store.account import NO_START
from drci.store.history import Search, search

OLDER_COMMITS = 40  # so many are kept from before the window, as a baseline for PRs that branched off then
LEAST_COMMITS, MOST_DAYS = 20, 360  # a quiet trunk's window reaches back to hold so many commits, but no further


def days_back(now: datetime, days: float) -> datetime:
    """Returns the midnight before that time. It moves once a day, so an idle repository's verdicts stand still."""
    return (now - timedelta(days=days)).replace(hour=0, minute=0, second=0, microsecond=0)


def start_of_window(store: RepoStore, branch: str, now: datetime, days: float) -> datetime:
    """Returns the start of a trunk's history window: so many days back, or further on a quiet trunk."""
    limit, latest = days_back(now, MOST_DAYS), whole_chain(store, branch)[-LEAST_COMMITS:]
    return min([days_back(now, days), *(days_back(commit.time, 0) for commit in latest if commit.time >= limit)])


def window_start(project: Project, branch: str | None = None) -> datetime:
    """By default it is that of the main trunk."""
    return start_of_window(project.store, branch or project.default_trunk, project.now(), project.settings.history.days)


def outline_of(project: Project, branch: str) -> History:
    return outline(project.store, branch, window_start(project, branch), project.parser)


def outline(store: RepoStore, branch: str, since: datetime, parser: str = "") -> History:
    return _outline_at(store, branch, since, parser, store.revision())


def whole_outline(store: RepoStore, branch: str) -> History:
    """Returns the outline of all that is stored of a trunk, whatever the window. Its depth is not worked out."""
    return _whole_outline_at(store, branch, store.revision())


def whole_chain(store: RepoStore, branch: str) -> tuple[Commit, ...]:
    """Returns the stored commits that the trunk's tip leads back to by first parents, oldest first."""
    return _chain_at(store, branch, store.revision())


def outline_before(store: RepoStore, today: History, merge_commit: str | None, moment: datetime) -> History:
    """Returns the outline as it stood just before a merge.

    A merge queue makes its commits ahead of time, and a rebase makes several at once, so their own time counts too.
    """
    made = min([moment, *(commit.time for commit in today.commits if commit.sha == merge_commit)])
    commits = tuple(takewhile(lambda commit: commit.time < made, today.commits))
    then = _with_what_is_unread(store, History(today.branch, today.since, today.parser, moment, commits))
    return _with_depth(store, then)


def searching(store: RepoStore, history: History) -> AbstractContextManager[Search]:
    """A release branch shares its early commits, and most of its flakes, with the default branch."""
    return search(store, (history.branch, store.repo.default_branch), history.since, history.until)


def chain_from(commits: Mapping[str, Commit], tip: str | None, since: datetime) -> Iterator[Commit]:
    """Yields first parents from the tip, through the window and a little beyond, as far as they are known."""
    older, sha = 0, tip
    while sha is not None and sha in commits and older < OLDER_COMMITS:
        yield commits[sha]
        older, sha = older + (commits[sha].time < since), commits[sha].parent


@lru_cache(maxsize=16)
def _chain_at(store: RepoStore, branch: str, revision: int) -> tuple[Commit, ...]:
    return _chain(store, store.tip(branch), store.count_commits())


@lru_cache(maxsize=8)
def _chain(store: RepoStore, tip: str | None, stored_commits: int) -> tuple[Commit, ...]:
    """The count is there so that the cache misses once older commits have been fetched or deleted."""
    return tuple(chain_from(store.commits(), tip, NO_START))[::-1]


@lru_cache(maxsize=8)
def _whole_outline_at(store: RepoStore, branch: str, revision: int) -> History:
    return _with_what_is_unread(store, History(branch, NO_START, commits=whole_chain(store, branch)))


@lru_cache(maxsize=8)
def _outline_at(store: RepoStore, branch: str, since: datetime, parser: str, revision: int) -> History:
    whole = _whole_outline_at(store, branch, revision)
    older = [place for place, commit in enumerate(whole.commits) if commit.time < since]
    start = older[-OLDER_COMMITS] if len(older) >= OLDER_COMMITS else 0
    left_out = {commit.sha for commit in whole.commits[:start]}
    unread = tuple(need for need in whole.unread if need.sha not in left_out)
    return _with_depth(store, replace(whole, since=since, parser=parser, commits=whole.commits[start:], unread=unread))


def _with_what_is_unread(store: RepoStore, history: History) -> History:
    with searching(store, history) as rows:
        unlisted = rows.unlisted()
        unread = [Need(commit.sha) for commit in history.commits if commit.sha in unlisted] if unlisted else []
        unread += sorted(set(rows.unread()), key=str)
        return replace(history, unread=tuple(unread), green_runs=tuple(rows.green_runs()))


def _with_depth(store: RepoStore, history: History) -> History:
    partly_read = {need.sha for need in history.unread}
    window = [commit for commit in history.commits if commit.time >= history.since]
    read = [commit for commit in window if commit.sha not in partly_read]
    with searching(store, history) as rows:
        merged = rows.count_listed_merges(besides={need.sha for need in history.unread if need.workflow})
    return replace(history, depth=Depth(len(read), len(window), merged, read[0].time if read else None))
