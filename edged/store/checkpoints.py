"""The pipeline's state at past times, from which it can run again over the stored samples.

They are also the list of work to do: whatever is after the latest one may be out of date.
"""

import logging
import sqlite3
import zlib
from math import inf

from edged.pipeline.state import State
from edged.pipeline.streams import INSTANT_S
from edged.store.packing import pack, unpack

log = logging.getLogger(__name__)


def packed(state: State) -> bytes:
    return zlib.compress(pack(state), 1)


def outdate(db: sqlite3.Connection, time_s: float) -> None:
    """There are new samples from that time on."""
    db.execute("DELETE FROM checkpoints WHERE time_s > ?", (time_s,))
    if not db.execute("SELECT 1 FROM checkpoints").fetchone():
        db.execute("INSERT INTO checkpoints VALUES (?, NULL)", (time_s - INSTANT_S,))


def latest(db: sqlite3.Connection, until_s: float) -> tuple[float, State | None]:
    """Its time, inf if there is none, and its state unless the pipeline must start afresh."""
    query = "SELECT time_s, state FROM checkpoints WHERE time_s <= ? ORDER BY time_s DESC LIMIT 1"
    time_s, data = db.execute(query, (until_s,)).fetchone() or (inf, None)
    try:
        return time_s, unpack(State, zlib.decompress(data)) if data else None
    except (ValueError, zlib.error) as error:
        log.info("The saved state is made again from the stored samples: %s", error)
        return time_s, None
