"""Cloud layers in one step, from the radar alone."""

from typing import Any

import numpy as np

from edged.products.product import Product, Results, Variable
from edged.science.echo_layers import find_layers
from edged.science.flags import Flag, Input, bits
from edged.science.steps import STEP_S, RadarSteps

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


def _layer(name: str, unit: str, decimals: int, meaning: str, **more: Any) -> Variable:
    return Variable(name, unit, decimals, meaning, "layer", ragged=True, **more)


def compute(steps: RadarSteps) -> Results:
    """One result for each step."""
    measured = np.asarray(~np.isnan(steps.reflectivity_dbz).all(axis=1))
    layers, insects = find_layers(steps.reflectivity_dbz)
    step = layers.pop("step").astype(int)
    layers["class"] = np.digitize(layers["peak_dbz"], CLASS_LIMITS_DBZ).astype(float)
    rank = np.arange(len(step)) - np.searchsorted(step, step)
    kept = rank < MAX_LAYERS
    values = {name: np.full((len(steps), MAX_LAYERS), np.nan) for name in layers}
    for name, column in layers.items():
        values[name][step[kept], rank[kept]] = column[kept]
    rain = steps.flags & Flag.RADAR_PRECIPITATION != 0
    return Results(
        time_s=steps.time_s,
        window_start_s=steps.time_s - STEP_S,
        usable=measured,
        flags=steps.flags | bits(RAIN=rain, INSECTS=insects, TOO_FEW_SAMPLES=~measured),
        inputs=measured * int(Input.RADAR),
        values=values,
    )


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
    made_from=RadarSteps,
    compute=compute,
    needs=("radar",),
)
