"""The cold-wet index PT of Qin et al., and feature set "cold_wet_outlook".

PT = (P - Pm) / Ps - (T - Tm) / Ts: a day's rain less its mean temperature, each in standard
deviations from the normal for the date. A date is 00:00 UTC of it, in Unix time.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from edged.science.days import DAY_S
from edged.science.site import Site
from edged_drivers.blocks import Booleans, Floats, Integers

if TYPE_CHECKING:
    import pandas as pd

SEVERE_INDEX = 2.0  # a day is cold and wet from here on
HISTORY_DAYS = 3
YEAR_DAYS = 365

# `temperature_k` and `rain_mm`, and each with `_sd` appended: a value for each day of the year.
Normals = Mapping[str, Sequence[float]]


def date_of_day_ending(end_s: Floats, site: Site) -> Floats:
    """The date, by the sun, at the middle of a reporting day."""
    middle_s = end_s - DAY_S / 2 + site.longitude / 360 * DAY_S
    return np.asarray(middle_s // DAY_S * DAY_S)


def in_winter(date_s: Floats, site: Site) -> Booleans:
    """December to February, or June to August in the south."""
    month = date_s.astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12 + 1
    return np.isin(month, (12, 1, 2) if site.latitude >= 0 else (6, 7, 8))


def day_of_year(date_s: Floats) -> Integers:
    """From 0. The last two days of a leap year share a number."""
    day = date_s.astype("datetime64[s]").astype("datetime64[D]")
    return np.asarray(np.minimum((day - day.astype("datetime64[Y]")).astype(int), YEAR_DAYS - 1))


def anomalies(days: "pd.DataFrame", normals: Normals) -> "pd.DataFrame":
    """`warmth` and `wetness` in standard deviations, and `index`, from a daily series by date."""
    day = day_of_year(days.index.to_numpy())
    warmth, wetness = (
        (days[name] - np.take(normals[name], day)) / np.take(normals[f"{name}_sd"], day)
        for name in ("temperature_k", "rain_mm")
    )
    return days.assign(warmth=warmth, wetness=wetness, index=wetness - warmth)


def cold_wet_features(days: "pd.DataFrame", normals: Normals, date_s: Floats) -> "pd.DataFrame":
    """What is known at the end of each date; NaN where one of the last three days is missing."""
    import pandas as pd

    series = anomalies(days, normals).assign(log_rain=np.log1p(days["rain_mm"]))
    features = {
        f"{name}_{lag}d": series[name].reindex(date_s - lag * DAY_S).to_numpy()
        for lag in range(HISTORY_DAYS)
        for name in ("warmth", "wetness", "log_rain")
    }
    tomorrow = day_of_year(date_s + DAY_S)
    normal_mm, sd_mm = (np.take(normals[name], tomorrow) for name in ("rain_mm", "rain_mm_sd"))
    return pd.DataFrame(features, index=date_s).assign(wetness_if_dry_tomorrow=-normal_mm / sd_mm)
