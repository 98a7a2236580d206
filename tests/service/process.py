"""`drci serve` as a process of its own, seen from outside."""

import hmac
import json
import multiprocessing
import os
import resource
import sys
import time
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import cached_property

import httpx
from prometheus_client.parser import text_string_to_metric_families

from drci.actions import rerun
from drci.bench import plan
from drci.cli import main
from drci.pipeline import inputs
from drci.store import Database, tables, workers

FORKS = multiprocessing.get_context("forkserver")  # so that the imports are paid for once
LATE_IMPORTS = "psycopg", "sqlalchemy.dialects.postgresql.psycopg", "alembic.command", "uvicorn.protocols.http.auto"
FORKS.set_forkserver_preload(["drci.service.run", __name__, "pytest", *LATE_IMPORTS])
SECRET = "a-webhook-secret"
PATIENCE = 90  # seconds, which only a failing test waits for


def wait_for(condition, seconds=PATIENCE, pause=0.05):
    """Waits for the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return value


def signed(name, body):
    signature = hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    return {"X-GitHub-Event": name, "X-Hub-Signature-256": f"sha256={signature}"}


def event(repo, **fields):
    return json.dumps({"repository": {"id": repo.id, "full_name": repo.name}, **fields}).encode()


@contextmanager
def locked(database_url):
    """No other connection can write meanwhile."""
    with closing(Database(database_url)) as database, database.transaction() as connection:
        every_table = f"LOCK TABLE {', '.join(tables.metadata.tables)} IN EXCLUSIVE MODE"
        connection.exec_driver_sql("BEGIN EXCLUSIVE" if database.sqlite else every_table)
        yield


def _serve(log_path, arguments, environment, patience):
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_APPEND), sys.stderr.fileno())
    os.chdir(log_path.parent)
    os.environ.clear()
    os.environ.update(environment)
    if patience:
        workers.DEAD_AFTER = plan.LAG = rerun.LAG = inputs.LAG = timedelta(seconds=patience)
        workers.BEAT = min(workers.BEAT, workers.DEAD_AFTER / 4)
    sys.argv = ["drci", "serve", *arguments]
    main()


class Service:
    def __init__(self, log_path, *arguments, port=0, patience=None, **environment):
        """`patience` shortens the waits after which a worker, a rerun or a benchmark counts as lost."""
        self._log_path, self._http = log_path, httpx.Client(trust_env=False, timeout=PATIENCE)
        log_path.write_text("")
        environment = {**os.environ, "DRCI_GITHUB__WEBHOOK_SECRET": SECRET, **environment}
        arguments = ("--port", str(port), *arguments)
        self.process = FORKS.Process(target=_serve, args=(log_path, arguments, environment, patience))
        self.process.start()

    @property
    def text(self):
        return self._log_path.read_text()

    def logged(self, **fields):
        lines = [json.loads(line) for line in self.text.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if fields.items() <= line.items()]

    @cached_property
    def url(self):
        wait_for(lambda: self.logged(message="serving") or not self.process.is_alive())
        assert self.logged(message="serving"), self.text
        return self.logged(message="serving")[0]["url"]

    def get(self, path, **options):
        return self._http.get(self.url + path, **options)

    def send(self, name, repo, **fields):
        body = event(repo, **fields)
        return self._http.post(f"{self.url}/webhook", content=body, headers=signed(name, body))

    def metric(self, name, **labels):
        """The sum of the samples that have those labels."""
        samples = (
            each for family in text_string_to_metric_families(self.get("/metrics").text) for each in family.samples
        )
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    @contextmanager
    def disk_full(self):
        """Every write of this process to a file fails meanwhile, and none of any other process."""
        before = resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        try:
            yield
        finally:
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, before)

    def problems(self, **options):
        """What /healthz reports, as one text."""
        reply = self.get("/healthz", **options)
        assert reply.status_code == (503 if reply.json()["problems"] else 200)
        return "\n".join(reply.json()["problems"])

    def stop(self):
        self.process.terminate()
        return self.wait()

    def wait(self):
        self.process.join(PATIENCE)
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.wait()
        self._http.close()
