"""One issue for each break, slowdown and flaky test, through restarts, lost replies and a lost database."""

import json
from datetime import timedelta

import pytest

from drci.actions.issues.owners import owners_of
from tests.fake import CANCELLED, PASS, Fault, Reply, Server, failed, pytest_log
from tests.scenes import HOUR, OTHER, OWN, poll, pull_with, trunk

DAY = timedelta(days=1)


def issues(repo):
    return [each for each in repo.issues.values() if each.number not in repo.pulls]


def land(repo, *outcomes):
    for outcome in outcomes:
        repo.world.advance(HOUR)
        repo.run(repo.commit(), "CI", {"test": outcome})
    repo.world.advance(HOUR)


@pytest.fixture
def sweep(start_bot, monkeypatch, tmp_path):
    """In a new process, and if asked with a new database."""

    def sweep(*, database="first"):
        monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/{database}.db")
        return poll(start_bot())

    return sweep


@pytest.fixture
def broken(repo, configure):
    configure("issues: {breaks: true, labels: [ci]}")
    return trunk(repo, PASS, PASS, OWN, OWN)


def test_nothing_is_written_by_default(hub, repo, sweep):
    trunk(repo, PASS, OTHER, PASS, OTHER, PASS, OTHER, PASS, OWN, OWN)
    sweep()
    assert hub.stats.writes == 0


def test_a_break_gets_one_issue_until_it_is_fixed(hub, broken, repo, sweep):
    sweep()
    pull, _ = pull_with(repo, OWN)
    sweep(database="second")
    [issue] = issues(repo)
    assert (issue.title, issue.labels) == ("main is broken: tests/test_gears.py::test_turn: KeyError: 'teeth'", ["ci"])
    assert broken[2].sha in issue.body and f"#{pull.number}" in issue.body
    writes = hub.stats.writes
    sweep()
    assert hub.stats.writes == writes
    land(repo, failed("ERROR: No matching distribution found for leftpad"))
    sweep()
    assert issue.open
    land(repo, PASS)
    sweep(database="third")
    assert not issue.open and "Fixed in" in issue.body


def test_a_break_that_returns_is_another(broken, repo, sweep):
    sweep()
    land(repo, PASS, OWN, OWN)
    sweep()
    assert [each.open for each in issues(repo)] == [False, True]


def test_an_issue_that_a_person_closed_stays_closed(broken, repo, sweep):
    sweep()
    issues(repo)[0].close()
    land(repo, OWN)
    sweep()
    assert [each.open for each in issues(repo)] == [False]


def test_what_people_add_to_an_issue_stays_and_makes_no_duplicate(broken, repo, sweep):
    sweep()
    [issue] = issues(repo)
    issue.body = f"Ada is on it.\n\n{issue.body}\n\nSee the incident.".replace("\n", "\r\n")
    pull, _ = pull_with(repo, OWN)
    sweep(database="second")
    assert issues(repo) == [issue] and f"#{pull.number}" in issue.body
    land(repo, PASS)
    sweep()
    assert not issue.open and issue.body.startswith("Ada is on it.") and issue.body.endswith("See the incident.")


def test_an_issue_that_a_person_reopened_stays_open(hub, broken, repo, sweep):
    sweep()
    land(repo, PASS)
    hub.fail(Fault.LOST, method="PATCH")
    sweep()
    [issue] = issues(repo)
    assert not issue.open
    issue.reopen()
    for database in ("first", "second"):
        land(repo, PASS)
        sweep(database=database)
    assert issue.open and issue.body.count("**Fixed.**") == 1


def test_an_earlier_accounts_issue_is_adopted(hub, broken, repo, sweep, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", hub.workflow_token())
    sweep()
    monkeypatch.setenv("GITHUB_TOKEN", hub.token)
    monkeypatch.setenv("DRCI_GITHUB__EARLIER_LOGINS", '["github-actions[bot]"]')
    sweep(database="second")
    land(repo, PASS)
    sweep(database="second")
    assert [(issue.author, issue.open) for issue in issues(repo)] == [("github-actions[bot]", False)]


@pytest.mark.parametrize("database", ["first", "second"])
def test_a_chat_hears_of_an_issue_whose_reply_was_lost(hub, broken, repo, configure, sweep, database):
    heard = []
    chat = Server(lambda request: (heard.append(json.loads(request.body)["text"]), Reply(200))[1])
    configure(f"issues: {{breaks: true, webhook_url: '{chat.url}'}}")
    hub.fail(Fault.LOST, method="POST", path="/issues$")
    for name in ("first", database, "third"):
        sweep(database=name)
    chat.stop()
    assert ["Opened: `main is broken" in text for text in heard] == [True] and len(issues(repo)) == 1


def test_one_sighting_opens_nothing(repo, configure, sweep):
    configure("issues: {breaks: true}")
    trunk(repo, PASS, PASS, OWN)
    sweep()
    assert issues(repo) == []


@pytest.mark.parametrize("fault", [Fault.LOST, Fault.BAD_GATEWAY])
def test_a_lost_reply_makes_no_second_issue(hub, broken, repo, sweep, fault):
    hub.fail(fault, method="POST", path="/issues")
    for _ in range(3):
        sweep()
        hub.advance(HOUR / 4)
    assert len(issues(repo)) == 1


def test_a_strangers_copy_is_not_adopted_and_a_rivals_is_closed(hub, broken, repo, sweep):
    sweep()
    [first] = issues(repo)
    copy, twin = (repo.issue(first.title, first.body, author=author) for author in ("stranger", hub.login))
    sweep(database="second")
    assert (first.open, copy.open, twin.open) == (True, True, False)


def test_a_missing_permission_is_reported_and_stops_no_comment(hub, broken, repo, sweep):
    pull, _ = pull_with(repo)
    hub.withdraw("issues", leaving="read")
    assert "issues: write" in sweep().problems(repo.name)[0] and len(pull.comments) == 1
    hub.withdraw("issues", leaving="write")
    assert sweep().problems(repo.name) == [] and len(issues(repo)) == 1


@pytest.mark.parametrize(("before", "told"), [(PASS, 1), (CANCELLED, 0)])
def test_the_culprit_is_told_once_and_a_suspect_never(repo, configure, sweep, before, told):
    configure("issues: {breaks: true}")
    trunk(repo, PASS, before)
    pull, _ = pull_with(repo, ago=9 * HOUR)
    repo.run(pull.merge(ago=8 * HOUR), "CI", {"test": OWN})
    land(repo, OWN)
    for database in ("first", "first", "second"):
        sweep(database=database)
    assert sum("seems to have broken" in each.body for each in pull.comments) == told


@pytest.mark.parametrize("on_github", ["true", "false"])
def test_a_chat_hears_of_a_break_and_its_fix_once(repo, configure, sweep, on_github):
    heard = []
    chat = Server(lambda request: (heard.append(request), Reply(200))[1])
    configure(f"issues: {{breaks: {on_github}, webhook_url: '{chat.url}/secret'}}")
    hostile = failed(pytest_log({"t.py::test_a": "KeyError: <!channel> `@all`"}))
    trunk(repo, PASS, hostile, hostile)
    for outcome in (hostile, hostile, PASS, PASS):
        land(repo, outcome)
        sweep()
    chat.stop()
    first, second = (json.loads(each.body)["text"] for each in heard)
    assert "main is broken" in first and "Fixed" in second and len(issues(repo)) == (on_github == "true")
    assert "<!" not in first and "@all" not in first and all("Authorization" not in each.headers for each in heard)


def test_a_chat_that_is_down_keeps_its_address_out_of_the_log(broken, repo, configure, sweep, closed_url, caplog):
    configure(f"issues: {{breaks: true, webhook_url: '{closed_url}/secret'}}")
    sweep()
    assert len(issues(repo)) == 1 and "did not take" in caplog.text and "secret" not in caplog.text


@pytest.fixture
def flaky(repo, configure):
    configure("issues: {flaky: true}")
    repo.files[".github/CODEOWNERS"] = "* @everyone\n/tests/test_belts.py @octo/belts a@b.example\n"
    trunk(repo, *[PASS, OTHER, PASS] * 3)


def test_a_flake_is_opened_closed_and_reopened(flaky, repo, sweep):
    for database in ("first", "second"):
        sweep(database=database)
    [issue] = issues(repo)
    assert issue.title == "Flaky test: tests/test_belts.py::test_slip"
    assert all(words in issue.body for words in ("33.3%", "15 CI minutes", "no answer", "CODEOWNERS: @octo/belts\n"))
    land(repo, *[PASS] * 10)
    sweep()
    assert issue.open
    land(repo, *[PASS] * 10)
    sweep()
    assert not issue.open
    land(repo, OTHER, PASS)
    sweep(database="third")
    assert issues(repo) == [issue] and issue.open


def test_a_flake_that_was_dismissed_stays_closed(flaky, repo, sweep):
    sweep()
    issues(repo)[0].close(reason="not_planned")
    land(repo, OTHER, PASS)
    sweep()
    assert [each.open for each in issues(repo)] == [False]


def test_new_issues_are_capped_for_a_day(hub, repo, configure, sweep):
    configure("issues: {flaky: true, per_day: 2}")
    flakes = [failed(pytest_log({f"t.py::test_{name}": "KeyError: 1"})) for name in "abc"]
    trunk(repo, PASS, *flakes * 3, PASS)
    for database in ("first", "second"):
        sweep(database=database)
    assert len(issues(repo)) == 2
    hub.advance(DAY + HOUR)
    sweep()
    assert len(issues(repo)) == 3


@pytest.mark.parametrize(
    ("pattern", "owned"),
    [
        ("*.py", True),
        ("tests/", True),
        ("/tests/", False),
        ("/pkg/", True),
        ("pkg/*", False),
        ("**/tests", True),
        ("pkg/**/test_?.py", True),
        ("test_a", False),
        ("# pkg/", False),
    ],
)
def test_codeowners_patterns(pattern, owned):
    assert owners_of("pkg/tests/test_a.py", f"{pattern} @ada # a note\r\n") == ["@ada"] * owned


def test_a_dry_run_lists_the_writes_that_a_poll_then_makes(hub, repo, configure, drci, closed_url):
    configure(f"issues: {{breaks: true, webhook_url: '{closed_url}'}}")
    trunk(repo, PASS, PASS)
    pull, _ = pull_with(repo)
    repo.run(pull.merge(ago=HOUR), "CI", {"test": OWN})
    land(repo, OWN)
    due = [line for line in drci("poll", "--repo", repo.name, "--dry-run").err.splitlines() if "(dry run)" in line]
    assert hub.stats.writes == 0
    assert [line.split(": ")[1] for line in due] == [
        "new issue",
        "message to the webhook",
        f"comment on #{pull.number}, which began a break",
    ]
    done = drci("poll", "--repo", repo.name).err
    assert all(line.replace(" (dry run)", "") in done for line in due) and len(issues(repo)) == 1


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("WEBHOOK_URL", "http://127.0.0.1:abc/hush", "should be an address"), ("LABELS", "hush", "as JSON")],
)
def test_a_malformed_setting_is_named(drci, repo, monkeypatch, name, value, words):
    monkeypatch.setenv(f"DRCI_ISSUES__{name}", value)
    error = drci("poll", "--repo", repo.name).err
    assert f"DRCI_ISSUES__{name}: " in error and words in error and "hush" not in error
