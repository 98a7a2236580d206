import json
from pathlib import Path

import pytest

from drci.fake import example
from drci.history import evidence_file

SAVED = Path(__file__).parent / "fixtures" / "evidence-1.json"  # never rewritten: every release must open it
FILE = Path("evidence.json")


@pytest.fixture
def saved(drci, hub):
    example.build(hub)
    return lambda *flags, to=FILE: drci("classify", f"{example.NAME}#413", "--save-evidence", to, *flags)


def test_reproduces_the_report_offline(drci, hub, saved, monkeypatch):
    live = saved("--json")
    requests = hub.stats.requests
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("DRCI_CONFIG", "missing.yaml")
    monkeypatch.setenv("DRCI_DATABASE_URL", "nonsense")
    assert drci("classify", "--from-evidence", FILE, "--json") == live
    assert {job["category"] for job in live.json[0]["jobs"]} == {"new", "broken_trunk"}
    assert hub.stats.requests == requests and hub.token not in FILE.read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_opens_format_1_however_it_was_saved(drci, encoding):
    FILE.write_text(SAVED.read_text(encoding="utf-8"), encoding=encoding, newline="\r\n")
    ran = drci("classify", "--from-evidence", FILE, "--json")
    assert ran.status == 1
    assert {job["name"]: job["category"] for job in ran.json[0]["jobs"]} == {"docs": "broken_trunk", "test": "new"}


def test_opens_format_2(drci):
    ran = drci("classify", "--from-evidence", SAVED.with_name("evidence-2.json"), "--json")
    assert ran.status == 1
    assert [job["category"] for job in ran.json[0]["jobs"]] == ["broken_trunk", "flaky", "unclassified"]


def test_a_secret_in_saved_evidence_is_hidden(drci):
    saved = SAVED.with_name("evidence-2.json").read_text()
    FILE.write_text(saved.replace("mesh() takes 1 argument", "DB_PASS=swordfish"))
    [report] = drci("classify", "--from-evidence", FILE, "--json").json
    assert report["jobs"][2]["headline"].endswith("DB_PASS=***")
    assert "swordfish" not in json.dumps(report)


def changed(change):
    document = json.loads(SAVED.read_bytes())
    change(document["evidence"])
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
        ("[]", "not an evidence file"),
        ('{"format": 99}', "upgrade drci"),
        (changed(lambda evidence: evidence["pull"].pop("number")), "evidence.pull.number"),
        (changed(lambda evidence: evidence["runs"][0].update(id=1)), "cannot be judged"),
        (changed(lambda evidence: evidence["runs"][0].update(created_at="2026-01-01T00:00")), "cannot be judged"),
        (changed(lambda each: each["policy"].update(flaky_rules=[{"name": "", "captures": ["("]}])), "cannot be"),
    ],
    ids=lambda value: value[:24],
)
def test_malformed_content(drci, text, words):
    FILE.write_text(text)
    ran = drci("classify", "--from-evidence", FILE)
    assert (ran.status, len(ran.err.splitlines())) == (2, 1) and words in ran.err


def test_the_size_limit_holds_both_ways(drci, saved, monkeypatch):
    monkeypatch.setattr(evidence_file, "SIZE_LIMIT", 100)
    FILE.write_text("earlier")
    assert "over the limit" in saved().err and FILE.read_text() == "earlier"
    assert "over the limit" in drci("classify", "--from-evidence", SAVED).err


@pytest.mark.parametrize("path", ["missing/evidence.json", "."])
def test_a_path_that_is_no_file(drci, saved, path):
    for ran in (saved(to=path), drci("classify", "--from-evidence", path)):
        assert (ran.status, len(ran.err.splitlines())) == (2, 1)
