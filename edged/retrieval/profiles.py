"""The profile model over the windows that end with each new step."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.science.flags import Flag
from edged.science.guards import CheckedSteps
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged.science.windows import windows
from edged_drivers.blocks import Booleans, Floats, Integers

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


def profiles(steps: CheckedSteps, count: int, model: Model, site: Site) -> Profiles:
    """For the last `count` steps."""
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
    )
