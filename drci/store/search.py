"""Looks up what a visitor has typed or pasted: errors, pull requests, and the tests that logs have named."""

import json
import zlib
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select

from drci.model.ci import Pull
from drci.model.failure import Failure
from drci.store.repository import RepoStore
from drci.store.tables import failures, jobs, listed_tests, load, pulls

MOST_ERRORS = 500
MOST_WORDS = 12
RECENT_JOBS = 2000  # whose lists of tests are searched
LISTS_BUDGET = 500_000  # compressed bytes of those lists that one search may unpack


def errors(store: RepoStore, words: Sequence[str]) -> list[tuple[Failure, int, datetime]]:
    """Returns each failure whose text holds all the words, with its count and its last time. The latest come first."""
    longest = sorted(words, key=len, reverse=True)[:MOST_WORDS]
    holds = (failures.c.data.icontains(json.dumps(word, ensure_ascii=False)[1:-1], autoescape=True) for word in longest)
    query = select(func.max(failures.c.data), func.count(), func.max(failures.c.time)).filter_by(repo=store.repo.id)
    query = query.where(*holds).group_by(failures.c.identity).order_by(func.max(failures.c.time).desc())
    rows = ((load(Failure, data), count, time) for data, count, time in store.database.rows(query.limit(MOST_ERRORS)))
    # The stored document has keys and fingerprints too, which a word may have matched.
    return [row for row in rows if all(word.lower() in f"{row[0].headline} {row[0].message}".lower() for word in words)]


def pulls_at(store: RepoStore, sha: str) -> list[Pull]:
    """Returns the PRs, open or not, whose head or merge commit starts with those digits."""
    at_commit = pulls.c.head_sha.startswith(sha) | pulls.c.merge_commit.startswith(sha)
    query = select(pulls.c.data).filter_by(repo=store.repo.id).where(at_commit)
    return [load(Pull, data) for data in store.database.values(query)]


def tests_in_logs(store: RepoStore) -> list[str]:
    """Returns the tests that recent logs name as passed or skipped, which no roster need hold."""
    recent = select(jobs.c.listed).filter_by(repo=store.repo.id).where(jobs.c.listed != "").order_by(jobs.c.id.desc())
    names: set[str] = set()
    budget = LISTS_BUDGET
    for key in dict.fromkeys(store.database.values(recent.limit(RECENT_JOBS))):
        if budget > 0 and (
            data := store.database.value(select(listed_tests.c.data).filter_by(repo=store.repo.id, key=key))
        ):
            budget -= len(data)
            listed = json.loads(zlib.decompress(data))
            names.update(listed["passed"], listed["skipped"])
    return sorted(names)
