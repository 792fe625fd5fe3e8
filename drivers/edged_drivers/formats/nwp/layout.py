"""The one grid of leads and fields on which every run is delivered, whatever its file was."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import DriverError
from edged_drivers.formats.nwp import levels
from edged_drivers.samples import Forecast

HOUR_S = 3600
LEADS_H = np.arange(25)
USUAL_DELAY_H = 6  # GFS and ICON publish their first day within some four hours of a run's start
ECMWF_DELAY_H = 8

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


@dataclass(frozen=True, kw_only=True)
class NwpSettings(Settings):
    model: str | None = None  # which of an Open-Meteo file's models; by default the first
    day_first: bool | None = None  # for a table with dates such as 01/02/2027
    delay_h: float | None = None  # from a run's start until its file is there

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delay_h is not None and not 0 <= self.delay_h <= 24:
            raise ValueError("delay_h must be from 0 to 24")


def lay_out(run_s: Floats, valid_s: Floats, fields: Mapping[str, Floats]) -> Forecast:
    """Runs from rows that each give a run's start, a valid time and some fields.

    A field is one of FIELDS, of `levels.FIELDS`, or of both. Rows off the grid are left out, though
    their run is still delivered. The profiles can be used once `from_model` has described them.
    """
    starts_s, run = np.unique(run_s, return_inverse=True)
    lead_h = (valid_s - run_s) / HOUR_S
    values = np.full((len(starts_s), len(LEADS_H), len(FIELDS)), np.nan, np.float32)
    on_grid = (lead_h[:, None] == LEADS_H).any(axis=1)
    for name in fields.keys() & LIMITS.keys():
        column, (low, high) = fields[name], LIMITS[name]
        rows = on_grid & (column >= low) & (column <= high)
        values[run[rows], lead_h[rows].astype(int), FIELDS.index(name)] = column[rows]
    runs = without_profiles(starts_s.astype(np.float64), values)
    levels.fill(runs.profiles, run, lead_h, fields)
    return runs


def without_profiles(time_s: Floats, values: Floats) -> Forecast:
    unknown = np.full(len(time_s), np.nan, np.float32)
    return Forecast(
        time_s=time_s,
        values=values,
        profiles=np.full((len(time_s), *levels.SHAPE), np.nan, np.float16),
        is_over_ice=unknown,
        delay_s=unknown,
    )


def from_model(
    runs: Forecast, origin: Origin, delay_h: float, *, is_over_ice: bool | None
) -> Forecast:
    """With what is known of the model. If its kind of humidity is not, the values must tell."""
    configured_h = getattr(origin.settings, "delay_h", None)
    delay_s = HOUR_S * (delay_h if configured_h is None else configured_h)
    has = np.asarray(np.isfinite(runs.profiles[:, :, 1:]).any(axis=(1, 2)))
    over_ice = levels.looks_over_ice(runs.profiles) if is_over_ice is None else is_over_ice
    return replace(
        runs,
        is_over_ice=np.where(has[:, levels.HUMIDITY], over_ice, np.nan).astype(np.float32),
        delay_s=np.where(has.any(axis=1), delay_s, np.nan).astype(np.float32),
    )


def lay_out_final(run_s: Floats, valid_s: Floats, fields: Mapping[str, Floats]) -> Forecast:
    """As `lay_out`, for a table: the leads that it spans will get nothing more from other files."""
    air_k = np.array([column for name, column in fields.items() if name.startswith("temperature")])
    low_k, high_k = LIMITS["temperature_2m_k"]
    if ((air_k < low_k) | (air_k > high_k)).sum() > np.isfinite(air_k).sum() / 2:
        raise DriverError("most of its temperatures are impossible: check its unit")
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
