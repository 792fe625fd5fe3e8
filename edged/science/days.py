"""UTC days. A product is stamped with the end of its period, so 00:00 ends the day before."""

from collections.abc import Iterator

import numpy as np

from edged_drivers.blocks import Floats

DAY_S = 86_400


def day_of(time_s: float) -> float:
    """The start of the day that has start < time_s <= start + DAY_S."""
    return float(-(-time_s // DAY_S) - 1) * DAY_S


def by_day(time_s: Floats) -> Iterator[tuple[float, slice]]:
    """Each day's start, and its rows among rising times."""
    first = 0
    while first < len(time_s):
        day_s = day_of(time_s[first])
        last = int(np.searchsorted(time_s, day_s + DAY_S, side="right"))
        yield day_s, slice(first, last)
        first = last
