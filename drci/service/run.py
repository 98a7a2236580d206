"""Puts the service together, runs it, and takes it apart."""

import logging
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime

from starlette.routing import Route

from drci import __version__, web
from drci.config import Settings
from drci.connect import connect, open_database
from drci.project import Context, digest
from drci.service import journal
from drci.service.health import Heartbeat
from drci.service.monitor import Monitor
from drci.service.queues import Queues
from drci.service.served import Served
from drci.service.timer import Timer
from drci.service.webhook import Webhook
from drci.service.worker import Worker
from drci.store import Database, workers
from drci.store.database import StoreError
from drci.web.server import listen, serving, shorten_pauses

PATIENCE_SECONDS = 2  # for running tasks to reach a point where they can stop

log = logging.getLogger(__name__)


def run(settings: Settings, names: Sequence[str], started_at: datetime, stop: threading.Event) -> None:
    """Serves until `stop` is set. Whatever is wrong at the start is raised before anything is logged."""
    shorten_pauses()
    with ExitStack() as stack:
        listener = stack.enter_context(listen(settings.service.host, settings.service.port))
        database = stack.enter_context(closing(open_database(settings)))
        bot = stack.enter_context(connect(settings, Context(stop=stop), workers.SharedPauses(database)))
        served = Served(bot, names)
        served.check()

        host, port = listener.getsockname()[:2]
        team = digest(__version__, served.chosen, settings.github.app_id)
        queues = Queues(database, team, f"{socket.gethostname()} {host} {port} {team}")
        heartbeat = Heartbeat(database, queues.worker)
        heartbeat.beat()
        stack.callback(_leave, database, queues.worker)
        journal.mute_engine()
        queues.start(Worker(served, database, queues.submit).perform)
        stack.callback(queues.stop, PATIENCE_SECONDS)
        journal.start(settings)

        stack.enter_context(Timer(settings, database, served, queues, heartbeat, started_at).running())
        monitor = Monitor(settings, database, served, queues, heartbeat, started_at)
        routes = [
            Route("/webhook", Webhook(settings, served, queues.submit).receive, methods=["POST"]),
            Route("/healthz", monitor.healthz),
            Route("/metrics", monitor.metrics),
            *web.routes(database, settings, served.is_public),
        ]
        log.info("serving", extra={"url": stack.enter_context(serving(routes, listener))})
        stop.wait()
        log.info("stopping")


def _leave(database: Database, worker: str) -> None:
    with suppress(StoreError):  # then the others notice a little later
        workers.leave(database, worker)
