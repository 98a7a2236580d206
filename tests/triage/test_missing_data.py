"""Missing data never excuses, and is never green."""

from dataclasses import replace

import pytest

from drci.model.ci import Job, Source
from drci.model.history import Need
from drci.triage import assess
from tests.triage.story import HEAD, SILENT, Story, X, Y, job, run, sha


@pytest.mark.parametrize(
    "unreadable",
    [job("test", conclusion="failure", gap="the log has expired"), replace(job("test", X), reading=None)],
)
def test_a_job_without_a_log_is_unclassified(unreadable):
    report = Story("XXXX").report(unreadable)
    assert (report.verdicts[0].category, report.status) == ("unclassified", "blocked")


def test_a_log_read_in_part_excuses_nothing_but_can_blame():
    story = Story("XXXX")
    assert story.report(job("test", X, gap="too many failures")).verdicts[0].category == "unclassified"
    assert story.report(job("test", X, Y, gap="too many failures")).verdicts[0].category == "new"


def test_two_logs_with_no_cause_are_not_one_failure():
    assert Story("SSSS", S=SILENT).category(SILENT) == "unclassified"


def test_an_unknown_merge_base_is_unclassified():
    assert Story("XXXX").category(X, bare=True, changes=None) == "unclassified"


def test_an_unread_baseline_is_asked_for_and_meanwhile_unclassified():
    assessment = assess(Story("XXX?").evidence(job("test", X)))
    assert assessment.report.verdicts[0].category == "unclassified"
    assert assessment.needs[0] == Need(sha(3), "ci.yml")


def test_no_ci_is_not_green():
    assert Story("..").report(runs=()).status == "pending"
    assert Story("..").report(job("test", conclusion="skipped")).status == "pending"


def test_unfinished_jobs_are_pending_unless_something_blocks():
    running = job("slow", conclusion="running")
    assert Story("..").report(job("test"), running).status == "pending"
    assert Story("..").report(job("test", X), running).status == "blocked"


@pytest.mark.parametrize(("conclusion", "status"), [("action_required", "pending"), ("startup_failure", "blocked")])
def test_a_workflow_with_no_jobs_is_not_green(conclusion, status):
    green, held = run(HEAD, [job("test")]), run(HEAD, [], workflow="docs.yml", conclusion=conclusion)
    report = Story("..").report(runs=[green, held])
    assert (report.status, report.awaiting_approval + report.not_started) == (status, (held,))


def test_another_apps_failure_is_unclassified():
    check = Job(5, "coverage", "https://ci.example/5", "failure", source=Source.STATUS, summary="Down 2%")
    report = Story("..").report(job("test"), external=(check,))
    assert (report.status, report.verdicts[0].decisive.failure.headline) == ("blocked", "Down 2%")


def test_a_log_with_no_cause_is_not_blamed_while_the_trunks_has_none_either():
    assert Story("...SS", S=SILENT).category(SILENT) == "unclassified"
    assert Story(".S...", S=SILENT).category(SILENT) == "new"
