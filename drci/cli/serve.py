"""`drci serve`: the service."""

import os
import signal
import threading
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from drci.cli.naming import which_repo
from drci.cli.options import ConfigOption, ReposOption

GRACE_SECONDS = 4


def serve(
    repos: ReposOption = None,
    port: Annotated[
        int | None, typer.Option("--port", min=0, max=65535, metavar="PORT", help="Default: service.port, 8080.")
    ] = None,
    host: Annotated[
        str | None, typer.Option("--host", metavar="ADDRESS", help="Default: service.host, 127.0.0.1.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Keep the comments current, and serve the dashboard.

    Sweeps on a timer and takes webhooks. Reads ./config.yaml if it is there.
    """
    started_at, stop = datetime.now(UTC), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: threading.Thread(target=_wind_down, args=[stop], daemon=True).start())

    from drci.config import load

    settings = load(config, here=True)
    given = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    settings = settings.model_copy(update={"service": settings.service.model_copy(update=given)})
    names = [which_repo(repo) for repo in repos or ()] or list(settings.repositories)
    if not names and not settings.github.app_id:
        names = [which_repo(None)]

    from drci.service.run import run

    run(settings, names, started_at, stop)


def _wind_down(stop: threading.Event) -> None:
    """A thread that waits on a dead connection cannot be interrupted. Its task is stored, and is done again."""
    stop.set()
    time.sleep(GRACE_SECONDS)
    os._exit(0)
