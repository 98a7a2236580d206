"""Which pull request a commit belongs to."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import select

from drci.model.ci import Pull, Run
from drci.store.repository import RepoStore
from drci.store.rows import parts
from drci.store.tables import load, pulls, runs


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
