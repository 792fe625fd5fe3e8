"""Memory from step to step, without a loop.

Each function takes its own earlier result, or None, and resumes from the last row of that.
"""

import numpy as np

from edged_drivers.blocks import Booleans, Floats, Integers


def held(past: Floats | None, values: Floats) -> Floats:
    """The last past row and then each of `values`, with the latest number in place of a NaN."""
    first = np.full_like(values[:1], np.nan) if past is None else past[-1:]
    values = np.concatenate([first, values])
    rows = np.where(np.isnan(values).T, 0, np.arange(len(values))).T
    return np.take_along_axis(values, np.maximum.accumulate(rows), axis=0)


def tally(past: Integers | None, add: Integers | Booleans, reset: Booleans) -> Integers:
    """The sum of what was added after the latest reset. Nothing may be taken away."""
    total = np.cumsum(add, axis=0, dtype=np.int64) + (0 if past is None else past[-1])
    return np.asarray(total - np.maximum.accumulate(total * reset))


def latch(past: Booleans | None, on: Booleans, off: Booleans) -> Booleans:
    """True from each `on` until the next `off`. Where both hold, `on` counts."""
    return tally(None if past is None else past[-1:].astype(np.int64), on, off & ~on) > 0
