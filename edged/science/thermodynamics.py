"""Moist air. Relative humidity is over water at every temperature, as radiosondes report it."""

import atmoslib
import numpy as np
from atmoslib.constants import MW_RATIO

from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa

FREEZING_K = 273.15
DRIEST_PERCENT = 0.5  # perfectly dry air has no dew point


def absolute_humidity_g_m3(temperature_k: Floats, relative_humidity_percent: Floats) -> Floats:
    vapour_pa = relative_humidity_percent * saturation_hpa(temperature_k)
    return np.asarray(1000 * atmoslib.absolute_humidity(temperature_k, vapour_pa))


def standard_pressure_hpa(altitude_m: float) -> float:
    """The ICAO standard atmosphere: 898.7 hPa at 1,000 m."""
    return float(atmoslib.isa_pressure(np.array(altitude_m))) / 100


def virtual_temperature_k(temperature_k: Floats, vapour_share: Floats) -> Floats:
    """`vapour_share` is vapour pressure over pressure: Wallace and Hobbs (2006), equation 3.16."""
    return temperature_k / (1 - (1 - MW_RATIO) * vapour_share)
