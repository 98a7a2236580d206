"""Merge queues: a PR's own time there, and the queue's runs as history."""

from datetime import timedelta

import pytest

from drci.pipeline.refresh import refresh
from drci.pipeline.selection import Selection, sweep_selection
from drci.sync import queue as sync
from tests.fake import CANCELLED, PASS, RUNNING, Fault, Reply, json_reply
from tests.fake.queue import dequeue, enqueue, land
from tests.scenes import HOUR, OTHER, OWN, categories, poll, pull_with, report_on, trunk


@pytest.fixture
def pull(repo):
    trunk(repo, PASS, PASS, PASS)
    return pull_with(repo)[0]


def test_a_pull_that_its_own_failure_threw_out(pull, start_bot):
    poll(bot := start_bot())
    assert "No Failures" in pull.comments[0].body
    enqueue(pull, OWN, ago=HOUR)
    dequeue(pull, "FAILED_CHECKS")
    poll(bot)
    body = pull.comments[0].body
    assert "❌ Failed in the Merge Queue (1 New Failure)" in body and "fix the new failures" in body
    assert "test [merge queue]" in body


def test_a_stacked_pull_is_in_the_queue_of_the_stacks_base(pull, repo, start_bot):
    upper, _ = pull_with(repo, base=pull.branch, ago=4 * HOUR)
    upper.stack_base = "main"
    enqueue(upper, OWN, ago=HOUR)
    assert [verdict.in_queue for verdict in report_on(start_bot(), upper).verdicts] == [True]


def test_a_sweep_over_many_pulls_notices_the_queue(pull, repo, start_bot):
    for _ in range(10):
        pull_with(repo)
    for _ in range(2):
        poll(bot := start_bot())
    assert poll(bot).refreshed == 0
    enqueue(pull, OWN, ago=HOUR)
    dequeue(pull, "FAILED_CHECKS")
    poll(bot)
    assert "Failed in the Merge Queue" in pull.comments[0].body


def test_a_flake_means_queue_again(repo, start_bot):
    green = {"test (3.11)": PASS, "test (3.12)": PASS}
    flaked = green | {"test (3.11)": OTHER}
    for age in range(30, 6, -2):
        repo.run(repo.commit(ago=age * HOUR), "CI", flaked if age % 6 == 4 else green)
    pull, _ = pull_with(repo, green)
    enqueue(pull, flaked, ago=HOUR)
    dequeue(pull, "FAILED_CHECKS")
    poll(start_bot())
    assert "⚠️ Failed in the Merge Queue" in pull.comments[0].body and "Queue it again." in pull.comments[0].body


@pytest.mark.parametrize(("outcome", "status"), [(RUNNING, "pending"), (CANCELLED, "clear"), (PASS, "clear")])
def test_an_entry_that_has_not_failed(pull, start_bot, outcome, status):
    enqueue(pull, outcome, ago=HOUR)
    report = report_on(start_bot(), pull)
    assert (report.status, report.verdicts) == (status, ())


def test_an_optional_jobs_failure_ejects_no_pull(pull, repo, start_bot):
    enqueue(pull, {"test": RUNNING, "extra": OWN}, ago=HOUR)
    poll(start_bot())
    body = pull.comments[0].body
    assert (
        "In the Merge Queue (1 Unclassified Failure" in body
        and "Failed in" not in body
        and "queue it again" not in body
    )


@pytest.mark.parametrize("database_is_lost", [False, True])
def test_an_entry_that_timed_out_is_no_longer_in_the_queue(hub, pull, start_bot, lose_database, database_is_lost):
    enqueue(pull, RUNNING, ago=HOUR)
    poll(start_bot())
    assert "In the Merge Queue" in pull.comments[0].body
    dequeue(pull, "CHECKS_TIMED_OUT")
    if database_is_lost:
        lose_database()
    hub.fail(Fault.LOST, path="graphql")
    poll(start_bot())
    assert "Removed from the Merge Queue" in pull.comments[0].body and "`checks timed out`" in pull.comments[0].body


def test_a_pull_that_is_queued_again_is_rid_of_its_old_failure(pull, start_bot):
    enqueue(pull, OWN, ago=HOUR)
    dequeue(pull, "FAILED_CHECKS")
    pull.queued = True
    assert report_on(start_bot(), pull).verdicts == ()


@pytest.mark.parametrize("reply", [Reply(404), json_reply({"data": None, "errors": [{"message": "No such field"}]})])
def test_where_github_does_not_tell_the_runs_decide(hub, pull, start_bot, reply):
    enqueue(pull, OWN, ago=HOUR)
    hub.fail(reply, times=9, path="graphql")
    poll(start_bot())
    assert "Failed in the Merge Queue" in pull.comments[0].body


def test_a_quick_look_finds_an_entry_whose_event_was_dropped(hub, pull, repo, start_bot, drci):
    entry = enqueue(pull, RUNNING, ago=HOUR)
    poll(start_bot())
    hub.advance(timedelta(minutes=1))
    repo.runs_at[entry.sha][0].finish(OWN)
    dequeue(pull, "FAILED_CHECKS")
    drci("poll", "--repo", repo.name, "--quick")
    assert "Failed in the Merge Queue" in pull.comments[0].body


def test_only_the_latest_entry_of_this_head_counts(pull, repo, start_bot):
    enqueue(pull, OWN, ago=3 * HOUR)
    enqueue(pull, RUNNING, ago=2 * HOUR)
    assert report_on(start_bot(), pull).status == "pending"
    pull.push(ago=HOUR)
    repo.run(pull, "CI", {"test": PASS})
    assert report_on(start_bot(), pull).status == "clear"


@pytest.mark.parametrize(("ahead", "category"), [(OWN, "broken_trunk"), (PASS, "new"), (CANCELLED, "unclassified")])
def test_a_failure_from_the_pull_ahead_is_that_ones(pull, repo, start_bot, ahead, category):
    first = enqueue(other := pull_with(repo)[0], ahead, ago=2 * HOUR)
    enqueue(pull, OWN, ago=HOUR, behind=first)
    [verdict] = report_on(start_bot(), pull).verdicts
    assert verdict.category == category
    assert (f"#{other.number}" in str(verdict.decisive.reason)) == (category != "new")


@pytest.mark.parametrize(("pushed", "category"), [(False, "flaky"), (True, "unclassified")])
def test_a_failure_that_went_with_nothing_changed_is_a_flake(repo, start_bot, pushed, category):
    green = {"test (3.11)": PASS, "test (3.12)": PASS}
    flaked = green | {"test (3.11)": OTHER}
    for age in range(90, 10, -10):
        pull, _ = pull_with(repo, green, ago=age * HOUR)
        if age % 30 == 20:
            enqueue(pull, flaked, ago=(age - 1) * HOUR)
        if pushed:
            pull.push(ago=(age - 2) * HOUR)
            repo.run(pull, "CI", green)
        land(pull, commit := enqueue(pull, green, ago=(age - 3) * HOUR))
        repo.run(commit, "Docs", {"publish": PASS}).branch = "main"
    assert categories(report_on(start_bot(), pull_with(repo, flaked)[0])) == [category]


def test_a_commit_that_landed_is_the_trunks(repo, start_bot):
    for age, outcome in ((40, PASS), (30, OWN), (20, OWN)):
        pull, _ = pull_with(repo, ago=age * HOUR)
        land(pull, commit := enqueue(pull, outcome, ago=(age - 1) * HOUR))
        repo.run(commit, "Docs", {"publish": PASS}).branch = "main"
    assert categories(report_on(start_bot(), pull_with(repo, OWN)[0])) == ["broken_trunk"]


def test_a_conclusive_check_is_also_on_the_queues_commit(hub, pull, repo, start_bot, configure, monkeypatch):
    configure("check_run: {enabled: true, conclusive: true}")
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    repo.rulesets["main"] = ["drci"]

    def posted(commit):
        return [check.conclusion for check in repo.checks_at[commit.sha]]

    first = enqueue(pull, OWN, ago=2 * HOUR)
    poll(start_bot())
    assert (posted(pull.head), posted(first)) == (["success"], ["failure"])
    second = enqueue(pull, RUNNING, ago=HOUR)
    poll(start_bot())
    assert posted(second) == [None]
    repo.runs_at[second.sha][0].finish(PASS)
    poll(start_bot())
    assert (posted(pull.head), posted(second)) == (["success"], ["success"])


def test_the_actions_event_for_the_queues_commit(pull, repo, start_bot):
    commit, project = enqueue(pull, OWN, ago=HOUR), start_bot().project(repo.name)
    dequeue(pull, "FAILED_CHECKS")
    sweep_selection(project, Selection(sha=commit.sha, quick=True), lambda number, *_: refresh(project, number))
    assert "Failed in the Merge Queue" in pull.comments[0].body


def test_older_pages_are_read_in_turn(pull, repo, start_bot, monkeypatch):
    monkeypatch.setattr(sync, "PAGES_AT_ONCE", 2)
    enqueue(pull, OWN, ago=4 * HOUR)
    other = pull_with(repo)[0]
    for minute in range(220):
        enqueue(other, CANCELLED, ago=(230 - minute) * HOUR / 60)
    assert "not yet read the merge queue" in report_on(start_bot(), pull).warnings[0]
    assert report_on(start_bot(), pull).status == "blocked"
