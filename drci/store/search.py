"""Looks up what a visitor has typed or pasted: errors, pull requests, and the tests that logs have named."""

import json
import zlib
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import func, select

from drci.model.ci import Pull
from drci.model.failure import Failure
from drci.store.repository import RepoStore
from drci.store.rows import load_failures
from drci.store.tables import failures, jobs, listed_tests, load, pulls

MOST_ERRORS = 500
MOST_WORDS = 12
RECENT_JOBS = 20_000  # whose lists of tests are searched
LISTS_BUDGET = 500_000  # compressed bytes of those lists that one search may unpack


def errors(store: RepoStore, words: Sequence[str]) -> list[tuple[Failure, int, datetime]]:
    """Returns each failure whose headline holds all the words, with its count and last time, the latest first."""
    longest = sorted(words, key=len, reverse=True)[:MOST_WORDS]
    holds = (failures.c.headline.icontains(word, autoescape=True) for word in longest)
    latest = func.max(failures.c.time)
    query = select(failures.c.identity, func.max(failures.c.execution), func.count(), latest).filter_by(
        repo=store.repo.id
    )
    with store.database.transaction() as connection:
        query = query.where(*holds).group_by(failures.c.identity).order_by(latest.desc())
        rows = connection.execute(query.limit(MOST_ERRORS)).all()
        in_newest = select(*failures.c["identity", "execution", "place"]).filter_by(repo=store.repo.id)
        in_newest = in_newest.where(failures.c.execution.in_({row[1] for row in rows}))
        places = {(key, execution): (execution, place) for key, execution, place in connection.execute(in_newest)}
        counted = {
            places[key, execution]: (count, time) for key, execution, count, time in rows if (key, execution) in places
        }
        loaded = load_failures(connection, store.repo.id, counted)
    return [(loaded[place], *counted[place]) for place in counted if place in loaded]


def pulls_at(store: RepoStore, sha: str) -> list[Pull]:
    """Returns the PRs, open or not, whose head or merge commit starts with those digits."""
    at_commit = pulls.c.head_sha.startswith(sha) | pulls.c.merge_commit.startswith(sha)
    query = select(pulls.c.data).filter_by(repo=store.repo.id).where(at_commit)
    return [load(Pull, data) for data in store.database.values(query)]


def tests_in_logs(store: RepoStore) -> list[str]:
    """Returns the tests that recent logs name as passed or skipped, which no roster need hold."""
    newest = select(*jobs.c["id", "listed"]).filter_by(repo=store.repo.id).order_by(jobs.c.id.desc())
    latest = newest.limit(RECENT_JOBS).subquery()  # most jobs have no list, so a search for those that do has no end
    recent = select(latest.c.listed).where(latest.c.listed != "").order_by(latest.c.id.desc())
    names: set[str] = set()
    budget = LISTS_BUDGET
    for key in dict.fromkeys(store.database.values(recent)):
        if budget > 0 and (
            data := store.database.value(select(listed_tests.c.data).filter_by(repo=store.repo.id, key=key))
        ):
            budget -= len(data)
            listed = json.loads(zlib.decompress(data))
            names.update(listed["passed"], listed["skipped"])
    return sorted(names)
