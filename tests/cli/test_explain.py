import gzip
import io
import json
import zipfile

import pytest
from typer.testing import CliRunner

from drci.cli import app
from drci.logs import saved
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
    first, second = map(
        json.loads, explain(log, "-", "--json", stdin=step("Error: read ECONNRESET", "npm ci")).splitlines()
    )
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


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


RED = stamped(step("FAILED a.py::test_b - Böm") + "Post job cleanup.")
GREEN = stamped(step("All is well", end="") + "Post job cleanup.")
REPORT = b'<testsuite><testcase name="a.py::test_b"><failure message="Boom"/></testcase></testsuite>'
SAVED = {
    "UTF-16": RED.decode().replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(RED),
    "GitHub's zip": zipped({"0_lint.txt": GREEN, "1_test.txt": RED, "test/2_Run.txt": RED}),
    "a zip of steps": zipped({"test/10_Post.txt": RED[-46:], "test/2_Run.txt": RED[:-46]}),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_log_reads_alike_however_it_was_saved(data):
    plain, other = (json.loads(explain("-", "--json", stdin=each)) for each in (RED, data))
    assert other["failures"] == plain["failures"]


@pytest.mark.parametrize("data", [REPORT, zipped({"out/a.xml": REPORT})], ids=["plain", "zip"])
def test_a_junit_report(data):
    assert "a.py::test_b: Boom" in explain("-", stdin=data)


def test_a_report_may_have_no_failure():
    assert explain("-", stdin="<testsuite/>") == "-: no failures\n"
    assert json.loads(explain("-", "--json", stdin="<testsuite/>"))["headline"] is None


REFUSED = {
    "broken archive": gzip.compress(RED)[:-20],
    "broken zip": zipped({"a.txt": RED})[:-20],
    "neither the log": zipped({"0_lint.txt": GREEN}),
    "no JUnit, TRX or NUnit report": b'<?xml version="1.0"?><coverage/>',
    "unpacks to over": gzip.compress(RED * 100),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refused_file_stops_no_other(cause, write, tmp_path, monkeypatch):
    monkeypatch.setattr(saved, "MAX_UNPACKED", 10_000)
    (refused := tmp_path / "refused").write_bytes(REFUSED[cause])
    result = CliRunner().invoke(app, ["explain", str(refused), write("a.log", "FAILED a.py::test_b - Boom")])
    assert "a.py::test_b: Boom" in result.stdout
    assert isinstance(result.exception, DrciError) and cause in str(result.exception)


def test_a_green_log_leaves_only_the_stray_errors_that_it_lacks(write):
    usual = "probe of zlib failed with a timeout\n"
    red = write("red.log", f"{usual}the schema check failed for orders\nFAILED a.py::test_b - Boom")
    text = explain(red, "--green", write("ok.log", usual + "Working\n" * 100, end=""))
    assert "\n    the schema check failed for orders" in text and "\n    probe of zlib" not in text
