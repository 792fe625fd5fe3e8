"""One ascent, whatever its format."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from atmoslib.constants import MW_RATIO, RS, G

from edged_drivers.blocks import Floats, Integers
from edged_drivers.humidity import saturation_hpa

RELEASE_BEFORE_NOMINAL_S = 45 * 60
LONGEST_GAP_M = 3500  # the standard levels from 700 to 500 hPa are nearly 3 km apart

_PRESSURE_HPA = (1, 1100)
_LOWEST_SURFACE_HPA = 450
_ALTITUDE_M = (-500, 60_000)
_NO_POSITION = (0, -0.9999)  # as both latitude and longitude; the second is IGRA's -9999
_TEMPERATURE_K = (160, 335)
_HUMIDITY_PERCENT = (0, 110)  # sondes do read a little over saturation


@dataclass(frozen=True, kw_only=True, eq=False)
class Sounding:
    """Levels rise from the surface. Only humidity and the position can be NaN."""

    station: str  # the WMO number where the file has one; may be empty
    release_s: float
    release_is_estimated: bool  # the file gives no more than an hour
    latitude: float
    longitude: float
    altitude_m: float  # of the first level, above sea level
    height_m: Floats  # above the first level
    pressure_hpa: Floats
    temperature_k: Floats
    relative_humidity_percent: Floats  # over water

    def at(self, values: Floats, height_m: Floats) -> Floats:
        """A quantity of its levels at other heights; NaN beyond its ends and in long gaps."""
        known = np.isfinite(values)
        if known.sum() < 2:
            return np.full(len(height_m), np.nan)
        levels_m = self.height_m[known]
        above = np.searchsorted(levels_m, height_m).clip(1, len(levels_m) - 1)
        found = np.interp(height_m, levels_m, values[known], left=np.nan, right=np.nan)
        return np.where(levels_m[above] - levels_m[above - 1] > LONGEST_GAP_M, np.nan, found)


@dataclass(frozen=True)
class Skipped:
    """An ascent that cannot be used, in a file that may hold others."""

    reason: str


Ascent = Sounding | Skipped


@dataclass(frozen=True, kw_only=True)
class Launch:
    station: str
    release_s: float
    release_is_estimated: bool = False
    latitude: float = np.nan
    longitude: float = np.nan

    def skipped(self, why: str) -> Skipped:
        return Skipped(f"the ascent of {datetime.fromtimestamp(self.release_s, UTC):%F %R} {why}")


def release_for(time_s: float) -> tuple[float, bool]:
    """The release, and whether it is estimated, from a time that is nominal if it is an hour."""
    nominal = time_s % 3600 == 0
    return time_s - nominal * RELEASE_BEFORE_NOMINAL_S, nominal


def humidity_percent(temperature_k: Floats, dew_point_k: Floats) -> Floats:
    with np.errstate(all="ignore"):  # wild values are dropped later
        return np.asarray(100 * saturation_hpa(dew_point_k) / saturation_hpa(temperature_k))


def ascent(
    launch: Launch,
    pressure_hpa: Floats,
    temperature_k: Floats,
    relative_humidity_percent: Floats,
    altitude_m: Floats,
) -> Ascent:
    """From levels as reported, the surface first. Any that does not rise above the last is dropped.

    Many reports have heights at a few levels only, so all heights come from the hypsometric
    equation (Wallace and Hobbs 2006, equation 3.29), and the reported ones fix the surface's.
    """
    hpa, kelvin = _within(pressure_hpa, _PRESSURE_HPA), _within(temperature_k, _TEMPERATURE_K)
    known = np.flatnonzero(np.isfinite(hpa + kelvin))
    if not len(known) or known[0] != 0 or hpa[0] < _LOWEST_SURFACE_HPA:
        return launch.skipped("has no surface level with a plausible pressure and temperature")
    kept = known[np.diff(np.minimum.accumulate(hpa[known]), prepend=np.inf) < 0]
    if len(kept) < 2:
        return launch.skipped("has no level above the surface")
    hpa, kelvin = hpa[kept], kelvin[kept]
    percent = np.minimum(_within(relative_humidity_percent, _HUMIDITY_PERCENT)[kept], 100)
    vapour_share = np.nan_to_num(percent) * saturation_hpa(kelvin) / hpa / 100
    virtual_k = kelvin / (1 - (1 - MW_RATIO) * np.minimum(vapour_share, 0.1))
    depths_m = RS / G * (virtual_k[1:] + virtual_k[:-1]) / 2 * np.log(hpa[:-1] / hpa[1:])
    height_m = np.concatenate([[0], np.cumsum(depths_m)])
    is_placed = abs(launch.latitude) <= 90 and abs(launch.longitude) <= 360
    if not is_placed or launch.latitude == launch.longitude in _NO_POSITION:
        launch = replace(launch, latitude=np.nan, longitude=np.nan)
    return Sounding(
        **vars(launch),
        altitude_m=first_known(_within(altitude_m, _ALTITUDE_M)[kept] - height_m),
        height_m=height_m,
        pressure_hpa=hpa,
        temperature_k=kelvin,
        relative_humidity_percent=percent,
    )


def from_the_surface(pressure_hpa: Floats, surface: int) -> Integers:
    """The order of unsorted levels: the surface, then those above it."""
    order = np.argsort(-pressure_hpa, kind="stable")
    return np.concatenate([[surface], order[pressure_hpa[order] < pressure_hpa[surface]]])


def first_known(values: Floats) -> float:
    return float(next(iter(values[np.isfinite(values)]), np.nan))


def _within(values: Floats, limits: tuple[float, float]) -> Floats:
    return np.where((values >= limits[0]) & (values <= limits[1]), values.astype(float), np.nan)
