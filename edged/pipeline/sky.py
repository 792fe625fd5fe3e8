"""From steps to the radiometer's four products."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.products import column, humidity_profile, stability, temperature_profile
from edged.products.common import HEIGHT, exclusions
from edged.products.product import ModelStamp, Product, Results
from edged.science.flags import Flag
from edged.science.guards import MEMORY_S, SPOILING, CheckedSteps, check
from edged.science.guards.inputs import CHANNELS, SENSORS
from edged.science.site import Site
from edged.science.steps import STEP_S, WINDOW_S, Steps
from edged.science.thermodynamics import standard_pressure_hpa
from edged.science.windows import sources, windows
from edged_drivers.blocks import Floats

__all__ = ["PAST_S", "CheckedSteps", "retrieve"]

PAST_S = max(MEMORY_S, WINDOW_S)

_WINDOW_PRODUCTS = (humidity_profile.PRODUCT, temperature_profile.PRODUCT, stability.PRODUCT)

log = logging.getLogger(__name__)


def retrieve(
    past: CheckedSteps | None, steps: Steps, models: Mapping[str, Model], site: Site
) -> tuple[CheckedSteps, dict[str, Results]]:
    """One or more new steps as checked, and their results by product.

    `past` holds the checked steps of the last PAST_S seconds. `column` has a result for each step
    with samples, and is left out if there is none; the other products have one for each step.
    """
    if past and not np.array_equal(past.frequency_ghz, steps.frequency_ghz):
        past = None
    checked, refusal = _check(past, steps, models["spectrum"], site)
    recent = CheckedSteps.join([past, checked]) if past else checked
    results = _profiles(recent, len(checked), models["profile"], site)
    if sampled := checked[checked.samples > 0]:
        results[column.PRODUCT.name] = _column(sampled, models["spectrum"], refusal)
    return checked, results


def _check(
    past: CheckedSteps | None, steps: Steps, model: Model, site: Site
) -> tuple[CheckedSteps, Flag]:
    """The checked steps, and why the spectrum model had no part in that, if it had none."""
    refusal = Flag.OUTSIDE_MODEL_RANGE
    if covers(model.manifest, site):
        try:
            ranges = model.manifest["input_ranges"]
            return check(past, steps, model.run, ranges, site.altitude_m), Flag(0)
        except ModelError as error:
            log.error("No column, and no check of the spectrum: %s", error)
            refusal = Flag.MODEL_FAILED
    return check(past, steps, None, {}, site.altitude_m), refusal


def _column(steps: CheckedSteps, model: Model, refusal: Flag) -> Results:
    trusted = steps.trusted_inputs()
    return Results(
        time_s=steps.time_s,
        window_start_s=steps.time_s - STEP_S,
        usable=(steps.findings & SPOILING == 0) & (not refusal),
        flags=steps.findings | refusal,
        inputs=sources(trusted[CHANNELS], trusted[SENSORS]),
        values=column.values(steps) | exclusions(steps.left_out, steps.frequency_ghz),
        model=ModelStamp.of(model),
    )


def _profiles(steps: CheckedSteps, count: int, model: Model, site: Site) -> dict[str, Results]:
    found = windows(steps, count, model.manifest["input_ranges"])
    values: dict[str, Floats] = {}
    refusal = Flag(0) if covers(model.manifest, site) else Flag.OUTSIDE_MODEL_RANGE
    if found.usable.any() and not refusal:
        try:
            profile = model.run(window=found.features)
        except ModelError as error:
            log.error("No profiles: %s", error)
            refusal = Flag.MODEL_FAILED
        else:
            surface_hpa = found.pressure_hpa[found.usable]
            surface_hpa[np.isnan(surface_hpa)] = standard_pressure_hpa(site.altitude_m)
            values = humidity_profile.values(profile) | temperature_profile.values(profile)
            values |= stability.values(profile, surface_hpa, model.manifest)
    refused = found.usable if refusal is Flag.MODEL_FAILED else True
    common = Results(
        time_s=steps.time_s[-count:],
        window_start_s=steps.time_s[-count:] - WINDOW_S,
        usable=found.usable & (not refusal),
        flags=found.flags | refused * int(refusal),
        inputs=found.inputs,
        values=exclusions(found.left_out, steps.frequency_ghz),
        axes={HEIGHT.name: np.array(model.manifest["height_m"], float)},
        model=ModelStamp.of(model),
    )
    return {product.name: _filled(common, product, values) for product in _WINDOW_PRODUCTS}


def _filled(common: Results, product: Product, usable_values: Mapping[str, Floats]) -> Results:
    """The product's results, from values that have a row for each usable time."""
    axes = {axis.name: common.axes[axis.name] for axis in product.axes}
    values = dict(common.values)
    for variable in product.variables:
        if variable.name not in values:
            shape = (len(common.time_s), *map(len, axes.values()))
            values[variable.name] = np.full(shape, np.nan, np.float32)
            values[variable.name][common.usable] = usable_values.get(variable.name, np.nan)
    return replace(common, values=values, axes=axes)
