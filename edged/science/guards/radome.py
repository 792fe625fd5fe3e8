"""Whether the radome has dried after rain.

A thick film, or wet snow, makes the spectrum inconsistent. A thin film has nearly the spectrum of
cloud, so it is told by its course: it thins or stays, whereas real cloud comes and goes.
"""

from dataclasses import dataclass

import numpy as np

from edged.science.guards.readings import held
from edged_drivers.blocks import Booleans, Floats, Integers

DRY_STEPS = 3
USUAL_SD = 2.0  # the residuals are back to within this of what is usual for the instrument
USUAL_STEPS = 20
CHANGE_G_M2 = 4.0  # from step to step; noise stays under it
CHANGE_SHARE = 0.03  # and grows with the path
NO_FILM_G_M2 = 25
UNDER_CLOUD_S = 900  # cloud can hide a film, so then it gets this long to dry
SEEN_CLOUD_S = 1800  # or this long, if only the radar shows that the liquid is cloud
PATIENCE_S = 2 * 3600  # then a consistent spectrum is enough: the instrument may have drifted


@dataclass(frozen=True, kw_only=True, eq=False)
class Radome:
    wet: Booleans
    dry_steps: Integers  # in a row that showed no sign of a film
    usual_residual_k: Floats  # (step, channel): a trailing mean while dry; NaN at first
    latest_liquid_g_m2: Floats


def follow(
    last: Radome | None,
    *,
    since_rain_s: Floats,
    sampled: Booleans,
    sound: Booleans,
    liquid_g_m2: Floats,
    low_echo: Booleans,
    residual_k: Floats,
    sd_k: Floats,
) -> Radome:
    """`sound` are the steps in which no other guard has found anything."""
    wet, dry_steps = (bool(last.wet[-1]), int(last.dry_steps[-1])) if last else (False, 0)
    usual_k = last.usual_residual_k[-1] if last else np.full_like(residual_k[0], np.nan)
    latest_g_m2 = held(last.latest_liquid_g_m2[-1] if last else np.nan, liquid_g_m2)
    change_g_m2 = liquid_g_m2 - latest_g_m2[:-1]
    overdue = since_rain_s > PATIENCE_S
    growing = change_g_m2 > CHANGE_G_M2 + CHANGE_SHARE * liquid_g_m2
    real_cloud = growing & (since_rain_s > UNDER_CLOUD_S)
    seen_cloud = low_echo & (since_rain_s > SEEN_CLOUD_S)
    thinning = (change_g_m2 < -CHANGE_G_M2) & ~seen_cloud
    explained = (liquid_g_m2 < NO_FILM_G_M2) | real_cloud | seen_cloud | overdue
    rows = []
    for row, since_s in enumerate(since_rain_s.tolist()):
        if since_s == 0:
            wet, dry_steps = True, 0
        elif wet and sampled[row]:
            unusual = (np.abs(residual_k[row] - usual_k) > USUAL_SD * sd_k[row]).any()
            settled = overdue[row] or not (unusual or thinning[row])
            dry_steps = min(dry_steps + 1, DRY_STEPS) if sound[row] and settled else 0
            wet = not (dry_steps == DRY_STEPS and explained[row])
        elif sound[row]:
            pulled_k = usual_k + (residual_k[row] - usual_k) / USUAL_STEPS
            usual_k = np.where(np.isnan(pulled_k), np.fmax(usual_k, residual_k[row]), pulled_k)
        rows.append((wet, dry_steps, usual_k))
    wets, counts, usuals_k = map(np.array, zip(*rows, strict=True))
    return Radome(
        wet=wets, dry_steps=counts, usual_residual_k=usuals_k, latest_liquid_g_m2=latest_g_m2[1:]
    )
