"""More weather than was observed: real ascents varied, fogged and moved to other altitudes."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from edged.science.atmosphere import COLUMN_M
from edged_drivers.blocks import Floats
from edged_train.profile.randomness import Randomness
from edged_train.profile.weather.air import Air, at_heights

AnyAir = TypeVar("AnyAir", bound=Air)

_TERRAIN_DEPTH_M = 5000  # above this, air no longer follows the ground


def moved(air: AnyAir, altitude_m: Floats, random: Randomness) -> AnyAir:
    """A plateau takes its boundary layer up with it, whereas a peak stands in the free air."""
    rise_m = (altitude_m - air.altitude_m)[:, None]
    peak = random.happens(0.25, 1) & (rise_m > 500)
    free = np.where(peak, 1, (COLUMN_M / _TERRAIN_DEPTH_M).clip(max=1))
    source_m = COLUMN_M + free * rise_m
    cooling_k = (1 - free) * rise_m * random.uniform(0.003, 0.0065, 1)
    scale_height_m = 29.3 * (air.temperature_k[:, 0] - 0.003 * rise_m[:, 0])
    return replace(
        air,
        altitude_m=altitude_m,
        surface_pressure_hpa=air.surface_pressure_hpa * np.exp(-rise_m[:, 0] / scale_height_m),
        temperature_k=at_heights(air.temperature_k, source_m) - cooling_k,
        relative_humidity_percent=at_heights(air.relative_humidity_percent, source_m),
    )


def varied(air: Air, random: Randomness) -> Air:
    """Layers moved, warmed and moistened, so that no ascent can be learnt by heart."""
    stretch = np.exp(0.2 * random.normal(1) * np.exp(-COLUMN_M / 4000) + 0.04 * random.normal(1))
    source_m = COLUMN_M * stretch
    # Air that is lifted cools, so the lapse rate stays about what it was.
    lifting_k = 0.0055 * (source_m.clip(max=10_000) - COLUMN_M.clip(max=10_000))
    temperature_k = at_heights(air.temperature_k, source_m) + lifting_k
    temperature_k += 2.5 * random.normal(1) * np.interp(COLUMN_M, [8000, 13_000], [1, 0])
    temperature_k += 0.6 * random.smooth(COLUMN_M, 3000)
    temperature_k += 0.7 * random.normal(1) * np.exp(-COLUMN_M / random.uniform(30, 400, 1))

    humidity = at_heights(air.relative_humidity_percent, source_m) / 100
    change = 0.25 * random.smooth(COLUMN_M, 2500) + 0.15 * random.normal(1)
    humidity += change * humidity * (1 - humidity)
    humidity *= 1 + 0.025 * random.normal(1)  # sonde types differ in what they read in cloud
    return Air(
        altitude_m=air.altitude_m,
        surface_pressure_hpa=air.surface_pressure_hpa + 4 * random.normal(),
        temperature_k=temperature_k.astype(np.float32),
        relative_humidity_percent=(100 * _fogged(humidity, random)).clip(0.5, 100),
    )


def _fogged(humidity: Floats, random: Randomness) -> Floats:
    """Fog or low stratus in some of the air that is damp at the ground."""
    base_m = random.uniform(-300, 300, 1).clip(0)
    top_m = base_m + random.uniform(60, 500, 1)
    inside = np.minimum(1 + (COLUMN_M - base_m) / 300, 1 + (top_m - COLUMN_M) / 80).clip(0, 1)
    foggy = (humidity[:, :1] > 0.85) & random.happens(0.08, 1)
    return np.asarray(humidity + foggy * inside * (1 - humidity), np.float32)
