"""Inputs that are implausible on their own, or have stopped changing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edged.science.steps import SURFACE, Steps
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Booleans, Floats

CHANNELS, SENSORS = np.s_[..., : -len(SURFACE)], np.s_[..., -len(SURFACE) :]  # of the inputs

# From the standard atmosphere. Deeper lows bring rain anyway, and more is a sea-level pressure.
PRESSURE_DEPARTURE_HPA = (-70, 55)
DRIEST_PERCENT = 1  # a dead hygrometer reads 0
SATURATED_PERCENT = 95  # fog holds a hygrometer at its ceiling, which may be under 100

SAME = 1e-4  # far below any sensor's noise, and above the rounding of a mean
CHANNEL_STUCK_S = 900
SURFACE_STUCK_S = (4 * 3600, 2 * 3600, 3 * 3600)  # coarse sensors do rest for an hour or so
FROZEN_SD_K = 1e-3
FROZEN_SAMPLES = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Readings:
    """For each step and input: the latest reading, and since when it has been the same."""

    reading: Floats
    reading_since_s: Floats


def inputs_of(steps: Steps) -> Floats:
    """(step, input)"""
    surface = [getattr(steps, name) for name in SURFACE]
    return np.column_stack([steps.tb_k, *surface]).astype(np.float32)


def held(before: ArrayLike, values: Floats) -> Floats:
    """`before` and then each row of `values`, with the latest number standing in for a NaN."""
    values = np.insert(values, 0, before, axis=0)
    rows = np.where(np.isnan(values).T, 0, np.arange(len(values))).T
    return np.take_along_axis(values, np.maximum.accumulate(rows), axis=0)


def follow(last: Readings | None, time_s: Floats, inputs: Floats) -> Readings:
    readings = held(last.reading[-1] if last else np.nan, inputs)
    same = np.isnan(inputs) | (np.abs(inputs - readings[:-1]) < SAME)
    changes_s = np.where(same, np.nan, time_s[:, None])
    since_s = held(last.reading_since_s[-1] if last else np.nan, changes_s)
    return Readings(reading=readings[1:], reading_since_s=since_s[1:])


def faulty(steps: Steps, readings: Readings, altitude_m: float) -> Booleans:
    """(step, input): stuck or implausible."""
    limits_s = [*[CHANNEL_STUCK_S] * len(steps.frequency_ghz), *SURFACE_STUCK_S]
    found = steps.time_s[:, None] - readings.reading_since_s >= limits_s
    pressure, _, humidity = found[SENSORS].T  # views
    lowest_hpa, highest_hpa = np.add(standard_pressure_hpa(altitude_m), PRESSURE_DEPARTURE_HPA)
    pressure |= (steps.pressure_hpa < lowest_hpa) | (steps.pressure_hpa > highest_hpa)
    humidity &= steps.relative_humidity_percent < SATURATED_PERCENT
    humidity |= steps.relative_humidity_percent < DRIEST_PERCENT
    return found


def frozen(steps: Steps, readings: Readings) -> Booleans:
    """The steps in which most channels show no noise, or repeat the step before."""
    repeated = readings.reading_since_s[CHANNELS] < steps.time_s[:, None]
    still = (steps.tb_sd_k < FROZEN_SD_K) & (steps.samples[:, None] >= FROZEN_SAMPLES)
    present = np.isfinite(steps.tb_k)
    return np.asarray(((repeated | still) & present).sum(axis=1) > 0.75 * present.sum(axis=1))
