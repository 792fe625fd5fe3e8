"""Water vapour and liquid water above the station, in one step."""

import numpy as np

from edged.products.common import EXCLUSIONS, estimate, exclusions
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.retrieval.retrieval import Retrieval
from edged.science.guards import SPOILING
from edged.science.inputs import sources
from edged.science.steps import STEP_S


def compute(retrieval: Retrieval) -> Results:
    """A result for each step with samples."""
    steps, model = retrieval.steps[retrieval.steps.samples > 0], retrieval.models.spectrum
    return Results(
        time_s=steps.time_s,
        window_start_s=steps.time_s - STEP_S,
        usable=(steps.findings & SPOILING == 0) & (not retrieval.refusal),
        flags=steps.findings | retrieval.refusal,
        inputs=sources(steps.trusted(model.manifest["takes"])),
        values={
            "iwv_kg_m2": np.maximum(steps.iwv_kg_m2, 0),
            "iwv_sd_kg_m2": steps.iwv_sd_kg_m2,
            # Noise may take it below zero. Cutting that off would bias every mean.
            "lwp_g_m2": steps.lwp_g_m2 - steps.lwp_offset_g_m2,
            "lwp_sd_g_m2": steps.lwp_sd_g_m2,
            "lwp_offset_g_m2": steps.lwp_offset_g_m2,
            **exclusions(steps.left_out, steps.frequency_ghz),
        },
        model=ModelStamp.of(model),
    )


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
    made_from=Retrieval,
    compute=compute,
    needs=("radiometer",),
)
