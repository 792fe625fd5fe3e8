"""Runs of a weather model for a standard atmosphere, and what a radiometer sees under it."""

import numpy as np

from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, continued
from edged.science.departures import to_the_middle_k
from edged.science.inputs import steps_of
from edged.science.radiance import brightness_k
from edged.science.site import Site
from edged.science.steps import STEP_S
from edged_drivers.driver import Origin
from edged_drivers.formats.nwp.layout import from_model, lay_out
from edged_drivers.formats.nwp.levels import LEVELS_HPA

SITE = Site(47.0, 8.0, 500.0)
START_S = 1_767_225_600  # 2026-01-01
SURFACE_HPA = 955.0
GHZ = np.array(
    [22.24, 23.04, 23.84, 25.44, 26.24, 27.84, 31.4, 51.26, 52.28, 53.86, 54.94, 56.66, 57.3, 58]
)


def air(ground_k=285.0, percent=50.0):
    profile_k = (ground_k - 0.0065 * HEIGHT_M)[None]
    return continued(profile_k, percent + 0 * profile_k, np.array([SURFACE_HPA]), SITE.altitude_m)


def fields_of(column, *, heights=True):
    """Levels under the ground hold nonsense."""
    level_m = np.interp(-np.log(LEVELS_HPA), -np.log(column.pressure_hpa[0]), COLUMN_M, -200)
    fields = {"terrain_m": SITE.altitude_m}
    for place, at_m in (("2m", 0), *zip((f"{p}hpa" for p in LEVELS_HPA), level_m, strict=True)):
        fields[f"temperature_{place}_k"] = np.interp(at_m, COLUMN_M, column.temperature_k[0], 320)
        percent = np.interp(at_m, COLUMN_M, column.relative_humidity_percent[0], 1)
        fields[f"relative_humidity_{place}_percent"] = percent
        if heights and place != "2m":
            fields[f"geopotential_height_{place}_m"] = SITE.altitude_m + at_m
    return fields


def run(fields, start_s=START_S, leads_h=range(25), delay_h=0, is_over_ice=False):
    """Each field is one value, or one for each lead."""
    valid_s = start_s + 3600.0 * np.array(leads_h)
    columns = {name: values + 0 * valid_s for name, values in fields.items()}
    runs = lay_out(start_s + 0 * valid_s, valid_s, columns)
    return from_model(runs, Origin(), delay_h, is_over_ice=is_over_ice)


def half_hour(column, end_s, error_k=0.0, liquid_g_m2=0.0):
    """Twenty steps with a little noise. Their arrays are new, so a test may change them."""
    absorption = shipped_absorption(tuple(GHZ.tolist()))
    liquid_g_m3 = (COLUMN_M == 1000)[None] * liquid_g_m2 / 40
    np_km = absorption.gas_np_km(column) + absorption.liquid_np_km(
        column.temperature_k, liquid_g_m3
    )
    error_k = error_k + to_the_middle_k(GHZ, column.iwv_kg_m2)
    noise_k = np.random.default_rng(int(end_s)).normal(0, 0.05, (20, len(GHZ)))
    return steps_of(
        end_s - STEP_S * np.arange(20.0)[::-1],
        GHZ,
        tb_k=(brightness_k(column, np_km, GHZ) + error_k + noise_k).astype(np.float32),
        tb_offset_k=np.zeros(noise_k.shape, np.float32),
        samples=np.full(20, 80),
        pressure_hpa=np.full(20, SURFACE_HPA, np.float32),
        temperature_k=np.full(20, column.temperature_k[0, 0]),
        relative_humidity_percent=np.full(20, column.relative_humidity_percent[0, 0]),
    )
