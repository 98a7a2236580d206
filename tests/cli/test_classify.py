import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from tests import scenes
from tests.cli.checkout import checkout, git
from tests.fake import PASS, RUNNING, failed, pytest_log

BUG = failed(pytest_log({"tests/test_gears.py::test_mesh": "KeyError: 'teeth'"}))
HOUR = timedelta(hours=1)


@pytest.fixture
def propose(repo):
    repo.run(repo.commit(ago=2 * HOUR), "CI", {"test": PASS})

    def propose(outcome=PASS, **more):
        return repo.run(repo.open_pull(ago=HOUR, **more), "CI", {"test": outcome})

    return propose


def refused(ran, words):
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert words in ran.err


@pytest.mark.parametrize(("outcome", "status"), [(PASS, 0), (BUG, 1), (RUNNING, 8)])
def test_exit_status_and_no_writes(drci, hub, propose, outcome, status):
    propose(outcome)
    assert drci("classify", "octo/widgets#1").status == status
    assert all(call.startswith("GET ") for call in hub.calls)


def test_lines_come_in_the_order_asked(drci, hub, propose):
    propose(), propose(BUG), propose(RUNNING), hub.repo("octo/gadgets").open_pull()
    ran = drci("classify", 2, "octo/gadgets#1", 3, 9, "Octo/Widgets#1", 2, "--repo", "octo/widgets", "--json")
    assert [(line["repo"][5], line["pr"]) for line in ran.json] == [("w", 2), ("g", 1), ("w", 3), ("w", 1), ("w", 2)]
    assert ran.status == 2 and "#9" in ran.err


def test_an_empty_line_parts_two_reports(drci, propose):
    propose(), propose(BUG)
    out = drci("classify", 1, 2, "--repo", "octo/widgets").out
    assert out.startswith("octo/widgets#1") and "\n\nocto/widgets#2" in out


def test_ignores_the_config_of_the_checkout(drci, propose):
    propose(BUG)
    Path("config.yaml").write_text("triage: {ignore: [test]}")
    assert drci("classify", "octo/widgets#1").status == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["octo/gadgets#1"], "octo/gadgets was not found"),
        (["octo/widgets#9"], "no pull request #9"),
        (["twelve o"], "does not name a pull request"),
        (["1"], "--repo"),
        ([], "not a git checkout"),
        (["1", "--json", "--markdown"], "pass one"),
        (["1", "2", "--save-evidence", "e.json"], "only one"),
        (["1", "--from-evidence", "e.json"], "nothing but its file"),
    ],
)
def test_bad_arguments(drci, repo, arguments, words):
    refused(drci("classify", *arguments), words)


def test_a_missing_or_refused_token(drci, hub, repo, monkeypatch):
    hub.revoke_tokens()
    refused(drci("classify", "octo/widgets#1"), "refused the credentials")
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("PATH", "")  # so that no `gh` is found
    refused(drci("classify", "octo/widgets#1"), "set GITHUB_TOKEN")


@pytest.mark.parametrize("area", ["pull_requests", "contents", "actions"])
def test_a_missing_permission(drci, hub, propose, area):
    propose(BUG)
    hub.withdraw(area)
    refused(drci("classify", "octo/widgets#1"), f"{area}: read")


def test_github_is_unreachable(drci, hub, closed_url, monkeypatch):
    monkeypatch.setattr("drci.github.wire.FIRST_BACKOFF", 0)
    monkeypatch.setenv("GITHUB_API_URL", closed_url)
    refused(drci("classify", "octo/widgets#1"), "Cannot reach")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("histroy: {}", "did you mean history?"),
        ("logs: {rules: [{name: a, pattern: '('}]}", "logs.rules.1.pattern"),
        ("comment: {template: ~no-such-user/a.j2}", "cannot read the comment template"),
    ],
)
def test_a_bad_config(drci, repo, configure, text, words):
    configure(text)
    refused(drci("classify", "octo/widgets#1"), words)


@pytest.mark.parametrize(
    ("branch", "settings", "number"),
    [
        ("gears", {}, 2),  # pushed to the fork
        ("gears", {"remote": "upstream", "merge": "refs/heads/gears"}, 1),
        ("gears", {"remote": "upstream", "merge": "refs/heads/gears", "pushRemote": "origin"}, 2),
        ("local", {"remote": "origin", "merge": "refs/heads/gears"}, 2),
        ("local", {"remote": "https://github.com/visitor/widgets.git", "merge": "refs/heads/main"}, 3),
        ("local", {"remote": "upstream", "merge": "refs/pull/3/head"}, 3),
    ],
)
def test_takes_the_current_branch(drci, propose, branch, settings, number):
    propose(branch="gears"), propose(branch="gears", fork=True), propose(branch="main", fork=True, author="visitor")
    checkout(branch, origin="contributor/widgets", upstream="octo/widgets")
    for key, value in settings.items():
        git("config", f"branch.{branch}.{key}", value)
    assert drci("classify", "--json").json[0]["pr"] == number


def test_a_branch_that_started_from_trunk_does_not_take_its_pull_request(drci, repo):
    repo.commit(branch="release")
    repo.open_pull(branch="main", base="release")
    checkout("gears")
    git("config", "branch.gears.remote", "origin")
    git("config", "branch.gears.merge", "refs/heads/main")
    refused(drci("classify"), "no open pull request from octo:gears;")


def test_a_detached_head(drci, repo):
    checkout()
    git("commit", "--allow-empty", "--message", "Start")
    git("checkout", "--detach")
    refused(drci("classify"), "detached")


def test_watch_waits_for_free_and_ends_with_the_final_status(drci, hub, propose, monkeypatch):
    run, naps = propose(RUNNING), []

    def sleep(seconds):
        naps.append((seconds, hub.stats.counted))
        if len(naps) == 3:
            run.finish(BUG)

    monkeypatch.setattr("drci.cli.classify.sleep", sleep)
    ran = drci("classify", "octo/widgets#1", "--watch", "--interval", 7, "--json")
    assert (ran.status, [line["status"] for line in ran.json]) == (1, ["blocked"])
    assert naps == [(7, naps[0][1])] * 3
    assert ran.err == "#1: 1 pending, 0 passed, 0 failed\n"


def test_watch_gives_ci_a_moment_to_start(drci, repo, monkeypatch):
    repo.open_pull(ago=HOUR)
    fresh = repo.open_pull()
    monkeypatch.setattr("drci.cli.classify.sleep", lambda _: repo.run(fresh, "CI", {"test": PASS}))
    ran = drci("classify", 1, 2, "--repo", "octo/widgets", "--watch", "--json")
    assert [line["status"] for line in ran.json] == ["pending", "clear"]


def test_ctrl_c_ends_a_watch_quietly(drci, propose, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    propose(RUNNING)
    monkeypatch.setattr("drci.cli.classify.sleep", interrupt)
    assert drci("classify", "octo/widgets#1", "--watch").status == 130


def test_no_color(drci, propose, monkeypatch):
    propose(BUG)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "31m" in drci("classify", "octo/widgets#1").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "31m" not in drci("classify", "octo/widgets#1").out


@pytest.mark.real_clock
def test_a_closed_pipe_keeps_the_status(propose):
    propose(RUNNING)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "drci", "classify", "octo/widgets#1"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (8, b"")


def test_brief_json_has_causes_in_place_of_jobs(drci, repo):
    scenes.trunk(repo, *[PASS] * 6)
    name = f"{repo.name}#{scenes.pull_with(repo, scenes.OWN)[0].number}"
    [brief] = drci("classify", name, "--json", "--brief").json
    assert "jobs" not in brief and [cause["jobs"] for cause in brief["causes"]] == [["test"]]
    assert "add --json" in drci("classify", name, "--brief").err
