"""Cloud layers in one step, from the radar alone."""

from typing import Any

import numpy as np

from edged.products.product import Product, Results, Variable
from edged.science.flags import Flag, Input
from edged.science.steps import GATE_HEIGHT_M, GATE_M, STEP_S, RadarSteps
from edged_drivers.blocks import Floats, Integers

# By a layer's strongest echo: Zhou et al. (2022).
CLASSES = (
    "thin_cloud",
    "thick_cloud",
    "cloud_with_drops",
    "light_precipitation",
    "marked_precipitation",
)
CLASS_LIMITS_DBZ = (-20, 0, 15, 25)

MAX_LAYERS = 10
LEAST_GAP_M = 150  # echoes closer than this are one layer
LEAST_DEPTH_M = 60  # a single gate is speckle

# Insects rise from the ground through the mixed layer as weak point targets, so their echo is
# ragged from gate to gate, whereas that of fog, stratus and drizzle is smooth.
INSECT_BASE_M = 500
INSECT_TOP_M = 3000
INSECT_ROUGHNESS_DB = 3.0
INSECT_MEAN_DBZ = -5.0


def _layer(name: str, unit: str, decimals: int, meaning: str, **more: Any) -> Variable:
    return Variable(name, unit, decimals, meaning, "layer", ragged=True, **more)


PRODUCT = Product(
    name="cloud_layers",
    meaning="Layers of radar echo in one 90 s step, lowest first; empty lists are a clear sky",
    variables=(
        _layer("base_m", "m", 0, "Height of the echo's base above the instrument"),
        _layer("base_sd_m", "m", 0, "One standard deviation of base_m", sd_of="base_m"),
        _layer("top_m", "m", 0, "Height of the echo's top above the instrument"),
        _layer("top_sd_m", "m", 0, "One standard deviation of top_m", sd_of="top_m"),
        _layer("peak_dbz", "dBZ", 1, "The layer's strongest reflectivity"),
        _layer("class", "1", 0, "The layer's class, by that reflectivity", categories=CLASSES),
    ),
)


def compute(steps: RadarSteps) -> Results:
    """One result for each step."""
    measured = ~np.isnan(steps.reflectivity_dbz).all(axis=1)
    step, base, top, peak_dbz = _layers(steps.reflectivity_dbz)
    found = {
        "base_m": GATE_HEIGHT_M[base] - GATE_M / 2,
        "base_sd_m": np.full(len(step), GATE_M),
        "top_m": GATE_HEIGHT_M[top] + GATE_M / 2,
        "top_sd_m": np.full(len(step), GATE_M),
        "peak_dbz": peak_dbz,
        "class": np.digitize(peak_dbz, CLASS_LIMITS_DBZ),
    }
    rank = np.arange(len(step)) - np.searchsorted(step, step)
    kept = rank < MAX_LAYERS
    values = {name: np.full((len(steps), MAX_LAYERS), np.nan) for name in found}
    for name, layers in found.items():
        values[name][step[kept], rank[kept]] = layers[kept]
    flags = steps.flags | np.where(steps.flags & Flag.RADAR_PRECIPITATION, Flag.RAIN, 0)
    return Results(
        time_s=steps.time_s,
        window_start_s=steps.time_s - STEP_S,
        usable=measured,
        flags=flags | np.where(measured, 0, Flag.TOO_FEW_SAMPLES),
        inputs=np.where(measured, Input.RADAR, 0),
        values=values,
    )


def _layers(dbz: Floats) -> tuple[Integers, Integers, Integers, Floats]:
    """Each layer's step, lowest and highest gate, and strongest echo."""
    step, gate = np.nonzero(np.isfinite(dbz))
    echo_dbz = dbz[step, gate]
    apart = np.diff(step * 2 * dbz.shape[1] + gate, prepend=-dbz.shape[1])
    first = np.flatnonzero((apart - 1) * GATE_M >= LEAST_GAP_M)
    gates = np.diff(first, append=len(gate))
    peak_dbz = np.maximum.reduceat(echo_dbz, first)
    cloud = gates * GATE_M >= LEAST_DEPTH_M
    return step[first][cloud], gate[first][cloud], gate[first + gates - 1][cloud], peak_dbz[cloud]
