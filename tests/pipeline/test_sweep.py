from datetime import timedelta

import pytest

from drci.github import RateLimited
from drci.pipeline.sweep import FEW_PULLS
from drci.project import Stopped
from drci.store.changes import WELL_KNOWN
from tests.fake import PASS, RUNNING, Fault, failed, pytest_log
from tests.scenes import OTHER, OWN, cost, poll, pull_with, report_on, trunk


@pytest.fixture
def crowd(repo):
    """Enough quiet PRs that a sweep takes its short cuts."""
    trunk(repo, PASS, PASS)
    return [pull_with(repo, OWN) for _ in range(FEW_PULLS + 1)]


def test_an_idle_sweep_is_free_and_asks_once_for_each_pr(hub, crowd, start_bot):
    poll(start_bot())
    assert poll(start_bot()).refreshed == 0
    writes, requests = hub.stats.writes, hub.stats.requests
    assert cost(hub, lambda: poll(start_bot())) == 0
    assert hub.stats.writes == writes
    assert hub.stats.requests - requests <= len(crowd) + 15


def test_a_pr_that_goes_red_has_only_those_with_its_failure_or_test_judged_again(repo, crowd, start_bot):
    other_error = failed(pytest_log({"tests/test_belts.py::test_slip": "ValueError: too loose"}))
    pull_with(repo, OTHER), pull_with(repo, other_error), pull_with(repo, PASS)
    poll(start_bot())
    newcomer, _ = pull_with(repo, OTHER)
    assert poll(start_bot()).refreshed == 3
    newcomer.push()
    assert poll(start_bot()).refreshed == 3


def test_one_more_sighting_of_a_well_known_failure_waits_for_the_next_day(repo, start_bot):
    trunk(repo, PASS, PASS)
    for _ in range(WELL_KNOWN):
        pull_with(repo, OTHER)
    poll(start_bot())
    pull_with(repo, OTHER)
    assert poll(start_bot()).refreshed == 1


def test_the_trunk_reaches_a_green_pr_only_when_a_break_begins_or_ends(repo, crowd, start_bot):
    pull_with(repo, PASS)
    poll(bot := start_bot())

    def judged_beside_the_red_prs(outcome):
        repo.run(repo.commit(), "CI", {"test": outcome})
        return poll(bot).refreshed - len(crowd)

    assert judged_beside_the_red_prs(PASS) == 0
    assert sum(map(judged_beside_the_red_prs, [OTHER] * 4)) == 1
    assert [judged_beside_the_red_prs(PASS) for _ in range(2)] == [1, 0]


def test_a_sweep_on_a_short_quota_leaves_no_pr_stale(crowd, start_bot, monkeypatch):
    monkeypatch.setattr("drci.pipeline.sweep.is_quota_short", lambda project: True)
    assert [poll(start_bot()).refreshed for _ in range(2)] == [len(crowd), 0]


def test_another_pr_with_the_trunks_failure_is_no_reason_to_judge_again(repo, start_bot):
    trunk(repo, PASS, OTHER, OTHER, OTHER)
    pull_with(repo, OTHER)
    poll(start_bot())
    pull_with(repo, OTHER)
    assert poll(start_bot()).refreshed == 1


def test_another_pr_with_a_sure_flake_is_no_reason_to_judge_again(repo, start_bot):
    trunk(repo, PASS, OTHER, PASS, OTHER, PASS, PASS)
    pull_with(repo, {"test": OTHER, "other": OWN})
    poll(start_bot())
    pull_with(repo, OTHER)
    assert poll(start_bot()).refreshed == 1
    pull_with(repo, {"test": PASS, "other": OWN})
    assert poll(start_bot()).refreshed == 2


def test_unchanged_ci_that_is_still_running_is_no_reason_to_judge_again(repo, crowd, start_bot):
    pull_with(repo, {"test": OWN, "slow": RUNNING})
    poll(start_bot())
    assert poll(start_bot()).refreshed == 0


def test_a_new_day_and_new_settings_each_have_every_pr_judged_once(hub, crowd, start_bot, monkeypatch):
    poll(start_bot())
    hub.advance(timedelta(days=1))
    assert [poll(start_bot()).refreshed for _ in range(2)] == [len(crowd), 0]
    monkeypatch.setenv("DRCI_COMMENT__NOTE", "Mind the gap")
    assert [poll(start_bot()).refreshed for _ in range(2)] == [len(crowd), 0]


def test_talk_on_a_pr_is_no_reason_to_judge_it_again_unless_the_comment_is_gone(hub, crowd, start_bot, monkeypatch):
    monkeypatch.setattr("drci.pipeline.sweep.has_turn", lambda *_: False)
    (pull, _), bot = crowd[0], start_bot()
    poll(bot)
    poll(bot)
    pull.comment("maintainer", "Thanks", ago=-timedelta(seconds=5))
    assert poll(bot).refreshed == 0
    pull.comments[0].delete()
    pull.comment("maintainer", "Where did it go?", ago=-timedelta(seconds=10))
    poll(bot)
    assert [comment.author for comment in pull.comments] == ["maintainer", "maintainer", hub.login]


def test_a_rerun_that_began_and_ended_between_two_sweeps_shows(crowd, start_bot):
    (pull, run), bot = crowd[0], start_bot()
    poll(bot)
    poll(bot)
    run.rerun({"test": PASS})
    poll(bot)
    assert "No Failures" in pull.comments[0].body


def test_news_that_classify_stored_first_still_reaches_the_comment(crowd, start_bot):
    (pull, run), bot = crowd[0], start_bot()
    poll(bot)
    poll(bot)
    run.jobs[0].outcome, run.updated_at = PASS, run.updated_at + timedelta(minutes=1)
    report_on(bot, pull)
    poll(bot)
    assert "No Failures" in pull.comments[0].body


def test_one_job_that_finishes_shows_while_the_run_goes_on(repo, crowd, start_bot):
    pull, run = pull_with(repo, {"test": RUNNING, "slow": RUNNING})
    bot, stamp = start_bot(), run.updated_at
    poll(bot)
    run.finish({"test": OWN})
    run.updated_at = stamp
    poll(bot)
    assert "test_turn" in pull.comments[0].body


def test_a_trunk_that_breaks_later_changes_a_quiet_prs_comment(repo, crowd, start_bot):
    bot = start_bot()
    poll(bot)
    poll(bot)
    repo.run(repo.commit(), "CI", {"test": OWN})
    poll(bot)
    assert "Unrelated Failure" in crowd[0][0].comments[0].body


def test_a_late_status_on_a_quiet_pr_shows_within_two_hours(hub, repo, crowd, start_bot):
    pull, bot = crowd[0][0], start_bot()
    poll(bot)
    repo.status(pull.head, "coverage", "failure", "Down by a half")
    hub.advance(timedelta(hours=2))
    poll(bot)
    assert "Down by a half" in pull.comments[0].body


def test_a_dormant_pr_gets_its_full_look_once_a_day(hub, repo, start_bot, monkeypatch):
    monkeypatch.setattr("drci.pipeline.sweep.FEW_PULLS", 0)
    (pull, _), bot = pull_with(repo, ago=timedelta(days=3)), start_bot()
    poll(bot)
    hub.calls.clear()
    for _ in range(8):
        hub.advance(timedelta(hours=3))
        poll(bot)
    assert sum(f"{pull.head.sha}/status" in call for call in hub.calls) == 1


def test_the_less_active_prs_take_turns_to_be_probed(hub, crowd, start_bot, monkeypatch):
    monkeypatch.setattr("drci.pipeline.sweep.ALWAYS_PROBED", 1)
    (pull, run), bot = crowd[0], start_bot()
    poll(bot)
    poll(bot)
    hub.calls.clear()
    poll(bot)
    assert sum("/actions/runs " in call for call in hub.calls) < len(crowd) / 2
    run.rerun({"test": PASS})
    hub.advance(timedelta(hours=1))
    poll(bot)
    assert "No Failures" in pull.comments[0].body


def test_a_thrifty_sweep_finds_a_rerun_within_four_hours(hub, repo, crowd, start_bot, monkeypatch):
    monkeypatch.setenv("DRCI_SWEEP__THRIFTY", "true")
    poll(bot := start_bot())
    poll(bot)
    pull, run = crowd[0]
    run.rerun({"test": PASS})
    repo.run(repo.commit(), "CI", {"test": PASS})  # which has every PR judged again
    hub.calls.clear()
    poll(bot)
    assert sum("/actions/runs " in call for call in hub.calls) < len(crowd) / 2
    hub.advance(timedelta(hours=4))
    poll(bot)
    assert "No Failures" in pull.comments[0].body


def test_a_runs_jobs_are_listed_only_once_one_fails(hub, repo, start_bot):
    trunk(repo, PASS)
    pull, run = pull_with(repo, {"a": PASS, "b": RUNNING})
    assert report_on(start_bot(), pull).pending == ("CI / b",)
    assert not [call for call in hub.calls if f"/{run.id}/jobs" in call]
    run.finish({"b": OWN})
    assert [verdict.job.name for verdict in report_on(start_bot(), pull).verdicts] == ["b"]


def test_other_apps_checks_are_followed_only_until_they_pass(hub, repo, crowd, start_bot):
    pull, bot = crowd[0][0], start_bot()
    repo.status(pull.head, "coverage", "pending")
    poll(bot)
    repo.status(pull.head, "coverage", "failure", "Down by a half")
    poll(bot)
    assert "Down by a half" in pull.comments[0].body
    repo.status(pull.head, "coverage", "success")
    poll(bot)
    assert bot.project(repo.name).store.head(pull.number).finished


def test_it_leaves_old_and_closed_prs_alone(repo, start_bot):
    old, _ = pull_with(repo, ago=timedelta(days=15))
    merged, _ = pull_with(repo)
    merged.merge()
    assert poll(start_bot()).pulls == 0
    assert old.comments == merged.comments == []


def test_one_prs_error_stops_no_other(hub, repo, start_bot):
    good, bad = pull_with(repo)[0], pull_with(repo)[0]
    hub.fail(Fault.BAD_GATEWAY, times=50, path=f"issues/{bad.number}/comments")
    assert list(poll(start_bot()).errors) == [bad.number]
    assert len(good.comments) == 1


def test_a_short_quota_goes_to_the_newest_pr_and_work_resumes(hub, repo, crowd, start_bot):
    newest, _ = pull_with(repo, OTHER, ago=timedelta(hours=1))
    hub.leave_quota(30)
    with pytest.raises(RateLimited):
        poll(start_bot())
    assert len(newest.comments) == 1
    assert not all(pull.comments for pull, _ in crowd)
    hub.advance(timedelta(hours=1, minutes=1))
    poll(start_bot())
    assert [len(pull.comments) for pull, _ in crowd] == [1] * len(crowd)


def test_it_stops_when_told(crowd, start_bot):
    bot = start_bot()
    bot.context.stop.set()
    with pytest.raises(Stopped):
        poll(bot)


def test_a_renamed_repository_keeps_its_settings_and_comments(hub, repo, configure, start_bot):
    configure("repositories: [{name: octo/widgets, comment: {note: Mind the gap}}]")
    pull, _ = pull_with(repo)
    poll(start_bot())
    hub.rename(repo, "octo/gadgets")
    poll(start_bot())
    [comment] = pull.comments
    assert "Mind the gap" in comment.body
