"""A throwaway PostgreSQL on loopback, and a `database_url` fixture that gives each kind of database in turn."""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from functools import cache
from pathlib import Path

import pytest

KINDS = "sqlite", "postgresql"
# A server that is thrown away need not survive the machine's crash.
OPTIONS = "-c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off -c max_connections=200"


def binaries():
    """On the PATH, or where Debian puts them."""
    found = [shutil.which("pg_ctl"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), reverse=True)]
    return next((Path(path).resolve().parent for path in found if path), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self.port, self._folder = free_port(), Path(tempfile.mkdtemp(prefix="drci-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "--username=drci", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "--wait", "--log=log", "-o", f"-p {self.port} {OPTIONS}")

    def stop(self):
        """As in a crash: every connection breaks at once."""
        self._run("pg_ctl", "stop", "-D", "data", "--wait", "--mode=immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "--host=127.0.0.1", f"--port={self.port}", "--username=drci", name)
        return f"postgresql://drci@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [binaries() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def require():
    if binaries() is None:
        pytest.skip("PostgreSQL is not installed: no pg_ctl was found")
    pytest.importorskip("psycopg", reason="PostgreSQL needs drci's `postgres` extra", exc_type=ImportError)


@cache
def server():
    """The one that all tests of this process share."""
    require()
    started = Postgres()
    atexit.register(started.close)
    return started


def fresh_database(kind, folder):
    return f"sqlite:///{folder}/drci.db" if kind == "sqlite" else server().new_database()


@pytest.fixture(params=KINDS)
def database_url(request, tmp_path):
    return fresh_database(request.param, tmp_path)
