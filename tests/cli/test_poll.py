from datetime import timedelta

import pytest

from tests.fake import PASS, RUNNING, failed, pytest_log

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
RED = failed(pytest_log({"test/test_gears.py::test_mesh": "KeyError: 'teeth'"}))


@pytest.fixture
def pulls(repo):
    """Three whose CI passed hours ago."""
    repo.run(repo.commit(ago=9 * HOUR), "CI", {"test": PASS})
    pulls = [repo.open_pull(ago=5 * HOUR) for _ in range(3)]
    for pull in pulls:
        repo.run(pull, "CI", {"test": PASS})
    return pulls


@pytest.fixture
def poll(drci, repo):
    return lambda *arguments: drci("poll", "--repo", repo.name, *arguments)


def commented(pulls):
    return [pull for pull in pulls if pull.comments]


def test_a_sweep_comments_on_every_pull(poll, pulls):
    ran = poll()
    assert (ran.status, commented(pulls)) == (0, pulls)
    assert "open PRs: 3, comments written: 3" in ran.err


@pytest.mark.parametrize("arguments", [(), ("--pr", 1), ("--quick",)])
def test_a_dry_run_prints_and_writes_nothing(poll, hub, repo, pulls, arguments):
    repo.run(pulls[0], "Nightly", {"test": RED}, ago=6 * MINUTE)
    pulls[0].comment("maintainer", "/drci rerun")
    ran = poll("--dry-run", *arguments)
    assert (ran.status, hub.stats.writes) == (0, 0)
    assert "test_mesh" in ran.out


def test_pulls_can_be_named_by_number_and_by_head(poll, pulls):
    assert poll("--pr", pulls[0].number, "--sha", pulls[2].head.sha[:9].upper()).status == 0
    assert commented(pulls) == [pulls[0], pulls[2]]


def test_a_named_pull_is_looked_at_however_long_it_has_been_quiet(poll, repo):
    pull = repo.open_pull(ago=timedelta(days=100))
    assert (poll("--pr", pull.number).status, len(pull.comments)) == (0, 1)


def test_a_named_pull_s_commands_are_carried_out(poll, pulls):
    asked = [pull.comment("contributor", "/drci refresh") for pull in pulls[:2]]
    poll("--pr", pulls[0].number)
    assert [bool(comment.reactions) for comment in asked] == [True, False]


def test_a_commit_that_is_no_longer_a_head_is_no_error(poll, pulls):
    old = pulls[0].head
    pulls[0].push()
    assert (poll("--sha", old.sha).status, commented(pulls)) == (0, [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--sha", "main"), "7 hex digits"),
        (("--sha", ""), "7 hex digits"),
        (("--pr", 99), "no pull request #99"),
        (("--pr", 1, "--repo", "octo/gadgets"), "one repository"),
    ],
)
def test_a_bad_name_is_explained(poll, hub, pulls, arguments, words):
    ran = poll(*arguments)
    assert (ran.status, hub.stats.writes) == (2, 0)
    assert words in ran.err


def test_quick_finds_news_and_commands_that_it_was_not_told_of(poll, repo, pulls):
    repo.run(pulls[0], "Nightly", {"test": RED}, ago=6 * MINUTE)
    pulls[1].comment("contributor", "/drci refresh")
    assert poll("--quick").status == 0
    assert [len(pull.comments) for pull in pulls] == [1, 2, 0]


def test_quick_finds_the_rerun_of_an_old_run_at_a_named_head(poll, repo, pulls):
    repo.run(pulls[0], "Nightly", {"test": RED}, ago=HOUR)
    poll("--quick", "--sha", pulls[0].head.sha)
    assert commented(pulls) == [pulls[0]]


def test_quick_waits_for_a_red_run_or_the_last(poll, hub, repo, monkeypatch):
    monkeypatch.setattr("drci.project.Project.now", lambda project: hub.now())
    pull = repo.open_pull()
    runs = [repo.run(pull, f"CI {index}", {"test": RUNNING}) for index in range(5)]
    wrote = []
    for run, outcome in zip(runs, (PASS, PASS, RED, PASS, PASS), strict=True):
        hub.advance(MINUTE)
        run.finish(outcome)
        hub.advance(MINUTE)
        wrote.append("comments written: 1" in poll("--quick", "--sha", pull.head.sha).err)
    assert wrote == [False, False, True, False, True]


def test_quick_needs_no_database_to_see_that_news_is_shown(poll, repo, pulls, monkeypatch, tmp_path):
    repo.run(pulls[0], "Nightly", {"test": RED}, ago=6 * MINUTE)
    assert "PRs refreshed: 1" in poll("--quick").err
    monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
    assert "PRs refreshed: 0" in poll("--quick").err


def test_in_a_workflow_some_quota_is_left_to_the_others(poll, hub, pulls, monkeypatch):
    hub.leave_quota(400)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    ran = poll()
    assert (ran.status, commented(pulls)) == (2, [])
    assert "Try again after" in ran.err
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert (poll().status, commented(pulls)) == (0, pulls)


def test_edits_refused_for_one_cause_are_one_line(drci, hub, repo, pulls):
    drci("poll", "--repo", repo.name)
    for pull in pulls:
        repo.run(pull, "Lint", {"lint": RED})
    hub.withdraw("pull_requests", leaving="read")
    ran = drci("poll", "--repo", repo.name)
    assert (ran.status, ran.err.count("Grant the permission")) == (2, 1)
    assert "and 2 more" in ran.err
