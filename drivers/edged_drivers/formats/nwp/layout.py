"""The one grid of leads and fields on which every run is delivered, whatever its file was."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.driver import Settings
from edged_drivers.errors import DriverError
from edged_drivers.samples import Forecast

HOUR_S = 3600
LEADS_H = np.arange(25)

# Each field, with the limits beyond which a value is a fill value or a mistake. Runs are stored, so
# a field keeps its place. Dew point and wind components stay as they came: the field that they
# must be combined with may arrive in another file.
LIMITS = {
    "temperature_2m_k": (180.0, 335.0),
    "relative_humidity_2m_percent": (0.0, 110.0),
    "dew_point_2m_k": (170.0, 315.0),
    "wind_speed_10m_m_s": (0.0, 90.0),
    "wind_u_10m_m_s": (-90.0, 90.0),
    "wind_v_10m_m_s": (-90.0, 90.0),
    "cloud_cover_percent": (0.0, 101.0),
    "temperature_850hpa_k": (180.0, 330.0),
    "relative_humidity_850hpa_percent": (0.0, 150.0),
    "relative_humidity_700hpa_percent": (0.0, 150.0),
    "vorticity_850hpa_per_s": (-0.02, 0.02),  # relative, not absolute
    "vorticity_700hpa_per_s": (-0.02, 0.02),
    # 1 where the file held all that there is of this lead, so that nothing need be waited for.
    "final": (1.0, 1.0),
}
FIELDS = tuple(LIMITS)

# A daily run must last until the next one is published.
PROFILE_LEADS_H = np.arange(37)
# The first level is the air 2 m above the model's ground. The last is 10 km above a mountain.
LEVELS_HPA = (0, *range(1000, 700, -25), *range(700, 100, -50))
# Celsius, since half precision holds that to 0.02 K.
QUANTITIES = ("temperature_c", "relative_humidity_percent", "geopotential_height_m")


@dataclass(frozen=True, kw_only=True)
class NwpSettings(Settings):
    model: str | None = None  # which of an Open-Meteo file's models; by default the first
    day_first: bool | None = None  # for a table with dates such as 01/02/2027


def lay_out(run_s: Floats, valid_s: Floats, fields: Mapping[str, Floats]) -> Forecast:
    """Runs from rows that each give a run's start, a valid time and some fields.

    Rows off the grid are left out, though their run is still delivered.
    """
    starts_s, run = np.unique(run_s, return_inverse=True)
    lead_h = (valid_s - run_s) / HOUR_S
    values = np.full((len(starts_s), len(LEADS_H), len(FIELDS)), np.nan, np.float32)
    for name, column in fields.items():
        low, high = LIMITS[name]
        rows = np.isin(lead_h, LEADS_H) & (column >= low) & (column <= high)
        values[run[rows], lead_h[rows].astype(int), FIELDS.index(name)] = column[rows]
    return without_profiles(starts_s.astype(np.float64), values)


def without_profiles(time_s: Floats, values: Floats) -> Forecast:
    shape = len(time_s), len(PROFILE_LEADS_H), len(LEVELS_HPA), len(QUANTITIES)
    unknown = np.full(len(time_s), np.nan, np.float32)
    return Forecast(
        time_s=time_s,
        values=values,
        profiles=np.full(shape, np.nan, np.float16),
        is_over_ice=unknown,
        delay_s=unknown,
    )


def lay_out_final(run_s: Floats, valid_s: Floats, fields: Mapping[str, Floats]) -> Forecast:
    """As `lay_out`, for a table: the leads that it spans will get nothing more from other files."""
    air_k, (low_k, high_k) = fields.get("temperature_2m_k", run_s[:0]), LIMITS["temperature_2m_k"]
    if ((air_k < low_k) | (air_k > high_k)).sum() > np.isfinite(air_k).sum() / 2:
        raise DriverError("most of its temperature_2m is impossible: check its unit")
    runs = lay_out(run_s, valid_s, fields)
    run, lead_h = np.searchsorted(runs.time_s, run_s), (valid_s - run_s) / HOUR_S
    first_h, last_h = np.full((2, len(runs), 1), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(first_h[:, 0], run, lead_h)
    np.maximum.at(last_h[:, 0], run, lead_h)
    # A table of one day's hours, 0 to 23, or one that leaves out the analysis, is a whole run.
    whole = (first_h <= 3) & (last_h >= LEADS_H[-2])
    runs.values[whole | ((first_h <= LEADS_H) & (last_h >= LEADS_H)), FIELDS.index("final")] = 1
    return runs


def field(runs: Forecast, name: str) -> Floats:
    """One field, as (run, lead)."""
    return runs.values[:, :, FIELDS.index(name)].astype(np.float64)
