"""Measured columns of water vapour with the weather below them, from tables and soundings."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid

from edged.errors import EdgedError
from edged.models.library import Library
from edged.products.precipitable_water import compute
from edged.products.recent_weather import RecentWeather
from edged.replay.weather import Weather
from edged.science.atmosphere import COLUMN_M
from edged.science.precipitable_water import surface_features
from edged.science.series import HOUR_S, latest, lookup
from edged.science.site import Site
from edged.science.thermodynamics import FREEZING_K, absolute_humidity_g_m3
from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa
from edged_drivers.units import Unit
from edged_train.profile.weather.ascents import Ascents, read_ascents
from edged_train.sources import Sources, with_positions
from edged_train.tables import Column
from edged_train.tables import columns as known

SAME_SITE_DEG = 0.5
_WATER_UNITS = {**known.MILLIMETRES, "kg_m2|kg_m_2": known.SAME}
WATER = Column("pwv_mm", "pwv|iwv|pw|ipw|tcwv|precipitable_water", (0.05, 100), _WATER_UNITS)
DELAY = Column(
    "ztd_mm", "ztd|zenith_(total_)?delay", (1000, 3000), {**known.MILLIMETRES, "m": Unit(1000)}
)
_VAPOUR = Column("vapour_pressure_hpa", "vapou?r_pressure", (0.001, 80), known.HECTOPASCALS)
_SUSPECT = Column("suspect")
_POSITION = [column.name for column in known.POSITION]
_INPUTS = [*_POSITION, "time_s", "temperature_k", "relative_humidity_percent"]


def from_tables(sources: Sources) -> pd.DataFrame:
    """Rows with a 1 under `suspect` are left out."""
    humidities = [known.HUMIDITY, known.DEW_POINT, _VAPOUR]
    optional = [*humidities, known.PRESSURE, DELAY, _SUSPECT]
    table = sources.read([WATER, known.TEMPERATURE], optional, _as_rows).query("suspect != 1")
    table["temperature_k"] = table["temperature_c"] + FREEZING_K
    from_dew_point_hpa = pd.Series(
        saturation_hpa(table["dew_point_c"].to_numpy() + FREEZING_K), table.index
    )
    vapour_hpa = table[_VAPOUR.name].fillna(from_dew_point_hpa)
    percent = 100 * vapour_hpa / saturation_hpa(table["temperature_k"].to_numpy())
    table["relative_humidity_percent"] = table["relative_humidity_percent"].fillna(percent)
    table = table.dropna(subset=[*_INPUTS, "pwv_mm"])
    if table.empty:
        raise EdgedError(
            f"{', '.join(map(str, sources.paths))}: no row has pwv_mm and temperature_c together "
            f"with one of {', '.join(column.name for column in humidities)}"
        )
    return table.reset_index(drop=True)


def _as_rows(weather: Weather, site: Site) -> pd.DataFrame:
    """The columns that the station itself makes of its GNSS delays."""
    model, surface = Library(site).get("precipitable_water"), weather.surface
    if not (surface and weather.delays):
        raise EdgedError("a station's own files must have GNSS delays and the surface weather")
    recent = RecentWeather(
        site=site, model=model, after_s=-np.inf, until_s=np.inf, columns=None, **vars(weather)
    )
    results = compute(recent)
    assert results is not None
    time_s = weather.delays.time_s
    air_k, percent = surface.temperature_k, surface.relative_humidity_percent
    return pd.DataFrame(
        {
            "time_s": time_s,
            "pwv_mm": lookup(results.time_s, results.values["pwv_gnss_kg_m2"], time_s),
            "temperature_c": latest(surface.time_s, air_k, time_s, HOUR_S) - FREEZING_K,
            "relative_humidity_percent": latest(surface.time_s, percent, time_s, HOUR_S),
        }
    )


def from_soundings(
    sources: Sources, warn: Callable[[str], None], up_to_m: float | None = None
) -> pd.DataFrame:
    """With `up_to_m`, each ascent also gives a mountain top: its air above some height."""
    ascents = read_ascents(sources.paths, warn)
    table = pd.DataFrame(
        {name: getattr(ascents, name) for name in ("station", "time_s", *_POSITION)}
    )
    table["temperature_k"] = ascents.temperature_k[:, 0]
    table["relative_humidity_percent"] = ascents.relative_humidity_percent[:, 0]
    table["pwv_mm"] = ascents.iwv_kg_m2
    if up_to_m is not None:
        table = pd.concat([table, _mountain_tops(table, ascents, up_to_m)], ignore_index=True)
    if sources.site:
        table = table.fillna(vars(sources.site))
    table = table.dropna(subset="time_s")
    return with_positions(table, None, sources.listing).assign(altitude_m=table["altitude_m"])


def _mountain_tops(ground: pd.DataFrame, ascents: Ascents, up_to_m: float) -> pd.DataFrame:
    """Few sondes rise from mountains, so the free air stands in for the air on them."""
    altitude_m = np.random.default_rng(0).uniform(up_to_m / 3, up_to_m, len(ascents))
    level = COLUMN_M.searchsorted(altitude_m - ascents.altitude_m)
    air_k, percent = ascents.temperature_k, ascents.relative_humidity_percent
    density_kg_m3 = absolute_humidity_g_m3(air_k, percent) / 1000
    below = cumulative_trapezoid(density_kg_m3, COLUMN_M, initial=0)
    at = np.arange(len(ascents)), level
    tops = ground.assign(
        altitude_m=ascents.altitude_m + COLUMN_M[level],
        temperature_k=air_k[at],
        relative_humidity_percent=percent[at],
        pwv_mm=ascents.iwv_kg_m2 - below[at],
        is_raised=1,
    )
    return tops.iloc[np.flatnonzero(level)]


def joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table. Stations close together are one `site`, since a place can have several numbers."""
    table = pd.concat(parts, ignore_index=True).reindex(columns=[*_INPUTS, "pwv_mm", "is_raised"])
    table = table.fillna({"is_raised": 0}).astype(float)
    places, place = np.unique(table[["latitude", "longitude"]], axis=0, return_inverse=True)
    site = np.arange(len(places))
    for number, position in enumerate(places):
        site[number] = site[np.argmax(np.hypot(*(places - position).T) < SAME_SITE_DEG)]
    return table.assign(site=site[place])


def features(table: pd.DataFrame) -> dict[str, Floats]:
    return surface_features(**{name: table[name].to_numpy(float) for name in _INPUTS})


def weights(table: pd.DataFrame) -> Floats:
    """A site counts by the square root of its rows, so that no long record drowns the rest."""
    weight = table.groupby(["site", "is_raised"])["site"].transform("size").to_numpy() ** -0.5
    return np.asarray(weight / weight.mean())
