"""Messages into the store. One that differs from the stored one becomes its next revision."""

import sqlite3
from collections.abc import Iterable
from math import inf

from edged.messages.encoding import REVISED, Message
from edged.science.days import day_of
from edged.store.layout import MESSAGE_COLUMNS


def publish(db: sqlite3.Connection, messages: Iterable[Message], latest_s: float) -> list[Message]:
    """Queues those that are new or changed, and gives them.

    A product past `latest_s` came from a wrong clock, so it does not count as its topic's newest.
    """
    changed, newest_s = [], dict[str, float]()
    for message in messages:
        name = message.product
        if old := _stored(db, message):
            if message.revised(old.revision).payload == old.payload:
                continue
            message = message.revised(old.revision + 1)
        if name not in newest_s:
            newest_s[name] = newest_time_s(db, name, latest_s)
        topic = name if message.time_s > newest_s[name] else name + REVISED
        newest_s[name] = max(newest_s[name], message.time_s)
        _insert(db, message)
        row = (topic, name, message.time_s)
        db.execute("REPLACE INTO unsent (topic, product, time_s) VALUES (?, ?, ?)", row)
        changed.append(message)
    mark_days(db, (message.time_s for message in changed))
    return changed


def receive(db: sqlite3.Connection, messages: Iterable[Message]) -> list[Message]:
    """Messages that have been published already. The highest revision wins."""
    changed = []
    for message in messages:
        if not (old := _stored(db, message)) or message.revision > old.revision:
            _insert(db, message)
            changed.append(message)
    mark_days(db, (message.time_s for message in changed))
    return changed


def newest_time_s(db: sqlite3.Connection, product: str, latest_s: float) -> float:
    query = "SELECT max(time_s) FROM products WHERE product = ? AND time_s <= ?"
    ((time_s,),) = db.execute(query, (product, latest_s))
    return -inf if time_s is None else float(time_s)


def mark_days(db: sqlite3.Connection, times_s: Iterable[float]) -> None:
    """Their archive files are out of date."""
    db.executemany(
        "INSERT INTO days (day_s) VALUES (?)"
        " ON CONFLICT (day_s) DO UPDATE SET revision = revision + 1",
        {(day_of(time_s),) for time_s in times_s},
    )


def _stored(db: sqlite3.Connection, message: Message) -> Message | None:
    query = f"SELECT {MESSAGE_COLUMNS} FROM products WHERE product = ? AND time_s = ?"
    row = db.execute(query, (message.product, message.time_s)).fetchone()
    return Message(*row) if row else None


def _insert(db: sqlite3.Connection, message: Message) -> None:
    query = f"REPLACE INTO products ({MESSAGE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(query, tuple(vars(message).values()))
