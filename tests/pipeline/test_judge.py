from datetime import timedelta

import pytest

from drci import logs
from drci.sync.backfill import Backfill
from drci.sync.head import NO_CHECKS
from tests.fake import CANCELLED, EXPIRED, LOST, PASS, Fault, Outcome, failed, timed_out
from tests.scenes import HOUR, OTHER, OWN, categories, cost, pull_with, report_on, trunk


def test_it_stops_reading_once_every_failure_is_explained(hub, repo, start_bot):
    trunk(repo, *[OWN] * 60, PASS, OTHER, PASS, OTHER, PASS, PASS)
    pull, _ = pull_with(repo, OTHER)
    report = report_on(start_bot(), pull)
    assert categories(report) == ["flaky"]
    assert report.depth.commits < 20 < report.depth.known_commits


def test_it_keeps_to_the_budget_and_does_not_spend_it_twice(hub, repo, configure, start_bot):
    trunk(repo, *[OTHER] * 80)
    green, red = pull_with(repo)[0], pull_with(repo, OWN)[0]
    configure("history: {budget: 30}")
    own_requests = cost(hub, lambda: report_on(start_bot(), green))
    assert 30 < cost(hub, lambda: report_on(start_bot(), red)) <= own_requests + 30
    assert cost(hub, lambda: report_on(start_bot(), red)) == 0
    configure("history: {budget: 300}")
    assert report_on(start_bot(), red).depth.commits == 80


@pytest.mark.parametrize(
    ("jobs", "trunk_ran_since", "is_searched"), [(3, True, False), (3, False, True), (1, True, True)]
)
def test_no_search_begins_where_the_prs_own_jobs_settle_it(hub, repo, start_bot, jobs, trunk_ran_since, is_searched):
    names = [f"test (3.{minor})" for minor in (11, 12, 13)]
    for age in range(20, 0, -1):
        outcome = OTHER if age > 10 else PASS
        repo.run(repo.commit(ago=(age + 6) * HOUR), "CI", dict.fromkeys(names, PASS) | {names[0]: outcome})
    pull, _ = pull_with(repo, dict.fromkeys(names, PASS) | dict.fromkeys(names[:jobs], OWN))
    if trunk_ran_since:
        repo.run(repo.commit(ago=2 * HOUR), "CI", dict.fromkeys(names, PASS))
    report = report_on(start_bot(), pull)
    assert (report.depth.commits == report.depth.known_commits) == is_searched
    assert is_searched or (categories(report), hub.stats.counted <= 40) == (["new"] * 3, True)


def test_history_that_a_rival_reads_meanwhile_counts(repo, start_bot, monkeypatch):
    trunk(repo, PASS, OTHER, PASS, PASS, PASS)
    pull, search = pull_with(repo, OTHER)[0], Backfill.search

    def after_a_rival(backfill, branch, workflows):
        list(search(Backfill(backfill.project, 100), branch))
        return search(backfill, branch, workflows)

    monkeypatch.setattr(Backfill, "search", after_a_rival)
    assert categories(report_on(start_bot(), pull)) == ["flaky"]


def test_a_search_that_an_error_hindered_is_taken_up_again(hub, repo, start_bot):
    commits = trunk(repo, PASS, OTHER, PASS, PASS, PASS)
    pull, [run] = pull_with(repo, OTHER)[0], repo.runs_at[commits[1].sha]
    hub.fail(Fault.BAD_GATEWAY, times=10, path=f"runs/{run.id}/jobs")
    assert [categories(report_on(start_bot(), pull)) for _ in range(2)] == [["unclassified"], ["flaky"]]


def test_it_finds_both_ends_of_a_long_break_by_bisection(hub, repo, start_bot):
    commits = trunk(repo, *[OTHER] * 10, *[OWN] * 60, *[OTHER] * 10)
    pull = repo.open_pull(at=commits[30], ago=5 * HOUR)
    repo.run(pull, "CI", {"test": OWN}, bare=True)
    [verdict] = report_on(start_bot(), pull).verdicts
    assert (verdict.decisive.broken_since, verdict.fixed_in) == (commits[10].sha, commits[70].sha)
    assert hub.stats.downloads < 20


def test_a_forks_main_and_dispatched_runs_are_not_trunk(repo, start_bot):
    [commit] = trunk(repo, PASS)
    repo.run(commit, "CI", {"test": OWN}, event="workflow_dispatch")
    pull_with(repo, OWN, fork=True, branch="main")
    assert categories(report_on(start_bot(), pull_with(repo, OWN)[0])) == ["new"]


def test_the_pr_below_in_a_stack_is_no_trunk(repo, start_bot):
    trunk(repo, PASS)
    lower, _ = pull_with(repo, OWN, branch="lower")
    repo.run(lower.head, "CI", {"test": OWN})
    report = report_on(start_bot(), pull_with(repo, OWN, base="lower")[0])
    assert (report.trunk, categories(report)) == ("main", ["new"])


def test_a_release_branch_is_its_own_trunk(repo, start_bot):
    trunk(repo, PASS)
    repo.run(repo.commit(branch="release/1", ago=8 * HOUR), "CI", {"test": OWN})
    assert categories(report_on(start_bot(), pull_with(repo, OWN, base="release/1")[0])) == ["broken_trunk"]


def test_a_trunk_that_has_been_still_for_months_is_a_baseline(repo, start_bot):
    repo.run(repo.commit(ago=timedelta(days=70)), "CI", {"test": OWN})
    assert categories(report_on(start_bot(), pull_with(repo, OWN)[0])) == ["broken_trunk"]


def test_a_merged_prs_last_commit_is_good_code(repo, start_bot):
    trunk(repo, PASS)
    merged, _ = pull_with(repo, OTHER, ago=9 * HOUR, title="Earlier work")
    merged.merge(ago=8 * HOUR)
    repo.run(repo.tip, "CI", {"test": PASS})
    assert categories(report_on(start_bot(), pull_with(repo, OTHER)[0])) == ["flaky"]


@pytest.mark.parametrize(
    ("outcome", "category", "words"),
    [
        (LOST, "flaky", "lost communication"),
        (EXPIRED, "unclassified", "No cause"),
        (CANCELLED, "cancelled", "Cancelled"),
        (timed_out("tests/test_gears.py::test_turn "), "unclassified", "test_turn"),
    ],
)
def test_jobs_whose_logs_say_little(repo, start_bot, outcome, category, words):
    trunk(repo, PASS)
    [verdict] = report_on(start_bot(), pull_with(repo, outcome)[0]).verdicts
    assert verdict.category == category
    assert words in verdict.decisive.failure.headline


def test_a_log_that_could_not_be_had_is_asked_for_again(hub, repo, start_bot):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, OWN)
    hub.fail(Fault.BAD_GATEWAY, times=5, path="/logs")
    assert categories(report_on(start_bot(), pull)) == ["unclassified"]
    assert categories(report_on(start_bot(), pull)) == ["new"]


def test_a_log_that_trips_the_reader_is_unclassified(repo, start_bot, monkeypatch):
    trunk(repo, OWN)
    monkeypatch.setattr(logs, "read", lambda *_, **__: 1 / 0)
    assert categories(report_on(start_bot(), pull_with(repo, OWN)[0])) == ["unclassified"]


def test_a_log_is_read_once_for_each_set_of_rules(hub, repo, configure, start_bot):
    trunk(repo, PASS)
    pull, _ = pull_with(repo, OWN)
    for _ in range(2):
        report_on(start_bot(), pull)
    assert hub.stats.downloads == 1
    configure("logs: {rules: [{name: mine, pattern: xyzzy}]}")
    report_on(start_bot(), pull)
    assert hub.stats.downloads == 2


def test_a_rate_limit_spent_on_the_way_leaves_jobs_unclassified(hub, repo, start_bot):
    trunk(repo, OWN, OWN)
    pull, _ = pull_with(repo, OWN)
    hub.leave_quota(12)
    report = report_on(start_bot(), pull)
    assert categories(report) == ["unclassified"]
    assert "rate limit" in report.warnings[0]


def test_a_token_without_the_checks_permission_works_and_says_so(hub, repo, start_bot):
    trunk(repo, PASS)
    hub.withdraw("checks")
    report = report_on(start_bot(), pull_with(repo, OWN)[0])
    assert (categories(report), report.warnings) == (["new"], (NO_CHECKS,))


def test_an_unknown_tools_headline_is_a_line_that_the_green_run_lacks(repo, start_bot):
    usual = "legacy mode: error budget is not configured"
    trunk(repo, Outcome("success", f"frobbing\n{usual}"))
    pull, _ = pull_with(repo, failed(f"frobbing\nwidget 7 is out of alignment\n{usual}"))
    assert "out of alignment" in report_on(start_bot(), pull).verdicts[0].decisive.failure.headline
