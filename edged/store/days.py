"""The store's days: which are still to be archived, and deleting those that are safe to delete."""

from math import inf

from edged.science.days import DAY_S
from edged.store.writer import Store

_REACH = "reach_s"


class Days:
    """Every method may raise StoreError."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def all_s(self) -> list[float]:
        return [day_s for (day_s,) in self._store.rows("SELECT day_s FROM days ORDER BY day_s")]

    def unarchived(self) -> list[tuple[float, int]]:
        """Each day's start, with the revision to name once it is archived."""
        query = "SELECT day_s, revision FROM days WHERE revision > archived_revision ORDER BY day_s"
        return self._store.rows(query)

    def note_archived(self, day_s: float, revision: int) -> None:
        self._store.rows("UPDATE days SET archived_revision = ? WHERE day_s = ?", revision, day_s)

    def reach_s(self) -> float:
        """Older samples have been deleted, so older products cannot be revised from the store."""
        found = self._store.note(_REACH)
        return -inf if found is None else float(found)

    def delete_if_safe(self, day_s: float) -> None:
        """Only if all of the day is both sent and archived."""
        span, reach_s = (day_s, day_s + DAY_S), max(self.reach_s(), day_s + DAY_S)
        archived = "DELETE FROM days WHERE day_s = ? AND archived_revision = revision"
        with self._store.transaction() as db:
            if db.execute("SELECT 1 FROM unsent WHERE time_s > ? AND time_s <= ?", span).fetchone():
                return
            if not db.execute(archived, (day_s,)).rowcount:
                return
            for (name,) in db.execute("SELECT DISTINCT product FROM products").fetchall():
                of_day = "product = ? AND time_s > ? AND time_s <= ?"
                db.execute(f"DELETE FROM products WHERE {of_day}", (name, *span))
            db.execute("DELETE FROM records WHERE start_s >= ? AND start_s < ?", span)
            if db.execute("DELETE FROM checkpoints WHERE time_s < ?", (reach_s,)).rowcount:
                db.execute("INSERT OR IGNORE INTO checkpoints VALUES (?, NULL)", (reach_s,))
            db.execute("REPLACE INTO notes VALUES (?, ?)", (_REACH, reach_s))
            db.executescript("PRAGMA incremental_vacuum")  # commits, then frees every page

    def thin_checkpoints(self) -> None:
        """Of those over two days old, one a day is enough."""
        self._store.rows(
            "DELETE FROM checkpoints WHERE state IS NOT NULL AND CAST(time_s AS INTEGER) % ?1 != 0"
            " AND time_s < (SELECT max(time_s) FROM checkpoints) - 2 * ?1",
            DAY_S,
        )
