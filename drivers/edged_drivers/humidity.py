"""Saturation over water, at every temperature, as radiosondes report humidity."""

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.units import ZERO_CELSIUS_K

# Bolton (1980), Mon. Wea. Rev. 108, equation 10. Unlike the Goff-Gratch formula it can be
# inverted, and it is cheap enough for the thousands of parcels that a day's stability takes.
_AT_ZERO_CELSIUS_HPA, _SLOPE, _POLE_K = 6.112, 17.67, 29.65


def saturation_hpa(temperature_k: Floats) -> Floats:
    """23.37 hPa at 293.15 K."""
    exponent = _SLOPE * (temperature_k - ZERO_CELSIUS_K) / (temperature_k - _POLE_K)
    return np.asarray(_AT_ZERO_CELSIUS_HPA * np.exp(exponent))


def dew_point_k(vapour_hpa: Floats) -> Floats:
    """The inverse of `saturation_hpa`."""
    share = np.log(vapour_hpa / _AT_ZERO_CELSIUS_HPA) / _SLOPE
    return np.asarray((ZERO_CELSIUS_K - share * _POLE_K) / (1 - share))
