"""Runs of a weather model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edged_drivers.samples import Forecast


def merged_runs(parts: Sequence[Forecast]) -> Forecast:
    """A run may come as many files: later values fill in or replace earlier ones."""
    runs = Forecast.join(parts)
    time_s, index = np.unique(runs.time_s, return_inverse=True)
    merged: dict[str, Any] = {"time_s": time_s}
    for name, column in runs.columns().items():
        if name != "time_s":
            merged[name] = np.full((len(time_s), *column.shape[1:]), np.nan, column.dtype)
            for row, part in zip(index, column, strict=True):
                np.copyto(merged[name][row : row + 1], part, where=~np.isnan(part))
    return replace(runs, **merged)
