"""Water vapour and liquid water above the station, in one step."""

import numpy as np

from edged.products.common import EXCLUSIONS, estimate
from edged.products.product import Product, Variable
from edged.science.guards import CheckedSteps
from edged_drivers.blocks import Floats

PRODUCT = Product(
    name="column",
    meaning="Water vapour and cloud liquid above the station, in one 90 s step",
    variables=(
        *estimate(
            Variable(
                "iwv_kg_m2",
                "kg m-2",
                2,
                "Integrated water vapour",
                standard_name="atmosphere_mass_content_of_water_vapor",
            ),
            "iwv_sd_kg_m2",
        ),
        *estimate(
            Variable(
                "lwp_g_m2",
                "g m-2",
                1,
                "Liquid water path, less its clear-sky offset",
                standard_name="atmosphere_mass_content_of_cloud_liquid_water",
            ),
            "lwp_sd_g_m2",
        ),
        Variable("lwp_offset_g_m2", "g m-2", 1, "The clear-sky offset that was subtracted"),
        *EXCLUSIONS,
    ),
)


def values(steps: CheckedSteps) -> dict[str, Floats]:
    return {
        "iwv_kg_m2": np.maximum(steps.iwv_kg_m2, 0),
        "iwv_sd_kg_m2": steps.iwv_sd_kg_m2,
        # Noise may take it below zero. Cutting that off would bias every mean.
        "lwp_g_m2": steps.lwp_g_m2 - steps.lwp_offset_g_m2,
        "lwp_sd_g_m2": steps.lwp_sd_g_m2,
        "lwp_offset_g_m2": steps.lwp_offset_g_m2,
    }
