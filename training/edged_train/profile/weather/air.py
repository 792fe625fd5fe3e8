"""The daemon's columns of air, as cases that can be picked and joined."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edged.science import atmosphere
from edged.science.atmosphere import COLUMN_M
from edged_drivers.blocks import Floats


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
class Air(Cases, atmosphere.Air):
    @property
    def surface(self) -> Floats:
        """hPa, K and %, as the features take them."""
        at_ground = self.temperature_k[:, 0], self.relative_humidity_percent[:, 0]
        return np.stack([self.surface_pressure_hpa, *at_ground], axis=1)


def at_heights(values: Floats, height_m: Floats) -> Floats:
    """Each row of values on COLUMN_M, interpolated to that row of heights."""
    position = np.interp(height_m, COLUMN_M, np.arange(len(COLUMN_M))).astype(np.float32)
    lower = np.minimum(position.astype(np.int16), len(COLUMN_M) - 2)
    below, above = (np.take_along_axis(values, lower + step, axis=1) for step in (0, 1))
    return np.asarray(below + (above - below) * (position - lower), np.float32)
