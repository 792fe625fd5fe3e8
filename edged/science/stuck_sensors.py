"""The one rule for surface sensors that are dead or stuck: for steps, the series and training.

Each reading is judged by those before it, so the rule can go on from the last row that it gave.
"""

from dataclasses import dataclass

import numpy as np

from edged.science.running import held, tally
from edged_drivers.blocks import Booleans, Floats, Integers

SAME = 1e-4  # far below any sensor's noise, and above the rounding of a mean
DRIEST_PERCENT = 1  # a dead hygrometer reads 0
SATURATED_PERCENT = 95  # fog holds a hygrometer at its ceiling, which may be under 100
OPEN_CIRCUIT_K = 233.15  # -40 degC, where the scale of most analogue probes starts
# Coarse sensors rest for an hour or so, and an hourly record in whole degrees for half a day.
# So a stuck sensor has given the same reading both for this long and this many times.
STUCK_S = {
    "pressure_hpa": 4 * 3600,
    "temperature_k": 2 * 3600,
    "relative_humidity_percent": 3 * 3600,
}
STUCK_REPEATS = 18


@dataclass(frozen=True, kw_only=True, eq=False)
class Readings:
    """For each time and input: the latest reading, and since when and how often it has repeated."""

    reading: Floats
    reading_since_s: Floats
    reading_repeats: Integers


def follow(last: Readings | None, time_s: Floats, inputs: Floats) -> Readings:
    """For inputs of (time, input), going on from the last row of `last`."""
    readings = held(last.reading if last else None, inputs)
    repeated = np.abs(inputs - readings[:-1]) < SAME
    changed = ~repeated & ~np.isnan(inputs)
    changes_s = np.where(changed, time_s[:, None], np.nan)
    return Readings(
        reading=readings[1:],
        reading_since_s=held(last.reading_since_s if last else None, changes_s)[1:],
        reading_repeats=tally(last.reading_repeats if last else None, repeated, changed),
    )


def dead_or_stuck(time_s: Floats, readings: Readings) -> Booleans:
    """(time, sensor), for the last three inputs of `readings`, which are those of STUCK_S."""
    sensors = np.s_[:, -len(STUCK_S) :]
    repeats = readings.reading_repeats[sensors]
    found = time_s[:, None] - readings.reading_since_s[sensors] >= list(STUCK_S.values())
    found &= repeats >= STUCK_REPEATS
    _, kelvin, percent = readings.reading[sensors].T
    found[:, 1] |= (np.abs(kelvin - OPEN_CIRCUIT_K) < 0.005) & (repeats[:, 1] > 0)
    found[:, 2] = found[:, 2] & (percent < SATURATED_PERCENT) | (percent < DRIEST_PERCENT)
    return found
