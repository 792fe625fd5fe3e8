"""Serves the station page. It only reads, in threads of its own, within fixed limits."""

import ipaddress
import logging
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from edged.config import Config
from edged.errors import EdgedError
from edged.messages.status import Status
from edged.page.answers import Answer, Answers, BadRequest

MAX_CONNECTIONS = 32
MAX_SILENCE_S = 10.0
MAX_CONNECTION_S = 120.0  # a day is about a megabyte, so this serves a link of 100 kbit/s

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

log = logging.getLogger(__name__)


class Page:
    """Serves from its making until `close`. Raises OSError if the port cannot be had."""

    def __init__(self, config: Config, status: Callable[[], Status | None]) -> None:
        self._server = _Server(config.page.host, config.page.port, Answers(config, status))
        address, port = self._server.socket.getsockname()[:2]
        host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        threading.Thread(target=self._server.serve_forever, name="page", daemon=True).start()

    def close(self) -> None:
        self._server.is_closed = True
        self._server.shutdown()
        self._server.hang_up(older_than_s=0)
        self._server.server_close()
        self._server.worker.shutdown(wait=False, cancel_futures=True)


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    is_closed = False
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, host: str, port: int, answers: Answers) -> None:
        found = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        self.address_family, *_, address = found[0]
        self.answers = answers
        # One thread makes every answer, which bounds the CPU and memory that browsers can take.
        self.worker = ThreadPoolExecutor(1, "page-answers")
        self._host = host.lower()
        self._on_loopback = _is_loopback(str(address[0]))
        self._opened_s: dict[Any, float] = {}
        super().__init__((str(address[0]), port), _Handler)

    def answers_to(self, host_header: str) -> bool:
        """On loopback, no foreign name: a web site could point its own here and read the page."""
        if not self._on_loopback:
            return True
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return name in ("localhost", self._host) or _is_loopback(name)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._opened_s[request] = time.monotonic()
        return len(self._opened_s) <= MAX_CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._opened_s.pop(request, None)
        super().close_request(request)

    def service_actions(self) -> None:
        self.hang_up(older_than_s=MAX_CONNECTION_S)

    def hang_up(self, older_than_s: float) -> None:
        for connection, opened_s in self._opened_s.copy().items():
            if time.monotonic() - opened_s >= older_than_s:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # An OSError is a browser that went away.
        if not (self.is_closed or isinstance(sys.exception(), OSError)):
            log.exception("the page could not answer a request")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = MAX_SILENCE_S
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        status, answer = self._answer()
        takes_gzip = "gzip" in self.headers.get("Accept-Encoding", "")
        body = answer.gzipped if takes_gzip else answer.plain()
        self.send_response(status)
        self.send_header("Content-Type", answer.content_type)
        self.send_header("Content-Length", str(len(body)))
        if takes_gzip:
            self.send_header("Content-Encoding", "gzip")
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            rest = memoryview(body)
            while rest:  # unlike `sendall`, this gives a slow link the timeout afresh
                rest = rest[self.connection.send(rest) :]

    def do_HEAD(self) -> None:
        self.do_GET()

    def _answer(self) -> tuple[HTTPStatus, Answer]:
        if not self.server.answers_to(self.headers.get("Host", "localhost")):
            return HTTPStatus.FORBIDDEN, Answer.text("Open this page as localhost or 127.0.0.1.")
        path, _, query = self.path.partition("?")
        if (route := self.server.answers.routes.get(path)) is None:
            return HTTPStatus.NOT_FOUND, Answer.text("There is no such page.")
        try:
            return HTTPStatus.OK, self.server.worker.submit(route, dict(parse_qsl(query))).result()
        except BadRequest as error:
            return HTTPStatus.BAD_REQUEST, Answer.text(str(error))
        except (EdgedError, OSError) as error:
            return HTTPStatus.SERVICE_UNAVAILABLE, Answer.text(str(error))

    def version_string(self) -> str:
        return "edged"

    def log_message(self, format: str, *args: Any) -> None:
        """A request every few seconds would drown the journal."""


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
