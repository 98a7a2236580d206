"""An HTTP server for some routes."""

import gc
import os
import socket
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.routing import BaseRoute

from drci.model.errors import DrciError
from drci.web.site import not_found

SWITCH_SECONDS = 0.0002
COLLECTIONS = 700, 10, 100  # Python's thresholds, but with a full collection ten times more rarely


def shorten_pauses() -> None:
    """Tunes the whole interpreter for answering while other threads compute. Call it once, after the imports."""
    sys.setswitchinterval(SWITCH_SECONDS)  # an answer waits this long for its turn after each database or socket call
    gc.freeze()  # a full collection stops every thread, and need not walk the modules
    gc.set_threshold(*COLLECTIONS)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise DrciError(f"cannot listen on {host} port {port}: {cause}; choose another --port or host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body trails its headers by 40 ms
    return listener


@contextmanager
def serving(routes: Sequence[BaseRoute], listener: socket.socket) -> Iterator[str]:
    """Serves the routes in a thread, where uvicorn leaves signals alone, and gives the server's URL."""
    config = uvicorn.Config(
        Starlette(routes=routes, exception_handlers={404: not_found}),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    server, (host, port) = uvicorn.Server(config), listener.getsockname()[:2]
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        server.should_exit = True
        thread.join()
