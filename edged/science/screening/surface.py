"""Surface records to means over periods, and several sensors to one by order of preference."""

from collections.abc import Sequence

import numpy as np

from edged.science.periods import Periods, at_times
from edged_drivers.blocks import Floats
from edged_drivers.columns import RAIN, RAIN_RATE, READINGS
from edged_drivers.samples import Surface

LIMITS = {column.name: column.limits for column in (*READINGS, RAIN_RATE, RAIN)}


def surface_means(records: Surface, periods: Periods) -> Surface:
    """Means of the values within LIMITS; for `rain_mm`, the amount in the period."""
    valid = {
        name: np.where((values >= LIMITS[name][0]) & (values <= LIMITS[name][1]), values, np.nan)
        for name, values in records.columns().items()
        if name in LIMITS and not np.isnan(values).all()
    }
    means = {name: periods.mean(values) for name, values in valid.items()}
    if "relative_humidity_percent" in means:
        means["relative_humidity_percent"] = np.minimum(means["relative_humidity_percent"], 100)
    if "wind_direction_deg" in valid:
        radians = np.radians(valid["wind_direction_deg"])
        east, north = periods.mean(np.sin(radians)), periods.mean(np.cos(radians))
        means["wind_direction_deg"] = np.degrees(np.arctan2(east, north)) % 360
    if "rain_mm" in valid:
        means["rain_mm"] = periods.sum(valid["rain_mm"])
    return Surface.of(periods.end_s, **means)


def preferred(sensors: Sequence[Surface], time_s: Floats) -> Surface:
    """Each quantity at each time, from the first sensor that has it."""
    columns = {
        name: _first_present(
            [at_times(getattr(sensor, name), sensor.time_s, time_s, np.nan) for sensor in sensors]
        )
        for name in (LIMITS if sensors else ())
    }
    return Surface.of(time_s, **columns)


def _first_present(choices: Sequence[Floats]) -> Floats:
    chosen = choices[0]
    for fallback in choices[1:]:
        chosen = np.where(np.isnan(chosen), fallback, chosen)
    return chosen
