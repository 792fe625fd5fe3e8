"""The stored samples, as the daemon asks for them. Every method may raise StoreError."""

from math import inf

from edged.pipeline.state import State
from edged.science.steps import Steps
from edged.store import checkpoints, records
from edged.store.writer import Store
from edged_drivers.blocks import Block


class Samples:
    def __init__(self, store: Store) -> None:
        self._store = store

    def between(
        self, start_s: float, end_s: float, source: str | None = None, kind: str | None = None
    ) -> list[tuple[str, Block]]:
        """With start_s <= time < end_s, and their instruments. Inputs come first, from INPUTS."""
        with self._store.transaction() as db:
            return records.between(db, start_s, end_s, source, kind)

    def next_start_s(self, time_s: float) -> float:
        with self._store.transaction() as db:
            return records.next_start_s(db, time_s)

    def newest_s(self, source: str, kind: str, latest_s: float = inf) -> float:
        with self._store.transaction() as db:
            return records.newest_s(db, source, kind, latest_s)

    def newest_step_s(self, latest_s: float) -> float:
        return self.newest_s(records.INPUTS, Steps.kind, latest_s)

    def checkpoint(self, until_s: float) -> tuple[float, State | None]:
        with self._store.transaction() as db:
            return checkpoints.latest(db, until_s)

    def outdate(self, time_s: float) -> None:
        with self._store.transaction() as db:
            checkpoints.outdate(db, time_s)

    def start_afresh(self, time_s: float) -> None:
        """The states from then on were made with other models or settings."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM checkpoints WHERE time_s >= ?", (time_s,))
            db.execute("INSERT INTO checkpoints VALUES (?, NULL)", (time_s,))

    def keep_apart_after(self, time_s: float) -> None:
        """What a clock that ran ahead has stamped must not meet the real data of those times."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM checkpoints WHERE time_s > ?", (time_s,))
            db.execute(
                "UPDATE OR REPLACE records SET source = ?2 || source"
                " WHERE start_s > ?1 AND substr(source, 1, 1) != ?2",
                (time_s, records.KEPT_APART),
            )
