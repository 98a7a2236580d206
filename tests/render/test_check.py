import json

import pytest

from drci.model.report import Category, Status
from drci.render.check import SUMMARY_LIMIT, check_output
from tests.render.builders import HEAD, URL, failure, finding, full_report, report, run, verdict, verdicts


def ids(of):
    summary = check_output(of).summary
    assert len(summary) <= SUMMARY_LIMIT
    assert all(job["name"] for jobs in json.loads(summary).values() for job in jobs)
    return {key: [job["id"] for job in jobs] for key, jobs in json.loads(summary).items() if jobs}


def test_the_summary_has_what_the_merge_bot_reads():
    output = check_output(report(verdict(1)))
    title, summary = output.title, output.summary
    job = {
        "id": 1,
        "name": "CI / test (1)",
        "jobName": "test (1)",
        "conclusion": "failure",
        "html_url": f"{URL}/actions/runs/9/job/1",
        "head_sha": HEAD,
        "failure_lines": ["test_sum: assert 1 == 2"],
        "failure_captures": ["test_sum"],
    }
    empty = {key: [] for key in ("FLAKY", "BROKEN_TRUNK", "UNSTABLE", "UNKNOWN", "AWAITING_APPROVAL")}
    assert (title, json.loads(summary)) == ("❌ 1 New Failure", {"FAILED": [job], **empty})


def test_every_job_has_its_key():
    expected = {"FAILED": [1, 2, 3, 4], "FLAKY": [5], "BROKEN_TRUNK": [6], "UNKNOWN": [7], "UNSTABLE": [8]}
    assert ids(full_report()) == expected


def test_workflows_without_jobs_count():
    assert ids(report(not_started=(run(),), awaiting_approval=(run(),))) == {"FAILED": [77], "AWAITING_APPROVAL": [77]}


def test_whatever_blocks_is_failed():
    flaky, cancelled = finding(Category.FLAKY), finding(Category.CANCELLED)
    jobs = [verdict(1, flaky), verdict(2, cancelled, echo_of=1, blocking=False)]
    jobs += [verdict(3, cancelled), verdict(4, flaky, blocking=True)]
    assert ids(report(*jobs)) == {"FLAKY": [1, 2], "FAILED": [3, 4]}


@pytest.mark.parametrize(("status", "key"), [(Status.CLEAR, "FLAKY"), (Status.BLOCKED, "FAILED")])
def test_an_untested_job_is_failed_where_that_blocks(status, key):
    assert ids(report(*verdicts(Category.FLAKY), untested=("CI / test (1)",), status=status)) == {key: [1]}


def test_strangers_text_survives_but_is_no_markup():
    text = "<img src=x> ![a](b) @octocat `#1` \\"
    summary = check_output(report(verdict(1, finding(what=failure(None, text))))).summary
    assert json.loads(summary)["FAILED"][0]["failure_lines"] == [text]
    assert not set(summary) & set("<!@`#")


@pytest.mark.parametrize(("new", "flaky"), [(100, 0), (500, 500), (500, 5000), (1500, 900)])
def test_excuses_give_way_before_jobs_that_block(new, flaky):
    found = ids(report(*verdicts(*[Category.FLAKY] * flaky, *[Category.NEW] * new, Category.UNCLASSIFIED)))
    assert (len(found["FAILED"]), len(found["UNKNOWN"])) == (new, 1)


def test_no_number_of_jobs_makes_a_blocked_pr_look_clear():
    assert ids(report(*verdicts(*[Category.NEW] * 7000, Category.UNCLASSIFIED))).keys() == {"FAILED", "UNKNOWN"}
