import json

import pytest

from drci.actions import benchmarks
from drci.model.report import Status
from drci.pipeline.inputs import is_stale
from drci.pipeline.refresh import preview, refresh
from drci.pipeline.sweep import sweep
from tests.actions.benchmarks.runner import ask, dispatched, succeed, told
from tests.fake import PASS, failed
from tests.scenes import cost, poll, pull_with, report_on, trunk


def test_each_runner_times_the_head_against_the_merge_base(bench_bot, repo):
    merge_base, _ = trunk(repo, PASS, PASS)
    pull, _ = pull_with(repo, at=merge_base)
    pull.label("Benchmark")
    poll(bench_bot(runners={"cpu": "linux", "cuda": ["self-hosted", "gpu"]}))
    assert [(run.inputs["device"], json.loads(run.inputs["runner"])) for run in dispatched(repo)] == [
        ("cpu", ["linux"]),
        ("cuda", ["self-hosted", "gpu"]),
    ]
    assert {(run.branch, run.inputs["base"], run.inputs["head"]) for run in dispatched(repo)} == {
        ("main", merge_base.sha, pull.head.sha)
    }
    assert "Result of GPU Benchmark Tests" in told(pull)


def test_the_comment_follows_the_run(bot, repo, pull):
    poll(bot)
    assert "Queued" in told(pull)
    poll(bot)
    assert "Running" in told(pull)
    [run] = dispatched(repo)
    succeed(run)
    poll(bot)
    assert "Total: 1. Improved: 0. Worsened: 1." in told(pull)
    assert f"/actions/runs/{run.id}" in told(pull)


@pytest.mark.parametrize(
    ("settings", "runs"), [({}, 0), ({"always": True}, 1), ({"paths": "src/*"}, 1), ({"paths": "docs/*"}, 0)]
)
def test_an_unlabelled_pull_qualifies_by_the_settings(bench_bot, repo, settings, runs):
    pull, _ = pull_with(repo, files=["src/gears/teeth.py"])
    poll(bench_bot(**settings))
    assert (len(dispatched(repo)), bool(told(pull))) == (runs, bool(runs))


def test_off_by_default(hub, start_bot, pull):
    poll(start_bot())
    assert not told(pull)
    assert not [call for call in hub.calls if "/workflows/" in call]


def test_a_dry_run_dispatches_nothing(hub, bench_bot, pull):
    project = bench_bot(trunk_interval_hours=1).project(pull.repo.name)
    sweep(project, lambda number: preview(project, number), dry_run=True)
    assert hub.stats.writes == 0


def test_a_pull_needs_looks_only_while_a_run_is_open(hub, bot, repo, pull):
    project = bot.project(repo.name)

    def stale():
        poll(bot)
        poll(bot)
        return is_stale(project, project.store.pull(pull.number))

    assert stale()
    succeed(*dispatched(repo))
    assert not stale()
    assert cost(hub, lambda: poll(bot)) == 0
    ask(bot, pull)
    assert benchmarks.is_busy(project, project.store.pull(pull.number))
    assert not stale()
    assert hub.stats.dispatches == 1


def test_a_push_cancels_the_older_run(bot, repo, pull):
    poll(bot)
    pull.push()
    poll(bot)
    assert [run.conclusion for run in dispatched(repo)] == ["cancelled", None]
    assert dispatched(repo)[1].inputs["head"] == pull.head.sha


def test_a_head_that_comes_back_keeps_its_results(bot, repo, pull):
    first = pull.head
    poll(bot)
    succeed(*dispatched(repo))
    pull.push()
    poll(bot)
    pull.head = first
    poll(bot)
    assert "Worsened: 1" in told(pull)
    assert [run.conclusion for run in dispatched(repo)] == ["success", "cancelled"]


def test_taking_the_label_off_cancels_and_leaves_earlier_results(bot, repo, pull):
    poll(bot)
    succeed(*dispatched(repo))
    pull.push()
    poll(bot)
    pull.unlabel("benchmark")
    poll(bot)
    assert dispatched(repo)[1].conclusion == "cancelled"
    assert "(an earlier commit)" in told(pull)


def event(bot):
    project = bot.project("octo/widgets")
    project.store.save_pulls([project.api.pull(1)])
    refresh(project, 1)


@pytest.mark.parametrize("look", [poll, event])
def test_closing_cancels_and_reopening_starts_again(bot, repo, pull, look):
    poll(bot)
    pull.close()
    look(bot)
    assert [run.conclusion for run in dispatched(repo)] == ["cancelled"]
    pull.closed_at = None
    look(bot)
    assert [run.conclusion for run in dispatched(repo)] == ["cancelled", None]


def test_a_fork_runs_only_the_commit_that_a_maintainer_named(bench_bot, repo):
    bot, (pull, _) = bench_bot(always=True), pull_with(repo, fork=True)
    pull.label("benchmark")
    poll(bot)
    assert "Awaiting a maintainer's approval" in told(pull)
    ask(bot, pull)
    pull.push()  # just after the maintainer's word
    poll(bot)
    assert not dispatched(repo)
    ask(bot, pull)
    poll(bot)
    assert [run.inputs["head"] for run in dispatched(repo)] == [pull.head.sha]


def test_the_command_that_the_comment_gives_starts_a_forks_run(bot, repo):
    pull, _ = pull_with(repo, fork=True)
    pull.label("benchmark")
    poll(bot)
    assert f"`/drci benchmark {pull.head.sha}`" in told(pull)
    pull.comment("maintainer", f"/drci benchmark {pull.head.sha}")
    poll(bot)
    assert len(dispatched(repo)) == 1


def test_a_request_makes_a_pull_qualify(bot, repo):
    pull, _ = pull_with(repo)
    ask(bot, pull)
    poll(bot)
    pull.push()
    poll(bot)
    assert len(dispatched(repo)) == 2


def test_a_dispatched_run_is_neither_history_nor_ci(bot, repo, pull):
    trunk(repo, PASS)
    release, _ = pull_with(repo)
    release.head = repo.tip
    repo.on_dispatch = lambda run: run.finish({"bench": failed("ValueError: no gears")})
    poll(bot)
    poll(bot)
    assert report_on(bot, release).status is Status.CLEAR
    assert [run.event for run in bot.project(repo.name).store.good_runs([repo.tip.sha])[repo.tip.sha]] == ["push"]
