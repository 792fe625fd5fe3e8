"""Columns of air on fixed heights above the instrument."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from atmoslib.constants import RS, G

from edged.science.thermodynamics import absolute_humidity_g_m3, virtual_temperature_k
from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa

# The 93 heights of the HATPRO's and the HTG3's own profiles.
HEIGHT_M = np.r_[
    0, 10, 25:101:25, 130:521:30, 560:1201:40, 1260:1801:60, 1890, 1980, 2170, 2260, 2350, 2430,
    2500:3501:100, 3650:4551:150, 4600:6001:200, 6300:9601:300, 9800, 10_000,
].astype(np.float32)  # fmt: skip
LEVELS = len(HEIGHT_M)
# The radiometer also sees the air above them.
COLUMN_M = np.r_[
    HEIGHT_M, 10_500, 11_000:16_001:1000, 18_000, 20_000, 23_000, 26_000, 30_000
].astype(np.float32)

GRAVITY_OVER_GAS_CONSTANT_K_M = float(G / RS)
LAPSE_K_M = 0.0065  # of the standard atmosphere

# Sondes cannot measure the stratosphere's humidity, which is close to 5 ppmv everywhere.
_STRATOSPHERE_M = 15_000
_STRATOSPHERE_VAPOUR_FRACTION = 5e-6

Array = TypeVar("Array", bound=Any)


@dataclass(frozen=True, kw_only=True, eq=False)
class Air:
    """One row a case."""

    altitude_m: Floats
    surface_pressure_hpa: Floats
    temperature_k: Floats  # (case, COLUMN_M)
    relative_humidity_percent: Floats  # over water

    @cached_property
    def pressure_hpa(self) -> Floats:
        return pressure_hpa(
            COLUMN_M, self.temperature_k, self._reported_vapour_hpa, self.surface_pressure_hpa
        )

    @cached_property
    def vapour_hpa(self) -> Floats:
        stratosphere_hpa = _STRATOSPHERE_VAPOUR_FRACTION * self.pressure_hpa
        return np.where(self.in_stratosphere, stratosphere_hpa, self._reported_vapour_hpa)

    @property
    def in_stratosphere(self) -> Any:
        return COLUMN_M + self.altitude_m[:, None] > _STRATOSPHERE_M

    @property
    def iwv_kg_m2(self) -> Floats:
        percent = 100 * self.vapour_hpa / saturation_hpa(self.temperature_k)
        density_kg_m3 = absolute_humidity_g_m3(self.temperature_k, percent) / 1000
        return np.asarray((density_kg_m3 * thickness_m(COLUMN_M)).sum(axis=1))

    @cached_property
    def _reported_vapour_hpa(self) -> Floats:
        share = self.relative_humidity_percent / 100
        return np.asarray(share * saturation_hpa(self.temperature_k), np.float32)


def continued(
    temperature_k: Floats, relative_humidity_percent: Floats, surface_hpa: Floats, altitude_m: float
) -> Air:
    """Profiles on HEIGHT_M, under typical upper air. A warm top means a high, cold tropopause."""
    above_m = COLUMN_M[LEVELS:] - HEIGHT_M[-1]
    top_k = temperature_k[:, -1:]
    coldest_k = np.interp(top_k + LAPSE_K_M * altitude_m, [222, 238], [217, 197])
    upper_k = np.maximum(top_k - LAPSE_K_M * above_m, np.minimum(top_k, coldest_k))
    upper_k += (227 - upper_k) * np.interp(COLUMN_M[LEVELS:] + altitude_m, [17e3, 30e3], [0, 1])
    upper_percent = relative_humidity_percent[:, -1:] * np.exp(-above_m / 2000)
    return Air(
        altitude_m=np.full(len(top_k), altitude_m, np.float32),
        surface_pressure_hpa=np.asarray(surface_hpa, np.float32),
        temperature_k=np.hstack([temperature_k, upper_k], dtype=np.float32),
        relative_humidity_percent=np.hstack(
            [relative_humidity_percent, upper_percent], dtype=np.float32
        ).clip(0),
    )


def pressure_hpa(
    height_m: Floats, temperature_k: Floats, vapour_hpa: Floats, surface_hpa: Floats
) -> Floats:
    """(case, level). The hypsometric equation: Wallace and Hobbs (2006), equation 3.29."""
    rough_hpa = surface_hpa[:, None] * np.exp(-height_m / 8000)
    virtual_k = virtual_temperature_k(temperature_k, vapour_hpa / rough_hpa)
    folds = np.diff(height_m) * GRAVITY_OVER_GAS_CONSTANT_K_M / layer_means(virtual_k)
    below = np.cumulative_sum(folds, axis=1, include_initial=True)
    return np.asarray(surface_hpa[:, None] * np.exp(-below), np.float32)


def layer_means(values: Array) -> Array:
    """Of values on levels, which are the second dimension."""
    means: Array = (values[:, 1:] + values[:, :-1]) / 2
    return means


def thickness_m(height_m: Floats) -> Floats:
    """The weights of the trapezoid rule."""
    return np.convolve(np.diff(height_m), np.array([0.5, 0.5], np.float32))
