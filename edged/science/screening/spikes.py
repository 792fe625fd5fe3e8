"""Finds spikes, and leaves cloud alone.

Size does not tell them apart: cloud at Payerne moves a channel by 6 K in 5 s. But cloud lasts for
more than one sample, and moves neighbouring channels together.
"""

import numpy as np

from edged.science.periods import Periods
from edged_drivers.blocks import Booleans, Floats

SMALLEST_SPIKE_K = 3.0  # ten times the noise of the noisiest channel (Boeck et al. 2025)
TREND_ALLOWANCE = 2.0  # a step's first or last sample on a steady slope is off by 1.5 of it
CHANNEL_ALLOWANCE = 3.0  # liquid moves 51.26 GHz about twice as much as 31.4 GHz


def spikes(tb_k: Floats, steps: Periods) -> Booleans:
    """For (sample, channel), with channels in order of frequency."""
    found = np.zeros(tb_k.shape, bool)
    by_channel = np.ascontiguousarray(tb_k.T)  # for speed
    most_k, least_k = (end.reduceat(by_channel, steps.first, 1) for end in (np.fmax, np.fmin))
    lively = (most_k - least_k > SMALLEST_SPIKE_K).any(axis=0) & (steps.count >= 3)
    for count in set(steps.count[lively].tolist()):
        rows = steps.first[lively & (steps.count == count), None] + np.arange(count)
        found[rows] = _isolated(tb_k[rows]) | _spectrally_impossible(tb_k[rows])
    return found


def _isolated(tb_k: Floats) -> Booleans:
    """Far from the two nearest samples, which agree. The shape is (step, sample, channel)."""
    count = tb_k.shape[1]
    one_k = tb_k[:, [2, *range(count - 1)]]
    other_k = tb_k[:, [*range(1, count), count - 3]]
    allowed_k = SMALLEST_SPIKE_K + TREND_ALLOWANCE * abs(one_k - other_k)
    return abs(tb_k - (one_k + other_k) / 2) > allowed_k


def _spectrally_impossible(tb_k: Floats) -> Booleans:
    """Far from the step's median, while the channels beside it are not."""
    middle = (~np.isnan(tb_k)).sum(axis=1, keepdims=True) // 2  # NaN sorts last
    departure_k = abs(tb_k - np.take_along_axis(np.sort(tb_k, axis=1), middle, axis=1))
    beside_k = np.full_like(departure_k, np.nan)
    beside_k[..., 1:] = departure_k[..., :-1]
    beside_k[..., :-1] = np.fmax(beside_k[..., :-1], departure_k[..., 1:])
    return departure_k > SMALLEST_SPIKE_K + CHANNEL_ALLOWANCE * beside_k
