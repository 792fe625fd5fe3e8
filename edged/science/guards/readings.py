"""Inputs that are implausible on their own, or have stopped changing."""

import numpy as np

from edged.science.features import Ranges
from edged.science.steps import SURFACE, Steps
from edged.science.stuck_sensors import DRIEST_PERCENT, Readings, dead_or_stuck
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Booleans, Floats

CHANNELS, SENSORS = np.s_[..., : -len(SURFACE)], np.s_[..., -len(SURFACE) :]  # of the inputs

# From the standard atmosphere. Deeper lows bring rain anyway, and more is a sea-level pressure.
PRESSURE_DEPARTURE_HPA = (-70, 55)
MOST_FAULTS = 2  # by dropping more, one could explain away a wet radome

CHANNEL_STUCK_S = 900
FROZEN_SD_K = 1e-3
FROZEN_SAMPLES = 5


def inputs_of(steps: Steps) -> Floats:
    """(step, input)"""
    surface = [getattr(steps, name) for name in SURFACE]
    return np.column_stack([steps.tb_k, *surface]).astype(np.float32)


def stuck(steps: Steps, readings: Readings) -> Booleans:
    """(step, input)"""
    found = steps.time_s[:, None] - readings.reading_since_s >= CHANNEL_STUCK_S
    found[SENSORS] = dead_or_stuck(steps.time_s, readings)
    return found


def implausible(inputs: Floats, altitude_m: float, ranges: Ranges) -> Booleans:
    """(step, input). If many channels are out of a model's range, it is the weather that is."""
    limits_k = [
        ranges.get(f"tb_k_{at}", (-np.inf, np.inf)) for at in range(inputs[CHANNELS].shape[1])
    ]
    limits_hpa = np.add(standard_pressure_hpa(altitude_m), PRESSURE_DEPARTURE_HPA)
    lowest, highest = np.array([*limits_k, limits_hpa, (0, np.inf), (DRIEST_PERCENT, np.inf)]).T
    found = (inputs < lowest) | (inputs > highest)
    found[CHANNELS] &= found[CHANNELS].sum(axis=1, keepdims=True) <= min(
        MOST_FAULTS, len(limits_k) // 4
    )
    return np.asarray(found)


def frozen(steps: Steps, readings: Readings) -> Booleans:
    """The steps in which most channels show no noise, or repeat the step before."""
    repeated = readings.reading_since_s[CHANNELS] < steps.time_s[:, None]
    still = (steps.tb_sd_k < FROZEN_SD_K) & (steps.samples[:, None] >= FROZEN_SAMPLES)
    present = np.isfinite(steps.tb_k)
    return np.asarray(((repeated | still) & present).sum(axis=1) > 0.75 * present.sum(axis=1))
