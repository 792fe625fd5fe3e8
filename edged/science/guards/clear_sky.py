"""The liquid water path that a clear sky reads, which comes from errors of calibration."""

from dataclasses import dataclass

import numpy as np

from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M, Steps
from edged_drivers.blocks import Booleans, Floats, Integers

# Liquid cloud is never still. The sky is clear once the path has kept within a narrow band.
CALM_STEPS = 8
CALM_G_M2 = 4.0
LARGEST_OFFSET_G_M2 = 60  # as in mwrpy; only a positive reading could be cloud
LARGEST_DEFICIT_G_M2 = 150
FOG_PERCENT = 97  # fog can be still
LIQUID_LAYERS = slice(1, int(3000 / RADAR_LAYER_M))
MEAN_STEPS = 40  # an hour of clear sky


@dataclass(frozen=True, kw_only=True, eq=False)
class ClearSky:
    calm_steps: Integers
    calm_lwp_g_m2: Floats  # the mean over those
    clear_steps: Integers  # how many the offset rests on, up to MEAN_STEPS
    lwp_offset_g_m2: Floats  # their trailing mean, held while there is cloud


def follow(last: ClearSky | None, steps: Steps, good: Booleans, lwp_g_m2: Floats) -> ClearSky:
    calm, level = (int(last.calm_steps[-1]), float(last.calm_lwp_g_m2[-1])) if last else (0, 0.0)
    clear = int(last.clear_steps[-1]) if last else 0
    offset = float(last.lwp_offset_g_m2[-1]) if last else 0.0
    possible = good & (lwp_g_m2 > -LARGEST_DEFICIT_G_M2) & (lwp_g_m2 < LARGEST_OFFSET_G_M2)
    # A negative path is an offset whatever else is seen.
    cloudy = low_echo(steps) | (steps.relative_humidity_percent >= FOG_PERCENT)
    possible &= (lwp_g_m2 < 0) | ~cloudy
    rows = []
    for samples, may_be_clear, lwp in zip(
        steps.samples.tolist(), possible.tolist(), lwp_g_m2.tolist(), strict=True
    ):
        if may_be_clear:
            calm = min(calm + 1, CALM_STEPS) if abs(lwp - level) < CALM_G_M2 else 1
            level += (lwp - level) / calm
            if calm == CALM_STEPS:
                clear = min(clear + 1, MEAN_STEPS)
                offset += (lwp - offset) / clear
            elif not clear:  # until a clear sky has been seen, the offset is at most this
                offset = min(offset, lwp)
        elif samples:
            calm = 0
        rows.append((calm, level, clear, offset))
    calms, levels, clears, offsets = map(np.array, zip(*rows, strict=True))
    return ClearSky(
        calm_steps=calms, calm_lwp_g_m2=levels, clear_steps=clears, lwp_offset_g_m2=offsets
    )


def low_echo(steps: Steps) -> Booleans:
    """Whether the radar sees something at the heights of most liquid cloud."""
    return np.asarray((steps.radar_dbz[:, LIQUID_LAYERS] > NO_ECHO_DBZ).any(axis=1))
