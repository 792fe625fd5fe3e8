"""Runs of a weather model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edged.science.days import DAY_S
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.formats.nwp.levels import TEMPERATURE
from edged_drivers.samples import Forecast

REMEMBERED_S = 3 * DAY_S  # no step rests on the profiles of a run that started earlier
FEWEST_LEVELS = 4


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


def has_profile(profiles: Floats) -> Booleans:
    """For each lead. A forecast for the ground may have a level or two as well."""
    return np.asarray(np.isfinite(profiles[..., 1:, TEMPERATURE]).sum(axis=-1) >= FEWEST_LEVELS)


def usable_runs(runs: Forecast | None, first_s: float, last_s: float) -> Forecast | None:
    """Those with profiles that some step between these times may use, if there are any."""
    if not (runs := runs and runs.between(first_s - REMEMBERED_S, last_s)):
        return None
    runs = runs[usable_after_s(runs) < last_s]
    return runs[has_profile(runs.profiles).sum(axis=1) > 0] or None
