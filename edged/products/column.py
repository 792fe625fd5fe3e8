"""Water vapour, liquid water and the cloud base above the station, in one step."""

import numpy as np

from edged.products.common import EXCLUSIONS, estimate, exclusions
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.retrieval.residuals import is_biased
from edged.retrieval.retrieval import Retrieval
from edged.science.flags import bits
from edged.science.guards import SPOILING
from edged.science.infrared import cloud_base
from edged.science.inputs import sources
from edged.science.steps import STEP_S
from edged_drivers.blocks import Floats

OPAQUE_G_M2 = 30  # such cloud lets through 1 % of the infrared (Stephens 1978)
BROKEN_SD_K = 5  # a step whose infrared varies more has also seen the sky between clouds


def compute(retrieval: Retrieval) -> Results | None:
    """A result for each step with samples, if the radiometer has the channels for it."""
    sampled, model = retrieval.steps.samples > 0, retrieval.models.spectrum
    if PRODUCT.name not in model.manifest["products"]:
        return None
    steps = retrieval.steps[sampled]
    biased = bits(CHANNEL_BIASED=is_biased(retrieval.excess))
    return Results(
        time_s=steps.time_s,
        window_start_s=steps.time_s - STEP_S,
        usable=(steps.findings & SPOILING == 0) & (not retrieval.refusal),
        flags=(retrieval.steps.findings | biased)[sampled] | retrieval.refusal,
        inputs=sources(steps.trusted([*model.manifest["takes"], "infrared_k"])),
        values={
            "iwv_kg_m2": np.maximum(steps.iwv_kg_m2, 0),
            "iwv_sd_kg_m2": steps.iwv_sd_kg_m2,
            # Noise may take it below zero. Cutting that off would bias every mean.
            "lwp_g_m2": steps.lwp_g_m2 - steps.lwp_offset_g_m2,
            "lwp_sd_g_m2": steps.lwp_sd_g_m2,
            "lwp_offset_g_m2": steps.lwp_offset_g_m2,
            **{name: values[sampled] for name, values in _cloud_base(retrieval).items()},
            **exclusions(steps.left_out, steps.frequency_ghz),
        },
        model=ModelStamp.of(model),
    )


def _cloud_base(retrieval: Retrieval) -> dict[str, Floats]:
    """For each new step. It needs opaque cloud, the infrared and a profile."""
    steps = retrieval.steps
    values = {variable.name: np.full(len(steps), np.nan) for variable in _CLOUD_BASE}
    opaque = steps.lwp_g_m2 - steps.lwp_offset_g_m2 > OPAQUE_G_M2 + steps.lwp_sd_g_m2
    # A single reading has no spread, but the one before it also shows broken cloud.
    sky_sd_k = np.where(steps.infrared_sd_k > 0, steps.infrared_sd_k, steps.sky_change_k)
    opaque &= np.isfinite(steps.sky_k) & ~(sky_sd_k > BROKEN_SD_K)
    # The profiles' own products report their failure, which must not cost the rest of the column.
    try:
        profiles = retrieval.profiles
    except Exception:
        return values
    if (rows := opaque & profiles.usable).any():
        outputs = {name: each[rows[profiles.usable]] for name, each in profiles.outputs.items()}
        found = cloud_base(steps.sky_k[rows], sky_sd_k[rows], profiles.height_m, outputs)
        for name, each in found.items():
            values[name][rows] = each
    return values


_CLOUD_BASE = (
    *estimate(
        Variable("cloud_base_m", "m", 0, "Height of the base of opaque cloud, by the infrared"),
        "cloud_base_sd_m",
    ),
    *estimate(
        Variable("cloud_base_temperature_k", "K", 1, "Temperature of that cloud base"),
        "cloud_base_temperature_sd_k",
    ),
)

PRODUCT: Product = Product(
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
        *_CLOUD_BASE,
        *EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=compute,
    needs=("radiometer",),
)
