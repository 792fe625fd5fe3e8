"""Daily tables to normals, candidate predictors and the next day's index."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from edged.replay.weather import Weather
from edged.science import cold_wet
from edged.science.days import DAY_S
from edged.science.series import HOUR_S, daily, hourly
from edged.science.site import Site
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.samples import Surface
from edged_train.events import Outcomes
from edged_train.split import start_of_test_s

NORMAL_WINDOW_DAYS = 7  # on each side of a date
SMALLEST_SD = {"temperature_k": 0.3, "rain_mm": 0.3}  # a dry season's rain can have none at all
FEWEST_DAYS = 720  # eight winters
MONTH_S = 30 * DAY_S


@dataclass(frozen=True)
class Winters:
    """A row for each day to be forecast, under the date on which it is forecast.

    The month on each side of winter is learnt from, but never scored.
    """

    normals: dict[str, list[float]]
    own: pd.DataFrame  # what a station knows
    others: pd.DataFrame  # other stations and indices
    index_today: Floats
    index_tomorrow: Floats
    outcomes: Outcomes
    fitting: Booleans
    test: Booleans


def daily_rows(day_ends_utc_h: int | None, weather: Weather, site: Site) -> pd.DataFrame:
    day_ends_s = day_end_utc_h(day_ends_utc_h, site) * HOUR_S
    days = daily(hourly(weather.surface or Surface.of([])), day_ends_s)
    date_s = cold_wet.date_of_day_ending(days.index.to_numpy(), site)
    return days.assign(time_s=date_s, temperature_c=days["temperature_k"] - FREEZING_K)


def day_end_utc_h(chosen: int | None, site: Site) -> int:
    """By default, midnight by the sun."""
    return round(-site.longitude / 15) % 24 if chosen is None else chosen


def winters_of(
    table: pd.DataFrame, station: str, site: Site, test_from_s: float | None, indices: Sequence[str]
) -> Winters:
    table = table.assign(temperature_k=table["temperature_c"] + FREEZING_K).set_index("time_s")
    days = table[table["station"] == station].dropna(subset=["temperature_k", "rain_mm"])
    day_s = days.index.to_numpy()
    before, winter, after = (cold_wet.in_winter(day_s + s, site) for s in (MONTH_S, 0, -MONTH_S))
    having = "temperature and rain in winter (a winter has 90)"
    test_from_s = start_of_test_s(day_s[winter], test_from_s, FEWEST_DAYS, having)
    normals = normals_of(days[day_s < test_from_s])
    own = cold_wet.cold_wet_features(days, normals, day_s[before | after] - DAY_S).dropna()
    date_s, index = own.index.to_numpy(), cold_wet.anomalies(days, normals)["index"]
    tomorrow, winter = index[date_s + DAY_S].to_numpy(), cold_wet.in_winter(date_s + DAY_S, site)
    event = tomorrow >= cold_wet.SEVERE_INDEX
    return Winters(
        normals=normals,
        own=own,
        others=_other_predictors(table, station, date_s, test_from_s, indices),
        index_today=index[date_s].to_numpy(),
        index_tomorrow=tomorrow,
        outcomes=Outcomes(time_s=date_s + DAY_S, event=event, weight=winter * 1.0),
        fitting=date_s + DAY_S < test_from_s,
        test=winter & (date_s + DAY_S >= test_from_s),
    )


def normals_of(days: pd.DataFrame) -> dict[str, list[float]]:
    """Means and standard deviations around each date. A season without data has a mean of 0."""
    day = cold_wet.day_of_year(days.index.to_numpy())
    apart = abs(np.arange(cold_wet.YEAR_DAYS)[:, None] - day)
    near = np.minimum(apart, cold_wet.YEAR_DAYS - apart) <= NORMAL_WINDOW_DAYS
    count = np.maximum(near.sum(axis=1), 1)
    normals: dict[str, list[float]] = {}
    for name, smallest_sd in SMALLEST_SD.items():
        values = days[name].to_numpy()
        mean = near @ values / count
        sd = np.sqrt(np.maximum(near @ values**2 / count - mean**2, smallest_sd**2))
        normals |= {name: mean.round(2).tolist(), f"{name}_sd": sd.round(2).tolist()}
    return normals


def _other_predictors(
    table: pd.DataFrame, station: str, date_s: Floats, test_from_s: float, indices: Sequence[str]
) -> pd.DataFrame:
    """What is missing on a day is taken as usual, so that the same days are scored."""
    predictors = pd.DataFrame(index=date_s)
    for name, rows in table.groupby("station"):
        days = rows.dropna(subset=["temperature_k", "rain_mm"])
        if name != station and (days.index < test_from_s).sum() >= FEWEST_DAYS // 2:
            features = cold_wet.cold_wet_features(
                days, normals_of(days[days.index < test_from_s]), date_s
            )
            predictors = predictors.join(features.filter(regex=r"_\dd$").add_prefix(f"{name} "))
        for index in indices:
            predictors[f"{name} {index}".strip()] = rows[index].reindex(date_s)
    return predictors.fillna(predictors[date_s < test_from_s].median()).dropna(axis=1)
