"""Hourly and daily series from the ten-minute record. What is not complete enough is NaN."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from edged.science.days import DAY_S
from edged.science.stuck_sensors import STUCK_S, dead_or_stuck, follow
from edged_drivers.blocks import Floats
from edged_drivers.samples import Surface

if TYPE_CHECKING:
    import pandas as pd

HOUR_S = 3600
SERIES_S = 600
OLDEST_READING_S = 1800  # lets in a logger that reports on the half hour
TOLERATED_RAIN_GAP_S = 1200  # a 15-minute logger leaves such gaps among ten-minute periods
HOURS_FOR_DAILY_MEAN = 20
HOURS_FOR_DAILY_RAIN = 22

_READINGS = (
    "pressure_hpa",
    "temperature_k",
    "relative_humidity_percent",
    "wind_speed_m_s",
    "wind_direction_deg",
)


def period_end_s(time_s: Floats, period_s: float, offset_s: float = 0) -> Floats:
    """The end of the period (end - period_s, end] that holds each time."""
    return np.ceil((time_s - offset_s) / period_s) * period_s + offset_s


def lookup(time_s: Floats, values: Floats, wanted_s: Floats) -> Floats:
    """The values at exactly the wanted times, of any shape, and NaN where the series has none."""
    rows = np.searchsorted(time_s, wanted_s)
    found = np.append(time_s, np.nan)[rows] == wanted_s
    return np.where(found, np.append(values, np.nan)[rows], np.nan)


def latest(
    time_s: Floats, values: Floats, wanted_s: Floats, oldest_s: float = OLDEST_READING_S
) -> Floats:
    """The last value up to each wanted time, and NaN where that is older than `oldest_s`."""
    present = np.isfinite(values)
    rows = np.searchsorted(time_s[present], wanted_s, side="right")
    age_s = wanted_s - np.append(-np.inf, time_s[present])[rows]
    return np.where(age_s <= oldest_s, np.append(np.nan, values[present])[rows], np.nan)


def trusted(surface: Surface) -> Surface:
    """With NaN for the readings of a dead or stuck sensor. Each is judged by those before it."""
    if not len(surface):
        return surface
    values = np.column_stack([getattr(surface, name) for name in STUCK_S])
    values[dead_or_stuck(surface.time_s, follow(None, surface.time_s, values))] = np.nan
    return replace(surface, **dict(zip(STUCK_S, values.T, strict=True)))


def hourly(surface: Surface) -> Surface:
    """A row for each UTC hour that has records: the readings at its end, and the rain in it.

    A row rests on the three hours up to its time. The caller leaves out an hour that has not ended.
    """
    hour_s = np.unique(period_end_s(surface.time_s, HOUR_S))
    readings = {name: latest(surface.time_s, getattr(surface, name), hour_s) for name in _READINGS}
    return Surface.of(hour_s, **readings, rain_mm=_hourly_rain_mm(surface, hour_s))


def daily(hours: Surface, day_ends_s: float = 0) -> "pd.DataFrame":
    """The mean `temperature_k` and the `rain_mm` of each day that has hours, by the day's end.

    Observers end their day at different times: `day_ends_s` is counted from 00:00 UTC.
    """
    import pandas as pd

    table = pd.DataFrame({"temperature_k": hours.temperature_k, "rain_mm": hours.rain_mm})
    days = table.astype(float).groupby(period_end_s(hours.time_s, DAY_S, day_ends_s))
    temperature_k = days["temperature_k"]
    return pd.DataFrame(
        {
            "temperature_k": temperature_k.mean().where(
                temperature_k.count() >= HOURS_FOR_DAILY_MEAN
            ),
            "rain_mm": days["rain_mm"].sum(min_count=HOURS_FOR_DAILY_RAIN),
        }
    )


def _hourly_rain_mm(surface: Surface, hour_s: Floats) -> Floats:
    """A gap hides rain, or moves it to a later hour. So an hour counts only if its reports came
    as regularly as those of the hour before, and at least hourly.
    """
    reported = np.isfinite(amount_mm := surface.rain_mm)
    time_s = surface.time_s[reported]
    rows = np.searchsorted(hour_s, time_s)

    gap_s = np.zeros(len(hour_s))
    np.maximum.at(gap_s, rows, np.diff(time_s, prepend=-np.inf))
    last_report_s = np.append(-np.inf, time_s)[np.searchsorted(time_s, hour_s, side="right")]
    gap_s = np.maximum(gap_s, hour_s - last_report_s)
    usual_gap_s = np.clip(lookup(hour_s, gap_s, hour_s - HOUR_S), TOLERATED_RAIN_GAP_S, HOUR_S)
    complete = (gap_s <= usual_gap_s) & (last_report_s > hour_s - HOUR_S)
    return np.where(complete, np.bincount(rows, amount_mm[reported], len(hour_s)), np.nan)
