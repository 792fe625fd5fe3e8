"""Findings about data, as bits. They are stored, so a bit never changes its meaning."""

from enum import IntFlag, auto
from functools import cache

import numpy as np

from edged_drivers.blocks import Booleans, Integers


class Flag(IntFlag):
    """Why a product has no values, or what it had to do without."""

    RAIN = auto()
    WET_RADOME = auto()
    TOO_FEW_SAMPLES = auto()
    SUN_IN_BEAM = auto()
    MAINTENANCE = auto()
    HEAVY_CLOUD = auto()
    FROZEN_SIGNAL = auto()
    INCONSISTENT_SPECTRUM = auto()
    OUTSIDE_MODEL_RANGE = auto()
    CHANNEL_EXCLUDED = auto()
    SURFACE_EXCLUDED = auto()
    STRONG_ECHO_ALOFT = auto()
    RAIN_SENSOR_STUCK = auto()
    MISSING_INPUT = auto()
    MODEL_FAILED = auto()
    RADAR_PRECIPITATION = auto()
    SPECTRUM_NOT_CHECKED = auto()
    INSECTS = auto()
    SCAN_ANGLE_EXCLUDED = auto()
    INFRARED_EXCLUDED = auto()
    FORECAST_DOUBTED = auto()
    FORECAST_REJECTED = auto()
    CHANNEL_BIASED = auto()
    TIME_IN_DOUBT = auto()


class Input(IntFlag):
    """What a product was made from."""

    RADIOMETER = auto()
    SURFACE = auto()
    RADAR = auto()
    GNSS = auto()
    NWP = auto()
    SCAN = auto()
    INFRARED = auto()
    FORECAST = auto()  # a forecast's profile; NWP is its weather at the ground


class ChannelFlag(IntFlag):
    """E-PROFILE's level 1 bits: a failed test in `quality_flag`, one not run in its status."""

    MISSING_TB = 1
    TB_BELOW_THRESHOLD = 2
    TB_ABOVE_THRESHOLD = 4
    SPECTRAL_CONSISTENCY_ABOVE_THRESHOLD = 8
    RECEIVER_SANITY_FAILED = 16
    RAIN_DETECTED = 32
    SUN_IN_BEAM = 64
    TB_OFFSET_ABOVE_THRESHOLD = 128


@cache
def words(kind: type[IntFlag], bits: int) -> tuple[str, ...]:
    """The lower-case names of the bits that are set."""
    return tuple(name.lower() for name, bit in kind.__members__.items() if bits & bit)


def bits(**found: Booleans | np.bool_) -> Integers:
    """For each row, the Flag bits whose keyword is true there."""
    return np.asarray(sum(rows * int(Flag[name]) for name, rows in found.items()), np.int64)
