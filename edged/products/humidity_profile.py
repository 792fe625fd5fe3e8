"""Humidity by height, from the last 30 minutes."""

import numpy as np

from edged.products.common import HEIGHT, WINDOW_EXCLUSIONS, estimate, humid_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged.science.derived import dew_point_with_sd_k
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats


def values(profiles: Profiles) -> dict[str, Floats]:
    """Deriving one humidity from the other makes them agree."""
    profile = profiles.outputs
    relative_percent = np.clip(profile["relative_humidity_percent"], 0, 100)
    dew_k, dew_sd_k = dew_point_with_sd_k(
        profile["temperature_k"], relative_percent, profile["absolute_humidity_sd_g_m3"]
    )
    return {
        "relative_humidity_percent": relative_percent,
        "relative_humidity_sd_percent": profile["relative_humidity_sd_percent"],
        "absolute_humidity_g_m3": absolute_humidity_g_m3(
            profile["temperature_k"], relative_percent
        ),
        "absolute_humidity_sd_g_m3": profile["absolute_humidity_sd_g_m3"],
        "dew_point_k": dew_k,
        "dew_point_sd_k": dew_sd_k,
    }


PRODUCT: Product = Product(
    name="humidity_profile",
    meaning="Humidity and dew point by height, from the last 30 minutes",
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
        *estimate(
            Variable("dew_point_k", "K", 1, "Dew point", HEIGHT.name, "dew_point_temperature"),
            "dew_point_sd_k",
        ),
        *WINDOW_EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=lambda retrieval: humid_results(PRODUCT, retrieval.profiles, values),
    needs=("radiometer",),
)
