"""Runs of a weather model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edged.science.days import DAY_S
from edged_drivers.blocks import Floats
from edged_drivers.samples import Forecast

REMEMBERED_S = 3 * DAY_S  # no step rests on the profiles of a run that started earlier


def merged_runs(parts: Sequence[Forecast]) -> Forecast:
    """A run may come as many files: later values fill in or replace earlier ones."""
    runs = Forecast.join(parts)
    if (np.diff(runs.time_s) > 0).all():
        return runs
    _, firsts, index = np.unique(runs.time_s, return_index=True, return_inverse=True)
    merged = {name: column[firsts] for name, column in runs.columns().items()}
    for row in np.setdiff1d(np.arange(len(runs)), firsts):
        for name, column in runs.columns().items():
            place = merged[name][index[row] : index[row] + 1]
            np.copyto(place, column[row], where=~np.isnan(column[row]))
    return replace(runs, **merged)


def usable_after_s(runs: Forecast) -> Floats:
    """For each run, the time after which a step may use its profiles; inf if it has none.

    It rests on the data alone, and not on when a file came, so that live equals replay.
    """
    return np.where(np.isnan(runs.delay_s), np.inf, runs.time_s + runs.delay_s)
