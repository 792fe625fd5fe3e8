"""Half an hour of sky for each column of air: what perfect sensors would read, and the truth."""

from dataclasses import dataclass, replace

import numpy as np

from edged.science.absorption import Absorption
from edged.science.atmosphere import COLUMN_M, LEVELS, thickness_m
from edged.science.radiance import brightness_k
from edged.science.steps import SURFACE
from edged_drivers.blocks import Floats
from edged_train.profile.randomness import Randomness
from edged_train.profile.weather.air import Air, Cases
from edged_train.profile.weather.clouds import STEPS, draw_clouds, draw_echoes


@dataclass(frozen=True, kw_only=True, eq=False)
class Windows(Cases):
    """Inputs and the true profile, whether simulated or measured."""

    tb_k: Floats  # (case, step, channel)
    surface: Floats  # (case, step, 3)
    radar_dbz: Floats  # (case, step, layer)
    temperature_k: Floats  # (case, HEIGHT_M)
    relative_humidity_percent: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenes(Windows):
    """Simulated windows. Their profile is that of the last step."""

    altitude_m: Floats
    iwv_kg_m2: Floats  # (case, step)
    lwp_g_m2: Floats


def simulate(air: Air, absorption: Absorption, random: Randomness) -> Scenes:
    """Four integrations stand for twenty: a parabola in the cloud's emissivity, a line in drift."""
    clouds = draw_clouds(air, random)
    gas_np_km = absorption.gas_np_km(air)
    most = clouds.amount.max(axis=1, keepdims=True).clip(0.1)
    liquid_np_km = absorption.liquid_np_km(air.temperature_k, clouds.liquid_g_m3 * most)
    opacity = (thickness_m(COLUMN_M) / 1000 @ liquid_np_km)[:, None] + 1e-6
    emissivity = -np.expm1(-opacity)
    half = -np.log1p(-emissivity / 2) / opacity
    clear_k, half_k, full_k = (
        brightness_k(air, gas_np_km + share * liquid_np_km, absorption.frequency_ghz)[:, None]
        for share in (0, half, 1)
    )
    share = -np.expm1(-opacity * (clouds.amount / most)[..., None]) / emissivity
    bend_k = 2 * (full_k + clear_k - 2 * half_k)
    tb_k = clear_k + share * (full_k - clear_k + (share - 1) * bend_k)

    earlier = _drifted(air, random)
    earlier_k = brightness_k(earlier, absorption.gas_np_km(earlier), absorption.frequency_ghz)
    wander = random.smooth(STEPS, 12)
    drift = (wander - wander[:, -1:]) * random.uniform(-0.2, 1, 1).clip(0)
    surface = air.surface[:, None] + drift[..., None] * (earlier.surface - air.surface)[:, None]
    return Scenes(
        tb_k=tb_k + drift[..., None] * (earlier_k[:, None] - clear_k),
        surface=surface,
        radar_dbz=draw_echoes(air, clouds, random),
        temperature_k=air.temperature_k[:, :LEVELS],
        relative_humidity_percent=air.relative_humidity_percent[:, :LEVELS],
        altitude_m=air.altitude_m,
        iwv_kg_m2=air.iwv_kg_m2[:, None] + drift * (earlier.iwv_kg_m2 - air.iwv_kg_m2)[:, None],
        lwp_g_m2=clouds.amount * (clouds.liquid_g_m3 @ thickness_m(COLUMN_M))[:, None],
    )


def _drifted(air: Air, random: Randomness) -> Air:
    """The same air some minutes apart."""
    warming_k = 0.15 * random.smooth(COLUMN_M, 2000)
    warming_k += 0.5 * random.normal(1) * np.exp(-COLUMN_M / 200)
    moistening = 1 + 0.04 * random.smooth(COLUMN_M, 1500) - 0.05 * warming_k
    return replace(
        air,
        surface_pressure_hpa=air.surface_pressure_hpa + 0.15 * random.normal(),
        temperature_k=air.temperature_k + warming_k,
        relative_humidity_percent=(air.relative_humidity_percent * moistening).clip(max=100),
    )


SPECTRUM_TAKES = ("tb_k", *SURFACE)
PROFILE_TAKES = (*SPECTRUM_TAKES, "radar_dbz")
