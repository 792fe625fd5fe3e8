"""The one place where a store of an older format becomes one of the current format."""

import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from math import prod
from typing import Any

import numpy as np
import orjson

from edged.pipeline.series import Series
from edged.science.inputs import steps_of
from edged.science.periods import at_times
from edged.science.steps import SURFACE
from edged.store import records
from edged.store.layout import FORMAT, LASTING_TABLES, NEWER_TABLES
from edged_drivers.blocks import Block
from edged_drivers.formats.nwp.layout import without_profiles
from edged_drivers.samples import Brightness, Housekeeping, Radar, Surface, ZenithDelay

log = logging.getLogger(__name__)

Arrays = dict[str, Any]

# What format 1 held under each key, as a block.
_SAMPLES: dict[str, Callable[..., Block]] = {
    "radiometer": Brightness,
    "housekeeping": Housekeeping,
    "radar": Radar,
    "surface": Surface.of,
    "series": Surface.of,
}
_INPUTS: dict[str, Callable[..., Block]] = {
    "record/surface": Series.of,
    "record/gnss": ZenithDelay,
    "record/nwp": without_profiles,
}


def make_current(db: sqlite3.Connection, found: int) -> None:
    """From the format found, or from 0 for a new file. It is done whole or not at all."""
    if not found:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only possible before any table
        db.execute("PRAGMA journal_mode = WAL")
    with db:
        db.execute("BEGIN")
        for statement in NEWER_TABLES if found else (*LASTING_TABLES, *NEWER_TABLES):
            db.execute(statement)
        if found == 1:
            _from_format_1(db)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _from_format_1(db: sqlite3.Connection) -> None:
    """It kept no samples, but the pipeline's state. That becomes samples and inputs."""
    db.execute("ALTER TABLE products ADD COLUMN revision INTEGER NOT NULL DEFAULT 0")
    db.execute(
        "INSERT INTO unsent (topic, product, time_s)"
        " SELECT product, product, time_s FROM products WHERE id IN (SELECT id FROM outbox)"
        " ORDER BY id"
    )
    rows = db.execute("SELECT block FROM steps ORDER BY rowid")
    while some := list(islice(rows, 1000)):
        steps = ((records.INPUTS, steps_of(**_arrays(data))) for (data,) in some)
        records.put(db, steps, replace=True)
    times_s = dict(db.execute("SELECT key, time_s FROM times"))
    try:
        records.put(db, _open_window(db, times_s), replace=False)
    except (LookupError, TypeError, ValueError) as error:
        log.warning("The open window cannot be read, and starts again: %s", error)
    published_s = [time_s for key, time_s in times_s.items() if key.startswith("published/")]
    if published_s:
        start_s = times_s.get("retrieved", max(published_s))
        db.execute("INSERT INTO checkpoints VALUES (?, NULL)", (start_s,))
    for table in ("outbox", "steps", "blocks", "times"):
        db.execute(f"DROP TABLE {table}")


def _open_window(db: sqlite3.Connection, times_s: dict[str, float]) -> Iterator[tuple[str, Block]]:
    held: defaultdict[str, list[Arrays]] = defaultdict(list)
    for key, data in db.execute("SELECT key, block FROM blocks ORDER BY rowid"):
        held[key].append(_arrays(data))
    for key, parts in held.items():
        what, _, name = key.removeprefix("samples/").partition("/")
        names = [k.split("/", 2)[2] for k in times_s if k.startswith(f"newest/{what}/")]
        for arrays in parts:
            if key.startswith("samples/"):
                yield name or names[0], _SAMPLES[what](**arrays)
            elif key in _INPUTS:
                yield records.INPUTS, _INPUTS[key](**arrays)
            elif key == "steps/radiometer":
                yield records.INPUTS, _joined(arrays, held)


def _joined(spectra: Arrays, held: dict[str, list[Arrays]]) -> Block:
    """Steps that were waiting for the radar or a sensor, with what had come of those."""
    columns = dict(spectra)
    for key, parts in held.items():
        for arrays in parts if key.startswith(("steps/surface/", "steps/radar")) else ():
            for name in arrays.keys() & {*SURFACE, "radar_dbz"}:
                values = at_times(arrays[name], arrays["time_s"], spectra["time_s"], np.nan)
                before = columns.get(name, values)
                columns[name] = np.where(np.isnan(before), values, before)
    return steps_of(**columns)


def _arrays(data: bytes) -> Arrays:
    """Format 1's blocks: a line of JSON that lists the arrays, then the arrays."""
    start = data.index(b"\n") + 1
    arrays = {}
    for name, dtype, shape in orjson.loads(data[:start]):
        arrays[name] = np.frombuffer(data, dtype, prod(shape), start).reshape(shape)
        start += arrays[name].nbytes
    return arrays
