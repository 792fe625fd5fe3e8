"""Temperature by height, from the last 30 minutes."""

from collections.abc import Mapping

from edged.products.common import EXCLUSIONS, HEIGHT, estimate
from edged.products.product import Product, Variable
from edged_drivers.blocks import Floats

PRODUCT = Product(
    name="temperature_profile",
    meaning="Air temperature by height, from the last 30 minutes",
    axes=(HEIGHT,),
    variables=(
        *estimate(
            Variable("temperature_k", "K", 2, "Air temperature", HEIGHT.name, "air_temperature"),
            "temperature_sd_k",
        ),
        *EXCLUSIONS,
    ),
)


def values(profile: Mapping[str, Floats]) -> dict[str, Floats]:
    """From the profile model's outputs."""
    return {name: profile[name] for name in ("temperature_k", "temperature_sd_k")}
