"""Which pull request a commit belongs to, and which pull requests fix a failure."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select

from drci.model.ci import Pull, Run
from drci.model.records import Head
from drci.store.repository import RepoStore
from drci.store.rows import parts
from drci.store.tables import load, pulls, reports, runs


def pulls_by_commit(store: RepoStore, since: datetime, tested: Collection[str]) -> dict[str, Pull]:
    """The PRs that are open or were active since then, by their head and by their merge commit.

    A commit among `tested` that a later push has replaced goes to the PR of its run's branch, if only one has it.
    """
    query = select(pulls.c.data).where(pulls.c.repo == store.repo.id, pulls.c.open | (pulls.c.updated_at >= since))
    found = sorted(
        (load(Pull, data) for data in store.database.values(query)), key=lambda each: (each.open, each.number)
    )
    by_commit = {sha: pull for pull in found for sha in (pull.head_sha, pull.merge_commit) if sha}
    by_branch: dict[tuple[str, bool], list[Pull]] = defaultdict(list)
    for pull in found:
        by_branch[pull.head_ref, pull.fork].append(pull)
    for part in parts(set(tested) - by_commit.keys()):
        query = select(runs.c.data).where(runs.c.repo == store.repo.id, runs.c.head_sha.in_(part))
        for run in (load(Run, data) for data in store.database.values(query)):
            if run.event.startswith("pull_request") and len(owners := by_branch[run.branch, run.from_fork]) == 1:
                by_commit[run.head_sha] = owners[0]
    return by_commit


def merge_bases(store: RepoStore, shas: Collection[str]) -> dict[str, str]:
    """Returns the merge base of each of those commits that is the head of an open PR, where it is known."""
    query = select(pulls.c.head).where(pulls.c.repo == store.repo.id, pulls.c.head.is_not(None), pulls.c.open)
    documents = (
        data for part in parts(shas) for data in store.database.values(query.where(pulls.c.head_sha.in_(part)))
    )
    return {head.sha: head.changes.merge_base.sha for data in documents if (head := load(Head, data)).changes}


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
