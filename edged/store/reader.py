"""Reads a station's store, from any thread or process, while the daemon writes it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from edged.errors import EdgedError
from edged.messages.encoding import Message
from edged.science.days import DAY_S
from edged.science.steps import Steps
from edged.store import records
from edged.store.layout import FILE_NAME, FORMAT, MESSAGE_COLUMNS
from edged.store.migrations import make_current
from edged_drivers.blocks import Block

_MESSAGE = f"SELECT {MESSAGE_COLUMNS} FROM products"


class StoreReader:
    """Open it for one job and close it: an open connection can keep the log from shrinking."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir.absolute() / FILE_NAME
        if not self._path.exists():
            raise EdgedError(f"{self._path} does not exist: has `edged run` run for this station?")
        # SQLite makes files beside a closed store to read it, unless told that nothing will change.
        is_closed = not Path(f"{self._path}-wal").exists()
        mode = "immutable=1" if is_closed and not os.access(data_dir, os.W_OK) else "mode=ro"
        try:
            self._db = sqlite3.connect(f"{self._path.as_uri()}?{mode}", uri=True)
        except sqlite3.Error as error:
            raise EdgedError(f"{self._path}: {error}") from error

    def __enter__(self) -> Self:
        ((found,),) = self._rows("PRAGMA user_version")
        if found > FORMAT:
            raise EdgedError(f"{self._path} has format {found}: it needs a newer edged")
        if found < FORMAT:  # only the daemon changes the file, so a temporary copy is migrated
            with self._plainly(), closing(self._db) as old:
                self._db = sqlite3.connect("")
                old.backup(self._db)
                make_current(self._db, found)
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

    def changed_since(self, row_id: int, most: int = -1) -> tuple[list[Message], int]:
        """The messages that were added or revised after that id, and the id to go on from."""
        query = f"SELECT id, {MESSAGE_COLUMNS} FROM products WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._rows(query, row_id, most)
        return [Message(*row[1:]) for row in rows], rows[-1][0] if rows else row_id

    def newest_id(self) -> int:
        return int(self._rows("SELECT coalesce(max(id), 0) FROM products")[0][0])

    def inputs(self, day_s: float) -> list[Block]:
        """A day's steps, ten-minute means, delays and runs."""
        with self._plainly():
            start_s, end_s = np.nextafter([day_s, day_s + DAY_S], np.inf).tolist()
            return [block for _, block in records.between(self._db, start_s, end_s, records.INPUTS)]

    def newest_s(self) -> float:
        """Of the newest step, or of the newest product at a station that has no steps."""
        with self._plainly():
            step_s = records.newest_s(self._db, records.INPUTS, Steps.kind, np.inf)
        ((product_s,),) = (
            self._rows("SELECT max(time_s) FROM products") if step_s < 0 else [(step_s,)]
        )
        return -np.inf if product_s is None else float(product_s)

    def note(self, key: str) -> Any:
        return next(
            (row[0] for row in self._rows("SELECT value FROM notes WHERE key = ?", key)), None
        )

    def unarchived_days(self) -> list[float]:
        query = "SELECT day_s FROM days WHERE revision > archived_revision"
        return [day_s for (day_s,) in self._rows(query)]

    def days(self) -> list[float]:
        """The start of each day that has products, oldest first."""
        return [day_s for (day_s,) in self._rows("SELECT day_s FROM days ORDER BY day_s")]

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._plainly():
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _plainly(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise EdgedError(f"{self._path}: {error}") from error
