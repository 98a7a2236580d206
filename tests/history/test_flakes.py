from dataclasses import replace

import pytest

from drci.history.flakes import find_suspects, rank
from drci.model.failure import Kind
from tests.triage.story import HOUR, START, Story, X, Y, failure, job, pull, run


@pytest.fixture
def ranking(indexed):
    return lambda story, judged=None, open_pulls=(): rank(find_suspects(indexed(story), open_pulls), judged or {})


def rerun(head, what, hour=1):
    at = START + hour * HOUR
    return run(head, [job("test", what, at=at), job("test", at=at + HOUR / 2, attempt=2)], at, "pull_request")


def test_a_flake_costs_the_minutes_of_the_jobs_that_it_failed(ranking):
    [flake] = ranking(Story("..X...X....X."))
    assert (flake.name, flake.failed_jobs, flake.minutes, flake.pulls) == (X.test, 3, 60, ())
    assert flake.latest.time == START + 11 * HOUR


@pytest.mark.parametrize(
    "lane", ["..XXX...", "....XXXX", "...X....", ".......X", ".XXX..XXX.", ".!..!..!.", "........"]
)
def test_breaks_outages_and_single_failures_are_no_flakes(ranking, lane):
    assert ranking(Story(lane)) == []


def test_a_build_error_that_returns_is_no_flake(ranking):
    assert ranking(Story(".B..B..", B=failure("compile", kind=Kind.BUILD))) == []


def test_a_flaky_test_is_not_charged_for_its_break(ranking):
    [flake] = ranking(Story(".X..X..BBBB.", B=failure("x", "another error")))
    assert flake.failed_jobs == 2


def test_one_test_with_two_errors_is_one_row(ranking):
    [flake] = ranking(Story(".X..X..O..O..O.", O=failure("x", "another error")))
    assert (flake.failed_jobs, flake.failure.message) == (5, "another error")


def test_pulls_weigh_more_than_minutes(ranking):
    story = Story(".X..X..X..Y..Y..")
    story.add_merged(job("test", Y), hour=2.5)
    assert [(flake.name, flake.pulls) for flake in ranking(story)] == [
        (Y.test, (story.merged[0].number,)),
        (X.test, ()),
    ]


def test_a_failure_that_only_merged_pulls_have_may_be_an_old_break(ranking):
    story = Story("........")
    for hour in (1.5, 3.5, 5.5):
        story.add_merged(job("test", X), hour=hour)
    assert ranking(story) == []


def test_a_pass_on_a_rerun_is_proof_and_counts_for_its_pull(ranking):
    story = Story("....")
    story.reruns += [rerun("1" * 40, X), replace(rerun("2" * 40, X), branch="topic", title="Pushed again")]
    [flake] = ranking(story, open_pulls=[pull(5, head="1" * 40), pull(6, "Pushed again")])
    assert (flake.pulls, flake.failed_jobs) == ((6, 5), 2)


def test_a_rerun_after_a_break_has_ended_proves_nothing(ranking):
    story = Story(".XXX..")
    story.reruns.append(rerun("1" * 40, X, hour=3))
    assert ranking(story) == []


def test_a_job_that_triage_called_flaky_counts_once(ranking):
    story, struck = Story("......"), rerun("1" * 40, X)
    story.reruns.append(struck)
    [flake] = ranking(story, {5: [struck.jobs[0]], 8: [job("test", X, minutes=7)]})
    assert (flake.pulls, flake.failed_jobs, flake.minutes) == ((8, 5), 2, 27)


def test_failures_share_the_minutes_of_their_job(ranking):
    flakes = ranking(Story(".X..X..Y..Y.."), {5: [job("test", X, Y, minutes=10)]})
    assert [flake.minutes for flake in flakes] == [45, 45]
