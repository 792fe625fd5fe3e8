"""Blocks in the store, keyed by time: each instrument's samples, and the products' inputs.

A row holds one kind of block from one source for a few minutes, and is written again as they fill.
"""

import logging
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from math import inf

import numpy as np

from edged.science.runs import merged_runs
from edged.store.packing import pack, unpack
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast

INPUTS = ""  # the source of steps, means, delays and runs; no instrument has this name
KEPT_APART = "\t"  # before an instrument's name: its records that contradict the others
ROW_S = 600

log = logging.getLogger(__name__)


def put(
    db: sqlite3.Connection, blocks: Iterable[tuple[str, Block]], *, replace: bool
) -> list[float]:
    """Gives a time in each row that has changed. With `replace`, new records win over old."""
    rows: dict[tuple[float, str, str, int], Block] = {}
    alike: defaultdict[tuple[str, str, int], list[Block]] = defaultdict(list)
    for source, block in blocks:
        alike[source, block.kind, axes_checksum(block)].append(block)
    for kind, parts in alike.items():
        block = merged(parts, replace=replace)
        starts_s = block.time_s // ROW_S * ROW_S
        edges = [0, *(np.flatnonzero(np.diff(starts_s)) + 1).tolist(), len(block)]
        for first, end in pairwise(edges if len(block) else []):
            rows[float(starts_s[first]), *kind] = block[first:end]
    changed_s = []
    for key, new in rows.items():
        where = "WHERE start_s = ? AND source = ? AND kind = ? AND axes = ?"
        old = _blocks(db.execute(f"SELECT source, block FROM records {where}", key))
        held = [block for _, block in old]
        data = pack(merged([*held, new], replace=replace))
        if not held or data != pack(held[0]):
            db.execute(
                "REPLACE INTO records VALUES (?, ?, ?, ?, ?)", (*key, zlib.compress(data, 1))
            )
            changed_s += new.time_s[[0, -1]].tolist()
    return changed_s


def axes_checksum(block: Block) -> int:
    return zlib.crc32(b"".join(getattr(block, name).tobytes() for name in block.axes))


def merged(blocks: list[Block], *, replace: bool = False) -> Block:
    """Older blocks come first. The parts of a forecast run are put together."""
    if runs := [block for block in blocks if isinstance(block, Forecast)]:
        return merged_runs(runs)
    return blocks[0].join(blocks[::-1] if replace else blocks).in_time_order()


def between(
    db: sqlite3.Connection,
    start_s: float,
    end_s: float,
    source: str | None = None,
    kind: str | None = None,
) -> list[tuple[str, Block]]:
    """The records with start_s <= time < end_s and their sources: inputs first, then by time."""
    found = db.execute(
        "SELECT source, block FROM records WHERE start_s > ?1 AND start_s < ?2"
        " AND (?3 IS NULL OR source = ?3) AND (?4 IS NULL OR kind = ?4)"
        " ORDER BY source, kind, start_s, rowid DESC",
        (start_s - ROW_S, end_s, source, kind),
    )
    blocks = []
    for name, block in _blocks(found):
        first, last = np.searchsorted(block.time_s, [start_s, end_s])
        if first < last and not name.startswith(KEPT_APART):
            blocks.append((name, block if last - first == len(block) else block[first:last]))
    runs = (
        list(run) for _, run in groupby(blocks, lambda b: (b[0], b[1].kind, axes_checksum(b[1])))
    )
    return [(run[0][0], run[0][1].join([block for _, block in run])) for run in runs]


def next_start_s(db: sqlite3.Connection, time_s: float) -> float:
    """No record from that time on is older than this; inf if there is none."""
    ((start_s,),) = db.execute(
        "SELECT min(start_s) FROM records WHERE start_s > ?", (time_s - ROW_S,)
    )
    return inf if start_s is None else max(float(start_s), time_s)


def newest_s(db: sqlite3.Connection, source: str, kind: str, latest_s: float) -> float:
    """Of the records that are no later than `latest_s`."""
    found = db.execute(
        "SELECT source, block FROM records WHERE start_s <= ? AND source = ? AND kind = ?"
        " ORDER BY start_s DESC LIMIT 2",
        (latest_s, source, kind),
    )
    times_s = (
        block.time_s.max(where=block.time_s <= latest_s, initial=-inf)
        for _, block in _blocks(found)
    )
    return float(max(times_s, default=-inf))


def _blocks(rows: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, Block]]:
    for source, data in rows:
        try:
            yield source, unpack(Block, zlib.decompress(data))
        except (ValueError, zlib.error) as error:  # damage within a row, which SQLite cannot see
            log.warning("Some stored samples cannot be read, and are left out: %s", error)
