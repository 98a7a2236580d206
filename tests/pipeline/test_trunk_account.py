"""The trunk's account through GitHub: what is read for it, renames, quiet trunks, and what issues and PRs are told."""

from datetime import timedelta

import pytest

from drci.config import Settings
from drci.sync.retention import prune
from tests.fake import PASS, Outcome, pytest_log
from tests.scenes import HOUR, OWN, poll, pull_with, report_on, trunk

DAY = timedelta(days=1)
TEST, ANOTHER = "tests/test_gears.py::test_turn", "tests/test_gears.py::test_stop"
GREEN = Outcome("success", pytest_log({}, [TEST, ANOTHER]))
WITHOUT_IT = Outcome("success", pytest_log({}, [ANOTHER]))


def land(repo, jobs, gap=HOUR, **options):
    repo.world.advance(gap)
    repo.run(commit := repo.commit(**options), "CI", jobs if isinstance(jobs, dict) else {"test": jobs})
    repo.world.advance(HOUR)
    return commit


def issues(repo):
    return [issue for issue in repo.issues.values() if issue.number not in repo.pulls]


@pytest.fixture
def breaks(drci, repo):
    return lambda: drci("trunk", "--repo", repo.name, "--json").json[0]["breaks"]


def test_a_green_log_is_read_only_where_a_claim_rests_on_it(hub, repo, breaks):
    commits = trunk(repo, *[GREEN] * 6, WITHOUT_IT, OWN, OWN, WITHOUT_IT, *[GREEN] * 6)
    [broken] = breaks()
    assert (broken["suspects"], broken["fixed_in"]) == ([commits[6].sha, commits[7].sha], commits[10].sha)
    assert hub.stats.downloads == 2 + 4  # the red logs, and the two green ones on each side


@pytest.mark.parametrize(
    ("jobs", "files", "state", "words"),
    [
        ({"test": GREEN}, ["gears.py"], "fixed", "**Fixed.**"),
        ({"test": WITHOUT_IT}, ["tests/test_gears.py"], "silenced", "skipped or deleted.**"),
        ({"lint": PASS}, [".github/workflows/ci.yml"], "gone", "no job runs its tests any more.**"),
    ],
)
def test_an_issue_closes_with_what_became_of_its_break(repo, start_bot, configure, breaks, jobs, files, state, words):
    configure("issues: {breaks: true}")
    trunk(repo, GREEN, GREEN, OWN, OWN)
    poll(start_bot())
    for _ in range(3):
        land(repo, jobs, DAY, files=files)
    poll(start_bot())
    [issue] = issues(repo)
    assert (issue.open, words in issue.body, [broken["state"] for broken in breaks()]) == (False, True, [state])


def test_an_issue_stays_open_through_green_runs_of_other_tests(repo, start_bot, configure):
    configure("issues: {breaks: true}")
    trunk(repo, GREEN, GREEN, OWN, OWN)
    poll(start_bot())
    land(repo, WITHOUT_IT, files=["docs.py"])
    poll(start_bot())
    assert [issue.open for issue in issues(repo)] == [True]


def test_a_culprit_that_is_cleared_is_told_once(repo, start_bot, configure):
    configure("issues: {breaks: true}")
    trunk(repo, GREEN, GREEN)
    pull, _ = pull_with(repo, GREEN)
    repo.run(commit := pull.merge(ago=4 * HOUR), "CI", {"test": OWN})
    land(repo, OWN)
    poll(start_bot())
    assert ["seems to have broken" in comment.body for comment in pull.comments] == [True]
    repo.runs_at[commit.sha][0].rerun({"test": GREEN})
    land(repo, GREEN)
    for _ in range(2):
        poll(start_bot())
    assert ["did not break" in comment.body for comment in pull.comments] == [False, True]


@pytest.mark.parametrize("seen_before", [True, False])
def test_a_renamed_trunk_keeps_its_breaks(repo, breaks, seen_before):
    commits = trunk(repo, GREEN, GREEN, OWN, OWN)
    if seen_before:
        breaks()
    repo.branches["trunk"], repo.trunk = repo.branches.pop("main"), "trunk"
    assert [(broken["culprit"], broken["state"]) for broken in breaks()] == [(commits[2].sha, "broken")]
    fix = land(repo, GREEN)
    assert [(broken["culprit"], broken["fixed_in"]) for broken in breaks()] == [(commits[2].sha, fix.sha)]


def test_a_monorepos_filter_is_read_from_its_workflow(repo, breaks):
    repo.files[".github/workflows/ci.yml"] = "name: CI\non: {push: {paths: ['api/**']}}\njobs: {}\n"
    trunk(repo, GREEN, GREEN)
    repo.commit(files=["web/page.js"])
    culprit = land(repo, OWN, files=["api/gears.py"])
    land(repo, OWN, files=["api/more.py"])
    assert [broken["suspects"] for broken in breaks()] == [[culprit.sha]]


def test_a_quiet_trunks_window_reaches_back_and_is_kept(repo, start_bot):
    for age, outcome in zip(range(200, 100, -20), (PASS, OWN, PASS, OWN, PASS), strict=True):
        repo.run(repo.commit(ago=age * DAY, files=[f"part_{age}.py"]), "CI", {"test": outcome})
    pull, _ = pull_with(repo, OWN)
    bot = start_bot()
    poll(bot)
    project = bot.project(repo.name)
    prune(project.store.database, Settings(), project.now())
    report = report_on(start_bot(), pull)
    assert (report.depth.commits, report.verdicts[0].category == "new") == (5, False)


def test_a_pull_that_fixes_a_break_is_pointed_to(repo, start_bot, configure, breaks):
    configure("issues: {breaks: true}")
    trunk(repo, GREEN, GREEN, OWN, OWN)
    hurt, _ = pull_with(repo, OWN, title="Add a belt")
    poll(start_bot())
    fix, _ = pull_with(repo, GREEN, title="Count the teeth", author="mender")
    for _ in range(2):
        poll(start_bot())
    assert [broken["fixing_pulls"] for broken in breaks()] == [[fix.number]]
    assert f"#{fix.number}" in hurt.comments[0].body and "Open PRs that fix it" in issues(repo)[0].body
    fix.close()
    poll(start_bot())
    assert f"#{fix.number}" not in hurt.comments[0].body and breaks()[0]["fixing_pulls"] == []


def test_the_trunk_command_finds_a_fix_that_no_sweep_has_seen(repo, breaks):
    trunk(repo, GREEN, GREEN, OWN, OWN)
    fix, _ = pull_with(repo, GREEN, title="Count the teeth")
    pull_with(repo, WITHOUT_IT, title="Drop the test", files=["tests/test_gears.py"])
    assert [broken["fixing_pulls"] for broken in breaks()] == [[fix.number]]
