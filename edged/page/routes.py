"""The addresses of a station's page, and how answers are sent."""

import gzip
import io
from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources import files
from typing import Any

from bottle import Bottle, HTTPError, abort, request, response

from edged.errors import EdgedError
from edged.page.answers import Answers, BadRequest

METRICS_TYPE = "text/plain; version=0.0.4"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class App(Bottle):  # type: ignore[misc]
    def default_error_handler(self, error: HTTPError) -> bytes:
        response.content_type = "text/plain; charset=utf-8"
        return str(error.body).encode(errors="replace")

    def add(self, path: str, content_type: str, parts: Callable[..., Iterable[bytes]]) -> None:
        """`parts` is given the path's wildcards by name."""

        def answer(**wildcards: str) -> bytes:
            packed = io.BytesIO()  # compressed, so that a slow browser ties up little memory
            try:
                with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
                    file.writelines(parts(**wildcards))
            except (BadRequest, EdgedError, OSError) as error:
                abort(400 if isinstance(error, BadRequest) else 503, str(error))
            response.content_type = f"{content_type}; charset=utf-8"
            if "gzip" not in request.get_header("Accept-Encoding", ""):
                return gzip.decompress(packed.getvalue())
            response.set_header("Content-Encoding", "gzip")
            return packed.getvalue()

        self.get(path, callback=answer)

    def add_files(self, prefix: str, package: str) -> None:
        for file in (files(package) / "static").iterdir():
            name, kind = file.name.removesuffix("index.html"), file.name.rpartition(".")[2]
            self.add(prefix + name, _TYPES.get(kind, "text/plain"), partial(_contents, file))

    def add_station(self, prefix: str, answers: Callable[..., Answers]) -> None:
        """`answers` is given the prefix's wildcards by name."""

        def ask(question: str, **wildcards: str) -> Any:
            return getattr(answers(**wildcards), question)(request.query)

        self.add_files(prefix, __package__)
        for question in ("station", "period", "news", "calibration"):
            self.add(f"{prefix}api/{question}", "application/json", partial(ask, question))


def _contents(file: Any, **_wildcards: str) -> list[bytes]:
    return [file.read_bytes()]
