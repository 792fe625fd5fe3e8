"""What the infrared thermometer and the radar say of liquid cloud, and whether to believe them.

Neither sees a film on the radome. So still liquid that they deny is a film, whereas restless
liquid is cloud, and then it is they that are blind.
"""

from dataclasses import dataclass

import numpy as np

from edged.science.infrared import PLAUSIBLE_K, under_cloud_k
from edged.science.running import held, tally
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M, Steps
from edged.science.stuck_sensors import SAME
from edged_drivers.blocks import Booleans, Floats, Integers

COLDEST_LIQUID_K = 235  # droplets freeze by themselves here
CLOUD_G_M2 = 60  # more than any offset
RADAR_SEES_G_M2 = 200  # thinner cloud, and fog, can escape a radar
LIQUID_LAYERS = slice(1, int(6000 / RADAR_LAYER_M))
BLIND_STEPS = 3

HIGHEST_FLOOR_K = 235  # a clear sky holds some thermometers at the end of their range
STUCK_S = 3600
WARMEST_SKY_K = 12  # above the air, in an inversion
LOW_CLOUD_K = 12  # a sky this near to the air's temperature is low cloud, or a dirty mirror
THIN_G_M2 = 25
JUMP_K = 4  # from step to step, as at the edge of a cloud: only a working thermometer shows one
# Doubt adds up where the sky is warm without liquid, which ice cloud can explain if it is not
# low, and where it is not warm in pouring rain. That takes three hours, nine, or three steps.
LOW_CLOUD_DOUBT, HIGH_CLOUD_DOUBT, RAIN_DOUBT, MOST_DOUBT = 3, 1, 120, 360


@dataclass(frozen=True, kw_only=True, eq=False)
class Witnesses:
    latest_sky_k: Floats
    sky_since_s: Floats  # since when it has been the same
    infrared_misses: Integers  # steps of cloud that it has not seen, since it last saw some
    radar_misses: Integers
    infrared_doubt: Integers  # that it follows the sky at all, and is not dirty or dead
    sky_k: Floats  # the reading, if it is believed
    sky_change_k: Floats  # the size of its latest change


@dataclass(frozen=True, kw_only=True)
class Testimony:
    cold_sky: Booleans  # too cold for liquid cloud
    no_echo: Booleans  # although there is so much liquid that there must be one
    warm_sky: Booleans  # as under low cloud


def follow(
    last: Witnesses | None,
    steps: Steps,
    *,
    air_k: Floats,
    iwv_kg_m2: Floats,
    lwp_g_m2: Floats,
    restless: Booleans,
    pouring: Booleans,
) -> tuple[Witnesses, Testimony]:
    """`lwp_g_m2` is NaN in the steps that prove nothing, such as those with rain."""
    sky_k = steps.infrared_k
    latest_k = held(last.latest_sky_k if last else None, sky_k)
    change_k = abs(sky_k - latest_k[:-1])
    changed = np.isfinite(sky_k) & ~(change_k < SAME)
    since_s = held(last.sky_since_s if last else None, np.where(changed, steps.time_s, np.nan))[1:]
    stuck = (steps.time_s - since_s >= STUCK_S) & (sky_k > HIGHEST_FLOOR_K)
    working = (sky_k > PLAUSIBLE_K[0]) & ~(sky_k > air_k + WARMEST_SKY_K) & ~stuck
    # In broken cloud, the warmest samples count.
    warmest_k = sky_k + 2 * np.nan_to_num(steps.infrared_sd_k)
    coldest_cloud_k = under_cloud_k(COLDEST_LIQUID_K, air_k, iwv_kg_m2)
    cold, warm = working & (warmest_k < coldest_cloud_k), working & (sky_k > air_k - LOW_CLOUD_K)

    cloud = lwp_g_m2 > CLOUD_G_M2
    seen = cloud & working & changed & (warmest_k > coldest_cloud_k)
    misses = tally(
        last.infrared_misses if last else None, cold & ((cloud & restless) | pouring), seen
    )
    thin = working & (lwp_g_m2 < THIN_G_M2)
    more_doubt = np.select(
        [working & pouring & ~warm, thin & warm, thin & ~cold],
        [RAIN_DOUBT, LOW_CLOUD_DOUBT, HIGH_CLOUD_DOUBT],
    )
    follows = (change_k > JUMP_K) | (thin & cold)
    doubt = tally(last.infrared_doubt if last else None, more_doubt, follows)
    believed = working & (misses < BLIND_STEPS) & (doubt < MOST_DOUBT)

    echo = np.asarray((steps.radar_dbz[:, LIQUID_LAYERS] > NO_ECHO_DBZ).any(axis=1))
    no_echo = (steps.radar_dbz[:, LIQUID_LAYERS] <= NO_ECHO_DBZ).all(axis=1)
    no_echo &= lwp_g_m2 > RADAR_SEES_G_M2
    radar_misses = tally(last.radar_misses if last else None, no_echo & restless, echo)
    return Witnesses(
        latest_sky_k=latest_k[1:],
        sky_since_s=since_s,
        sky_change_k=held(last.sky_change_k if last else None, np.where(changed, change_k, np.nan))[
            1:
        ],
        infrared_misses=misses,
        radar_misses=radar_misses,
        infrared_doubt=doubt,
        sky_k=np.where(believed, sky_k, np.nan),
    ), Testimony(
        cold_sky=cold & believed,
        no_echo=no_echo & (radar_misses < BLIND_STEPS),
        warm_sky=warm & believed,
    )
