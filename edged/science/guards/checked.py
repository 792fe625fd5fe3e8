"""All guards, in their order."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np

from edged.science.flags import ChannelFlag, Flag
from edged.science.guards import clear_sky, inputs, rain, spectrum
from edged.science.guards.inputs import SURFACE
from edged.science.steps import Steps
from edged_drivers.blocks import Booleans, Floats, Integers

MEMORY_S = 3600  # after a longer silence the guards start afresh
HEAVY_CLOUD_G_M2 = 1000  # raindrops scatter, which the models do not know

SPOILING = (
    Flag.RAIN
    | Flag.RADAR_PRECIPITATION
    | Flag.WET_RADOME
    | Flag.SUN_IN_BEAM
    | Flag.MAINTENANCE
    | Flag.HEAVY_CLOUD
    | Flag.FROZEN_SIGNAL
    | Flag.INCONSISTENT_SPECTRUM
    | Flag.OUTSIDE_MODEL_RANGE
    | Flag.MISSING_INPUT
)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckedSteps(Steps, inputs.Readings, rain.RainSensor, rain.Radome, clear_sky.ClearSky):
    """Steps as measured, with what the guards found and what they remember."""

    kind = "checked_steps"

    findings: Integers  # Flag
    left_out: Booleans  # (step, input): missing or faulty, in a step with samples
    residual_k: Floats  # (step, channel): measured less predicted; NaN if spoiled or not checked
    iwv_kg_m2: Floats
    iwv_sd_kg_m2: Floats
    lwp_g_m2: Floats  # before the offset is taken off
    lwp_sd_g_m2: Floats
    latest_lwp_g_m2: Floats

    def trusted_inputs(self) -> Floats:
        """(step, input), with NaN for those left out."""
        return np.where(self.left_out, np.nan, inputs.inputs_of(self))


def check(
    past: CheckedSteps | None,
    steps: Steps,
    predict: spectrum.Predict | None,
    ranges: Mapping[str, tuple[float, float]],
    altitude_m: float,
) -> CheckedSteps:
    """Check one or more steps. Without `predict`, the guards that need no model still run."""
    before_s = past.time_s[-1] if past else -np.inf
    afresh = np.diff(steps.time_s, prepend=before_s) >= MEMORY_S
    bounds = sorted({0, *np.flatnonzero(afresh).tolist(), len(steps)})
    runs = [
        _check(None if afresh[first] else past, steps[first:end], predict, ranges, altitude_m)
        for first, end in pairwise(bounds)
    ]
    return CheckedSteps.join(runs)


def _check(
    past: CheckedSteps | None,
    steps: Steps,
    predict: spectrum.Predict | None,
    ranges: Mapping[str, tuple[float, float]],
    altitude_m: float,
) -> CheckedSteps:
    sampled = steps.samples > 0
    measured = inputs.inputs_of(steps)
    readings = inputs.follow(past, steps.time_s, measured)
    frozen = inputs.frozen(steps, readings)
    faulty = inputs.faulty(steps, readings, altitude_m) & ~frozen[:, None]
    plausible = np.where(faulty, np.nan, measured)
    examined = spectrum.examine(plausible, predict)
    trusted = np.where(examined.rejected, np.nan, plausible)
    left_out = np.isnan(trusted) & sampled[:, None]
    lwp_g_m2 = examined.outputs["lwp_g_m2"]
    tested = np.isfinite(lwp_g_m2)

    findings = steps.flags | _bits(
        FROZEN_SIGNAL=frozen,
        MISSING_INPUT=sampled & ~spectrum.enough_channels(plausible),
        INCONSISTENT_SPECTRUM=tested & ~examined.consistent,
        HEAVY_CLOUD=lwp_g_m2 > HEAVY_CLOUD_G_M2,
        OUTSIDE_MODEL_RANGE=sampled & inputs.outside(trusted, ranges),
        SPECTRUM_NOT_CHECKED=sampled & (predict is None),
    )
    findings, sensor = _believe_rain(past, findings, sampled, lwp_g_m2)

    channels = slice(-len(SURFACE))
    residual_k = (measured - examined.outputs["expected"])[:, channels]
    latest_g_m2 = inputs.held(past.latest_lwp_g_m2[-1] if past else np.nan, lwp_g_m2)
    radome = rain.follow_radome(
        past,
        time_s=steps.time_s,
        rain=findings & Flag.RAIN != 0,
        sampled=sampled,
        sound=sampled & (findings & SPOILING == 0),
        lwp_change_g_m2=lwp_g_m2 - latest_g_m2[:-1],
        residual_k=residual_k,
        sd_k=examined.outputs["sd"][:, channels],
    )
    findings = findings | _bits(WET_RADOME=radome.wetted_s < steps.time_s)
    good = sampled & (findings & SPOILING == 0)
    # Under rain or a film, dropping a channel may hide the cause but names no fault.
    left_out &= good[:, None] | ~examined.rejected
    failed = examined.rejected[:, channels] | ~examined.consistent[:, None]
    return CheckedSteps(
        **_with_spectral_bit(steps, tested[:, None] & ~np.isnan(plausible[:, channels]), failed),
        **vars(readings) | vars(sensor) | vars(radome),
        **vars(clear_sky.follow(past, steps, good, lwp_g_m2)),
        **{name: examined.outputs[name] for name in spectrum.COLUMNS},
        findings=findings | exclusion_flags(left_out),
        left_out=left_out,
        residual_k=np.where(good[:, None], residual_k, np.nan),
        latest_lwp_g_m2=latest_g_m2[1:],
    )


def exclusion_flags(left_out: Booleans) -> Integers:
    channels, surface = np.split(left_out, [-len(SURFACE)], axis=1)
    return _bits(CHANNEL_EXCLUDED=channels.any(axis=1), SURFACE_EXCLUDED=surface.any(axis=1))


def _believe_rain(
    past: CheckedSteps | None, findings: Integers, sampled: Booleans, lwp_g_m2: Floats
) -> tuple[Integers, rain.RainSensor]:
    """The findings with RAIN wherever the radar or a credible sensor reports it."""
    reported = findings & Flag.RAIN != 0
    by_radar = findings & Flag.RADAR_PRECIPITATION != 0
    clean_g_m2 = np.where(findings & (SPOILING ^ Flag.RAIN), np.nan, lwp_g_m2)
    sensor = rain.follow_sensor(past, reported, sampled, clean_g_m2)
    stuck = sensor.false_rain_s >= rain.STUCK_S
    raining = by_radar | (reported & (~stuck | (lwp_g_m2 > rain.MAY_RAIN_G_M2)))
    return findings & ~int(Flag.RAIN) | _bits(RAIN=raining, RAIN_SENSOR_STUCK=stuck), sensor


def _with_spectral_bit(steps: Steps, tested: Booleans, failed: Booleans) -> dict[str, Any]:
    """The steps' fields, with E-PROFILE's spectral test filled in."""
    bit = int(ChannelFlag.SPECTRAL_CONSISTENCY_ABOVE_THRESHOLD)
    flag, status = steps.quality_flag | bit, steps.quality_flag_status | bit
    return {field.name: getattr(steps, field.name) for field in fields(Steps)} | {
        "quality_flag": np.where(tested & failed, flag, flag ^ bit),
        "quality_flag_status": np.where(tested, status ^ bit, status),
    }


def _bits(**found: Booleans) -> Integers:
    return np.asarray(sum(rows * int(Flag[name]) for name, rows in found.items()), np.int64)
