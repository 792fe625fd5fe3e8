"""When it rains, given that a rain sensor can stick."""

from dataclasses import dataclass

import numpy as np

from edged.science.flags import Flag, bits
from edged.science.running import held, tally
from edged.science.steps import STEP_S
from edged_drivers.blocks import Booleans, Floats, Integers

# A sensor is stuck once it has reported rain without a break, and for this long of that time from
# a sky with too little liquid to rain. Dry snow can do the same, and is nearly transparent.
STUCK_S = 3 * 3600
RAINLESS_G_M2 = 100
MAY_RAIN_G_M2 = 400  # under more liquid than this, even a stuck sensor is believed
LONGEST_PAUSE_S = 600  # that a step stands for, between the zenith views of a scanning instrument


@dataclass(frozen=True, kw_only=True, eq=False)
class Rain:
    sampled_s: Floats  # the latest step with samples
    false_rain_s: Integers  # of the present report of rain
    rained_s: Floats  # the latest step with rain; NaN before the first


def follow(
    last: Rain | None,
    time_s: Floats,
    flags: Integers,
    sampled: Booleans,
    consistent: Booleans,
    lwp_g_m2: Floats,
) -> tuple[Rain, Integers]:
    """Also the flags, now with RAIN wherever the radar or a credible sensor reports it."""
    reported = flags & Flag.RAIN != 0
    by_radar = flags & Flag.RADAR_PRECIPITATION != 0
    rainless = consistent & (lwp_g_m2 < RAINLESS_G_M2) & ~by_radar
    seen_s = held(last.sampled_s if last else None, np.where(sampled, time_s, np.nan))
    stands_for_s = np.fmin(time_s - seen_s[:-1], LONGEST_PAUSE_S).astype(int)
    stands_for_s[np.isnan(seen_s[:-1])] = STEP_S
    false_s = tally(
        last.false_rain_s if last else None, rainless * stands_for_s, sampled & ~reported
    )
    stuck = false_s >= STUCK_S
    raining = by_radar | (reported & (~stuck | (lwp_g_m2 > MAY_RAIN_G_M2)))
    unmasked = rainless & stuck & (false_s - stands_for_s < STUCK_S)  # the rain so far never fell
    news_s = np.select([raining, unmasked], [time_s, -np.inf], np.nan)
    rained_s = held(last.rained_s if last else None, news_s)
    flags = flags & ~int(Flag.RAIN) | bits(RAIN=raining, RAIN_SENSOR_STUCK=stuck)
    return Rain(sampled_s=seen_s[1:], false_rain_s=false_s, rained_s=rained_s[1:]), flags
