"""A rerun is spent only where it can change the PR's status."""

import pytest

from drci.model.failure import Kind
from drci.triage import assess
from drci.triage.reruns import worth_rerunning
from tests.triage.story import OUTAGE, Story, X, Y, failure, job

TWINS = [f"test (3.{minor})" for minor in range(8)]
FLAKE, LINT = failure("flake"), failure("flake8", kind=Kind.LINT)
STORY = Story(dict.fromkeys(TWINS, "." * 12) | {"red": "Y" * 12, "alone": ".F..F..F..F."}, F=FLAKE)


def reruns(*jobs, per_job=2):
    """The other twins pass."""
    others = [job(name) for name in TWINS if all(each.name != name for each in jobs)]
    evidence = STORY.evidence(*jobs, *others)
    return worth_rerunning(assess(evidence).report, evidence.runs, per_job)


def names(*jobs, **options):
    return [each.name for rerun in reruns(*jobs, **options) for each in rerun.jobs]


@pytest.mark.parametrize(
    "wanted",
    [job(TWINS[0], X), job(TWINS[0], X, failure("z")), job("red", Y, FLAKE), job("alone", OUTAGE), job("alone", FLAKE)],
    ids=["lone failure", "two of them", "beside a break", "lost with no twin", "a known flake in its only job"],
)
def test_it_is_worth_a_rerun(wanted):
    assert names(wanted) == [wanted.name]


@pytest.mark.parametrize(
    "jobs",
    [
        [job(name, X) for name in TWINS],
        [job("lint", LINT)],
        [job(TWINS[0], X), job("lint", LINT)],
        [job("alone", failure("z")), job("alone", failure("z"), attempt=2, minutes=9)],
        [job(TWINS[0], X), job(TWINS[1], conclusion="running")],
        [job("red", Y)],
        [job(TWINS[0], OUTAGE)],
    ],
    ids=["every job", "lint", "blocked anyway", "twice", "running", "broken trunk", "lost with twins"],
)
def test_nothing_else_is(jobs):
    assert reruns(*jobs) == []


def test_an_outage_in_every_job_is_tried_once_more():
    first = [job(name, OUTAGE) for name in TWINS]
    assert len(reruns(*first)[0].all_failed) == len(TWINS)
    assert reruns(*first, *(job(name, OUTAGE, attempt=2, minutes=9) for name in TWINS)) == []


def test_all_failed_jobs_are_rerun_at_once_only_if_most_are_worth_it():
    doubtful = job(TWINS[0], X), job(TWINS[1], failure("z"))
    assert len(reruns(*doubtful, job("red", Y))[0].all_failed) == 3
    assert reruns(doubtful[0], job("red", Y))[0].all_failed is None


def test_the_cap_for_a_job_counts_everyones_reruns():
    attempts = job("alone", FLAKE), job("alone", FLAKE, attempt=2, minutes=9)
    assert (names(*attempts, per_job=2), names(*attempts, per_job=1)) == (["alone"], [])
