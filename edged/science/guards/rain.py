"""When it rains, given that a rain sensor can stick."""

from dataclasses import dataclass

import numpy as np

from edged.science.flags import Flag, bits
from edged.science.guards.readings import held
from edged.science.steps import STEP_S
from edged_drivers.blocks import Booleans, Floats, Integers

# A sensor is stuck once it has reported rain without a break, and for this long of that time from
# a sky with too little liquid to rain. Dry snow can do the same, and is nearly transparent.
STUCK_S = 3 * 3600
RAINLESS_G_M2 = 100
MAY_RAIN_G_M2 = 400  # under more liquid than this, even a stuck sensor is believed


@dataclass(frozen=True, kw_only=True, eq=False)
class Rain:
    false_rain_s: Floats  # of the present report of rain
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
    false_s = float(last.false_rain_s[-1]) if last else 0.0
    column = []
    for says_rain, seen, no_rain in zip(
        reported.tolist(), sampled.tolist(), rainless.tolist(), strict=True
    ):
        if seen and not says_rain:
            false_s = 0.0
        elif no_rain:
            false_s += STEP_S
        column.append(false_s)
    stuck = np.array(column) >= STUCK_S
    raining = by_radar | (reported & (~stuck | (lwp_g_m2 > MAY_RAIN_G_M2)))
    unmasked = rainless & (np.array(column) == STUCK_S)  # the rain so far never fell
    news_s = np.select([raining, unmasked], [time_s, -np.inf], np.nan)
    rained_s = held(last.rained_s[-1] if last else np.nan, news_s)
    flags = flags & ~int(Flag.RAIN) | bits(RAIN=raining, RAIN_SENSOR_STUCK=stuck)
    return Rain(false_rain_s=np.array(column), rained_s=rained_s[1:]), flags
