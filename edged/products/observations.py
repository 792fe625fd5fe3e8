"""What the instruments measured in one step, in any weather."""

import numpy as np

from edged.products.common import EXCLUSIONS, exclusions
from edged.products.product import Product, Results, Variable
from edged.retrieval.retrieval import Retrieval
from edged.science.inputs import sources
from edged.science.steps import STEP_S, SURFACE

# `always` also names it apart, in the archive, from the axis of the steps.
FREQUENCY = Variable(
    "frequency_ghz", "GHz", 3, "Channel", "frequency_ghz", "radiation_frequency", always=True
)


def compute(retrieval: Retrieval) -> Results:
    """A result for each step in which anything was measured. The flags say what not to trust."""
    measured, checked = retrieval.measured, retrieval.steps
    readings = {name: getattr(measured, name) for name in ("tb_k", *SURFACE, "infrared_k")}
    inputs = sources(readings)
    rows = inputs != 0
    values = {
        "brightness_temperature_k": readings.pop("tb_k"),
        "residual_k": checked.residual_k,
        "correction_k": retrieval.correction_k,
        **readings,
        **exclusions(checked.left_out, checked.frequency_ghz),
    }
    return Results(
        time_s=checked.time_s[rows],
        window_start_s=checked.time_s[rows] - STEP_S,
        usable=np.ones(rows.sum(), bool),
        flags=checked.findings[rows],
        inputs=inputs[rows],
        values={name: each[rows] for name, each in values.items()},
        axes={FREQUENCY.name: checked.frequency_ghz},
    )


def _by_channel(name: str, meaning: str, standard_name: str | None = None) -> Variable:
    return Variable(name, "K", 2, meaning, FREQUENCY.name, standard_name)


PRODUCT = Product(
    name="observations",
    meaning="What the radiometer and the surface sensors measured in one 90 s step, in rain too",
    axes=(FREQUENCY,),
    variables=(
        Variable("pressure_hpa", "hPa", 1, "Pressure at the station", None, "surface_air_pressure"),
        Variable("temperature_k", "K", 2, "Air temperature at the station"),
        Variable("relative_humidity_percent", "%", 1, "Relative humidity at the station"),
        Variable("infrared_k", "K", 1, "Infrared temperature of the sky at the zenith"),
        _by_channel(
            "brightness_temperature_k",
            "Zenith brightness temperature, before self-calibration",
            "brightness_temperature",
        ),
        _by_channel("correction_k", "What self-calibration takes off the channel"),
        _by_channel("residual_k", "The channel after that, less what the other inputs predict"),
        *EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=compute,
    needs=("radiometer",),
    shares_names=True,
)
