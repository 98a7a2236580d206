"""Every test runs apart from the machine's own settings, and most talk to the fake GitHub."""

import json
import os
import socket
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from drci import config
from drci.cli import main
from drci.connect import connect
from drci.project import Context
from tests.fake import FakeGitHub

# Midnight, and each PR's turn in the hour, change what a sweep asks for. So the hour is the same in every run.
START = datetime(2026, 6, 10, 12, tzinfo=UTC)

settings.register_profile("patient", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("patient")


@pytest.fixture(autouse=True)
def _apart(monkeypatch, tmp_path, closed_url):
    for name in [name for name in os.environ if name.startswith(("DRCI_", "GITHUB_", "GH_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", closed_url)  # never the real one, even by mistake
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/drci.db"


@pytest.fixture
def hub(request, monkeypatch, time_machine, database_url):
    """The fake GitHub, with the environment pointed at it."""
    if not request.node.get_closest_marker("real_clock"):
        time_machine.move_to(START)
    with FakeGitHub() as hub:
        monkeypatch.setenv("GITHUB_API_URL", hub.url)
        monkeypatch.setenv("GITHUB_TOKEN", hub.token)
        monkeypatch.setenv("DRCI_DATABASE_URL", database_url)
        monkeypatch.setenv("DRCI_GITHUB__WRITE_INTERVAL", "0")
        yield hub


@pytest.fixture
def repo(hub):
    return hub.repo("octo/widgets")


@pytest.fixture
def closed_url():
    """It refuses connections, and is held so that no other server can take its port."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def configure(monkeypatch, tmp_path):
    """Writes a config file and names it in DRCI_CONFIG."""

    def configure(text):
        path = tmp_path / "drci.yaml"
        path.write_text(text, encoding="utf-8")
        monkeypatch.setenv("DRCI_CONFIG", str(path))
        return path

    return configure


@pytest.fixture
def start_bot(hub):
    """Starts drci afresh, as a new process would, on the fake GitHub's clock."""
    with ExitStack() as stack:
        context = Context(clock=lambda: datetime.fromtimestamp(hub.time(), UTC))
        yield lambda: stack.enter_context(connect(config.load(), context))


@pytest.fixture
def lose_database(monkeypatch, tmp_path):
    """Gives every later start of drci a new, empty database."""
    numbers = count()
    return lambda: monkeypatch.setenv("DRCI_DATABASE_URL", f"sqlite:///{tmp_path}/new-{next(numbers)}.db")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def drci(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def drci(*arguments):
        monkeypatch.setattr("sys.argv", ["drci", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return drci
