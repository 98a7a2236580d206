from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drci.bench import plan
from drci.model.bench import BenchState
from drci.model.ci import Run

NOW = datetime(2026, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
NEW = plan.BenchRun(12, "head", "cpu", "base", NOW, NOW)
OUT = plan.dispatched(plan.wanted(NEW, retries=1), NOW)


def on_github(run=OUT, conclusion=None, took=timedelta(), **changes):
    title = plan.title(replace(run, **changes))
    return Run(7, "bench.yml", "bench", "", "workflow_dispatch", "tip", conclusion, NOW, NOW + took, title=title)


@pytest.mark.parametrize(
    ("found", "after", "state", "due"),
    [
        (None, plan.LAG / 2, BenchState.QUEUED, False),
        (None, plan.LAG, BenchState.FAILED, True),
        (on_github(), HOUR, BenchState.QUEUED, False),
        (on_github(), 3 * HOUR, BenchState.FAILED, True),
        (on_github(conclusion="startup_failure"), HOUR, BenchState.FAILED, True),
        (on_github(conclusion="cancelled"), 3 * HOUR, BenchState.FAILED, False),
        (on_github(conclusion="cancelled", took=3 * HOUR), 3 * HOUR, BenchState.FAILED, True),
    ],
)
def test_an_attempt_without_results(found, after, state, due):
    run = plan.without_results(OUT, found, 2 * HOUR, NOW + after)
    assert (run.state, run.due) == (state, due)


@pytest.mark.parametrize("other", [{"number": 1}, {"number": 123}, {"device": "cuda"}, {"head_sha": "older"}])
def test_another_runs_title_is_not_recognised(other):
    assert plan.recognised(OUT, [on_github(**other)]) is None


def test_an_attempt_that_has_ended_is_not_taken_up_again():
    assert plan.recognised(OUT, [on_github()])[0].run_id == 7
    assert plan.recognised(plan.failed(OUT, "It broke."), [on_github()]) is None


def test_attempts_on_github_count_against_the_retries():
    run, _ = plan.recognised(plan.wanted(NEW, retries=1), [on_github(attempt=2), on_github(attempt=1)])
    assert not plan.failed(run, "It broke.").open


def test_a_request_during_the_last_attempt_brings_retries():
    last = plan.dispatched(plan.failed(OUT, "It broke."), NOW)
    assert not plan.failed(last, "It broke.").due
    assert plan.failed(plan.wanted(last, retries=1, asked_at=NOW), "It broke.").due


@given(st.lists(st.sampled_from(["look", "fail", "withdraw"])), st.booleans())
def test_attempts_are_bounded_and_an_unnamed_fork_has_none(events, fork):
    run = NEW
    for event in events:
        run = plan.withdrawn(run) if event == "withdraw" else plan.wanted(run, retries=2, fork=fork)
        if run.due:
            run = plan.dispatched(run, NOW)
        if event == "fail" and run.dispatched_at:
            run = plan.failed(run, "It broke.")
    assert run.attempt <= (0 if fork else 3 * (1 + events.count("withdraw")))
