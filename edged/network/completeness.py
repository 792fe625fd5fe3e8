"""A broker drops messages without a word when its queue is full. The station's count shows it."""

from collections.abc import Mapping
from typing import Any

from edged.messages.status import seconds
from edged.problems import Problem
from edged.science.days import DAY_S
from edged.store.writer import Store


def missing_products(status: Mapping[str, Any], store: Store) -> list[Problem]:
    """For a status with no backlog, which comes after every product that it counts."""
    name, own = max(status["products"].items(), key=lambda item: item[1]["count"])
    end_s = seconds(own["last_time"])
    if store.newest_time_s(name, end_s - DAY_S) < 0:  # the network has not been there all day
        return []
    count = sum(group[3] for group in store.tally(name, end_s - DAY_S, end_s))
    text = f"the network has {count} of the {own['count']} {name} messages of the last 24 hours"
    return [Problem("products_missing", text)] if count < own["count"] else []
