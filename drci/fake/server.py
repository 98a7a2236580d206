"""A small keep-alive HTTP server on loopback."""

import json
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from io import BufferedIOBase
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit

STOP_POLL = 0.01


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: Message
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def send_body(self, stream: BufferedIOBase) -> None:
        stream.write(self.body)


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.reply = json_reply({"message": message}, status)
        self.reply.headers |= headers or {}


def json_reply(value: object, status: int = 200) -> Reply:
    return Reply(status, json.dumps(value).encode(), {"Content-Type": "application/json; charset=utf-8"})


class Server(ThreadingTCPServer):
    """Answers each request with `answer`, and hangs up where that gives None."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[[Request], Reply | None]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[STOP_POLL], daemon=True).start()

    def stop(self) -> None:
        self.answer = lambda request: None  # for connections that are still open
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            sys.excepthook(*sys.exc_info())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # headers and body leave together
    server: Server

    def respond(self) -> None:
        url, length = urlsplit(self.path), int(self.headers.get("Content-Length", 0))
        request = Request(
            self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, self.rfile.read(length)
        )
        reply = self.server.answer(request) if len(request.body) == length else None
        if reply is None:
            self.close_connection = True
        else:
            self.send_response_only(reply.status)
            for name, value in (reply.headers | {"Content-Length": str(len(reply.body))}).items():
                self.send_header(name, value)
            self.end_headers()
            reply.send_body(self.wfile)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond
