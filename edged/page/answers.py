"""What the page can ask for: the station, and the messages of a period."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from edged.archive.history import History
from edged.errors import EdgedError
from edged.identity import Identity
from edged.messages.description import describe
from edged.messages.encoding import Message
from edged.products import all_products
from edged.products.product import Product
from edged.reports.colours import GAP_COLOURS, HUMIDITY_COLOURS, TEMPERATURE_COLOURS
from edged.science.days import DAY_S

Query = Mapping[str, str]

POLL_S = 10
SIMULATED_POLL_S = 1  # where time runs fast
_LARGEST = 2**33  # as a time, the year 2242
_MOST_NEWS = 5000
_CALIBRATION_DAYS = 30


class BadRequest(Exception):
    """The query is wrong."""


@dataclass(frozen=True)
class Answers:
    """Each is JSON, in parts."""

    data_dir: Path
    identity: Identity
    status: Mapping[str, Any] | None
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
            store, end_s = history.store, _end_s(query, history)
            cursor = store.newest_id() if store else 0  # first, so that nothing falls in between
            problems: list[str] = []

            def find(product: Product) -> list[Message]:
                start_s = _start_s(product, end_s)
                try:
                    return history.messages(product.name, start_s, end_s)
                except EdgedError as error:  # a damaged archive file must not hide the store
                    problems[:] = [str(error)]
                    return store.messages(product.name, start_s, end_s) if store else []

            found = chain.from_iterable(map(find, all_products().values()))
            yield from self._body(found, cursor, problems)

    def news(self, query: Query) -> Iterator[bytes]:
        """What is new or revised in that period since the cursor `after`.

        A cursor of null in the answer asks for the whole period again.
        """
        after, products = int(_number(query, "after")), all_products()
        with History(self.data_dir, self.identity) as history:
            newest_id = history.store.newest_id() if history.store else 0
            if not history.store or not after < newest_id <= after + _MOST_NEWS:
                return self._body([], after if after == newest_id else None, [])
            changed, cursor = history.store.changed_since(after)
            end_s = _end_s(query, history)
        changed = [m for m in changed if _start_s(products[m.product], end_s) < m.time_s <= end_s]
        return self._body(changed, cursor, [])

    def calibration(self, query: Query) -> Iterator[bytes]:
        """The month up to `end_s`. It is asked for apart, as it may open many archive files."""
        with History(self.data_dir, self.identity) as history:
            end_s = _end_s(query, history)
            found = history.messages("calibration", end_s - _CALIBRATION_DAYS * DAY_S, end_s)
        return self._body(found, None, [])

    def _body(
        self, messages: Iterable[Message], cursor: int | None, problems: list[str]
    ) -> Iterator[bytes]:
        """Stored messages go out as they are."""
        yield b'{"messages":['
        for number, message in enumerate(messages):
            yield b"," * bool(number) + message.payload
        rest = {"cursor": cursor, "status": self.status, "problems": problems}
        yield b"]," + orjson.dumps(rest)[1:]


def _number(query: Query, key: str) -> float:
    with suppress(KeyError, ValueError):
        if 0 <= (number := float(query[key])) <= _LARGEST:
            return number
    raise BadRequest(f"{key} must be a number from 0 to {_LARGEST}")


def _start_s(product: Product, end_s: float) -> float:
    """A forecast made the day before still holds."""
    return end_s - DAY_S * (1 if product.is_every_step else 2)


def _end_s(query: Query, history: History) -> float:
    if "end_s" in query:
        return _number(query, "end_s")
    if store := history.store:
        newest = [message.time_s for name in all_products() if (message := store.latest(name))]
        if newest:
            return max(newest)
    return max(history.days(), default=DAY_S) + DAY_S
