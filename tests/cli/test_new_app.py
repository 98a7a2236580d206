"""`drci init --app`, with a stand-in for the browser."""

import json
import re
import shlex
import stat
from html import unescape

import httpx
import pytest

from tests.fake import Fault

EVERYTHING = "check_run: {enabled: true}\nrerun: {enabled: true}\nservice: {public_url: 'https://ci.example.org/'}"


@pytest.fixture
def sent(hub, monkeypatch):
    """The manifests that the browser has posted. Before each, it answers drci with a wrong state."""
    sent = []

    def browse(url):
        with httpx.Client(trust_env=False, follow_redirects=True) as browser:
            page = browser.get(url).text
            manifest, action = (unescape(re.search(f'{name}="([^"]*)"', page)[1]) for name in ("value", "formaction"))
            sent.append(json.loads(manifest))
            assert browser.get(sent[-1]["redirect_url"], params={"code": "x", "state": "other"}).status_code == 400
            assert action.startswith(f"{hub.url}/organizations/octo/")
            assert "has created the App" in browser.post(action, data={"manifest": manifest}).text

    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.delenv("GITHUB_TOKEN")
    return sent


def test_it_creates_an_app_that_passes_the_doctor(hub, repo, drci, sent, configure, monkeypatch, tmp_path):
    configure(EVERYTHING)
    hub.fail(Fault.BAD_GATEWAY, path="conversions")
    ran = drci("init", "--app", "--repo", repo.name)
    assert ran.status == 0 and "apps/drci-octo/installations/new" in ran.out
    assert (
        sent[0]["hook_attributes"]["url"] == "https://ci.example.org/webhook" and "status" in sent[0]["default_events"]
    )
    [folder] = (tmp_path / "config/drci").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())] == [0o700, 0o600, 0o600]
    variables = dict(word.split("=", 1) for word in shlex.split((folder / "environment").read_text()))
    assert variables["DRCI_GITHUB__WEBHOOK_SECRET"] not in ran.out and "PRIVATE KEY" not in ran.out
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    hub.install("octo")
    checks = drci("doctor", "--json")
    assert checks.status == 0
    assert [check["result"] for check in checks.json if check["name"].endswith("write")] == ["ok"] * 3


def test_by_default_it_asks_for_little_and_for_no_webhook(repo, drci, sent):
    assert drci("init", "--app", "--repo", repo.name).status == 0
    writes = [name for name, level in sent[0]["default_permissions"].items() if level == "write"]
    assert writes == ["issues", "pull_requests"] and "hook_attributes" not in sent[0]


def test_a_lost_key_is_explained_and_leaves_nothing_behind(hub, repo, drci, sent, tmp_path):
    hub.fail(Fault.LOST, path="conversions")
    ran = drci("init", "--app", "--repo", repo.name)
    assert ran.status == 2 and "generate a private key" in ran.err and "code5" not in ran.err
    assert not list((tmp_path / "config/drci").iterdir())
