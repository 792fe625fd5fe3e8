"""What the page can ask for: its own files, the station, and the messages of a period."""

import gzip
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Self

import orjson

from edged.archive.history import History
from edged.config import Config
from edged.errors import EdgedError
from edged.messages.description import describe
from edged.messages.encoding import Message
from edged.messages.status import Status
from edged.products import all_products
from edged.products.product import Product
from edged.reports.colours import GAP_COLOURS, HUMIDITY_COLOURS, TEMPERATURE_COLOURS
from edged.science.days import DAY_S

Query = Mapping[str, str]

POLL_S = 10
SIMULATED_POLL_S = 1  # where time runs fast
_LAST_TIME_S = 2**33  # the year 2242
_JSON = "application/json"
_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
    "txt": "text/plain; charset=utf-8",
}


class BadRequest(Exception):
    """The query is wrong."""


@dataclass(frozen=True)
class Answer:
    """Held compressed, so that a slow browser ties up little memory."""

    content_type: str
    gzipped: bytes

    @classmethod
    def of(cls, content_type: str, parts: Iterable[bytes]) -> Self:
        packed = io.BytesIO()
        with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
            file.writelines(parts)
        return cls(content_type, packed.getvalue())

    @classmethod
    def text(cls, text: str) -> Self:
        return cls.of(_TYPES["txt"], [text.encode(errors="replace")])

    def plain(self) -> bytes:
        return gzip.decompress(self.gzipped)


class Answers:
    def __init__(self, config: Config, status: Callable[[], Status | None]) -> None:
        self._station = config.station
        self._poll_s = SIMULATED_POLL_S if config.simulated_clock else POLL_S
        self._status = status
        static = {f"/{file.name}": file for file in (files(__package__) / "static").iterdir()}
        static["/"] = static["/index.html"]
        self.routes: dict[str, Callable[[Query], Answer]] = {
            **{path: partial(_file, file) for path, file in static.items()},
            "/api/station": self._describe,
            "/api/period": self._period,
            "/api/news": self._news,
        }

    def _history(self) -> History:
        return History(self._station.data_dir, self._station.identity)

    def _describe(self, _query: Query) -> Answer:
        with self._history() as history:
            days_s = history.days()
        products = list(all_products().values())
        station = {
            "description": orjson.Fragment(describe(self._station.identity, [], products)),
            "scheduled": [one.name for one in products if not one.is_every_step],
            "days_s": days_s,
            "poll_s": self._poll_s,
            "colours": {
                "humidity": HUMIDITY_COLOURS,
                "temperature": TEMPERATURE_COLOURS,
                "gaps": GAP_COLOURS,
            },
        }
        return Answer.of(_JSON, [orjson.dumps(station)])

    def _period(self, query: Query) -> Answer:
        """The 24 hours up to `end_s`, or the newest 24 hours."""
        with self._history() as history:
            end_s = _seconds(query, "end_s") if "end_s" in query else _newest_s(history)
            problems: list[str] = []

            def find(product: Product) -> list[Message]:
                start_s = _start_s(product, end_s)
                try:
                    return history.messages(product.name, start_s, end_s)
                except EdgedError as error:  # a damaged archive file must not hide the store
                    problems[:] = [str(error)]
                    store = history.store
                    return store.messages(product.name, start_s, end_s) if store else []

            return Answer.of(_JSON, self._body(find, problems))

    def _news(self, query: Query) -> Answer:
        """The status, and for each product in the query the messages after the time given."""
        with self._history() as history:
            end_s = _newest_s(history) if query else 0

            def find(product: Product) -> list[Message]:
                if product.name not in query or history.store is None:
                    return []
                start_s = max(_seconds(query, product.name), _start_s(product, end_s))
                return history.store.messages(product.name, start_s, end_s)

            return Answer.of(_JSON, self._body(find, []))

    def _body(
        self, find: Callable[[Product], list[Message]], problems: list[str]
    ) -> Iterator[bytes]:
        """Stored messages go out as they are, one product at a time."""
        yield b'{"messages":['
        comma = b""
        for product in all_products().values():
            for message in find(product):
                yield comma + message.payload
                comma = b","
        yield b"]," + orjson.dumps({"status": self._status(), "problems": problems})[1:]


def _file(file: Traversable, _query: Query) -> Answer:
    return Answer.of(_TYPES.get(file.name.rpartition(".")[2], _TYPES["txt"]), [file.read_bytes()])


def _seconds(query: Query, key: str) -> float:
    try:
        if 0 <= (time_s := float(query[key])) <= _LAST_TIME_S:
            return time_s
    except ValueError:
        pass
    raise BadRequest(f"{key} must be seconds since 1970")


def _start_s(product: Product, end_s: float) -> float:
    """A forecast made the day before still holds."""
    return end_s - DAY_S * (1 if product.is_every_step else 2)


def _newest_s(history: History) -> float:
    if store := history.store:
        newest = [message.time_s for name in all_products() if (message := store.latest(name))]
        if newest:
            return max(newest)
    return max(history.days(), default=DAY_S) + DAY_S
