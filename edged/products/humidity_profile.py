"""Humidity by height, from the last 30 minutes."""

import numpy as np

from edged.products.common import EXCLUSIONS, HEIGHT, estimate, window_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats


def values(profiles: Profiles) -> dict[str, Floats]:
    """Deriving one humidity from the other makes them agree."""
    profile = profiles.outputs
    relative_percent = np.clip(profile["relative_humidity_percent"], 0, 100)
    return {
        "relative_humidity_percent": relative_percent,
        "relative_humidity_sd_percent": profile["relative_humidity_sd_percent"],
        "absolute_humidity_g_m3": absolute_humidity_g_m3(
            profile["temperature_k"], relative_percent
        ),
        "absolute_humidity_sd_g_m3": profile["absolute_humidity_sd_g_m3"],
    }


PRODUCT: Product = Product(
    name="humidity_profile",
    meaning="Relative and absolute humidity by height, from the last 30 minutes",
    axes=(HEIGHT,),
    variables=(
        *estimate(
            Variable(
                "relative_humidity_percent",
                "%",
                1,
                "Relative humidity over water",
                HEIGHT.name,
                "relative_humidity",
            ),
            "relative_humidity_sd_percent",
        ),
        *estimate(
            Variable(
                "absolute_humidity_g_m3",
                "g m-3",
                4,
                "Absolute humidity",
                HEIGHT.name,
                "mass_concentration_of_water_vapor_in_air",
            ),
            "absolute_humidity_sd_g_m3",
        ),
        *EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=lambda retrieval: window_results(PRODUCT, retrieval.profiles, values),
    needs=("radiometer",),
)
