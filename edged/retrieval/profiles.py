"""The profile model over the windows that end with each new step."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.science.estimation import Estimate
from edged.science.flags import Flag
from edged.science.guards import CheckedSteps
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged.science.windows import windows
from edged_drivers.blocks import Booleans, Floats, Integers

_STATE = "temperature_k", "relative_humidity_percent"
_STATE_SD = "temperature_sd_k", "relative_humidity_sd_percent"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Profiles:
    model: Model
    frequency_ghz: Floats
    height_m: Floats
    # A row for each window:
    time_s: Floats
    usable: Booleans
    flags: Integers  # Flag
    inputs: Integers  # Input
    left_out: Booleans  # (window, channel or surface value)
    # A row for each usable window:
    surface_hpa: Floats
    outputs: Mapping[str, Floats]  # the model's; empty if no window is usable
    estimate: Estimate | None  # temperatures and then relative humidities; None likewise

    @property
    def has_humidity(self) -> bool:
        return "humidity_profile" in self.model.manifest["products"]


def profiles(
    steps: CheckedSteps, count: int, model: Model, site: Site, *, widening: Floats | None = None
) -> Profiles:
    """For the last `count` steps. `widening`, (step, state), multiplies the model's deviations."""
    manifest = model.manifest
    found = windows(steps, count, manifest["takes"], manifest["input_ranges"])
    outputs: dict[str, Floats] = {}
    refusal = Flag(0) if covers(manifest, site) else Flag.OUTSIDE_MODEL_RANGE
    if found.usable.any() and not refusal:
        try:
            outputs = model.run(window=found.features)
        except ModelError as error:
            log.error("No profiles: %s", error)
            refusal = Flag.MODEL_FAILED
    usable = found.usable & (not refusal)
    refused = found.usable if refusal is Flag.MODEL_FAILED else True
    surface_hpa = found.pressure_hpa[usable]
    surface_hpa[np.isnan(surface_hpa)] = standard_pressure_hpa(site.altitude_m)
    estimate = None
    if outputs:
        mean, sd = (np.hstack([outputs[name] for name in names]) for names in (_STATE, _STATE_SD))
        if widening is not None:
            sd *= widening[usable]
        estimate = Estimate.prior(mean, sd, error_correlation(model))
        outputs |= dict(zip(_STATE_SD, np.hsplit(estimate.sd, 2), strict=True))
    return Profiles(
        model=model,
        frequency_ghz=steps.frequency_ghz,
        height_m=np.array(manifest["height_m"], float),
        time_s=steps.time_s[-count:],
        usable=usable,
        flags=found.flags | refused * int(refusal),
        inputs=found.inputs,
        left_out=found.left_out,
        surface_hpa=surface_hpa,
        outputs=outputs,
        estimate=estimate,
    )


@lru_cache(4)
def error_correlation(model: Model) -> Floats:
    """Of the model's errors in the state. A few samples give chance correlations between distant
    levels, so these are tapered (Houtekamer and Mitchell 2001, Mon. Wea. Rev. 129, 123).
    """
    parameters = model.manifest["parameters"]
    modes = parameters.get("error_modes")
    errors = np.hstack([(modes or parameters["error_samples"])[name] for name in _STATE])
    errors = errors / np.linalg.norm(errors, axis=0).clip(1e-6)
    log_height = np.tile(np.log(np.array(model.manifest["height_m"]) + 100), 2)
    distance = abs(log_height[:, None] - log_height)
    return np.asarray(errors.T @ errors * np.exp(-distance / (20 if modes else 2)), np.float32)
