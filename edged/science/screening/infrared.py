"""An infrared thermometer's samples to steps."""

from dataclasses import dataclass

import numpy as np

from edged.science.periods import Periods
from edged.science.steps import STEP_S
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Infrared

WINDOW_UM = 10.5  # the air is clearest here, so of two thermometers the nearer one is used
LIMITS_K = (100.0, 340.0)


@dataclass(frozen=True, kw_only=True, eq=False)
class InfraredSteps(Block):
    kind = "infrared_steps"

    infrared_k: Floats
    infrared_sd_k: Floats


def on_one_wavelength(block: Infrared) -> Infrared:
    chosen = [int(np.argmin(np.abs(block.wavelength_um - WINDOW_UM)))]
    sky_k = block.sky_temperature_k[:, chosen]
    sky_k = np.where((sky_k > LIMITS_K[0]) & (sky_k < LIMITS_K[1]), sky_k, np.nan)
    return Infrared(
        time_s=block.time_s, wavelength_um=block.wavelength_um[chosen], sky_temperature_k=sky_k
    )


def infrared_steps(samples: Infrared) -> InfraredSteps:
    steps, sky_k = Periods(samples.time_s, STEP_S), samples.sky_temperature_k[:, 0]
    mean_k = steps.mean(sky_k)
    sd_k = np.sqrt(steps.mean((sky_k - np.repeat(mean_k, steps.count)) ** 2))
    return InfraredSteps(time_s=steps.end_s, infrared_k=mean_k, infrared_sd_k=sd_k)
