"""The twin of a weather model: the weather to come, with errors, as a reply of Open-Meteo."""

from importlib.resources import files

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.formats.nwp import levels, open_meteo
from edged_drivers.samples import Surface
from edged_drivers.simulation.weather import ALTITUDE_M, DAY_S, HOUR_S, Weather

LEVELS_HPA = (1000, 975, 950, 925, 900, 850, 800, 700, 600, 500, 400, 300, 250, 200)
_FRESH_S = 600
_GROUND_ERROR = {"temperature_k": 1.5, "relative_humidity_percent": -5, "wind_speed_m_s": 0.5}
# Aloft the error is a wave in height, which each run starts at another phase.
_WAVES = {"temperature_{}hpa_k": (1.2, 4000), "relative_humidity_{}hpa_percent": (12, 3000)}


def nwp_run(
    weather: Weather, run_s: float, position_deg: tuple[float, float], *, has_profiles: bool
) -> bytes:
    """Nothing if a recording does not reach so far. Only the synthetic day has true profiles."""
    valid_s = run_s + HOUR_S * np.arange(25.0)
    found = [weather.records("surface", at_s - _FRESH_S, at_s) for at_s in valid_s]
    hours = [block[-1:] for block in found if isinstance(block, Surface) and len(block)]
    if len(hours) < len(valid_s):
        return b""
    truth = Surface.join(hours).columns()
    air, humidity, wind = (truth[name] + error for name, error in _GROUND_ERROR.items())
    fields = {
        "temperature_2m_k": air,
        "relative_humidity_2m_percent": humidity.clip(0),
        "wind_speed_10m_m_s": wind,
    }
    if has_profiles:
        fields |= _profiles(valid_s)
    return open_meteo.encode(position_deg, valid_s, fields)


def _profiles(valid_s: Floats) -> dict[str, Floats]:
    with (files(__package__) / "demo_day.npz").open("rb") as file, np.load(file) as day:
        rows = abs((valid_s[:, None] - day["slow_time_s"] + DAY_S / 2) % DAY_S - DAY_S / 2).argmin(
            1
        )
        log_hpa, height_m = np.log(day["profile_pressure_hpa"][rows]), day["height_m"]
        truths = day["profile_temperature_k"][rows], day["profile_relative_humidity_percent"][rows]
    level_m = np.array([np.interp(-np.log(LEVELS_HPA), -each, height_m) for each in log_hpa])
    columns = {"geopotential_height_{}hpa_m": (ALTITUDE_M + level_m).round()}
    for (name, (size, length_m)), truth in zip(_WAVES.items(), truths, strict=True):
        true = [np.interp(at_m, height_m, row) for at_m, row in zip(level_m, truth, strict=True)]
        columns[name] = true + size * np.sin(2 * np.pi * level_m / length_m + valid_s[0] / 20_000)
    columns["relative_humidity_{}hpa_percent"] = columns["relative_humidity_{}hpa_percent"].clip(
        1, 100
    )
    return {levels.TERRAIN: np.full(len(valid_s), ALTITUDE_M)} | {
        name.format(hpa): values[:, level]
        for name, values in columns.items()
        for level, hpa in enumerate(LEVELS_HPA)
    }
