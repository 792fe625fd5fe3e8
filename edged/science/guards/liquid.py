"""The course of the liquid water path, which tells cloud from a film: cloud is never still."""

from dataclasses import dataclass

import numpy as np

from edged.science.running import held
from edged.science.steps import Steps
from edged_drivers.blocks import Booleans, Floats

CHANGE_G_M2 = 4.0  # from step to step; noise stays under it
GROWTH_SHARE = 0.03  # of the path, by which a film too may grow
FEW_SAMPLES = 3
FEW_SAMPLES_CHANGE_G_M2 = 20.0
RESTLESS_SD_K = 0.6  # within a step, in every channel under WINDOW_GHZ; about 20 g/m2
WINDOW_GHZ = 35


@dataclass(frozen=True, kw_only=True, eq=False)
class Course:
    latest_lwp_g_m2: Floats
    lwp_trend: Floats  # the latest change, as a multiple of the largest that noise makes


def follow(last: Course | None, steps: Steps, lwp_g_m2: Floats) -> tuple[Course, Booleans]:
    """Also the steps in which it is restless: it varies within the step, or turns sharply."""
    latest_g_m2 = held(last.latest_lwp_g_m2 if last else None, lwp_g_m2)
    noise_g_m2 = np.where(steps.samples < FEW_SAMPLES, FEW_SAMPLES_CHANGE_G_M2, CHANGE_G_M2)
    change_g_m2 = lwp_g_m2 - latest_g_m2[:-1]
    change = change_g_m2 / (noise_g_m2 + (change_g_m2 > 0) * GROWTH_SHARE * abs(lwp_g_m2))
    trend = held(last.lwp_trend if last else None, change)
    turns = (change * trend[:-1] < 0) & (np.minimum(abs(change), abs(trend[:-1])) > 1.5)
    window_sd_k = steps.tb_sd_k[:, steps.frequency_ghz < WINDOW_GHZ]
    varies = np.fmin.reduce(window_sd_k, axis=1, initial=np.nan) > RESTLESS_SD_K
    return Course(latest_lwp_g_m2=latest_g_m2[1:], lwp_trend=trend[1:]), turns | varies
