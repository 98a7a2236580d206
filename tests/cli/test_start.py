import subprocess
import sys

from drci import __version__

HEAVY = {"pydantic", "httpx", "sqlalchemy", "rich", "jinja2", "re2", "yaml", "starlette", "dbos", "torch"}


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "drci", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "classify" in done.stdout and "typer" in imported
    assert not imported & HEAVY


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
