"""drci as the required check: it must never leave a merge or a merge queue waiting."""

from datetime import timedelta

import pytest

from drci.service.events import Event, tasks_for
from drci.service.worker import carry_out
from tests.fake import CANCELLED, PASS, RUNNING, Fault, Refusal
from tests.fake.queue import enqueue, may_merge
from tests.scenes import HOUR, OWN, poll, pull_with, trunk

SETTINGS = "check_run: {enabled: true, conclusive: true}"


@pytest.fixture
def pull(hub, repo, configure, monkeypatch):
    configure(SETTINGS)
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    repo.rulesets["main"] = ["drci"]
    trunk(repo, PASS, PASS, PASS)
    return pull_with(repo)[0]


@pytest.fixture(params=["kept", "lost"])
def action(request, hub, repo, drci, lose_database):
    """One run of the Action, in which the first reply to a new check is lost."""

    def action(*options):
        if request.param == "lost":
            lose_database()
        hub.mend()
        hub.fail(Fault.LOST, method="POST", path="check-runs")
        ran = drci("poll", "--repo", repo.name, *options)
        assert ran.status == 0, ran.err

    return action


def conclusion(repo, commit):
    return [check.conclusion for check in repo.checks_at[commit.sha] if check.name == "drci"][-1]


@pytest.mark.parametrize(("outcome", "result"), [(PASS, "success"), (OWN, "failure"), (CANCELLED, "failure")])
def test_a_run_for_another_event_makes_up_for_the_entrys_cancelled_one(pull, repo, action, outcome, result):
    action()
    entry = enqueue(pull, outcome, ago=HOUR)
    action("--quick", "--sha", pull_with(repo)[0].head.sha)
    assert conclusion(repo, entry) == result


def test_a_required_job_may_come_from_a_workflow_on_push(pull, repo, action):
    repo.rulesets["main"].append("build")
    repo.run(pull, "Build", {"build": PASS})
    entry = enqueue(pull, PASS, ago=HOUR)
    run = repo.run(entry, "Build", {"build": RUNNING}, event="push")
    action("--quick", "--sha", entry.sha)
    assert conclusion(repo, entry) is None
    run.finish(PASS)
    action("--quick", "--sha", entry.sha)
    assert may_merge(repo, entry)


def test_a_queue_that_only_other_services_test_passes_once_they_have(pull, repo, action):
    entry = enqueue(pull, None, ago=HOUR)
    action("--quick")
    assert conclusion(repo, entry) is None
    repo.status(entry, "buildkite", "success")
    action("--sha", entry.sha)
    assert may_merge(repo, entry)


@pytest.mark.parametrize("database_is_lost", [False, True])
def test_the_service_finds_the_entry_of_a_status_that_ends_last(pull, repo, start_bot, lose_database, database_is_lost):
    entry = enqueue(pull, PASS, ago=HOUR)
    repo.status(entry, "buildkite", "pending")
    poll(start_bot())
    assert not may_merge(repo, entry)
    repo.status(entry, "buildkite", "success")
    if database_is_lost:
        lose_database()
    project = start_bot().project(repo.name)
    tasks = tasks_for("status", Event(sha=entry.sha), repo.name, project.settings)
    for task in tasks:
        carry_out(project, task, lambda task, delay: tasks.append(task))
    assert may_merge(repo, entry)


def test_a_comment_that_is_refused_does_not_keep_the_check_back(hub, pull, repo, start_bot):
    hub.fail(Refusal(403, "Too many comments").reply, times=9, method="POST", path="comments")
    assert list(poll(start_bot()).errors) == [pull.number]
    assert may_merge(repo, pull.head)


@pytest.fixture
def rerun_that_takes(hub, pull, repo, monkeypatch, time_machine):
    """A maintainer asks drci for a rerun, which passes after that many minutes of waiting."""

    def rerun_that_takes(minutes):
        slow, run = pull_with(repo, OWN)
        slow.comment("maintainer", "/drci rerun")
        end = hub.now() + timedelta(minutes=minutes)

        def sleep(seconds):
            time_machine.shift(seconds)
            if hub.now() >= end and run.conclusion is None:
                run.finish(PASS)

        monkeypatch.setattr("drci.cli.poll.time", type("Clock", (), {"sleep": sleep}))
        monkeypatch.setenv("GITHUB_WORKFLOW_REF", f"{repo.name}/.github/workflows/drci.yml@refs/heads/main")
        repo.workflow("drci", "drci.yml")
        return slow

    return rerun_that_takes


def test_the_action_waits_for_its_own_rerun(hub, repo, action, rerun_that_takes):
    slow = rerun_that_takes(3)
    action("--quick", "--wait", 20)
    assert may_merge(repo, slow.head) and (hub.stats.reruns, hub.stats.dispatches) == (1, 0)


def test_a_longer_rerun_is_handed_to_the_workflows_next_run(hub, repo, action, rerun_that_takes):
    slow = rerun_that_takes(4)
    action("--quick", "--wait", 3)
    assert not may_merge(repo, slow.head) and hub.stats.dispatches == 1
    action("--quick", "--wait", 3)  # another event has cancelled the dispatched run
    assert may_merge(repo, slow.head) and (hub.stats.reruns, hub.stats.dispatches) == (1, 1)


def test_nothing_waits_where_no_check_depends_on_it(hub, repo, drci, rerun_that_takes, configure):
    configure("check_run: {enabled: true}")
    rerun_that_takes(3)
    began = hub.now()
    drci("poll", "--repo", repo.name, "--quick", "--wait", 20)
    assert hub.now() - began < timedelta(minutes=1) and hub.stats.reruns == 1
