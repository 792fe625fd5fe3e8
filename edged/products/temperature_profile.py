"""Temperature and pressure by height, from the last 30 minutes."""

from edged.products.common import HEIGHT, WINDOW_EXCLUSIONS, estimate, window_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged.science.derived import pressure_with_sd_hpa
from edged_drivers.blocks import Floats


def values(profiles: Profiles) -> dict[str, Floats]:
    assert profiles.estimate
    pressure_hpa, pressure_sd_hpa = pressure_with_sd_hpa(
        profiles.height_m, profiles.estimate, profiles.surface_hpa, profiles.has_barometer
    )
    return {
        **{name: profiles.outputs[name] for name in ("temperature_k", "temperature_sd_k")},
        "pressure_hpa": pressure_hpa,
        "pressure_sd_hpa": pressure_sd_hpa,
    }


PRODUCT: Product = Product(
    name="temperature_profile",
    meaning="Air temperature and pressure by height, from the last 30 minutes",
    axes=(HEIGHT,),
    variables=(
        *estimate(
            Variable("temperature_k", "K", 2, "Air temperature", HEIGHT.name, "air_temperature"),
            "temperature_sd_k",
        ),
        *estimate(
            Variable("pressure_hpa", "hPa", 1, "Air pressure", HEIGHT.name, "air_pressure"),
            "pressure_sd_hpa",
        ),
        *WINDOW_EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=lambda retrieval: window_results(PRODUCT, retrieval.profiles, values),
    needs=("radiometer",),
)
