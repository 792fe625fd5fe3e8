"""The pipeline's memory and the read positions in the store. Only what changed is written."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field

from edged.pipeline.memory import Memory
from edged.pipeline.stepper import RadarLayers, SampledSteps
from edged.pipeline.trends import DaySums
from edged.science.guards import CheckedSteps
from edged.science.record import VapourColumns
from edged.science.steps import RadiometerSteps
from edged.store.packing import pack, unpack
from edged_drivers.blocks import Block
from edged_drivers.samples import Brightness, Forecast, Housekeeping, Radar, Surface, ZenithDelay

# Their fields are part of the store's format.
_STORED: tuple[type[Block], ...] = (
    *(Brightness, Housekeeping, Radar, Surface, ZenithDelay, Forecast),
    *(RadiometerSteps, RadarLayers, SampledSteps, CheckedSteps, VapourColumns, DaySums),
)
_KINDS = {stored.kind: stored for stored in _STORED}

Positions = Mapping[str, Mapping[str, str]]  # by instrument


@dataclass
class SavedState:
    """What the store holds. Blocks never change, so being the same object is being saved."""

    blocks: dict[str, list[Block]] = field(default_factory=dict)
    times_s: dict[str, float] = field(default_factory=dict)
    positions: dict[tuple[str, str], str] = field(default_factory=dict)

    def load(self, db: sqlite3.Connection) -> tuple[Memory, Positions]:
        memory = Memory()
        for key, kind, data in db.execute("SELECT key, kind, block FROM blocks ORDER BY rowid"):
            memory.blocks[key].append(unpack(_KINDS[kind], data))
        memory.times_s.update(db.execute("SELECT key, time_s FROM times"))
        positions: dict[str, dict[str, str]] = {}
        for instrument, key, value in db.execute("SELECT * FROM positions"):
            positions.setdefault(instrument, {})[key] = value
        vars(self).update(vars(_copy(memory, positions)))
        return memory, positions

    def save(self, db: sqlite3.Connection, memory: Memory, positions: Positions) -> "SavedState":
        """Returns what the store holds once the transaction is committed."""
        new = _copy(memory, positions)
        for key, blocks in new.blocks.items():
            saved = self.blocks.get(key, [])
            if blocks[: len(saved)] != saved:
                db.execute("DELETE FROM blocks WHERE key = ?", (key,))
                saved = []
            if added := blocks[len(saved) :]:
                row = (key, added[0].kind, pack(added[0].join(added)))
                db.execute("INSERT INTO blocks VALUES (?, ?, ?)", row)
        db.executemany(
            "DELETE FROM times WHERE key = ?", zip(self.times_s.keys() - new.times_s.keys())
        )
        db.executemany(
            "REPLACE INTO times VALUES (?, ?)", new.times_s.items() - self.times_s.items()
        )
        gone = self.positions.keys() - new.positions.keys()
        moved = [(*key, value) for key, value in new.positions.items() - self.positions.items()]
        db.executemany("DELETE FROM positions WHERE instrument = ? AND key = ?", gone)
        db.executemany("REPLACE INTO positions VALUES (?, ?, ?)", moved)
        return new


def _copy(memory: Memory, positions: Positions) -> SavedState:
    return SavedState(
        {key: list(blocks) for key, blocks in memory.blocks.items()},
        dict(memory.times_s),
        {(name, key): value for name, own in positions.items() for key, value in own.items()},
    )
