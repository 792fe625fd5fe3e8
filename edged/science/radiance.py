"""The forward model: brightness temperature from the ground, without scattering.

Janssen (1993), Atmospheric Remote Sensing by Microwave Radiometry, chapter 1. Each case's result
is the same to the bit, whichever cases are computed with it. The elevation is one number or one
a case, and a single column of air stands for all cases.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edged.science.absorption import Absorption
from edged.science.atmosphere import (
    COLUMN_M,
    GRAVITY_OVER_GAS_CONSTANT_K_M,
    Air,
    layer_means,
    thickness_m,
)
from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa

_COSMIC_K = 2.728
_PLANCK_OVER_BOLTZMANN_K_GHZ = 0.047992
_EARTH_RADIUS_M = 4 / 3 * 6_371_000  # enlarged for standard refraction


class Jacobian(NamedTuple):
    """The slopes are (case, COLUMN_M, channel), each with the other quantity held."""

    tb_k: Floats  # (case, channel)
    per_k: Floats
    per_percent: Floats  # of relative humidity


def brightness_k(
    air: Air, absorption_np_km: Floats, frequency_ghz: Floats, elevation_deg: ArrayLike = 90
) -> Floats:
    """(case, channel), along a thin beam."""
    opacity = layer_means(absorption_np_km) * _path_km(elevation_deg)
    gains_k = _steps_k(air, frequency_ghz) * _transmissions(opacity)
    return np.asarray(air.temperature_k[:, :1] + gains_k.sum(axis=1))


def jacobian(air: Air, absorption: Absorption, elevation_deg: ArrayLike = 90) -> Jacobian:
    """Of a clear sky."""
    path_km = _path_km(elevation_deg)
    np_km = absorption.gas_np_km(air)
    opacity = layer_means(np_km) * path_km
    transmissions = _transmissions(opacity)
    gains_k = _steps_k(air, absorption.frequency_ghz) * transmissions

    # A layer dims all that lies beyond it, and part of its own gain.
    depth = opacity.astype(float).clip(1e-4, 50)
    per_opacity = -_beyond(gains_k)[:, :-1] + gains_k[:, :-1] * (1 / np.expm1(depth) - 1 / depth)
    per_np_km = 2 * layer_means(np.pad(per_opacity * path_km / 2, [(0, 0), (1, 1), (0, 0)]))

    def change_k(pressure: float = 1, warming_k: float = 0, moistening: float = 0) -> Floats:
        """What a small change at each level does through that level's absorption."""
        warmer_k = air.temperature_k + warming_k
        percent = 100 * air.vapour_hpa / saturation_hpa(air.temperature_k) + moistening
        vapour_hpa = percent / 100 * saturation_hpa(warmer_k)
        vapour_hpa = np.where(air.in_stratosphere, air.vapour_hpa, vapour_hpa)
        changed = absorption.at_np_km(air.pressure_hpa * pressure, warmer_k, vapour_hpa)
        return np.asarray(per_np_km * (changed - np_km))

    # A warmer layer also raises the pressure above it.
    lift = GRAVITY_OVER_GAS_CONSTANT_K_M * thickness_m(COLUMN_M) / air.temperature_k**2
    per_log_hpa = change_k(pressure=1.01) / 0.01
    per_k = change_k(warming_k=0.2) / 0.2 - np.diff(transmissions, axis=1, prepend=1)
    per_k += lift[..., None] * (_beyond(per_log_hpa) + per_log_hpa / 2)
    tb_k = air.temperature_k[:, :1] + gains_k.sum(axis=1)
    return Jacobian(tb_k, per_k, change_k(moistening=1))


def _path_km(elevation_deg: ArrayLike) -> Floats:
    """(elevation, layer, 1): through spherical shells."""
    rise_m = _EARTH_RADIUS_M * np.sin(np.radians(np.reshape(elevation_deg, (-1, 1))))
    height_m = COLUMN_M.astype(float)
    distance_m = np.sqrt(rise_m**2 + height_m * (2 * _EARTH_RADIUS_M + height_m))
    return np.asarray(np.diff(distance_m)[..., None] / 1000, np.float32)


def _steps_k(air: Air, frequency_ghz: Floats) -> Floats:
    """The rise in temperature across each layer, and last from the top to space.

    Raising the cosmic background makes the integral, though linear in temperature, give Planck's
    brightness temperature.
    """
    half_quantum_k = _PLANCK_OVER_BOLTZMANN_K_GHZ * frequency_ghz / 2
    steps_k = np.empty((*air.temperature_k.shape, len(frequency_ghz)), air.temperature_k.dtype)
    steps_k[:, :-1] = np.diff(air.temperature_k)[..., None]
    steps_k[:, -1] = (
        half_quantum_k / np.tanh(half_quantum_k / _COSMIC_K) - air.temperature_k[:, -1:]
    )
    return steps_k


def _transmissions(opacity: Floats) -> Floats:
    """The mean from the ground to within each layer, and last that to space.

    So temperature is linear in optical depth within a layer, which an opaque layer needs.
    """
    through = np.exp(-np.cumulative_sum(opacity, axis=1, include_initial=True).clip(max=30))
    through[:, :-1] *= np.expm1(-opacity) / -opacity
    return np.asarray(through)


def _beyond(values: Floats) -> Floats:
    """For each level, the sum over those above it."""
    return np.asarray(np.cumsum(values[:, ::-1], axis=1)[:, ::-1] - values)
