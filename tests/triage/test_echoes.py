"""Gates, fail-fast, time limits, and which run and attempt counts."""

from dataclasses import replace

import pytest

from drci.model.ci import Step
from drci.model.failure import Kind
from tests.triage.story import HEAD, HOUR, MINUTE, OUTAGE, SILENT, START, Story, X, Y, categories, failure, job, run

AFTER = START + 20 * MINUTE


BARE_EXIT = replace(SILENT, step="exit 1", step_number=2)


def gate(name="summary", cause=BARE_EXIT, at=AFTER, minutes=1):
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
    assert (
        categories(Story({"test": "XXX", "b": "..."}).report(job("test", X), job("b", Y), gate()))["summary"] == "new"
    )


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


@pytest.mark.parametrize(("on_trunk", "status"), [(".SSS", "clear"), ("....", "blocked"), ("S.SS", "blocked")])
def test_a_silent_job_is_a_gate_only_if_it_fails_after_others_on_the_trunk(on_trunk, status):
    story = Story(".XXX")
    for commit, mark in zip(story.commits, on_trunk, strict=True):
        [earlier] = story.runs[commit.sha]
        last = job("all-green", *[SILENT] * (mark == "S"), at=commit.time + 20 * MINUTE, minutes=1)
        story.runs[commit.sha] = (run(commit.sha, [*earlier.jobs, last], commit.time),)
    assert story.report(job("test", X), gate("all-green", SILENT)).status == status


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
    report = Story({"test (3.2)": ".."}).report(job("test (3.1)", OUTAGE), job("test (3.2)", Y, conclusion="cancelled"))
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


def skip(name, **more):
    return replace(job(name, conclusion="skipped", minutes=0, **more), reading=None)


@pytest.mark.parametrize("skipped_as", ["test (3.11)", "test", "test (${{ matrix.python }})"])
def test_a_later_run_that_skips_a_failed_job_mends_nothing(skipped_as):
    failed = job("test (3.11)", X)
    old = run(HEAD, [job("plan", Y), failed], START)
    later = [run(HEAD, [job("plan"), skip(skipped_as)], START + hours * HOUR) for hours in (1, 2)]
    report = Story("..").report(runs=[old, *later])
    assert (report.status, [verdict.job.id for verdict in report.verdicts]) == ("blocked", [failed.id])
    mended = run(HEAD, [job("plan"), job("test (3.11)")], START + HOUR)
    assert Story("..").report(runs=[old, mended, later[1]]).status == "clear"


def test_a_later_attempt_that_skips_a_failed_job_mends_nothing():
    assert Story("..").report(job("test", X), job("plan", attempt=2), skip("test", attempt=2)).status == "blocked"


def test_a_job_that_only_reacted_to_a_failure_goes_with_it():
    rerun = job("test", attempt=2, minutes=9), skip("notify", attempt=2)
    assert Story("..").report(job("test", X), gate("notify", SILENT), *rerun).status == "clear"


@pytest.mark.parametrize(("steps", "status"), [((), "clear"), ((Step(1, "Set up job", "success"),), "blocked")])
def test_a_cancelled_job_stands_behind_a_skip_only_if_it_had_begun(steps, status):
    old = run(HEAD, [replace(cancelled("deploy"), steps=steps)], START, conclusion="cancelled")
    assert Story("..").report(runs=[old, run(HEAD, [job("test"), skip("deploy")], START + HOUR)]).status == status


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
