"""Whether the rain sensor can be believed, and whether the radome has dried."""

from dataclasses import dataclass

import numpy as np

from edged.science.steps import STEP_S
from edged_drivers.blocks import Booleans, Floats, Integers

# A sensor is stuck once it has reported rain without a break, and for this long of that time from
# a sky with too little liquid to rain. Dry snow can do the same, and is nearly transparent.
STUCK_S = 3 * 3600
RAINLESS_G_M2 = 100
MAY_RAIN_G_M2 = 400  # under more liquid than this, even a stuck sensor is believed

DRY_STEPS = 3
DRY_SD = 2.0  # the residuals are back to within this of what is usual for the instrument
DRYING_G_M2 = 5.0  # a film reads as cloud liquid, which falls from step to step while it dries
USUAL_STEPS = 20
PATIENCE_S = 2 * 3600  # then a consistent spectrum is enough: the instrument may have drifted


@dataclass(frozen=True, kw_only=True, eq=False)
class RainSensor:
    false_rain_s: Floats  # of the present report of rain


@dataclass(frozen=True, kw_only=True, eq=False)
class Radome:
    wetted_s: Floats  # when rain last fell on it; NaN once it is dry
    dry_steps: Integers
    usual_residual_k: Floats  # (step, channel): a trailing mean over steps with a dry radome


def follow_sensor(
    last: RainSensor | None, rain: Booleans, sampled: Booleans, lwp_g_m2: Floats
) -> RainSensor:
    """`lwp_g_m2` is NaN where the spectrum is inconsistent or the radar sees precipitation."""
    false_s = float(last.false_rain_s[-1]) if last else 0.0
    column = []
    for reported, seen, lwp in zip(rain.tolist(), sampled.tolist(), lwp_g_m2.tolist(), strict=True):
        if seen and not reported:
            false_s = 0.0
        elif lwp < RAINLESS_G_M2 if seen else false_s:
            false_s += STEP_S
        column.append(false_s)
    return RainSensor(false_rain_s=np.array(column))


def follow_radome(
    last: Radome | None,
    *,
    time_s: Floats,
    rain: Booleans,
    sampled: Booleans,
    sound: Booleans,
    lwp_change_g_m2: Floats,
    residual_k: Floats,
    sd_k: Floats,
) -> Radome:
    """`sound` are the steps in which no other guard has found anything."""
    wetted_s = float(last.wetted_s[-1]) if last else np.nan
    dry_steps = int(last.dry_steps[-1]) if last else 0
    usual_k = last.usual_residual_k[-1] if last else np.zeros_like(residual_k[0])
    radome = Radome(
        wetted_s=np.empty(len(time_s)),
        dry_steps=np.empty(len(time_s), np.int8),
        usual_residual_k=np.empty_like(residual_k),
    )
    known = np.isfinite(residual_k)
    for row, now_s in enumerate(time_s.tolist()):
        if rain[row]:
            wetted_s, dry_steps = now_s, 0
        elif wetted_s <= now_s and sampled[row]:
            unusual = np.abs(residual_k[row] - usual_k) > DRY_SD * sd_k[row]
            settled = lwp_change_g_m2[row] > -DRYING_G_M2 and not unusual.any()
            dry = sound[row] and (settled or now_s - wetted_s > PATIENCE_S)
            dry_steps = dry_steps + 1 if dry else 0
            if dry_steps == DRY_STEPS:
                wetted_s = np.nan
        elif sound[row]:
            pulled_k = usual_k + (residual_k[row] - usual_k) / USUAL_STEPS
            usual_k = np.where(known[row], pulled_k, usual_k)
        radome.wetted_s[row], radome.dry_steps[row] = wetted_s, dry_steps
        radome.usual_residual_k[row] = usual_k
    return radome
