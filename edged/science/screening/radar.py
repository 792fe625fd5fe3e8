"""Radar profiles to steps on common gates, and to the retrieval's 43 layers."""

from dataclasses import replace

import numpy as np

from edged.science.flags import Flag
from edged.science.periods import Periods
from edged.science.steps import (
    GATE_HEIGHT_M,
    GATE_M,
    NO_ECHO_DBZ,
    RADAR_LAYER_M,
    RADAR_LAYERS,
    STEP_S,
    RadarSteps,
)
from edged_drivers.blocks import Floats
from edged_drivers.samples import Radar

MINIMUM_RANGE_M = 150.0  # nearer gates hold the transmitted pulse and clutter
NEAR_GROUND_M = 400.0
PRECIPITATION_DBZ = 5.0  # about 0.07 mm/h by Z = 200 R^1.6 (Marshall and Palmer); above insects
STRONG_ECHO_DBZ = 15.0  # where "light precipitation" starts in Zhou et al. (2022)
MAX_DBZ = 80.0  # no weather echo is stronger

_NEPER_PER_DB = np.float32(np.log(10) / 10)
_LAYER_GATES = np.searchsorted(GATE_HEIGHT_M, RADAR_LAYER_M * np.arange(RADAR_LAYERS + 1))


def on_common_gates(radar: Radar) -> Radar:
    """Each of GATE_HEIGHT_M takes the nearest gate's value, and NaN where none is near."""
    height_m = radar.height_m
    if len(height_m) < 2:
        return replace(radar, height_m=GATE_HEIGHT_M, reflectivity_dbz=_unmeasured(len(radar)))
    nearest = np.searchsorted((height_m[1:] + height_m[:-1]) / 2, GATE_HEIGHT_M)
    reach_m = np.maximum(np.gradient(height_m), GATE_M)[nearest] / 2 + 1
    measured = abs(height_m[nearest] - GATE_HEIGHT_M) <= reach_m
    dbz = radar.reflectivity_dbz.take(nearest, axis=1).astype(np.float32, copy=False)
    dbz[:, ~measured | (height_m[nearest] < MINIMUM_RANGE_M)] = np.nan
    dbz[dbz > MAX_DBZ] = np.nan
    return replace(radar, height_m=GATE_HEIGHT_M, reflectivity_dbz=dbz)


def radar_steps(radar: Radar) -> RadarSteps:
    """Means in linear units, of profiles on the common gates. A step that measured nothing goes."""
    steps = Periods(radar.time_s, STEP_S)
    dbz = _decibels(steps.mean(_linear(radar.reflectivity_dbz)))
    low_dbz = dbz[:, GATE_HEIGHT_M < NEAR_GROUND_M]
    low_gates = (~np.isnan(low_dbz)).sum(axis=1)
    reaches_ground = (low_dbz >= PRECIPITATION_DBZ).sum(axis=1) > low_gates / 2
    is_strong = (dbz > STRONG_ECHO_DBZ).any(axis=1)
    flags = np.select(
        [reaches_ground, is_strong], [Flag.RADAR_PRECIPITATION, Flag.STRONG_ECHO_ALOFT]
    )
    all_steps = RadarSteps(time_s=steps.end_s, reflectivity_dbz=dbz, flags=flags.astype(np.int32))
    return all_steps[np.flatnonzero(~np.isnan(dbz).all(axis=1))]


def radar_layers(gate_dbz: Floats) -> Floats:
    """(n, gate) on GATE_HEIGHT_M to (n, layer): NO_ECHO_DBZ at the least, NaN if not measured."""
    linear = _linear(gate_dbz[:, : _LAYER_GATES[-1]])
    measured = ~np.isnan(linear)
    total = np.add.reduceat(np.where(measured, linear, 0), _LAYER_GATES[:-1], axis=1)
    count = np.add.reduceat(measured, _LAYER_GATES[:-1], axis=1, dtype=np.float32)
    return np.maximum(_decibels(total / np.where(count > 0, count, np.nan)), NO_ECHO_DBZ)


def _unmeasured(profiles: int) -> Floats:
    return np.full((profiles, len(GATE_HEIGHT_M)), np.nan, np.float32)


def _linear(dbz: Floats) -> Floats:
    return np.asarray(np.exp(dbz * _NEPER_PER_DB))


def _decibels(linear: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(linear) / _NEPER_PER_DB
