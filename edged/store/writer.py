"""The daemon's one writing connection to the store."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from edged.errors import ConfigError, EdgedError
from edged.messages.encoding import Message
from edged.pipeline.state import State
from edged.science.days import by_day, day_of
from edged.science.steps import Steps
from edged.store.layout import FILE_NAME, FORMAT, MESSAGE_COLUMNS, TABLES
from edged.store.packing import pack
from edged.store.state import Positions, load, save

log = logging.getLogger(__name__)

SET_ASIDE = f"{FILE_NAME}.corrupt-"
_FULL_BYTES = 1_000_000  # SQLite may call a full disk an I/O error


class StoreError(EdgedError):
    """The store cannot be used just now, as on a full disk. Nothing was changed."""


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

    def resume(self) -> tuple[State, Positions]:
        """What the last commit held."""
        with suppress(StoreError), self.transaction() as db:
            return load(db)
        with self.transaction() as db:  # a new file if the first was corrupt
            return load(db)

    def commit(
        self,
        messages: Sequence[Message] = (),
        steps: Sequence[Steps] = (),
        state: tuple[State, Positions] | None = None,
    ) -> None:
        """Products, and the state and read positions that led to them: all of it or none."""
        with self._lock:
            with self.transaction() as db:
                _add_messages(db, [*self._salvaged, *messages])
                for block in steps:
                    for day_s, rows in by_day(block.time_s):
                        db.execute("INSERT INTO steps VALUES (?, ?)", (day_s, pack(block[rows])))
                if state:
                    save(db, *state)
            self._salvaged = []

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
            if not found:
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only possible before any table
                db.execute("PRAGMA journal_mode = WAL")
                db.executescript(f"BEGIN; {TABLES} PRAGMA user_version = {FORMAT}; COMMIT;")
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
            unsent = f"SELECT {MESSAGE_COLUMNS} FROM products WHERE id IN (SELECT id FROM outbox)"
            self._salvaged.extend(Message(*row) for row in db.execute(f"{unsent} ORDER BY id"))
        for ending in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").rename(f"{aside}{ending}")
        self.generation += 1
        log.error("The store was corrupt. It is kept as %s, and a new one is started", aside)


def _is_corruption(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _add_messages(db: sqlite3.Connection, messages: Sequence[Message]) -> None:
    insert = f"INSERT OR REPLACE INTO products ({MESSAGE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
    for message in messages:
        row = db.execute(insert, tuple(vars(message).values())).lastrowid
        db.execute("INSERT INTO outbox VALUES (?, ?)", (row, message.product))
    db.executemany(
        "INSERT INTO days (day_s) VALUES (?)"
        " ON CONFLICT (day_s) DO UPDATE SET revision = revision + 1",
        {(day_of(message.time_s),) for message in messages},
    )
