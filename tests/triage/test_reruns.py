import pytest

from drci.model.failure import Kind
from drci.triage import assess
from drci.triage.reruns import worth_rerunning
from tests.triage.story import OUTAGE, Story, X, Y, failure, job

STORY = Story({"test (1)": "...", "test (2)": "...", "red": "YYY"})


def reruns(*jobs, per_job=2):
    evidence = STORY.evidence(*jobs)
    return worth_rerunning(assess(evidence).report, evidence.runs, per_job)


@pytest.mark.parametrize("cause", [X, OUTAGE])
def test_a_lone_failure_or_an_outage_is_rerun(cause):
    [rerun] = reruns(job("test (1)", cause), job("test (2)"))
    assert [each.name for each in rerun.jobs] == ["test (1)"]


@pytest.mark.parametrize(
    "jobs",
    [
        [job("test (1)", X), job("test (2)", X)],
        [job("test (1)", X, failure("z"))],
        [job("test (1)", failure("flake8", kind=Kind.LINT))],
        [job("test (1)", X), job("test (1)", X, attempt=2, minutes=9)],
        [job("test (1)", X), job("test (2)", conclusion="running")],
        [job("red", Y)],
        [job("red", Y, X)],
    ],
    ids=["siblings", "several", "lint", "twice", "running", "broken trunk", "partly broken trunk"],
)
def test_nothing_else_is(jobs):
    assert reruns(*jobs) == []


def test_all_failed_jobs_are_rerun_at_once_only_if_none_is_a_broken_trunk():
    outages = job("test (1)", OUTAGE), job("test (2)", OUTAGE)
    assert len(reruns(*outages)[0].all_failed) == 2
    assert reruns(*outages, job("red", Y))[0].all_failed is None


def test_the_cap_for_a_job_counts_everyones_reruns():
    attempts = job("test (1)", OUTAGE), job("test (1)", OUTAGE, attempt=2, minutes=9)
    assert (len(reruns(*attempts, per_job=2)), len(reruns(*attempts, per_job=1))) == (1, 0)
