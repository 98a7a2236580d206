"""The page of one test, one error or one job, and the search that leads there."""

from starlette.exceptions import HTTPException

from drci.history.data import subject_json
from drci.history.subjects import by_commit, history_of
from drci.store import names
from drci.store.sightings import MOST, Subject
from drci.web.page import Page, Scope

FOUND = 50  # tests, and jobs, that a search lists
COMMITS, JOBS = 40, 30  # of the grid on one page


def search(scope: Scope) -> Page:
    snapshot, words = scope.snapshots.get(scope.store), scope.text("q").strip()
    tests = names.matching(snapshot.tests, words)
    fitting = set(names.matching(list(snapshot.jobs.values()), words))
    jobs = [(key, name) for key, name in snapshot.jobs.items() if name in fitting]
    return Page(
        "search",
        {"words": words, "tests": tests, "jobs": jobs, "shown": FOUND},
        lambda: {"tests": tests[:FOUND], "jobs": [{"workflow": key[0], "name": key[1]} for key, _ in jobs[:FOUND]]},
    )


def test(scope: Scope) -> Page:
    return _page(scope, Subject(test=scope.text("name") or " "), "test")


def error(scope: Scope) -> Page:
    return _page(scope, Subject(identity=scope.text("id")), "error")


def job(scope: Scope) -> Page:
    return _page(scope, Subject(job=(scope.text("workflow"), scope.text("name"))), "job")


def _page(scope: Scope, subject: Subject, noun: str) -> Page:
    snapshot = scope.snapshots.get(scope.store)
    if (history := history_of(scope.store, snapshot.trunk, subject)) is None:
        raise HTTPException(404, f"drci knows no such {noun}. Look for it under Search.")
    paging, jobs = scope.paging(len(history.places), COMMITS), history.jobs[:JOBS]
    commits = by_commit(scope.store, history, paging.part, jobs)
    name = snapshot.jobs.get(subject.job, subject.job[1]) if subject.job else subject.test
    values = {
        "noun": noun,
        "name": name or history.errors[0].failure.headline,
        "history": history,
        "is_cut": len(history.sightings) == MOST,
        "jobs": {key: snapshot.jobs.get(key, key[1]) for key in jobs},
        "commits": commits,
        "paging": paging,
    }
    return Page("subject", values, lambda: {**paging.json, **subject_json(history, commits)})
