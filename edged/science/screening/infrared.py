"""An infrared thermometer's samples to steps."""

from dataclasses import dataclass

import numpy as np

from edged.science.infrared import PLAUSIBLE_K, WINDOW_UM
from edged.science.periods import Periods
from edged.science.steps import STEP_S
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Infrared

_NO_READING_K = 1000  # and more, as a code for an error


@dataclass(frozen=True, kw_only=True, eq=False)
class InfraredSteps(Block):
    kind = "infrared_steps"

    infrared_k: Floats
    infrared_sd_k: Floats


def on_one_wavelength(block: Infrared) -> Infrared:
    """Of two thermometers, the working one nearest to WINDOW_UM. The guards name a dead one."""
    all_k = block.sky_temperature_k[:, np.argsort(abs(block.wavelength_um - WINDOW_UM))]
    working = (all_k > PLAUSIBLE_K[0]) & (all_k < PLAUSIBLE_K[1])
    sky_k = np.take_along_axis(all_k, working.argmax(axis=1, keepdims=True), axis=1)
    sky_k[~(abs(sky_k) < _NO_READING_K)] = np.nan
    return Infrared(
        time_s=block.time_s, wavelength_um=np.array([WINDOW_UM]), sky_temperature_k=sky_k
    )


def infrared_steps(samples: Infrared) -> InfraredSteps:
    steps, sky_k = Periods(samples.time_s, STEP_S), samples.sky_temperature_k[:, 0]
    mean_k = steps.mean(sky_k)
    sd_k = np.sqrt(steps.mean((sky_k - np.repeat(mean_k, steps.count)) ** 2))
    return InfraredSteps(time_s=steps.end_s, infrared_k=mean_k, infrared_sd_k=sd_k)
