import gzip
import json

import pytest
from typer.testing import CliRunner

from drci.cli import app
from drci.model.errors import DrciError
from tests.logs.builders import stamped, step


@pytest.fixture
def write(tmp_path):
    def write(name, output, **options):
        path = tmp_path / name
        path.write_bytes(stamped(step(output, **options)))
        return str(path)

    return write


def explain(*arguments, stdin=None):
    return CliRunner().invoke(app, ["explain", *arguments], input=stdin, catch_exceptions=False).stdout


def test_json_has_a_line_for_each_log(write):
    log = write("a.log", "FAILED a.py::test_b - Boom")
    first, second = map(json.loads, explain(log, "-", "--json", stdin=step("Error: read ECONNRESET")).splitlines())
    assert (first["file"], first["tests"], first["infra"]) == (log, ["a.py::test_b"], False)
    assert (second["file"], second["headline"], second["infra"]) == ("-", "Error: read ECONNRESET", True)
    assert first["signature"] != second["signature"]


def test_text_shows_the_rule_and_its_lines_but_no_controls(write):
    text = explain(write("a.log", "before\x07\x9b\nFAILED a.py::test_b - Bo\x08om\x1b[2J\x1b"))
    assert "a.py::test_b: Boom" in text
    assert "by rule pytest" in text
    assert "| before" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("log", ["", "\n"])
def test_an_empty_log_has_no_failure_to_show(log):
    assert explain("-", stdin=log) == "-: no cause found\n"


def test_a_guess_with_no_sign_of_an_error_is_not_counted(write):
    text = explain(write("a.log", "Packing the crates"))
    assert "a.log: no cause found" in text and "Packing the crates" in text


def test_rules_from_a_config(write, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("logs: {rules: [{name: licence, pattern: 'no licence in (?P<file>.+)', kind: lint}]}")
    assert "lint, by rule licence" in explain(write("a.log", "no licence in cart.py"), "--config", str(config))


@pytest.mark.parametrize("variable", ["DRCI_CONFIG", "DRCI_LOGS__RULES", "drci_logs"])
def test_rules_from_the_environment(write, tmp_path, monkeypatch, variable):
    logs = {"rules": [{"name": "licence", "pattern": "no licence"}]}
    (config := tmp_path / "config.yaml").write_text(json.dumps({"logs": logs}))
    values = {"DRCI_CONFIG": str(config), "DRCI_LOGS__RULES": json.dumps(logs["rules"]), "drci_logs": json.dumps(logs)}
    monkeypatch.setenv(variable, values[variable])
    assert "by rule licence" in explain(write("a.log", "no licence in cart.py"))


def test_a_green_log_improves_a_guess(write):
    red, green = write("red.log", "error: no mirror\nNo title is missing"), write("ok.log", "error: no mirror", end="")
    assert json.loads(explain(red, "--green", green, "--json"))["headline"] == "No title is missing"


@pytest.mark.parametrize("name", ["absent.log", ""])
def test_a_missing_file_or_a_folder_is_refused(tmp_path, name):
    with pytest.raises(DrciError, match="Name a log file"):
        explain(str(tmp_path / name))


def test_a_log_saved_by_gh_reads_like_the_raw_one():
    raw = b"\xef\xbb\xbf" + stamped(step("FAILED a.py::test_b - Boom"))
    saved = b"".join(b"test (3.11)\tRun tests\t" + line for line in raw.splitlines(keepends=True))
    assert explain("-", stdin=saved) == explain("-", stdin=raw)


@pytest.mark.parametrize(
    ("data", "cure"),
    [(gzip.compress(b"log"), "unpack it"), ("log".encode("utf-16"), "as UTF-8")],
    ids=["gzip", "utf-16"],  # gzip's bytes hold the time, and every worker must name a test alike
)
def test_what_is_not_plain_text_is_refused(data, cure):
    with pytest.raises(DrciError, match=cure):
        explain("-", stdin=data)
