"""What a log shows of the work that its steps did: totals of tests, and steps that were allowed to fail."""

from datetime import UTC, datetime

import pytest

from drci.model.ci import Job, Step
from drci.model.failure import Counts
from tests.logs.builders import headlines, read_steps, step

MYPY = step('old.py:7: error: Name "x" is not defined  [name-defined]\nFound 1 error in 1 file', "mypy src")
PYTEST = step("a.py::test_b FAILED [100%]\nFAILED a.py::test_b - KeyError: 'c'\n== 1 failed in 1.0s ==", "pytest -v")
FINE = step("Done", "make deps", end="")


def job(*steps, **more):
    steps = [("Set up job", "success"), *steps]
    return Job(1, "ci", "", "failure", steps=tuple(Step(n, *each) for n, each in enumerate(steps, 1)), **more)


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("==== 1 failed, 7 passed, 2 skipped, 3 warnings in 1.20s ====", Counts(7, 1, 2)),
        ("7 passed, 1 xfailed, 1 deselected in 0.31s", Counts(7, 0, 2)),
        ("Test Suites: 2 passed, 2 total\nTests:       2 skipped, 7 passed, 9 total", Counts(7, 0, 2)),
        (" Test Files  1 failed (1)\n      Tests  1 failed | 7 passed (8)", Counts(7, 1, 0)),
        ("test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured\n" * 2, Counts(6, 0, 2)),
        ("     Summary [   0.012s] 8 tests run: 7 passed, 1 failed, 2 skipped", Counts(7, 1, 2)),
        ("DONE 10 tests, 2 skipped, 1 failure in 0.4s", Counts(7, 1, 2)),
        ("10 examples, 1 failure, 2 pending", Counts(7, 1, 2)),
        ("10 runs, 31 assertions, 0 failures, 1 errors, 2 skips", Counts(7, 1, 2)),
        (
            "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s -- in a.BTest\n"
            "[WARNING] Tests run: 10, Failures: 0, Errors: 1, Skipped: 2",
            Counts(7, 1, 2),
        ),
        ("Passed!  - Failed:     0, Passed:     7, Skipped:     2, Total:     9, Duration: 1 s", Counts(7, 0, 2)),
        ("Ran 10 tests in 0.1s\n\nFAILED (failures=1, skipped=2)", Counts(7, 1, 2)),
        ("Result\n  7 passing (12ms)\n  2 pending\n  1 failing", Counts(7, 1, 2)),
        ("1 failed, 7 passed in 1.0s\n8 passed in 1.0s", Counts(8, 0, 0)),
        ("Downloaded 7 packages, 2 skipped", None),
    ],
)
def test_totals(output, counts):
    reading = read_steps(step(output, end=""), passed=True, roster=True)
    assert (reading.counts, reading.test_steps) == (counts, bool(counts))


def test_each_step_keeps_its_totals():
    steps = step("2 passed in 1.0s", end=""), FINE, step("3 passed, 1 skipped in 1.0s", end="")
    reading = read_steps(*steps, passed=True, roster=True)
    assert (reading.counts, reading.step_counts) == (Counts(5, 0, 1), (Counts(2), Counts(3, 0, 1)))


@pytest.mark.parametrize(
    ("script", "tests"),
    [("./gradlew :app:test", 1), ("make -j4 check", 1), ("./ci/run_tests.sh -q", 1), ("ruff check tests", 0)],
)
def test_a_quiet_step_is_known_by_its_command(script, tests):
    assert read_steps(step("", script, end=""), passed=True, roster=True).test_steps == tests


@pytest.mark.parametrize(
    ("log", "of"),
    [
        ([MYPY, PYTEST], job(("Types", "success"), ("Docs", "skipped"), ("Test", "failure"))),
        ([MYPY, PYTEST], job(("Initialize containers", "success"), ("Types", "success"), ("Test", "failure"))),
        ([PYTEST, MYPY], job(("Test", "failure"), ("Run mypy src", "success"))),
    ],
)
def test_a_step_that_may_fail_is_no_failure(log, of):
    assert headlines(read_steps(*log, of=of)) == ["a.py::test_b: KeyError: 'c'"]


def test_after_a_composite_action_the_time_tells():
    began = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    steps, log = (("Set up", "success"), ("Types", "success"), ("Test", "failure")), [FINE, FINE, FINE, MYPY]
    assert len(read_steps(*log, PYTEST, of=job(*steps, failed_step_at=began)).failures) == 2
    late = job(*steps, failed_step_at=began.replace(minute=9))
    assert headlines(read_steps(*log, PYTEST, of=late)) == ["a.py::test_b: KeyError: 'c'"]


@pytest.mark.parametrize("of", [job(("Types", "failure"), ("Test", "failure")), job(("Check", "failure")), job()])
def test_every_step_that_may_have_failed_the_job_counts(of):
    assert len(read_steps(MYPY, PYTEST, of=of).failures) == 2


def test_a_test_that_fails_in_a_green_job_has_not_passed():
    reading = read_steps(PYTEST, passed=True, roster=True)
    assert (reading.tests, reading.skipped_tests) == (set(), {"a.py::test_b"})


def test_a_reading_without_facts_has_the_same_failures_and_no_packages():
    steps = step("Successfully installed cart-1.2", end=""), step("error: the cart is empty")
    whole, brief = read_steps(*steps), read_steps(*steps, facts=False)
    assert (whole.packages, brief.packages) == ((("cart", "1.2"),), ())
    assert brief.failures == whole.failures != ()
