"""All guards, in their order."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np

from edged.science.features import named, outside
from edged.science.flags import ChannelFlag, Flag, bits
from edged.science.guards import clear_sky, radome, rain, readings, spectrum
from edged.science.guards.readings import CHANNELS, SENSORS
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
class CheckedSteps(Steps, readings.Readings, rain.Rain, radome.Radome, clear_sky.ClearSky):
    """Steps as measured, with what the guards found and what they remember."""

    kind = "checked_steps"

    findings: Integers  # Flag
    left_out: Booleans  # (step, input): missing or faulty, in a step with samples
    residual_k: Floats  # (step, channel): measured less predicted; NaN if spoiled or not checked
    iwv_kg_m2: Floats
    iwv_sd_kg_m2: Floats
    lwp_g_m2: Floats  # before the offset is taken off
    lwp_sd_g_m2: Floats

    def trusted(self, names: Iterable[str]) -> dict[str, Floats]:
        """Fields by name, with NaN for the values that were left out."""
        kept = np.where(self.left_out, np.nan, readings.inputs_of(self))
        values = self.columns() | named(kept[CHANNELS], kept[SENSORS])
        return {name: values[name] for name in names}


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
    sampled = steps.samples > 0
    measured = readings.inputs_of(steps)
    latest = readings.follow(past, steps.time_s, measured)
    frozen = readings.frozen(steps, latest)
    faulty = readings.faulty(steps, latest, altitude_m) & ~frozen[:, None]
    plausible = np.where(faulty, np.nan, measured)
    examined = spectrum.examine(plausible, model.predict if model else None)
    trusted = np.where(examined.rejected, np.nan, plausible)
    by_name = named(trusted[CHANNELS], trusted[SENSORS])
    lwp_g_m2 = examined.outputs["lwp_g_m2"]
    tested, heavy = np.isfinite(lwp_g_m2), lwp_g_m2 > HEAVY_CLOUD_G_M2

    rains, findings = rain.follow(
        past, steps.time_s, steps.flags, sampled, examined.consistent & ~frozen, lwp_g_m2
    )
    findings |= bits(
        FROZEN_SIGNAL=frozen,
        MISSING_INPUT=sampled & ~spectrum.enough_channels(plausible),
        INCONSISTENT_SPECTRUM=tested & ~examined.consistent,
        HEAVY_CLOUD=heavy,
        OUTSIDE_MODEL_RANGE=sampled & ~heavy & outside(by_name, model.ranges if model else {}),
        SPECTRUM_NOT_CHECKED=sampled & (model is None),
    )
    sound = sampled & (findings & SPOILING == 0)
    since_rain_s = steps.time_s - rains.rained_s
    clear = clear_sky.follow(past, steps, sound & ~(since_rain_s <= radome.PATIENCE_S), lwp_g_m2)
    residual_k = (measured - examined.outputs["expected"])[CHANNELS]
    dome = radome.follow(
        past,
        since_rain_s=since_rain_s,
        sampled=sampled,
        sound=sound,
        liquid_g_m2=lwp_g_m2 - clear.lwp_offset_g_m2,
        low_echo=clear_sky.low_echo(steps),
        residual_k=residual_k,
        sd_k=examined.outputs["sd"][CHANNELS],
    )
    good = (sound & ~dome.wet)[:, None]
    # Under rain or a film, dropping a channel may hide the cause but names no fault.
    left_out = sampled[:, None] & np.isnan(np.where(good, trusted, plausible))
    failed = examined.rejected[CHANNELS] | ~examined.consistent[:, None]
    columns: dict[str, Any] = {name: examined.outputs[name] for name in spectrum.COLUMNS}
    return CheckedSteps(
        **_with_spectral_bit(steps, tested[:, None] & ~np.isnan(plausible[CHANNELS]), failed),
        **vars(latest) | vars(rains) | vars(clear) | vars(dome) | columns,
        findings=findings
        | exclusion_flags(left_out)
        | bits(WET_RADOME=dome.wet & (since_rain_s > 0)),
        left_out=left_out,
        residual_k=np.where(good, residual_k, np.nan),
    )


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
