"""GET /healthz and GET /metrics. Private names and all errors are only for those who have logged in."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from drci.config import Settings
from drci.service import health
from drci.service.metrics import Watched, exposition
from drci.service.queues import Queues
from drci.service.served import Served
from drci.store import Database, sweeps, workers
from drci.store.database import StoreError
from drci.web.login import authorized

SEE_LOG = "sweeps are failing; the log says why"
NO_DATABASE = "the database cannot be used"


@dataclass(frozen=True)
class Monitor:
    settings: Settings
    database: Database
    served: Served
    queues: Queues
    started_at: datetime

    def healthz(self, request: Request) -> Response:
        trusted, now = authorized(request, self.settings), datetime.now(UTC)
        interval = timedelta(minutes=self.settings.sweep.interval_minutes)
        try:
            problems = [
                f"{repo.label}: {problem if trusted else SEE_LOG}"
                for repo in self._watched(trusted=trusted)
                if (problem := health.problem(repo.record, self.started_at, interval, now))
            ]
        except StoreError:
            problems = [NO_DATABASE]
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

    def _watched(self, *, trusted: bool) -> list[Watched]:
        records, found = sweeps.records(self.database), []
        for place, name in enumerate(self.served.names, 1):
            project = self.served.connected.get(name)
            shown = trusted or (project and not project.repo.private)
            found.append(Watched(name if shown else f"private-{place}", records.get(name), project))
        return found
