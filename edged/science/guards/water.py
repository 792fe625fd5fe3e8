"""The guards that ask where the liquid is: in cloud, on the radome, or only in the calibration."""

from dataclasses import dataclass

import numpy as np

from edged.science.guards import clear_sky, liquid, radome, witnesses
from edged.science.guards.readings import CHANNELS, SENSORS
from edged.science.steps import Steps
from edged_drivers.blocks import Booleans, Floats

HEAVY_CLOUD_G_M2 = 1000  # raindrops scatter, which the models do not know


@dataclass(frozen=True, kw_only=True, eq=False)
class Water(liquid.Course, witnesses.Witnesses, clear_sky.ClearSky, radome.Drying, radome.Dew):
    wet: Booleans  # the radome


def follow(
    past: Water | None,
    steps: Steps,
    *,
    trusted: Floats,
    outputs: dict[str, Floats],
    residual_k: Floats,
    sound: Booleans,
    since_rain_s: Floats,
    recalibrated: Booleans,
) -> Water:
    """`sound` are the steps in which no other guard has found anything."""
    sampled, lwp_g_m2 = steps.samples > 0, outputs["lwp_g_m2"]
    _, temperature_k, humidity_percent = trusted[SENSORS].T
    course, restless = liquid.follow(past, steps, lwp_g_m2)
    seen, sky = witnesses.follow(
        past,
        steps,
        air_k=np.fmax(np.fmax.reduce(trusted[CHANNELS], axis=1), temperature_k),
        iwv_kg_m2=outputs["iwv_kg_m2"],
        lwp_g_m2=np.where(sound, lwp_g_m2, np.nan),
        restless=restless & ~(since_rain_s <= radome.SEEN_CLOUD_S),  # drops run off unevenly
        pouring=(since_rain_s == 0) & (lwp_g_m2 > HEAVY_CLOUD_G_M2),
    )
    dry_g_m2 = np.where(sound & ~(since_rain_s <= radome.PATIENCE_S), lwp_g_m2, np.nan)
    clear = clear_sky.follow(past, steps, recalibrated, dry_g_m2, humidity_percent, sky)
    liquid_g_m2 = lwp_g_m2 - clear.lwp_offset_g_m2
    drying = radome.follow_drying(
        past,
        steps.time_s,
        since_rain_s=since_rain_s,
        sampled=sampled,
        sound=sound,
        liquid_g_m2=liquid_g_m2,
        trend=course.lwp_trend,
        low_echo=clear_sky.low_echo(steps),
        residual_k=residual_k,
        sd_k=outputs["sd"][CHANNELS],
    )
    dew = radome.follow_dew(
        past, steps.time_s, steps.samples, liquid_g_m2, outputs["lwp_sd_g_m2"], restless, sky
    )
    wet = drying.drying | radome.has_dew(dew, steps.time_s)
    columns = vars(course) | vars(seen) | vars(clear) | vars(drying) | vars(dew)
    columns["is_clear"] = clear.is_clear & ~wet
    return Water(**columns, wet=wet)
