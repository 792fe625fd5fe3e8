"""Reads a station's store, from any thread or process, while the daemon writes it."""

import sqlite3
from pathlib import Path
from typing import Any, Self

from edged.errors import EdgedError
from edged.messages.encoding import Message
from edged.science.steps import Steps
from edged.store.layout import FILE_NAME, FORMAT, MESSAGE_COLUMNS
from edged.store.packing import unpack

_MESSAGE = f"SELECT {MESSAGE_COLUMNS} FROM products"


class StoreReader:
    """Open it for one job and close it: an open connection can keep the log from shrinking."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir.absolute() / FILE_NAME
        if not self._path.exists():
            raise EdgedError(f"{self._path} does not exist: has `edged run` run for this station?")
        try:
            self._db = sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)
        except sqlite3.Error as error:
            raise EdgedError(f"{self._path}: {error}") from error

    def __enter__(self) -> Self:
        ((found,),) = self._rows("PRAGMA user_version")
        if found != FORMAT:
            raise EdgedError(f"{self._path} has format {found}, and this edged reads {FORMAT}")
        return self

    def __exit__(self, *_error: object) -> None:
        self._db.close()

    def messages(self, product: str, start_s: float, end_s: float) -> list[Message]:
        """Those with start_s < time <= end_s, oldest first."""
        where = "WHERE product = ? AND time_s > ? AND time_s <= ? ORDER BY time_s"
        return [Message(*row) for row in self._rows(f"{_MESSAGE} {where}", product, start_s, end_s)]

    def latest(self, product: str, until_s: float = float("inf")) -> Message | None:
        where = "WHERE product = ? AND time_s <= ? ORDER BY time_s DESC LIMIT 1"
        rows = self._rows(f"{_MESSAGE} {where}", product, until_s)
        return Message(*rows[0]) if rows else None

    def steps(self, day_s: float) -> list[Steps]:
        """A day's input steps, oldest first. Their channels change only with the model."""
        rows = self._rows("SELECT block FROM steps WHERE day_s = ? ORDER BY rowid", day_s)
        return [unpack(Steps, block) for (block,) in rows]

    def days(self) -> list[float]:
        """The start of each day that has products, oldest first."""
        return [day_s for (day_s,) in self._rows("SELECT day_s FROM days ORDER BY day_s")]

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise EdgedError(f"{self._path}: {error}") from error
