"""Products that the broker has not yet accepted."""

from collections.abc import Mapping

from edged.store.writer import Store


class Outbox:
    """Every method may raise StoreError."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def next_after(self, topic: str, sent_id: int) -> tuple[int, bytes] | None:
        """`topic` is a product's name, with or without REVISED."""
        rows = self._store.rows(
            "SELECT unsent.id, payload FROM unsent JOIN products USING (product, time_s)"
            " WHERE topic = ? AND unsent.id > ? ORDER BY unsent.id LIMIT 1",
            *(topic, sent_id),
        )
        return rows[0] if rows else None

    def remove_up_to(self, accepted_ids: Mapping[str, int], generation: int) -> None:
        """Ids of a file that has since been set aside mean nothing in the new one."""
        with self._store.transaction() as db:
            accepted = accepted_ids.items() if generation == self._store.generation else ()
            db.executemany("DELETE FROM unsent WHERE topic = ? AND id <= ?", accepted)

    def last_sent(self, product: str, until_s: float) -> bytes | None:
        """The product's newest payload, unless the outbox has newer to bring."""
        rows = self._store.rows(
            "SELECT payload FROM products WHERE product = ?1 AND time_s <= ?2"
            " AND NOT EXISTS (SELECT 1 FROM unsent WHERE topic = ?1)"
            " ORDER BY time_s DESC LIMIT 1",
            *(product, until_s),
        )
        return rows[0][0] if rows else None

    def backlog(self) -> tuple[int, float | None]:
        """How many are waiting, and the time of the first."""
        ((count, time_s),) = self._store.rows(
            "SELECT (SELECT count(*) FROM unsent), (SELECT time_s FROM unsent ORDER BY id LIMIT 1)"
        )
        return count, time_s
