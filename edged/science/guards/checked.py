"""All guards, in their order."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from edged.science import stuck_sensors
from edged.science.features import named, outside
from edged.science.flags import ChannelFlag, Flag, bits
from edged.science.guards import evidence, rain, readings, spectrum, water, witnesses
from edged.science.guards.readings import CHANNELS, SENSORS
from edged.science.guards.water import HEAVY_CLOUD_G_M2
from edged.science.steps import STEP_S, SURFACE, Steps
from edged_drivers.blocks import Booleans, Floats, Integers

MEMORY_S = 3600  # after a longer silence the guards start afresh
NEW_CALIBRATION_K = 0.5  # a larger change of a channel's offset moves the liquid path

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
class CheckedSteps(Steps, stuck_sensors.Readings, evidence.Evidence, rain.Rain, water.Water):
    """Steps as measured, with what the guards found and what they remember."""

    kind = "checked_steps"

    findings: Integers  # Flag
    left_out: Booleans  # (step, input): missing or faulty, in a step with samples
    believed: Floats  # (step, input): NaN if left out
    residual_k: Floats  # (step, channel): measured less predicted; NaN if spoiled or not checked
    residual_sd_k: Floats  # (step, channel): of that prediction
    iwv_kg_m2: Floats
    iwv_sd_kg_m2: Floats
    lwp_g_m2: Floats  # before the offset is taken off
    lwp_sd_g_m2: Floats

    def trusted(self, names: Iterable[str]) -> dict[str, Floats]:
        """Fields by name, with NaN for the values that were left out."""
        blind = self.radar_misses[:, None] >= witnesses.BLIND_STEPS
        values = named(
            self.believed[CHANNELS],
            self.believed[SENSORS],
            infrared_k=self.sky_k,
            radar_dbz=np.where(blind, np.nan, self.radar_dbz),
        )
        return {name: values[name] if name in values else getattr(self, name) for name in names}


def check(
    past: CheckedSteps | None,
    steps: Steps,
    model: spectrum.SpectrumModel | None,
    altitude_m: float,
) -> CheckedSteps:
    """Check one or more steps. Without a model, the guards that need none still run."""
    before_s = past.time_s[-1] if past else -np.inf
    afresh = np.diff(steps.time_s, prepend=before_s) >= MEMORY_S
    bounds = sorted({0, *np.flatnonzero(afresh).tolist(), len(steps)})
    runs = [
        _check(None if afresh[first] else past, steps[first:end], model, altitude_m)
        for first, end in pairwise(bounds)
    ]
    return CheckedSteps.join(runs)


def _check(
    past: CheckedSteps | None,
    steps: Steps,
    model: spectrum.SpectrumModel | None,
    altitude_m: float,
) -> CheckedSteps:
    sampled, ranges = steps.samples > 0, model.ranges if model else {}
    latest = stuck_sensors.follow(past, steps.time_s, readings.inputs_of(steps))
    frozen = readings.frozen(steps, latest)
    filled = _with_readings_before(past, steps)
    measured = readings.inputs_of(filled)
    implausible = readings.implausible(measured, altitude_m, ranges)
    faulty = (implausible | readings.stuck(steps, latest)) & ~frozen[:, None]
    plausible = np.where(faulty, np.nan, measured)
    doubts, examined = _examine(past, steps, plausible, implausible, model)
    plausible[evidence.distrusted(doubts)] = np.nan
    trusted = np.where(examined.rejected, np.nan, plausible)
    by_name = named(trusted[CHANNELS], trusted[SENSORS])
    lwp_g_m2 = examined.outputs["lwp_g_m2"]
    tested, heavy = np.isfinite(examined.outputs["sd"][:, 0]), lwp_g_m2 > HEAVY_CLOUD_G_M2

    rains, findings = rain.follow(
        past, steps.time_s, steps.flags, sampled, examined.consistent & ~frozen, lwp_g_m2
    )
    findings |= bits(
        FROZEN_SIGNAL=frozen,
        MISSING_INPUT=sampled & ~spectrum.enough_channels(plausible),
        INCONSISTENT_SPECTRUM=tested & ~examined.consistent,
        HEAVY_CLOUD=heavy,
        OUTSIDE_MODEL_RANGE=sampled & ~heavy & outside(by_name, ranges),
        SPECTRUM_NOT_CHECKED=sampled & (model is None),
    )
    sound = sampled & (findings & SPOILING == 0)
    since_rain_s = steps.time_s - rains.rained_s
    residual_k = (measured - examined.outputs["expected"])[CHANNELS]
    outputs = dict(examined.outputs)
    if not (model and model.has_column):
        outputs |= dict.fromkeys(spectrum.COLUMNS, np.full_like(lwp_g_m2, np.nan))
    moved = abs(steps.tb_offset_k - _before(past, steps, "tb_offset_k")) > NEW_CALIBRATION_K
    liquid = water.follow(
        past,
        filled,
        trusted=trusted,
        outputs=outputs,
        residual_k=residual_k,
        sound=sound,
        since_rain_s=since_rain_s,
        recalibrated=moved.any(axis=1) | (findings & Flag.MAINTENANCE != 0),
    )
    good = (sound & ~liquid.wet)[:, None]
    # Under rain or a film, dropping a channel may hide the cause but names no fault.
    believed = np.where(good, trusted, plausible)
    left_out = sampled[:, None] & np.isnan(believed)
    failed = (examined.rejected | evidence.distrusted(doubts))[CHANNELS]
    failed |= ~examined.consistent[:, None]
    columns: dict[str, Any] = {name: outputs[name] for name in spectrum.COLUMNS}
    unbelieved = np.isfinite(filled.infrared_k) & np.isnan(liquid.sky_k)
    return CheckedSteps(
        **_with_spectral_bit(
            steps, tested[:, None] & ~(faulty | np.isnan(measured))[CHANNELS], failed
        ),
        **vars(latest) | vars(doubts) | vars(rains) | vars(liquid) | columns,
        findings=findings
        | exclusion_flags(left_out)
        | bits(WET_RADOME=liquid.wet & (since_rain_s != 0), INFRARED_EXCLUDED=unbelieved),
        left_out=left_out,
        believed=believed,
        residual_k=np.where(good, residual_k, np.nan),
        residual_sd_k=examined.outputs["sd"][CHANNELS],
    )


def _before(past: CheckedSteps | None, steps: Steps, name: str) -> Floats:
    """For each step, a field of the step before it. The first of all stands in for its own."""
    values = getattr(steps, name)
    return np.concatenate([getattr(past, name)[-1:] if past else values[:1], values[:-1]])


def _with_readings_before(past: CheckedSteps | None, steps: Steps) -> Steps:
    """A scanning instrument may read its other sensors just before the step of its zenith view."""
    before = partial(_before, past, steps)
    follows = before("time_s") == steps.time_s - STEP_S
    changes: dict[str, Any] = {
        name: np.where(follows & np.isnan(getattr(steps, name)), before(name), getattr(steps, name))
        for name in (*SURFACE, "infrared_k")
    }
    return replace(steps, **changes)


def _examine(
    past: CheckedSteps | None,
    steps: Steps,
    inputs: Floats,
    implausible: Booleans,
    model: spectrum.SpectrumModel | None,
) -> tuple[evidence.Evidence, spectrum.Examined]:
    """Each step is first judged alone, so that a distrusted input can show that it is mended."""
    predict = model.predict if model else None
    alone = spectrum.examine(inputs, predict)
    most_g_m2 = np.where(steps.flags & Flag.RAIN, rain.RAINLESS_G_M2, HEAVY_CLOUD_G_M2)
    fair = alone.consistent & ~(alone.outputs["lwp_g_m2"] > most_g_m2)
    fair &= steps.flags & (SPOILING ^ Flag.RAIN) == 0
    doubts = evidence.follow(past, steps.frequency_ghz, inputs, implausible, alone, fair)
    out = evidence.distrusted(doubts)
    again = np.asarray((out & ~np.isnan(inputs) & ~alone.rejected).any(axis=1))
    return doubts, spectrum.without(alone, np.where(out, np.nan, inputs), again, predict)


def exclusion_flags(left_out: Booleans) -> Integers:
    return bits(
        CHANNEL_EXCLUDED=left_out[CHANNELS].any(axis=1),
        SURFACE_EXCLUDED=left_out[SENSORS].any(axis=1),
    )


def _with_spectral_bit(steps: Steps, tested: Booleans, failed: Booleans) -> dict[str, Any]:
    """The steps' fields, with E-PROFILE's spectral test filled in."""
    bit = int(ChannelFlag.SPECTRAL_CONSISTENCY_ABOVE_THRESHOLD)
    flag, status = steps.quality_flag | bit, steps.quality_flag_status | bit
    return {field.name: getattr(steps, field.name) for field in fields(Steps)} | {
        "quality_flag": np.where(tested & failed, flag, flag ^ bit),
        "quality_flag_status": np.where(tested, status ^ bit, status),
    }
