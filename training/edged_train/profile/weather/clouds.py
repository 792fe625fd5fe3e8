"""Clouds and their Ka-band echoes, which follow a sonde's humidity only loosely.

A balloon drifts tens of kilometres, its sensor has a bias of its own, and the beam sees one
cloud of many. If cloud sat exactly where the sonde is moist, the radar would give the answer away.
"""

from dataclasses import dataclass

import atmoslib
import numpy as np

from edged.science.atmosphere import COLUMN_M, thickness_m
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M, RADAR_LAYERS, WINDOW_STEPS
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.humidity import saturation_hpa
from edged_train.profile.randomness import Randomness
from edged_train.profile.weather.air import Air, Cases, at_heights

FREEZING_K = 273.15
MOST_LIQUID_G_M2 = 2500.0
LAYER_HEIGHT_M = (np.arange(RADAR_LAYERS, dtype=np.float32) + 0.5) * RADAR_LAYER_M
STEPS = np.arange(WINDOW_STEPS, dtype=np.float32)
_NOTHING_DBZ = -99.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Clouds(Cases):
    liquid_g_m3: Floats  # (case, COLUMN_M)
    droplet_dbz: Floats  # with drizzle
    ice_dbz: Floats  # with what falls from it
    amount: Floats  # (case, step): the factor on the liquid; 0 between broken clouds


def draw_clouds(air: Air, random: Randomness) -> Clouds:
    humidity_percent = _humidity_in_beam_percent(air, random)
    threshold_percent = random.uniform(84, 98, 1) + np.interp(COLUMN_M, [0, 400], [5, 0])
    cloudy = (humidity_percent > threshold_percent) & (COLUMN_M < 13_000) & random.happens(0.92, 1)
    above_base_m = COLUMN_M - _last_height_m(~cloudy)
    below_top_m = _next_height_m(~cloudy) - COLUMN_M

    # Adiabatic, thinned by entrainment: Karstens, Simmer and Ruprecht (1994).
    cloud_k = air.temperature_k.clip(230)
    gradient = 1000 * atmoslib.adiabatic_lwc_gradient(cloud_k, air.pressure_hpa.clip(200) * 100)
    depth_m = above_base_m.clip(20, 1500)
    liquid_g_m3 = cloudy * gradient * depth_m * (1.239 - 0.145 * np.log(depth_m))
    glaciated_k = random.uniform(238, 260, 1)
    liquid_g_m3 *= ((cloud_k - glaciated_k) / (FREEZING_K - glaciated_k)).clip(0, 1)
    liquid_g_m3 *= 0.4 * np.exp(0.8 * random.normal(1) + 0.3 * random.smooth(COLUMN_M, 1500))
    path_g_m2 = liquid_g_m3 @ thickness_m(COLUMN_M)
    liquid_g_m3 /= np.hypot(1, path_g_m2 / MOST_LIQUID_G_M2)[:, None]

    # Z = 0.048 LWC^2 (Atlas 1954); a few drizzle drops outshine all the droplets.
    droplet_dbz = 10 * np.log10(0.048 * liquid_g_m3**2 + 1e-10) + 4 * random.normal(1)
    drizzles = random.happens(path_g_m2 / (path_g_m2 + 300))[:, None]
    droplet_dbz += drizzles * random.uniform(3, 22, 1)
    droplet_dbz = np.where(drizzles, _falling(droplet_dbz, humidity_percent, random), droplet_dbz)

    # Ice grows as it falls through its cloud, and is larger where that is warmer.
    ice_dbz = -30 + 22 * np.log10(1 + below_top_m / 500) + 0.2 * (air.temperature_k - 233)
    ice_dbz += 7 * random.normal(1) + 3 * random.smooth(COLUMN_M, 800)
    icy = cloudy & (air.temperature_k < random.uniform(255, FREEZING_K, 1))
    ice_dbz = np.where(icy, ice_dbz.clip(max=22), _NOTHING_DBZ)
    return Clouds(
        liquid_g_m3=liquid_g_m3.astype(np.float32),
        droplet_dbz=droplet_dbz,
        ice_dbz=_falling(ice_dbz, humidity_percent, random),
        amount=_amount(random),
    )


def draw_echoes(air: Air, clouds: Clouds, random: Randomness) -> Floats:
    """(case, step, layer), by radars of many sensitivities, some of which let insects through."""
    height_m = LAYER_HEIGHT_M * (1 + 0.04 * random.normal(1)) + 80 * random.normal(1)
    droplet_dbz = at_heights(clouds.droplet_dbz, height_m)[:, None]
    droplet_dbz = droplet_dbz + 20 * np.log10(clouds.amount + 1e-4)[..., None]
    varies = np.ptp(clouds.amount, axis=1)[:, None, None] > 0
    ice_dbz = at_heights(clouds.ice_dbz, height_m)[:, None]
    ice_dbz = ice_dbz + varies * random.uniform(0, 7, 1, 1) * random.smooth(STEPS, 6)[..., None]
    echo_dbz = np.maximum(np.maximum(droplet_dbz, ice_dbz), _clutter_dbz(air, random)[:, None])
    echo_dbz += varies * random.uniform(0, 3, 1, 1) * random.normal(WINDOW_STEPS, RADAR_LAYERS)
    echo_dbz += 3 * random.normal(1, 1)  # calibration
    weakest_dbz = random.uniform(-52, -22, 1, 1) + 20 * np.log10(LAYER_HEIGHT_M / 5000)
    return np.where(echo_dbz > weakest_dbz.clip(NO_ECHO_DBZ), echo_dbz, NO_ECHO_DBZ)


def _humidity_in_beam_percent(air: Air, random: Randomness) -> Floats:
    """Over ice where it is cold."""
    ice_hpa = atmoslib.saturation_vapor_pressure(air.temperature_k, "ice") / 100
    over_ice = saturation_hpa(air.temperature_k) / ice_hpa
    ice_share = ((FREEZING_K - 5 - air.temperature_k) / 20).clip(0, 1)
    humidity_percent = air.relative_humidity_percent * (1 + ice_share * (over_ice - 1))
    # The balloon is further from the beam the higher it is.
    looseness = random.uniform(0.2, 1.5, 1) * np.interp(COLUMN_M, [0, 1000, 8000], [2, 7, 16])
    return np.asarray(humidity_percent + looseness * random.smooth(COLUMN_M, 1200))


def _amount(random: Randomness) -> Floats:
    """Some decks are steady, most wax and wane, and some have holes."""
    unsteadiness = random.uniform(-0.15, 0.6, 1).clip(0)
    amount = np.exp(unsteadiness * (random.smooth(STEPS, 5) + 0.4 * random.normal(WINDOW_STEPS)))
    broken = random.happens(0.25, 1) & (unsteadiness > 0)
    cover = (random.smooth(STEPS, 3) + random.uniform(-0.3, 1.5, 1)).clip(0, 1)
    return np.asarray(np.where(broken, amount * cover, amount).clip(max=2.5))


def _clutter_dbz(air: Air, random: Randomness) -> Floats:
    """Echoes that say nothing of the sonde's humidity: insects, and cloud that it missed."""
    warm = air.temperature_k[:, :1] > 280
    swarm_dbz = random.uniform(-35, -2, 1) + 4 * random.smooth(LAYER_HEIGHT_M, 400)
    swarm_dbz -= 25 * (LAYER_HEIGHT_M / random.uniform(500, 3500, 1)) ** 2
    distance = (LAYER_HEIGHT_M - random.uniform(500, 11_000, 1)) / random.uniform(150, 700, 1)
    stray_dbz = random.uniform(-35, -10, 1) - 15 * distance**2
    return np.maximum(
        np.where(warm & random.happens(0.4, 1), swarm_dbz, _NOTHING_DBZ),
        np.where(random.happens(0.1, 1), stray_dbz, _NOTHING_DBZ),
    )


def _falling(dbz: Floats, humidity_percent: Floats, random: Randomness) -> Floats:
    """Echoes continued downwards, fading as what falls evaporates."""
    dryness = (1 - humidity_percent / 100).clip(0.05)
    fading_db_m = dryness * np.exp(random.uniform(np.log(0.05), np.log(0.8), 1))
    fading_db = np.cumsum(fading_db_m * thickness_m(COLUMN_M), axis=1)
    from_above = np.maximum.accumulate((dbz - fading_db)[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(from_above + fading_db, np.float32)


def _last_height_m(found: Booleans) -> Floats:
    return np.maximum.accumulate(np.where(found, COLUMN_M, 0), axis=1)


def _next_height_m(found: Booleans) -> Floats:
    heights_m = np.where(found, COLUMN_M, COLUMN_M[-1])
    return np.minimum.accumulate(heights_m[:, ::-1], axis=1)[:, ::-1]
