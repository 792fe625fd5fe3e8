"""The profile model over the windows that end with each new step, corrected by their scans."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.science.atmosphere import HEIGHT_M
from edged.science.derived import vapour_sd
from edged.science.estimation import Estimate
from edged.science.flags import Flag, Input, bits
from edged.science.guards import CheckedSteps
from edged.science.scans.fit import fit
from edged.science.scans.views import Views, in_windows, views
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
    left_out_deg: Floats  # (window, any): scan elevations, padded with NaN
    # A row for each usable window:
    surface_hpa: Floats
    has_barometer: Booleans  # or else the standard atmosphere's pressure stands in
    outputs: Mapping[str, Floats]  # named as the model's; empty if no window is usable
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
    has_barometer = np.isfinite(surface_hpa)
    surface_hpa[~has_barometer] = standard_pressure_hpa(site.altitude_m)
    estimate = prior_of(model, outputs) if outputs else None
    if estimate and widening is not None:
        estimate = replace(estimate, prior_sd=estimate.prior_sd * np.float32(widening[usable]))
    zenith_alone = Profiles(
        model=model,
        frequency_ghz=steps.frequency_ghz,
        height_m=np.array(manifest["height_m"], float),
        time_s=steps.time_s[-count:],
        usable=usable,
        flags=found.flags | refused * int(refusal),
        inputs=found.inputs,
        left_out=found.left_out,
        left_out_deg=np.empty((count, 0)),
        surface_hpa=surface_hpa,
        has_barometer=has_barometer,
        outputs=outputs,
        estimate=estimate,
    )
    after = _with_scans(zenith_alone, views(steps), site)
    return replace(after, outputs=named_outputs(after.estimate, outputs) if after.estimate else {})


def _with_scans(before: Profiles, found: Views, site: Site) -> Profiles:
    prior = before.estimate
    if not (prior and found.rise_k.size and np.array_equal(before.height_m, HEIGHT_M)):
        return before
    in_window = in_windows(found, before.usable)
    frequency_ghz = before.frequency_ghz[found.opaque]
    fitted = fit(prior, in_window, frequency_ghz, before.surface_hpa, site.altitude_m)
    inputs = before.inputs.copy()
    inputs[before.usable] |= fitted.used * int(Input.SCAN)
    left_out = np.zeros((len(inputs), len(found.elevation_deg)), np.bool_)
    left_out[before.usable] = fitted.left_out
    left_out_deg = np.sort(np.where(left_out, found.elevation_deg, np.nan))
    return replace(
        before,
        flags=before.flags | bits(SCAN_ANGLE_EXCLUDED=left_out.any(axis=1)),
        inputs=inputs,
        left_out_deg=left_out_deg[:, : left_out.sum(axis=1).max()],
        estimate=fitted.estimate,
    )


def prior_of(model: Model, outputs: Mapping[str, Floats]) -> Estimate:
    mean, sd = (np.hstack([outputs[name] for name in names]) for names in (_STATE, _STATE_SD))
    return Estimate.prior(mean, sd, error_correlation(model))


def named_outputs(estimate: Estimate, model_outputs: Mapping[str, Floats]) -> dict[str, Floats]:
    """The model's own deviation of absolute humidity changes as the state's errors imply."""
    values = *np.hsplit(estimate.mean, 2), *np.hsplit(estimate.sd, 2)
    sd = np.hstack([model_outputs[name] for name in _STATE_SD])
    before = Estimate.prior(estimate.mean, sd, estimate.correlation)
    factor = vapour_sd(estimate) / vapour_sd(before)
    return {
        **dict(zip(_STATE + _STATE_SD, values, strict=True)),
        "absolute_humidity_sd_g_m3": factor * model_outputs["absolute_humidity_sd_g_m3"],
    }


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
    distance = (log_height[:, None] - log_height) / (10 if modes else 1)
    return np.asarray(errors.T @ errors * np.exp(-(distance**2) / 2), np.float32)
