"""Each input against what the others predict for it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from edged.science.features import Ranges, named
from edged.science.guards.readings import CHANNELS, MOST_FAULTS, SENSORS
from edged.science.stuck_sensors import SATURATED_PERCENT
from edged_drivers.blocks import Booleans, Floats, Integers

Predict = Callable[[Mapping[str, Floats]], Mapping[str, Floats]]  # from and to named arrays

LIMIT_SD = 5.0
LEAST_LIMIT_SD = 3.5
GROSS_K = 11  # no calibration is this far off, so here the lower limit is enough
# A working receiver's gain may wander by this share between calibrations. The ambient load pins
# the warm end of its scale, so that moves a transparent channel by 3 K and an opaque one hardly.
GAIN_DRIFT = 0.01
LOAD_K = 310
BROKEN_THERMOMETER_K = 8.5
MISSING_CHANNELS_SHARE = 0.25  # the models are trained with no more missing than this
SUSPECTS = 3  # a fault also spoils its neighbours' predictions, so the worst may be innocent

COLUMNS = ("iwv_kg_m2", "iwv_sd_kg_m2", "lwp_g_m2", "lwp_sd_g_m2")


@dataclass(frozen=True)
class SpectrumModel:
    predict: Predict
    ranges: Ranges
    has_column: bool = True  # or else its channels are too few to measure liquid well


@dataclass(frozen=True)
class Examined:
    """One row a step. Numbers are NaN for the steps that were not examined."""

    rejected: Booleans  # (step, input): without these, the others agree
    consistent: Booleans
    outputs: dict[str, Floats]  # COLUMNS, and `expected` and `sd` for each input


def enough_channels(inputs: Floats) -> Booleans:
    return np.asarray(np.isnan(inputs[CHANNELS]).mean(axis=-1) <= MISSING_CHANNELS_SHARE)


def examine(inputs: Floats, predict: Predict | None) -> Examined:
    """Find the fewest inputs without which a step is consistent; if there are none, drop none."""
    outputs = {name: np.full(len(inputs), np.nan, np.float32) for name in COLUMNS}
    outputs |= {name: np.full_like(inputs, np.nan) for name in ("expected", "sd")}
    result = Examined(np.zeros(inputs.shape, bool), np.zeros(len(inputs), bool), outputs)
    rows = np.flatnonzero(enough_channels(inputs))
    if predict is None or not len(rows):
        return result
    kept = inputs[rows]
    found = _run(kept, predict)
    for faults in range(MOST_FAULTS + 1):
        agree = (misfit(kept, found).max(axis=1) <= 1) & enough_channels(kept)
        final = agree | (faults == 0)
        for name, values in found.items():
            outputs[name][rows[final]] = values[final]
        result.consistent[rows[agree]] = True
        result.rejected[rows[agree]] = np.isnan(kept[agree]) & ~np.isnan(inputs[rows[agree]])
        if agree.all() or faults == MOST_FAULTS:
            break
        rows = rows[~agree]
        kept, found = _drop_one(kept[~agree], _rows(found, ~agree), predict)
    return result


def without(
    examined: Examined, inputs: Floats, rows: Booleans, predict: Predict | None
) -> Examined:
    """With these rows examined again, now that `inputs` lacks more."""
    if not rows.any():
        return examined
    again = examine(inputs[rows], predict)
    result = deepcopy(examined)
    result.rejected[rows], result.consistent[rows] = again.rejected, again.consistent
    for name, values in again.outputs.items():
        result.outputs[name][rows] = values
    return result


def _drop_one(
    inputs: Floats, found: dict[str, Floats], predict: Predict
) -> tuple[Floats, dict[str, Floats]]:
    """The inputs without the one that the rest agree best without, and the outputs for those."""
    shares = misfit(inputs, found)
    # Without a surface value every limit widens, which could hide a channel's fault.
    shares[SENSORS] *= shares[SENSORS] > 1
    suspects = np.argsort(-shares, axis=1, kind="stable")[:, :SUSPECTS]
    trials = np.repeat(inputs, SUSPECTS, axis=0)
    trials[np.arange(len(trials)), suspects.ravel()] = np.nan
    found = _run(trials, predict)
    squares = (misfit(trials, found) ** 2).sum(axis=1).reshape(suspects.shape)
    best = np.arange(len(inputs)) * SUSPECTS + squares.argmin(axis=1)
    return trials[best], _rows(found, best)


def _run(inputs: Floats, predict: Predict) -> dict[str, Floats]:
    found = predict(named(inputs[CHANNELS], inputs[SENSORS]))
    return {
        "expected": np.hstack([found["expected_tb_k"], found["expected_surface"]]),
        "sd": np.hstack([found["expected_tb_sd_k"], found["expected_surface_sd"]]),
        **{name: found[name] for name in COLUMNS if name in found},
    }


def misfit(inputs: Floats, found: dict[str, Floats]) -> Floats:
    """Each input's residual as a share of its limit; 0 where it is missing."""
    sd, limits = found["sd"], LIMIT_SD * found["sd"]
    drifted_k = limits[CHANNELS] + GAIN_DRIFT * np.abs(LOAD_K - found["expected"][CHANNELS])
    limits[CHANNELS] = np.maximum(np.minimum(drifted_k, GROSS_K), LEAST_LIMIT_SD * sd[CHANNELS])
    # The models allow for a thermometer on a warm housing, which would hide a broken one.
    limits[:, -2] = np.clip(BROKEN_THERMOMETER_K, LEAST_LIMIT_SD * sd[:, -2], limits[:, -2])
    # Humidity is predicted so loosely that LIMIT_SD would span its scale. Fog can be too shallow
    # to show in the spectrum.
    limits[:, -1] = np.where(inputs[:, -1] >= SATURATED_PERCENT, np.inf, LEAST_LIMIT_SD * sd[:, -1])
    return np.where(np.isnan(inputs), 0, np.abs(inputs - found["expected"]) / limits)


def _rows(found: dict[str, Floats], rows: Booleans | Integers) -> dict[str, Floats]:
    return {name: values[rows] for name, values in found.items()}
