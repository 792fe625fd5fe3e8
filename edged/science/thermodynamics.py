"""Moist air. Relative humidity is over water at every temperature, as radiosondes report it."""

import atmoslib
import numpy as np
from atmoslib.constants import L0, MW_RATIO, P0, RS, T_STD, G

from edged_drivers.blocks import Floats

FREEZING_K = 273.15

# Bolton (1980), Mon. Wea. Rev. 108, equation 10. Unlike atmoslib's Goff-Gratch formula it can be
# inverted, and is cheap enough for the thousands of parcels that a day's stability takes.
_BOLTON_HPA, _BOLTON_SLOPE, _BOLTON_POLE_K = 6.112, 17.67, 29.65


def absolute_humidity_g_m3(temperature_k: Floats, relative_humidity_percent: Floats) -> Floats:
    saturation_pa = atmoslib.saturation_vapor_pressure(temperature_k)
    vapour_pa = relative_humidity_percent / 100 * saturation_pa
    return np.asarray(1000 * atmoslib.absolute_humidity(temperature_k, vapour_pa))


def standard_pressure_hpa(altitude_m: float) -> float:
    """The ICAO standard atmosphere: 898.7 hPa at 1,000 m."""
    return float(P0 / 100 * (1 - L0 * altitude_m / T_STD) ** (G / (RS * L0)))


def saturation_hpa(temperature_k: Floats) -> Floats:
    exponent = _BOLTON_SLOPE * (temperature_k - FREEZING_K) / (temperature_k - _BOLTON_POLE_K)
    return np.asarray(_BOLTON_HPA * np.exp(exponent))


def dew_point_k(vapour_hpa: Floats) -> Floats:
    """The inverse of `saturation_hpa`."""
    share = np.log(vapour_hpa / _BOLTON_HPA) / _BOLTON_SLOPE
    return np.asarray((FREEZING_K - share * _BOLTON_POLE_K) / (1 - share))


def virtual_temperature_k(temperature_k: Floats, vapour_share: Floats) -> Floats:
    """`vapour_share` is vapour pressure over pressure: Wallace and Hobbs (2006), equation 3.16."""
    return temperature_k / (1 - (1 - MW_RATIO) * vapour_share)
