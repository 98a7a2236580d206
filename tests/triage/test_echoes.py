"""Gates, fail-fast, time limits, and which run and attempt counts."""

from dataclasses import replace

import pytest

from drci.model.failure import Kind
from tests.triage.story import HEAD, HOUR, MINUTE, OUTAGE, SILENT, START, Story, X, Y, categories, failure, job, run

AFTER = START + 20 * MINUTE


def gate(name="summary", cause=SILENT, at=AFTER, minutes=1):
    return job(name, cause, at=at, minutes=minutes)


def cancelled(name, **more):
    return job(name, SILENT, conclusion="cancelled", **more)


@pytest.mark.parametrize(("cause", "category", "status"), [(X, "broken_trunk", "clear"), (Y, "new", "blocked")])
def test_a_gate_takes_the_category_of_what_it_waited_for(cause, category, status):
    failed = job("test", cause)
    report = Story("XXX").report(failed, gate())
    assert (categories(report)["summary"], report.status) == (category, status)
    assert report.verdicts[0].echo_of == failed.id


def test_a_gate_follows_the_worst_job():
    assert categories(Story("XXX").report(job("test", X), job("b", Y), gate()))["summary"] == "new"


@pytest.mark.parametrize(
    "late",
    [
        gate(cause=Y),
        gate(minutes=15),
        gate("quality gate", failure("tool", kind=Kind.UNKNOWN)),
        gate(at=START + 5 * MINUTE),
    ],
    ids=["has a cause", "is slow", "has errors of its own", "began before the failure"],
)
def test_a_job_that_merely_ran_late_is_no_gate(late):
    assert Story("XXX").report(job("test", X), late).status == "blocked"


def test_a_gate_whose_log_says_so_may_wait_for_only_some_jobs():
    jobs = job("test", X), job("slow", minutes=90), gate(cause=failure("needs", kind=Kind.GATE))
    assert Story("XXX").report(*jobs).status == "clear"
    assert Story("XXX").report(*jobs[:2], gate()).status == "blocked"


def test_a_gate_that_fails_alone_blocks():
    assert Story("..").report(job("test"), gate("all-green")).status == "blocked"


@pytest.mark.parametrize(("cause", "status"), [(OUTAGE, "pending"), (Y, "blocked")])
def test_fail_fast_siblings_are_folded_under_their_cause(cause, status):
    failed = job("test (3.1)", cause)
    report = Story("..").report(failed, cancelled("test (3.2)"))
    assert (report.verdicts[1].category, report.verdicts[1].echo_of, report.status) == ("cancelled", failed.id, status)


@pytest.mark.parametrize("stopped", [cancelled("docs", minutes=50), cancelled("test (3.2)", cancelled_on_purpose=True)])
def test_a_cancelled_job_that_nothing_explains_blocks(stopped):
    assert Story("..").report(job("test (3.1)", OUTAGE), stopped).status == "blocked"


def test_a_failure_seen_before_the_cancel_counts():
    report = Story("..").report(job("test (3.1)", OUTAGE), job("test (3.2)", Y, conclusion="cancelled"))
    assert categories(report)["test (3.2)"] == "new"


def test_a_job_that_hit_its_time_limit_is_a_failure():
    hang = failure("x", "timed out", Kind.TIMEOUT)
    [verdict] = Story("..").report(job("test", hang, conclusion="cancelled")).verdicts
    assert (verdict.category, verdict.decisive.failure) == ("new", hang)


def test_only_the_newest_run_counts_unless_it_was_skipped():
    old = run(HEAD, [job("test", X)], START)
    assert Story("..").report(runs=[old, run(HEAD, [job("test")], START + HOUR)]).status == "clear"
    skipped = run(HEAD, [job("test", conclusion="skipped")], START + HOUR, conclusion="skipped")
    assert Story("..").report(runs=[old, skipped]).status == "blocked"


def test_only_the_newest_attempt_counts():
    assert Story("..").report(job("test", X), job("test", attempt=2, minutes=9)).status == "clear"


def test_a_job_carried_into_a_new_attempt_is_one_execution_under_its_new_id():
    first = job("test", X)
    copies = [replace(first, id=number, attempt=number, reading=None) for number in (2, 3)]
    [verdict] = Story("..X..X" + "." * 30).report(first, *copies).verdicts
    assert (verdict.job.id, verdict.category) == (3, "flaky")


def test_two_jobs_of_one_name_are_both_counted():
    assert Story("..").report(job("test", X), job("test")).status == "blocked"


def test_a_gate_waits_while_its_jobs_are_rerun():
    report = Story("..").report(job("test", X), gate(), job("test", conclusion="running", attempt=2))
    assert (report.status, report.verdicts) == ("pending", ())
