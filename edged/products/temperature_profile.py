"""Temperature by height, from the last 30 minutes."""

from edged.products.common import EXCLUSIONS, HEIGHT, estimate, window_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged_drivers.blocks import Floats


def values(profiles: Profiles) -> dict[str, Floats]:
    return {name: profiles.outputs[name] for name in ("temperature_k", "temperature_sd_k")}


PRODUCT: Product = Product(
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
    made_from=Retrieval,
    compute=lambda retrieval: window_results(PRODUCT, retrieval.profiles, values),
    needs=("radiometer",),
)
