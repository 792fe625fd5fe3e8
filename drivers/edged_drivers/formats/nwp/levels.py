"""The grid of a run's profiles: (lead, level, quantity). Runs are stored, so it never changes."""

from collections.abc import Mapping, Sequence

import numpy as np

from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.humidity import saturation_hpa
from edged_drivers.units import ZERO_CELSIUS_K

LEADS_H = np.arange(37)  # a daily run must last until the next one is published
# Level 0 is the air 2 m above the model's ground. Then come these, to 10 km above a mountain.
LEVELS_HPA = (*range(1000, 700, -25), *range(700, 100, -50))
# In degrees Celsius, which half precision holds to 0.02 K; in %; and in geopotential metres.
TEMPERATURE, HUMIDITY, ALTITUDE = range(3)
SHAPE = len(LEADS_H), 1 + len(LEVELS_HPA), 3

TERRAIN = "terrain_m"
_NAMES = (  # the last two stand in for a humidity that is missing
    "temperature_{}_k",
    "relative_humidity_{}_percent",
    "geopotential_height_{}_m",
    "dew_point_{}_k",
    "specific_humidity_{}_kg_kg",
)
_LOWEST, _HIGHEST = np.array([(170, 335), (0, 170), (-1000, 16_000), (140, 315), (0, 0.05)]).T
# Each field's level and quantity.
FIELDS = {TERRAIN: (0, ALTITUDE)} | {
    name.format(place): (level, quantity)
    for level, place in enumerate(["2m", *(f"{hpa}hpa" for hpa in LEVELS_HPA)])
    for quantity, name in enumerate(_NAMES)
}


def fill(profiles: Floats, run: Integers, lead_h: Floats, fields: Mapping[str, Floats]) -> None:
    """Puts in the rows of those fields that belong to a profile."""
    names = [name for name in fields if name in FIELDS]
    if not names:
        return
    level, quantity = np.array([FIELDS[name] for name in names]).T
    table = np.array([fields[name] for name in names]).T
    is_sound = (table >= _LOWEST[quantity]) & (table <= _HIGHEST[quantity])
    row, column = np.nonzero(is_sound & (lead_h[:, None] == LEADS_H).any(axis=1)[:, None])
    grid = np.full((*profiles.shape[:-1], len(_NAMES)), np.nan, np.float32)
    grid[run[row], lead_h[row].astype(int), level[column], quantity[column]] = table[row, column]
    air_k, percent, _, dew_point_k, specific = np.moveaxis(grid, -1, 0)
    for vapour_hpa in (
        saturation_hpa(dew_point_k),
        vapour_from_specific_hpa(specific, np.array([np.nan, *LEVELS_HPA])),
    ):
        derived = (100 * vapour_hpa / saturation_hpa(air_k)).clip(max=_HIGHEST[HUMIDITY])
        np.copyto(percent, derived, where=np.isnan(percent))
    air_k -= ZERO_CELSIUS_K
    profiles[...] = grid[..., : SHAPE[-1]]


def vapour_from_specific_hpa(specific_kg_kg: Floats, pressure_hpa: Floats) -> Floats:
    """Wallace and Hobbs (2006), equations 3.57 and 3.59."""
    return specific_kg_kg * pressure_hpa / (0.622 + 0.378 * specific_kg_kg)


def as_fields(pressure_hpa: Sequence[Floats], **columns: Sequence[Floats]) -> dict[str, Floats]:
    """Fields from rows with any levels, for columns named as `temperature_k` is.

    A level of the grid with no given level near it stays empty: it would be no news.
    """
    wanted_hpa = np.array(LEVELS_HPA, float)
    near_hpa = -np.gradient(wanted_hpa) / 2
    fields: dict[str, Floats] = {}
    for name, column in columns.items():
        found = np.full((len(pressure_hpa), len(wanted_hpa)), np.nan)
        for row, values in enumerate(column):
            hpa = np.round(pressure_hpa[row], 2)  # as it may have been converted from Pa
            given = np.flatnonzero((hpa > 0) & np.isfinite(values))
            if len(given := given[np.argsort(hpa[given])]):
                is_near = (abs(hpa[given, None] - wanted_hpa) <= near_hpa).any(axis=0)
                found[row, is_near] = np.interp(
                    np.log(wanted_hpa[is_near]), np.log(hpa[given]), values[given], np.nan, np.nan
                )
        pattern = next(each for each in _NAMES if each.replace("_{}", "") == name)
        fields |= {pattern.format(f"{hpa}hpa"): found[:, at] for at, hpa in enumerate(LEVELS_HPA)}
    return fields


def looks_over_ice(profiles: Floats) -> Booleans:
    """For each run. Below -35 °C ice cloud is at 70 % over water, and air is seldom at 90 %."""
    is_cold = profiles[..., TEMPERATURE] < -35
    humid, saturated = ((is_cold & (profiles[..., HUMIDITY] >= p)).sum((1, 2)) for p in (50, 90))
    return np.asarray(saturated > humid / 5 + 1)
