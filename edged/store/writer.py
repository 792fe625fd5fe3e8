"""The daemon's one writing connection to the store."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Any

from edged.errors import ConfigError, EdgedError
from edged.messages.encoding import Message
from edged.store import checkpoints, products, records
from edged.store.layout import FILE_NAME, FORMAT, MESSAGE_COLUMNS
from edged.store.migrations import make_current
from edged_drivers.blocks import Block

log = logging.getLogger(__name__)

SET_ASIDE = f"{FILE_NAME}.corrupt-"
_FULL_BYTES = 1_000_000  # SQLite may call a full disk an I/O error


class StoreError(EdgedError):
    """The store cannot be used just now, as on a full disk. Nothing was changed."""


@dataclass
class Changes:
    """What is committed together."""

    messages: list[Message] = field(default_factory=list)
    inputs: list[Block] = field(default_factory=list)
    samples: list[tuple[str, Block]] = field(default_factory=list)  # by instrument
    corrects_samples: bool = False  # they replace stored ones
    positions: dict[tuple[str, str], str | None] = field(default_factory=dict)  # None forgets
    checkpoint: tuple[float, bytes] | None = None
    notes: dict[str, bytes] = field(default_factory=dict)

    def clear(self) -> None:
        for part in (self.messages, self.inputs, self.samples, self.positions, self.notes):
            part.clear()
        self.checkpoint = None


class Store:
    """Any thread may call it. A corrupt file is set aside, and the next call finds a new one."""

    def __init__(self, data_dir: Path) -> None:
        data_dir.mkdir(parents=True, exist_ok=True)
        self.path = data_dir / FILE_NAME
        self.generation = 0  # rises when a new file starts, and its ids with it
        self._lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        self._salvaged: list[Message] = []

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Raises StoreError."""
        with self._lock:
            try:
                self._db = self._db or self._open()
                with self._db:
                    yield self._db
            except sqlite3.Error as error:
                if _is_corruption(error):
                    self._set_aside()
                is_full = shutil.disk_usage(self.path.parent).free < _FULL_BYTES
                raise StoreError(
                    f"{self.path}: {'the disk is full' if is_full else error}"
                ) from error

    def commit(self, changes: Changes, latest_s: float = inf) -> list[Message]:
        """All of it or none. Gives the messages that were new or changed."""
        with self._lock:
            with self.transaction() as db:
                products.receive(db, self._salvaged)
                unsent = [(each.product, each.product, each.time_s) for each in self._salvaged]
                db.executemany(
                    "REPLACE INTO unsent (topic, product, time_s) VALUES (?, ?, ?)", unsent
                )
                changed = products.publish(db, changes.messages, latest_s)
                inputs = ((records.INPUTS, block) for block in changes.inputs)
                products.mark_days(db, records.put(db, inputs, replace=True))
                used = [
                    each for each in changes.samples if not each[0].startswith(records.KEPT_APART)
                ]
                apart = [each for each in changes.samples if each[0].startswith(records.KEPT_APART)]
                records.put(db, apart, replace=False)
                if changes.checkpoint:
                    db.execute("REPLACE INTO checkpoints VALUES (?, ?)", changes.checkpoint)
                if new_s := records.put(db, used, replace=changes.corrects_samples):
                    checkpoints.outdate(db, min(new_s))
                moved = [(*key, value) for key, value in changes.positions.items()]
                db.executemany(
                    "DELETE FROM positions WHERE instrument = ? AND key = ?", changes.positions
                )
                db.executemany(
                    "INSERT INTO positions VALUES (?, ?, ?)", [m for m in moved if m[2] is not None]
                )
                db.executemany("REPLACE INTO notes VALUES (?, ?)", changes.notes.items())
            self._salvaged = []
        return changed

    def receive(self, messages: Sequence[Message]) -> list[Message]:
        """Messages that were published before, or by another. Gives those that were news."""
        with self.transaction() as db:
            return products.receive(db, messages)

    def positions(self) -> dict[str, dict[str, str]]:
        """By instrument. As the first call, it also finds out whether the file is sound."""
        with suppress(StoreError):
            self.rows("SELECT (SELECT count(*) FROM positions), (SELECT count(*) FROM notes)")
        found: dict[str, dict[str, str]] = {}
        for instrument, key, value in self.rows("SELECT * FROM positions"):
            found.setdefault(instrument, {})[key] = value
        return found

    def note(self, key: str) -> Any:
        return next(
            (value for (value,) in self.rows("SELECT value FROM notes WHERE key = ?", key)), None
        )

    def newest_time_s(self, product: str, latest_s: float) -> float:
        with self.transaction() as db:
            return products.newest_time_s(db, product, latest_s)

    def rows(self, query: str, *values: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(query, values).fetchall()

    def verify(self) -> None:
        """Reads the whole file, so it is for when a reader has met trouble."""
        try:  # on a connection of its own, so that measuring goes on meanwhile
            with closing(
                sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
            ) as db:
                is_corrupt = db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]
        except sqlite3.Error as error:
            is_corrupt = _is_corruption(error)
        if is_corrupt:
            with self._lock:
                self._set_aside()

    def tally(
        self, product: str, start_s: float, end_s: float
    ) -> list[tuple[bool, int, int, int, float]]:
        """For each mix of `usable`, flags and inputs: those, their count and newest time."""
        return self.rows(
            "SELECT usable, flags, inputs, count(*), max(time_s) FROM products"
            " WHERE product = ? AND time_s > ? AND time_s <= ? GROUP BY 1, 2, 3",
            *(product, start_s, end_s),
        )

    def size_mb(self) -> float:
        ((pages, page_bytes),) = self.rows("SELECT * FROM pragma_page_count, pragma_page_size")
        return float(pages * page_bytes / 1e6)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, check_same_thread=False)
        try:
            ((found,),) = db.execute("PRAGMA user_version")
            if found > FORMAT:
                raise ConfigError(f"{self.path} has format {found}: it needs a newer edged")
            if found < FORMAT:
                make_current(db, found)
            db.execute("PRAGMA synchronous = FULL")  # a sent product must survive a power cut
            db.execute("PRAGMA journal_size_limit = 8000000")
        except BaseException:
            db.close()
            raise
        return db

    def _set_aside(self) -> None:
        aside = self.path.with_name(f"{SET_ASIDE}{time.time_ns()}")
        self.close()
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path)) as db:
            unsent = "(product, time_s) IN (SELECT product, time_s FROM unsent)"
            query = f"SELECT {MESSAGE_COLUMNS} FROM products WHERE {unsent} ORDER BY time_s"
            self._salvaged.extend(Message(*row) for row in db.execute(query))
        for ending in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").rename(f"{aside}{ending}")
        self.generation += 1
        log.error("The store was corrupt. It is kept as %s, and a new one is started", aside)


def _is_corruption(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
