"""A forecast as one more measurement of the profile: Rodgers (2000), chapter 4.

The measurements are means over overlapping layers. So their number and their errors do not depend
on the model's levels, and the fine structure that the scans found is left alone.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edged.science.atmosphere import thickness_m
from edged.science.estimation import Estimate, update_with
from edged_drivers.blocks import Booleans, Floats

LAYERS_M = (0, 500, 1100, 1800, 2500, 3300, 4200, 5200, 6300, 7400, 8400, 9200, 10_000)

# The errors that are assumed of a forecast against a sonde, by height, in its first hours. They
# are on the large side, as trusting a forecast too much costs more than trusting it too little.
_SD_K = (0, 1500, 3000, 8000, 10_000), (1.8, 1.25, 1.1, 1.1, 0.8)
_SD_PERCENT = (0, 1500, 3000), (20, 18, 20)
_FIRST_HOURS, _GROWTH_PER_H = 12, 0.015
# ICON-D2's forecasts for one time differ in layers some 700 m deep, and a warm layer is a dry one.
# A quarter of the variance is given to the whole air mass, which such differences cannot show.
_SHALLOW_M, _DEEP_M, _DEEP_SHARE = 700, 4000, 0.25
_WARM_WITH_MOIST = -0.2

# The instruments know the means of deep layers best, so these test a forecast.
_TESTED_M = (0, 1500), (1500, 5000), (0, 5000), (0, 11_000)
DOUBTED_SD, REJECTED_SD = 2.6, 4.2
_UNKNOWN_VARIANCE = 1e10


@dataclass(frozen=True, kw_only=True)
class Analysis:
    estimate: Estimate
    is_doubted: Booleans  # the forecast had less weight
    is_rejected: Booleans  # it had none


def analyse(instruments: Estimate, forecast: Floats, lead_h: Floats, height_m: Floats) -> Analysis:
    """`forecast` is (case, state): temperatures and then relative humidities, NaN if unknown."""
    heights = tuple(height_m.tolist())
    layers, errors, tests = layer_model(heights)
    departure = forecast - instruments.mean
    is_missing = (np.isnan(departure)[:, None].astype(np.float32) @ layers.T)[:, 0] > 0
    innovation = (np.nan_to_num(departure)[:, None] @ layers.T)[:, 0] * ~is_missing
    growth = (1 + _GROWTH_PER_H * (lead_h - _FIRST_HOURS).clip(0)) ** 2

    weights = (tests * ~is_missing[:, None]).astype(np.float32)
    cross = instruments.covariance_with(layers)
    spread = cross @ layers.T
    variance = (weights @ spread * weights).sum(axis=2)
    variance += growth[:, None] * (weights @ errors * weights).sum(axis=2)
    surprise = abs((weights * innovation[:, None]).sum(axis=2)) / np.sqrt(variance + 1e-9)
    surprise = surprise.max(axis=1)
    is_rejected = (surprise > REJECTED_SD) | is_missing.all(axis=1)
    is_missing |= is_rejected[:, None]

    noise = errors * (growth * (surprise / DOUBTED_SD).clip(1) ** 6)[:, None, None]
    noise += is_missing[:, None] * (_UNKNOWN_VARIANCE * np.eye(len(layers)))
    return Analysis(
        estimate=update_with(instruments, cross, spread + noise, innovation * ~is_missing),
        is_doubted=(surprise > DOUBTED_SD) & ~is_rejected,
        is_rejected=is_rejected,
    )


def hats(centres_m: tuple[float, ...], height_m: Floats) -> Floats:
    """(centre, height): 1 at each centre, falling to 0 at its neighbours."""
    return np.array([np.interp(height_m, centres_m, one) for one in np.eye(len(centres_m))])


def correlation(height_m: Floats) -> Floats:
    """Of a forecast's errors in one quantity."""
    apart_m = abs(height_m[:, None] - height_m)
    shallow, deep = np.exp(-apart_m / _SHALLOW_M), np.exp(-apart_m / _DEEP_M)
    return np.asarray(shallow + _DEEP_SHARE * (deep - shallow))


@lru_cache(4)
def layer_model(heights_m: tuple[float, ...]) -> tuple[Floats, Floats, Floats]:
    """The layers' weights on the state, the covariance of their errors, and the tests' weights."""
    height_m, centre_m = np.array(heights_m), np.array(LAYERS_M, float)
    means = hats(LAYERS_M, height_m) * thickness_m(height_m)
    is_spanned = means.any(axis=1)
    means, centre_m = means[is_spanned], centre_m[is_spanned]
    layers = np.kron(np.eye(2), means / means.sum(axis=1, keepdims=True))
    sd = np.r_[np.interp(height_m, *_SD_K), np.interp(height_m, *_SD_PERCENT)]
    both = np.kron([[1, _WARM_WITH_MOIST], [_WARM_WITH_MOIST, 1]], correlation(height_m))
    tests = [means.sum(axis=1) * (centre_m >= base) * (centre_m < top) for base, top in _TESTED_M]
    return (
        layers.astype(np.float32),
        (layers @ (both * sd * sd[:, None]) @ layers.T).astype(np.float32),
        np.kron(np.eye(2), tests) / 1000,
    )
