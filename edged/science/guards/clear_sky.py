"""The liquid water path that a clear sky reads, which comes from errors of calibration."""

from dataclasses import dataclass

import numpy as np

from edged.science.guards.witnesses import Testimony
from edged.science.running import tally
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M, Steps
from edged_drivers.blocks import Booleans, Floats, Integers

# Without infrared, the sky is clear once the path has kept within a narrow band.
CALM_STEPS = 8
CALM_G_M2 = 4.0
LARGEST_OFFSET_G_M2 = 60  # as in mwrpy; more could be cloud or dew
LARGEST_ERROR_G_M2 = 150  # where it can be neither
NO_DEW_PERCENT = 45
LONGEST_DEW_STEPS = 640  # 16 hours of clear sky
FOG_PERCENT = 97  # fog can be still
LOW_LAYERS = slice(1, int(3000 / RADAR_LAYER_M))
MEAN_STEPS = 40  # an hour of clear sky


@dataclass(frozen=True, kw_only=True, eq=False)
class ClearSky:
    is_clear: Booleans
    excess_steps: Integers  # of a clear sky, with more than the largest offset
    calm_steps: Integers
    calm_lwp_g_m2: Floats  # the mean over those
    clear_steps: Integers  # how many the offset rests on, up to MEAN_STEPS
    lwp_offset_g_m2: Floats  # their trailing mean, held while there is cloud


def follow(
    last: ClearSky | None,
    steps: Steps,
    changed: Booleans,
    lwp_g_m2: Floats,
    humidity_percent: Floats,
    sky: Testimony,
) -> ClearSky:
    """`lwp_g_m2` is NaN in the steps that are spoiled, or too soon after rain.

    The offset is learnt afresh where the calibration has `changed`.
    """
    calm, level = (int(last.calm_steps[-1]), float(last.calm_lwp_g_m2[-1])) if last else (0, 0.0)
    clear = int(last.clear_steps[-1]) if last else 0
    offset = float(last.lwp_offset_g_m2[-1]) if last else 0.0
    cloudy = low_echo(steps) | sky.warm_sky | (humidity_percent >= FOG_PERCENT)
    # A negative path is an offset whatever else is seen.
    possible = (lwp_g_m2 < 0) | ((lwp_g_m2 < LARGEST_OFFSET_G_M2) & (sky.cold_sky | ~cloudy))
    excess = sky.cold_sky & (lwp_g_m2 >= LARGEST_OFFSET_G_M2)
    excess_steps = tally(
        last.excess_steps if last else None, excess, lwp_g_m2 < LARGEST_OFFSET_G_M2
    )
    possible |= excess & ((humidity_percent < NO_DEW_PERCENT) | (excess_steps > LONGEST_DEW_STEPS))
    possible &= abs(lwp_g_m2) < LARGEST_ERROR_G_M2
    rows = []
    columns = (changed, steps.samples > 0, possible, sky.cold_sky, lwp_g_m2)
    for is_new, has_samples, may_be_clear, is_cold, lwp in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        if is_new:
            calm, clear, offset = 0, 0, 0.0
        if may_be_clear:
            calm = min(calm + 1, CALM_STEPS) if abs(lwp - level) < CALM_G_M2 else 1
            level += (lwp - level) / calm
            if is_cold or calm == CALM_STEPS:
                clear = min(clear + 1, MEAN_STEPS)
                offset += (lwp - offset) / clear
            elif not clear:  # until a clear sky has been seen, the offset is at most this
                offset = min(offset, lwp)
        elif has_samples:
            calm = 0
        rows.append((calm, level, clear, offset))
    calms, levels, clears, offsets = map(np.array, zip(*rows, strict=True))
    return ClearSky(
        is_clear=possible & (sky.cold_sky | ((calms == CALM_STEPS) & ~cloudy)),
        excess_steps=excess_steps,
        calm_steps=calms,
        calm_lwp_g_m2=levels,
        clear_steps=clears,
        lwp_offset_g_m2=offsets,
    )


def low_echo(steps: Steps) -> Booleans:
    """Whether the radar sees something at the heights of most liquid cloud."""
    return np.asarray((steps.radar_dbz[:, LOW_LAYERS] > NO_ECHO_DBZ).any(axis=1))
