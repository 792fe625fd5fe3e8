"""Zenith brightness temperature from the ground, without scattering."""

import numpy as np

from edged_drivers.blocks import Floats
from edged_train.profile.atmosphere import COLUMN_M, Air, layer_means

_COSMIC_K = 2.728
_PLANCK_OVER_BOLTZMANN_K_GHZ = 0.047992


def brightness_k(air: Air, absorption_np_km: Floats, frequency_ghz: Floats) -> Floats:
    """(case, channel). Janssen (1993), Atmospheric Remote Sensing by Microwave Radiometry, ch. 1.

    Raising the cosmic background makes the integral, though linear in temperature, give Planck's
    brightness temperature.
    """
    opacity = layer_means(absorption_np_km) * (np.diff(COLUMN_M)[:, None] / -1000)
    transmission = np.exp(np.cumulative_sum(opacity, axis=1, include_initial=True).clip(-30))
    emitted_k = layer_means(air.temperature_k)[:, None] @ -np.diff(transmission, axis=1)
    half_quantum_k = _PLANCK_OVER_BOLTZMANN_K_GHZ * frequency_ghz / 2
    background_k = half_quantum_k / np.tanh(half_quantum_k / _COSMIC_K)
    return np.asarray(emitted_k[:, 0] + background_k * transmission[:, -1])
