"""Records grouped into periods that are aligned to 00:00 UTC."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Floats, Integers

_WIDE = 64  # columns; `reduceat` is slow on more, as it walks down each in turn


class Periods:
    """The periods [end - length, end) that hold any of some rising times."""

    def __init__(self, time_s: Floats, length_s: float) -> None:
        number = np.floor(time_s / length_s)
        self.first: Integers = np.flatnonzero(np.diff(number, prepend=-np.inf))
        self.count: Integers = np.diff(self.first, append=len(time_s))
        self.end_s: Floats = (number[self.first] + 1) * length_s

    def any(self, values: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.logical_or.reduceat(values, self.first)

    def sum(self, values: Floats) -> Floats:
        """Of the values that are not NaN; NaN if there are none."""
        total, count = self._total_and_count(values)
        return np.where(count > 0, total, np.nan).astype(np.float32)

    def mean(self, values: Floats) -> Floats:
        """Of the values that are not NaN; NaN if there are none."""
        total, count = self._total_and_count(values)
        return (total / np.where(count > 0, count, np.nan)).astype(np.float32)

    def _total_and_count(self, values: Floats) -> tuple[Floats, Integers]:
        missing, terms = np.isnan(values), values.copy()
        np.copyto(terms, 0, where=missing)
        return self._totals(terms, np.float64), self._totals(~missing, np.int32)

    def _totals(self, values: NDArray[Any], dtype: type) -> NDArray[Any]:
        if values.ndim == 1 or values.shape[1] < _WIDE:
            return np.add.reduceat(values, self.first, dtype=dtype)
        totals: NDArray[Any] = np.empty((len(self.first), *values.shape[1:]), dtype)
        for count in np.unique(self.count):
            alike = self.count == count
            totals[alike] = values[self.first[alike] + np.arange(count)[:, None]].sum(0, dtype)
        return totals


def at_times(values: NDArray[Any], time_s: Floats, wanted_s: Floats, fill: Any) -> NDArray[Any]:
    """The rows at the wanted times, and `fill` where there is none. Both times rise."""
    picked = np.full((len(wanted_s), *values.shape[1:]), fill, values.dtype)
    _, rows, wanted = np.intersect1d(time_s, wanted_s, assume_unique=True, return_indices=True)
    picked[wanted] = values[rows]
    return picked
