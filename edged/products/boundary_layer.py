"""The surface inversion and the mixing height, from the temperature profile."""

from edged.products.common import WINDOW_EXCLUSIONS, estimate, window_results
from edged.products.product import Product, Variable
from edged.retrieval.profiles import Profiles
from edged.retrieval.retrieval import Retrieval
from edged.science.boundary_layer import boundary_layer_with_sd
from edged_drivers.blocks import Floats

_ESTIMATES = (
    estimate(
        Variable("surface_inversion_k", "K", 1, "Strength of the surface inversion, 0 if none"),
        "surface_inversion_sd_k",
    ),
    estimate(
        Variable("surface_inversion_top_m", "m", 0, "Top of the surface inversion, 0 if none"),
        "surface_inversion_top_sd_m",
    ),
    estimate(
        Variable(
            "mixing_height_m",
            "m",
            0,
            "Height to which air from the ground rises, by the parcel method",
            standard_name="atmosphere_boundary_layer_thickness",
        ),
        "mixing_height_sd_m",
    ),
)


def values(profiles: Profiles) -> dict[str, Floats]:
    assert profiles.estimate
    found, spreads = boundary_layer_with_sd(profiles.height_m, profiles.estimate)
    return {
        **{value.name: getattr(found, value.name) for value, _ in _ESTIMATES},
        **{sd.name: getattr(spreads, value.name) for value, sd in _ESTIMATES},
    }


PRODUCT: Product = Product(
    name="boundary_layer",
    meaning="The surface inversion and the mixing height, from the last 30 minutes",
    variables=(*(variable for pair in _ESTIMATES for variable in pair), *WINDOW_EXCLUSIONS),
    made_from=Retrieval,
    compute=lambda retrieval: window_results(PRODUCT, retrieval.profiles, values),
    needs=("radiometer",),
)
