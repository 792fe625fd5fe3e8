"""What the page can ask for: the station, and the messages of a period."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import orjson

from edged.archive.history import History
from edged.errors import EdgedError
from edged.identity import Identity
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


class BadRequest(Exception):
    """The query is wrong."""


@dataclass(frozen=True)
class Answers:
    """Each is JSON, in parts."""

    data_dir: Path
    identity: Identity
    status: Status | None
    is_simulated: bool = False

    def station(self, _query: Query) -> Iterator[bytes]:
        with History(self.data_dir, self.identity) as history:
            days_s = history.days()
        products = list(all_products().values())
        station = {
            "description": orjson.Fragment(describe(self.identity, [], products)),
            "scheduled": [one.name for one in products if not one.is_every_step],
            "days_s": days_s,
            "poll_s": SIMULATED_POLL_S if self.is_simulated else POLL_S,
            "colours": {
                "humidity": HUMIDITY_COLOURS,
                "temperature": TEMPERATURE_COLOURS,
                "gaps": GAP_COLOURS,
            },
        }
        yield orjson.dumps(station)

    def period(self, query: Query) -> Iterator[bytes]:
        """The 24 hours up to `end_s`, or the newest 24 hours."""
        with History(self.data_dir, self.identity) as history:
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

            yield from self._body(find, problems)

    def news(self, query: Query) -> Iterator[bytes]:
        """The status, and for each product in the query the messages after the time given."""
        with History(self.data_dir, self.identity) as history:
            end_s = _newest_s(history) if query else 0

            def find(product: Product) -> list[Message]:
                if product.name not in query or history.store is None:
                    return []
                start_s = max(_seconds(query, product.name), _start_s(product, end_s))
                return history.store.messages(product.name, start_s, end_s)

            yield from self._body(find, [])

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
        yield b"]," + orjson.dumps({"status": self.status, "problems": problems})[1:]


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
