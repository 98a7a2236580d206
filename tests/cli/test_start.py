import subprocess
import sys

from drci import __version__

HEAVY = {"pydantic", "httpx", "sqlalchemy", "rich", "jinja2", "re2", "yaml", "starlette", "dbos", "torch"}


def output_and_imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "drci", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, input="")
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    output, imported = output_and_imports("--help")
    assert "classify" in output and "typer" in imported
    assert not imported & HEAVY


def test_explain_with_no_config_imports_no_settings():
    output, imported = output_and_imports("explain", "--json", "-")
    assert "headline" in output and "re2" in imported
    assert not imported & {"drci.config", "drci.model.report"}


def test_version(drci):
    assert drci("--version").out == f"drci {__version__}\n"


def test_shell_completion(drci, monkeypatch):
    for name, value in {
        "_DRCI_COMPLETE": "complete_bash",
        "COMP_WORDS": "drci classify --wa",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert drci().out.split() == ["--watch"]
