"""GET /healthz and GET /metrics. Private names and the text of errors are only for those who have logged in."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from drci.config import Settings
from drci.service import health
from drci.service.health import HealthProblem, Heartbeat
from drci.service.metrics import Watched, exposition
from drci.service.queues import Queues
from drci.service.served import Served
from drci.store import Database, records, workers
from drci.store.database import StoreError
from drci.web.login import authorized

WORKER = "this worker"
NO_DATABASE = "the database cannot be used"


@dataclass(frozen=True)
class Monitor:
    settings: Settings
    database: Database
    served: Served
    queues: Queues
    heartbeat: Heartbeat
    started_at: datetime

    def healthz(self, request: Request) -> Response:
        trusted = authorized(request, self.settings)
        problems = [
            f"{where}: {problem.summary}" + (f": {problem.detail}" if trusted else "; the log says more")
            for where, problem in self._problems(trusted=trusted)
        ]
        status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
        return JSONResponse({"ok": not problems, "problems": problems}, status)

    def metrics(self, request: Request) -> Response:
        now = datetime.now(UTC)
        try:
            repos = self._watched(trusted=authorized(request, self.settings))
            alive = len(workers.alive(self.database, now))
            text = exposition(repos, self.queues.depths(), alive, self.started_at, now)
        except StoreError:
            return Response(NO_DATABASE, HTTPStatus.SERVICE_UNAVAILABLE, media_type="text/plain")
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    def _problems(self, *, trusted: bool) -> Iterator[tuple[str, HealthProblem]]:
        now, interval = datetime.now(UTC), timedelta(minutes=self.settings.sweep.interval_minutes)
        for task in self.queues.hung():
            yield WORKER, HealthProblem("a task hangs", task.key)
        if problem := self.heartbeat.problem(now):
            yield WORKER, problem
            return  # a read might wait as long
        cutoff = now - health.grace(interval)
        try:
            for repo in self._watched(trusted=trusted):
                problems = list(health.of_sweeps(repo.record, self.started_at, interval, now))
                if repo.project:
                    problems += health.of_comments(records.FAILED_REFRESH.all(repo.project.store), cutoff)
                    problems += health.of_reads(repo.project.api.outages.current(), cutoff)
                yield from ((repo.label, problem) for problem in problems)
        except StoreError as error:
            yield WORKER, HealthProblem(NO_DATABASE, str(error))

    def _watched(self, *, trusted: bool) -> list[Watched]:
        sweeps, watched = workers.sweep_records(self.database), []
        for place, name in enumerate(self.served.names, 1):
            project = self.served.connected.get(name)
            shown = trusted or (project and not project.repo.private)
            watched.append(Watched(name if shown else f"private-{place}", sweeps.get(name), project))
        return watched
