from dataclasses import replace

import pytest

from drci.model.failure import Checkout, Kind
from tests.triage.story import HEAD, HOUR, START, Story, X, Y, failure, job, pull, run, sha


@pytest.fixture
def ranking(studied):
    return lambda story: list(studied(story).flakes)


def on_open_pull(story, number, *jobs, hour=1):
    head = f"{number:040}"
    story.open_pulls.append(pull(number, head=head))
    story.runs[head] = (run(head, jobs, START + hour * HOUR, "pull_request"),)


def rerun(head, what, hour=1):
    at = START + hour * HOUR
    return run(head, [job("test", what, at=at), job("test", at=at + HOUR / 2, attempt=2)], at, "pull_request")


def test_a_flake_costs_the_minutes_of_the_jobs_that_it_failed(ranking):
    [flake] = ranking(Story("..X...X....X."))
    assert (flake.name, flake.failed_jobs, flake.minutes, flake.pulls) == (X.test, 3, 60, ())
    assert flake.latest.began == START + 11 * HOUR


@pytest.mark.parametrize("marks", ["..XXX...", "....XXXX", ".......X", ".XXX..XXX.", ".!..!..!.", "........"])
def test_breaks_outages_and_what_has_not_gone_away_are_no_flakes(ranking, marks):
    assert ranking(Story(marks)) == []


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


def test_merged_pulls_are_not_charged_for_a_break_that_they_had_from_the_trunk(ranking):
    story = Story(".XXX....")
    for hour in (4.5, 5.5, 6.5):
        story.add_merged(job("test", X, checkout=Checkout(HEAD, sha(2))), hour=hour)
    assert ranking(story) == []


def test_a_pass_on_a_rerun_is_proof_and_counts_for_its_pull(ranking):
    story = Story("....")
    on_open_pull(story, 5, *rerun("", X).jobs)
    story.reruns.append(rerun("2" * 40, X))
    [flake] = ranking(story)
    assert (flake.pulls, flake.failed_jobs) == ((5,), 2)


def test_a_retry_within_the_job_is_proof_and_costs_nothing(ranking):
    story = Story("....")
    story.runs[sha(2)] = (run(sha(2), [job("test", retried=(X,))], START + 2 * HOUR),)
    [flake] = ranking(story)
    assert (flake.name, flake.minutes, flake.retries, flake.failed_jobs) == (X.test, 0, 1, 0)


def test_a_rerun_after_a_break_has_ended_proves_nothing(ranking):
    story = Story(".XXX..")
    story.reruns.append(rerun("1" * 40, X, hour=3))
    assert ranking(story) == []


def test_a_known_flake_is_charged_for_every_pull_that_it_failed(ranking):
    story = Story(".X..X..")
    for number in range(1, 38):
        on_open_pull(story, number, job("test", X, minutes=1))
    [flake] = ranking(story)
    assert (len(flake.pulls), flake.failed_jobs, flake.minutes) == (37, 39, 77)


def test_failures_share_the_minutes_of_their_job(ranking):
    story = Story(".X..X..Y..Y..")
    on_open_pull(story, 5, job("test", X, Y, minutes=10))
    assert [flake.minutes for flake in ranking(story)] == [45, 45]


def test_a_pull_counts_though_a_later_push_replaced_the_commit_that_failed(ranking):
    story = Story(".X..X..")
    story.open_pulls.append(pull(5))
    story.earlier_pushes["1" * 40] = 5
    story.reruns.append(replace(run("1" * 40, [job("test", X)], START + HOUR, "pull_request"), branch="topic"))
    [flake] = ranking(story)
    assert (flake.pulls, flake.rate) == ((5,), 2 / 7)
