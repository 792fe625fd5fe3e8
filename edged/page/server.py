"""A web server in threads of its own, within fixed limits."""

import ipaddress
import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import WSGITask

from edged.config import is_loopback

MAX_CONNECTIONS = 32
MAX_SILENCE_S = 10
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


class _OneRequest(HTTPChannel):
    """Browsers would keep their idle connections, and a few of them would take all."""

    class task_class(WSGITask):  # noqa: N801 - waitress's name
        def start(self) -> None:
            super().start()
            self.set_close_on_finish()


class Server:
    """Serves until `close`, with an application that is made for the first request.

    Raises OSError if the port cannot be had.
    """

    def __init__(self, host: str, port: int, make_app: Callable[[], WSGIApplication]) -> None:
        family, *_, address = socket.getaddrinfo(host or None, port, flags=socket.AI_PASSIVE)[0]
        listener = socket.create_server(address, family=family)
        bound, port = listener.getsockname()[:2]
        shown = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else bound
        self.url = f"http://[{shown}]:{port}/" if ":" in shown else f"http://{shown}:{port}/"
        self._local_names = ("localhost", host.lower()) if is_loopback(bound) else ()
        self._app, self._is_closed = cache(make_app), False
        self._sockets: dict[int, Any] = {}
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests are meant to queue
        server: Any = create_server(
            self._answer,
            self._sockets,
            sockets=[listener],
            ident="edged",
            threads=1,  # which bounds the CPU and memory that browsers can take
            connection_limit=MAX_CONNECTIONS + 2,  # it counts two sockets of its own
            channel_timeout=MAX_SILENCE_S,
            cleanup_interval=1,
            max_request_body_size=1024,
            outbuf_overflow=2**26,  # no answer goes through a file: the disk may be full
        )
        server.channel_class, self._server = _OneRequest, server
        self._thread = threading.Thread(target=self._serve, name="page", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.task_dispatcher.shutdown()
        self._server.trigger.pull_trigger(lambda: setattr(self, "_is_closed", True))
        self._thread.join()

    def _serve(self) -> None:
        while not self._is_closed:
            wasyncore.poll2(1 if self._server.active_channels else 3600, self._sockets)
            for channel in list(self._server.active_channels.values()):
                if time.time() - channel.creation_time > MAX_CONNECTION_S:
                    channel.handle_close()
        wasyncore.close_all(self._sockets)

    def _answer(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        def with_headers(status: str, headers: list[tuple[str, str]], *error: Any) -> Any:
            return start(status, [*headers, *_HEADERS.items()], *error)

        if self._answers_to(environ.get("HTTP_HOST", "localhost")):
            return self._app()(environ, with_headers)
        with_headers("403 Forbidden", [("Content-Type", "text/plain")])
        return [b"Open this page as localhost or 127.0.0.1."]

    def _answers_to(self, host_header: str) -> bool:
        """On loopback, no foreign name: a web site could point its own here and read the page."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return not self._local_names or name in self._local_names or is_loopback(name)
