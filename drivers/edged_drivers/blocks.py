"""Blocks: records in time, held as one NumPy array a field."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True, eq=False)
class Block:
    """Every field has one row a record, except those named in `axes`. Missing is NaN.

    Blocks are shared between stages, so their arrays are never changed in place.
    """

    kind: ClassVar[str]
    axes: ClassVar[tuple[str, ...]] = ()

    time_s: Floats  # Unix time, float64

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice | Integers | Booleans) -> Self:
        return replace(self, **{name: values[rows] for name, values in self.columns().items()})

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Every field by name."""
        kind: type = type(self)
        return {name: getattr(self, name) for name in _field_names(kind)}

    def columns(self) -> dict[str, NDArray[Any]]:
        """The fields that have one row a record."""
        return {name: values for name, values in self.arrays().items() if name not in self.axes}

    def between(self, start_s: float, end_s: float) -> Self:
        """The records with start_s < time <= end_s, of a block in time order."""
        first, last = np.searchsorted(self.time_s, [start_s, end_s], side="right")
        return self[first:last]

    def in_time_order(self) -> Self:
        """Sorted by time. Of records with one stamp, the first is kept."""
        if (self.time_s[1:] > self.time_s[:-1]).all():
            return self
        return self[np.unique(self.time_s, return_index=True)[1]]

    @classmethod
    def join(cls, blocks: Sequence[Self]) -> Self:
        """One block from one or more that have the same axes."""
        blocks = [block for block in blocks if len(block)] or blocks[-1:]
        if len(blocks) == 1:
            return blocks[0]
        columns = {
            name: np.concatenate([getattr(block, name) for block in blocks])
            for name in blocks[0].columns()
        }
        return replace(blocks[0], **columns)


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))
