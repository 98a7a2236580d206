"""What became of a test in an execution, from its reading through the store."""

from dataclasses import replace

import pytest

from drci.model.ci import Step
from drci.model.failure import Counts
from drci.model.history import executions
from drci.model.ran import Ran
from drci.store import rosters, tables
from tests.triage.story import OUTAGE, START, X, Y, job, run

FILE, NEIGHBOUR = "tests/test_x.py", "tests/test_x.py::test_other"
RED = job("test", X, counts=Counts(9, 1, 2), tests=frozenset({X.test}))


def green(*tests, skipped=(), **more):
    return job("test", tests=frozenset(tests), skipped_tests=frozenset(skipped), **more)


def stored(store, *jobs):
    made = [run("abc", [one]) for one in jobs]
    store.save_runs([], ["abc"], START)
    store.import_runs(made)
    return [execution for loaded in store.runs(["abc"])["abc"] for _, execution in executions(loaded)]


def answer(store, later, red=RED, test=X.test):
    failed_in, execution = stored(store, red, later)
    with store.database.transaction() as connection:
        return rosters.what_ran(connection, store.repo.id, [execution], [test], failed_in)[execution.id, test]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (green(X.test), Ran.PASSED),
        (green(NEIGHBOUR, skipped=[X.test]), Ran.SKIPPED),
        (green(Y.test, skipped=[FILE]), Ran.SKIPPED),
        (green(NEIGHBOUR), Ran.ABSENT),
        (green(Y.test), Ran.ABSENT),
        (green("web/app.test.ts › opens"), Ran.ASSUMED),  # another tool's tests say nothing of a quiet one's
        (green(Y.test, retried=(Y,)), Ran.ASSUMED),
        (job("test"), Ran.ASSUMED),
        (job("test", gap="the log has expired", log_gone=True, minutes=1), Ran.ASSUMED),
        (green(FILE, counts=Counts(10, 0, 2)), Ran.ASSUMED),
        (green(FILE, counts=Counts(9, 0, 3)), Ran.SKIPPED),
        (green(counts=Counts(9, 0, 2)), Ran.ABSENT),
        (green(counts=Counts(7, 0, 2)), Ran.ASSUMED),  # a revert takes its own tests away too
        (green(counts=Counts(2, 0, 0)), Ran.ABSENT),
        (green(minutes=1), Ran.ABSENT),
        (green(minutes=15), Ran.ASSUMED),  # some tools print totals only when a test fails
        (job("test", X), Ran.FAILED),
        (job("test", Y), Ran.ASSUMED),
        (job("test", OUTAGE), Ran.UNKNOWN),
        (job("test", OUTAGE, tests=frozenset({X.test})), Ran.PASSED),
    ],
)
def test_a_log_or_its_counts_tell(store, later, expected):
    assert answer(store, later) is expected


def test_a_skipped_step_tells_though_the_log_is_unread(store):
    red = replace(RED, steps=(Step(1, "Build", "success"), Step(2, "Test", "failure")))
    later = replace(job("test"), steps=(Step(1, "Build", "success"), Step(2, "Test", "skipped")))
    assert answer(store, later, red) is Ran.SKIPPED


def test_other_parameters_are_no_sign_of_a_deleted_test(store):
    assert answer(store, green(f"{X.test}[port-4711]"), job("test", Y), f"{X.test}[port-80]") is Ran.ASSUMED


def test_logs_that_name_the_same_tests_share_a_row(store):
    stored(store, green(X.test, Y.test), green(Y.test, X.test), green(X.test))
    assert len(store.database.rows(tables.listed_tests.select())) == 2
