"""The state and the read positions in the store."""

import logging
import sqlite3
from collections.abc import Mapping

from edged.pipeline.state import State
from edged.store.packing import pack, unpack

log = logging.getLogger(__name__)

Positions = Mapping[str, Mapping[str, str]]  # by instrument


def load(db: sqlite3.Connection) -> tuple[State, Positions]:
    state = State()
    for (data,) in db.execute("SELECT block FROM blocks WHERE key = 'state'"):
        try:
            state = unpack(State, data)
        except ValueError as error:
            log.warning("The open window cannot be read, and starts again: %s", error)
    positions: dict[str, dict[str, str]] = {}
    for instrument, key, value in db.execute("SELECT * FROM positions"):
        positions.setdefault(instrument, {})[key] = value
    return state, positions


def save(db: sqlite3.Connection, state: State, positions: Positions) -> None:
    db.execute("DELETE FROM blocks")
    db.execute("INSERT INTO blocks VALUES ('state', '', ?)", (pack(state),))
    db.execute("DELETE FROM positions")
    rows = [(name, *item) for name, own in positions.items() for item in own.items()]
    db.executemany("INSERT INTO positions VALUES (?, ?, ?)", rows)
