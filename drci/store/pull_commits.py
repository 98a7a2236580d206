"""Which pull request a commit belongs to, and which pull requests fix a failure."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, exists, select

from drci.model.ci import Pull
from drci.store.repository import RepoStore
from drci.store.rows import parts
from drci.store.tables import load, pulls, pushes, reports


def pulls_by_commit(store: RepoStore, since: datetime, tested: Collection[str]) -> dict[str, Pull]:
    """Returns the PRs that are open or were active since then, by head, by merge commit and by each `tested` push."""
    query = select(pulls.c.data).where(pulls.c.repo == store.repo.id, pulls.c.open | (pulls.c.updated_at >= since))
    active = {pull.number: pull for pull in (load(Pull, data) for data in store.database.values(query))}
    open_last = sorted(active.values(), key=lambda pull: (pull.open, pull.number))
    by_commit = {sha: pull for pull in open_last for sha in (pull.head_sha, pull.merge_commit) if sha}
    replaced = _of_pushes(store, "number", set(tested) - by_commit.keys())
    return by_commit | {sha: active[number] for sha, number in replaced.items() if number in active}


def merge_bases(store: RepoStore, shas: Collection[str]) -> dict[str, str]:
    """Returns the merge base of each of those commits that is the head of an open PR, where it is known."""
    is_open_head = exists().where(pulls.c.repo == pushes.c.repo, pulls.c.head_sha == pushes.c.sha, pulls.c.open)
    return _of_pushes(store, "merge_base", shas, pushes.c.merge_base.is_not(None), is_open_head)


def _of_pushes(store: RepoStore, column: str, shas: Collection[str], *where: ColumnElement[bool]) -> dict[str, Any]:
    query = select(*pushes.c["sha", column]).where(pushes.c.repo == store.repo.id, *where)
    return {row[0]: row[1] for part in parts(shas) for row in store.database.rows(query.where(pushes.c.sha.in_(part)))}


def fixing_pulls(store: RepoStore, branch: str) -> dict[str, list[int]]:
    """Returns the open PRs into the branch whose report says that they mend a failure, by its identity."""
    of_pull = (pulls.c.repo == reports.c.repo) & (pulls.c.number == reports.c.number)
    query = select(reports.c.number, reports.c.fixes).join_from(reports, pulls, of_pull)
    query = query.where(reports.c.repo == store.repo.id, reports.c.fixes.is_not(None), pulls.c.open)
    by_failure = defaultdict(list)
    for number, fixes in sorted(map(tuple, store.database.rows(query.where(pulls.c.base_ref + "" == branch)))):
        for key in load(list[str], fixes):
            by_failure[key].append(number)
    return dict(by_failure)
