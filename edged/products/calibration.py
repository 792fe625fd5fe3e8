"""Each channel's bias against forecasts of clear skies, and what is taken off for it."""

import numpy as np

from edged.products.common import estimate
from edged.products.product import Product, Results, Variable
from edged.retrieval.retrieval import Retrieval
from edged.science.flags import Input, bits

_FREQUENCY = Variable(
    "frequency_ghz",
    "GHz",
    3,
    "The channel's centre frequency",
    "frequency_ghz",
    "sensor_band_central_radiation_frequency",
)
_INPUTS = int(Input.RADIOMETER | Input.FORECAST)


def compute(retrieval: Retrieval) -> Results | None:
    if not (made := retrieval.calibrations):
        return None
    frequency_ghz, settings = retrieval.steps.frequency_ghz, retrieval.surroundings.settings
    biases, unknown = [each.bias for each in made], np.full(len(frequency_ghz), np.nan)
    usable = np.array([bias is not None for bias in biases])
    return Results(
        time_s=np.array([each.time_s for each in made]),
        window_start_s=np.array([(each.bias or each).since_s for each in made]),
        usable=usable,
        flags=bits(TOO_FEW_SAMPLES=~usable),
        inputs=np.array([_INPUTS | int(Input.GNSS) * bool(b and b.has_gnss) for b in biases]),
        values={
            "bias_k": np.array([bias.bias_k if bias else unknown for bias in biases]),
            "bias_sd_k": np.array([bias.sd_k if bias else unknown for bias in biases]),
            "correction_k": np.array([each.correction_k(settings) for each in made]),
            "clear_cases": np.array([bias.count if bias else np.nan for bias in biases]),
        },
        axes={_FREQUENCY.name: frequency_ghz},
    )


PRODUCT = Product(
    name="calibration",
    meaning="Each channel's bias against forecasts of clear skies, and what is taken off for it",
    axes=(_FREQUENCY,),
    variables=(
        *estimate(
            Variable(
                "bias_k",
                "K",
                2,
                "Lasting error of the brightness temperature, with the configured offset in it",
                _FREQUENCY.name,
            ),
            "bias_sd_k",
        ),
        Variable(
            "correction_k",
            "K",
            2,
            "What is taken off the channel before the models, from this time on",
            _FREQUENCY.name,
            always=True,
        ),
        Variable("clear_cases", "1", 0, "The number of clear skies that the bias rests on"),
    ),
    made_from=Retrieval,
    compute=compute,
    needs=("radiometer", "nwp"),
    is_every_step=False,
    shares_names=True,
)
