"""Columns of air on fixed heights above the instrument."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import atmoslib
import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Floats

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

VAPOUR_GAS_CONSTANT_J_KG_K = 461.5
_GRAVITY_OVER_GAS_CONSTANT_K_M = 9.80665 / 287.05
# Sondes cannot measure the stratosphere's humidity, which is close to 5 ppmv everywhere.
_STRATOSPHERE_M = 15_000
_STRATOSPHERE_VAPOUR_FRACTION = 5e-6

Array = TypeVar("Array", bound=Any)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cases:
    """Arrays that have one row a case."""

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})


@dataclass(frozen=True, kw_only=True, eq=False)
class Air(Cases):
    altitude_m: Floats
    surface_pressure_hpa: Floats
    temperature_k: Floats  # (case, COLUMN_M)
    relative_humidity_percent: Floats  # over water

    @cached_property
    def pressure_hpa(self) -> Floats:
        """The hypsometric equation: Wallace and Hobbs (2006), equation 3.29."""
        rough_hpa = self.surface_pressure_hpa[:, None] * np.exp(-COLUMN_M / 8000)
        virtual_k = self.temperature_k / (1 - 0.378 * self._reported_vapour_hpa / rough_hpa)
        folds = np.diff(COLUMN_M) * _GRAVITY_OVER_GAS_CONSTANT_K_M / layer_means(virtual_k)
        below = np.cumulative_sum(folds, axis=1, include_initial=True)
        return np.asarray(self.surface_pressure_hpa[:, None] * np.exp(-below), np.float32)

    @cached_property
    def vapour_hpa(self) -> Floats:
        aloft = COLUMN_M + self.altitude_m[:, None] > _STRATOSPHERE_M
        stratosphere_hpa = _STRATOSPHERE_VAPOUR_FRACTION * self.pressure_hpa
        return np.where(aloft, stratosphere_hpa, self._reported_vapour_hpa)

    @cached_property
    def _reported_vapour_hpa(self) -> Floats:
        return self.relative_humidity_percent / 100 * saturation_hpa(self.temperature_k)

    @property
    def iwv_kg_m2(self) -> Floats:
        density_kg_m3 = self.vapour_hpa * 100 / (VAPOUR_GAS_CONSTANT_J_KG_K * self.temperature_k)
        return density_kg_m3 @ thickness_m(COLUMN_M)

    @property
    def surface(self) -> Floats:
        """hPa, K and %, as the features take them."""
        at_ground = self.temperature_k[:, 0], self.relative_humidity_percent[:, 0]
        return np.stack([self.surface_pressure_hpa, *at_ground], axis=1)


def saturation_hpa(temperature_k: Floats) -> Floats:
    return np.asarray(atmoslib.saturation_vapor_pressure(temperature_k) / 100, np.float32)


def layer_means(values: Array) -> Array:
    """Of values on levels, which are the second dimension."""
    means: Array = (values[:, 1:] + values[:, :-1]) / 2
    return means


def thickness_m(height_m: Floats) -> Floats:
    """The weights of the trapezoid rule."""
    return np.convolve(np.diff(height_m), np.array([0.5, 0.5], np.float32))


def at_heights(values: Floats, height_m: Floats) -> Floats:
    """Each row of values on COLUMN_M, interpolated to that row of heights."""
    position = np.interp(height_m, COLUMN_M, np.arange(len(COLUMN_M))).astype(np.float32)
    lower = np.minimum(position.astype(np.int16), len(COLUMN_M) - 2)
    below, above = (np.take_along_axis(values, lower + step, axis=1) for step in (0, 1))
    return np.asarray(below + (above - below) * (position - lower), np.float32)
