"""Residuals that last: each channel against what the others predict for it, over the last day.

They need no forecast. They show that a radiometer is off, but not by how much, as a smooth error
looks like weather. So they widen the stated deviations and name the channels, and correct nothing.
"""

from dataclasses import dataclass

import numpy as np

from edged.problems import Problem
from edged.science.days import DAY_S
from edged.science.guards import CheckedSteps
from edged.science.guards.readings import CHANNELS
from edged.science.recent import Recent
from edged_drivers.blocks import Block, Booleans, Floats

MEMORY_S = DAY_S
_EVERY_S = 900
_FEWEST = 2
_WEATHER_LASTS_S = 8 * 3600
# By frequency: the residual of a radiometer in good order that lasts, and the weather's part.
_GHZ = 22.3, 23, 32, 50, 52.5, 53.86, 54.9, 56.5, 65, 70
_LASTING_K = 0.4, 0.35, 0.35, 1.2, 1.2, 0.7, 0.4, 0.3, 0.3, 1.5
_WEATHER_K = 0.4, 0.25, 0.25, 0.5, 0.5, 0.5, 0.4, 0.2, 0.2, 1.0
# A band's root-mean-square residual, as a multiple of the usual: it widens, and then is named.
_WIDENS, _NAMED = 1.0, 1.35
_WIDEST, _FULL_ABOVE_M = 1.5, 500  # near the ground the surface sensors and the scans decide
_OTHER_OFFSET_K = 0.3


@dataclass(frozen=True, kw_only=True, eq=False)
class Residuals(Block):
    kind = "residuals"
    axes = ("frequency_ghz",)

    frequency_ghz: Floats
    residual_k: Floats  # (sample, channel)
    offset_k: Floats  # what had been added to the channels
    lasting_k: Floats  # the mean up to this sample
    excess: Floats  # (sample, band): of the channels for temperature, and of those for humidity


def follow_residuals(
    held: Recent[Residuals], steps: CheckedSteps, calibrated_s: tuple[float, ...]
) -> Floats:
    """Samples the new steps, and gives the excess that holds at each of them."""
    past, ghz = held.joined(), steps.frequency_ghz
    if past and not np.array_equal(past.frequency_ghz, ghz):
        past = None
    residual_k = np.where(steps.left_out[CHANNELS], np.nan, steps.residual_k)
    period = np.where(np.isfinite(residual_k).any(axis=1), steps.time_s // _EVERY_S, -1)
    before = np.maximum.accumulate(np.r_[past.time_s[-1] // _EVERY_S if past else -1, period])
    rows = np.flatnonzero(period > before[:-1])
    new = Residuals(
        time_s=steps.time_s[rows],
        frequency_ghz=ghz,
        residual_k=residual_k[rows].astype(np.float32),
        offset_k=np.nan_to_num(steps.tb_offset_k[rows]).astype(np.float32),
        lasting_k=np.zeros((len(rows), len(ghz)), np.float32),
        excess=np.zeros((len(rows), 2), np.float32),
    )
    samples = Residuals.join([past, new]) if past else new
    if len(rows):
        _judge(samples, len(rows), calibrated_s)
    held.blocks = [samples] if len(samples) else []
    held.keep_after(steps.time_s[-1] - MEMORY_S)
    latest = samples.time_s.searchsorted(steps.time_s, "right")
    is_fresh = np.r_[-np.inf, samples.time_s][latest] > steps.time_s - MEMORY_S
    return np.asarray(np.vstack([[0, 0], samples.excess])[latest * is_fresh])


def widening(excess: Floats, height_m: Floats) -> Floats:
    """(step, state): factors on the deviations of temperature and then of humidity."""
    # A smooth error in one band hardly shows, so either band casts doubt on both quantities.
    share = ((excess.max(axis=1) - _WIDENS) / (_NAMED - _WIDENS)).clip(0, 1)
    aloft = (_WIDEST - 1) * (height_m / _FULL_ABOVE_M).clip(max=1)
    return np.asarray(1 + np.outer(share, np.tile(aloft, 2)), np.float32)


def is_biased(excess: Floats) -> Booleans:
    return np.asarray(excess.max(axis=-1) > _NAMED)


def bias_faults(held: Recent[Residuals]) -> list[Problem]:
    if not (samples := held.joined()) or not is_biased(samples.excess[-1]):
        return []
    ghz, lasting_k = samples.frequency_ghz, samples.lasting_k[-1]
    size = np.nan_to_num(abs(lasting_k)) / np.interp(ghz, _GHZ, _LASTING_K)
    size *= (samples.excess[-1] > _NAMED) @ _bands(ghz)
    named = np.flatnonzero(size > max(_NAMED, size.max() / 2))
    listed = ", ".join(f"{ghz[at]:g} GHz by {lasting_k[at]:+.1f} K" for at in named)
    return [Problem("channel_biased", f"these channels disagree with the others: {listed}")]


def _bands(frequency_ghz: Floats) -> Booleans:
    is_oxygen = (frequency_ghz > 40) & (frequency_ghz < 70)
    return np.array([is_oxygen, ~is_oxygen])


def _judge(samples: Residuals, count: int, calibrated_s: tuple[float, ...]) -> None:
    """Fills in the last samples. A calibration or another offset starts the mean afresh."""
    time_s, ghz, last = samples.time_s, samples.frequency_ghz, np.s_[-count:]
    is_new = np.r_[False, (abs(np.diff(samples.offset_k, axis=0)) > _OTHER_OFFSET_K).any(axis=1)]
    is_new[1:] |= np.diff(np.searchsorted(sorted(calibrated_s), time_s)) > 0
    afresh = np.maximum.accumulate(is_new * np.arange(len(time_s)))
    first = np.maximum(afresh, time_s.searchsorted(time_s - MEMORY_S, "right"))[last]
    # Whole millikelvins add up to the same sum wherever the series was cut.
    terms = np.nan_to_num(samples.residual_k * 1000), np.isfinite(samples.residual_k)
    sums = np.cumulative_sum(np.array(terms, np.int64), axis=1, include_initial=True)
    total_mk, counts = sums[:, last] - sums[:, first]
    lasting_k = total_mk / np.where(counts < _FEWEST, np.nan, 1000 * counts)
    weathers = 1 + (time_s[last] - time_s[first])[:, None] / _WEATHER_LASTS_S
    usual = np.interp(ghz, _GHZ, _LASTING_K) ** 2 + np.interp(ghz, _GHZ, _WEATHER_K) ** 2 / weathers
    squares = np.where(_bands(ghz), (lasting_k**2 / usual)[:, None], np.nan)
    samples.lasting_k[last] = lasting_k
    samples.excess[last] = np.sqrt(np.nansum(squares, 2) / np.isfinite(squares).sum(2).clip(1))
