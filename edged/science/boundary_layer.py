"""The surface inversion and the mixing height. Levels are the first axis, lowest first."""

from functools import cache
from typing import NamedTuple

import atmoslib
import numpy as np

from edged.science.atmosphere import GRAVITY_OVER_GAS_CONSTANT_K_M
from edged.science.estimation import Estimate
from edged.science.stability import Crossing
from edged_drivers.blocks import Floats

TOP_M = 5000
# A thin or slightly cooler layer does not end an inversion (Kahl 1990, Int. J. Climatol. 10, 537).
COOLER_LAYER_M, COOLER_LAYER_K = 100, 0.5
WEAKEST_INVERSION_K = 0.2
# The parcel method (Holzworth 1964), with the excess of Liu and Liang (2010, J. Climate 23, 5790).
PARCEL_EXCESS_K = 0.5

_MEMBERS = 18
_MEMBER_HEIGHT_M = 0, 25, 50, 100, 160, 250, 340, 460, 600, 800, 1000, 1300, 1700, 2300, 3200, 5000


class BoundaryLayer(NamedTuple):
    surface_inversion_k: Floats  # 0 if there is none
    surface_inversion_top_m: Floats  # 0 likewise
    mixing_height_m: Floats


def boundary_layer(height_m: Floats, temperature_k: Floats) -> BoundaryLayer:
    """For profiles of shape (level, case)."""
    return BoundaryLayer(*_inversion(height_m, temperature_k), _mixing_m(height_m, temperature_k))


def _inversion(height_m: Floats, temperature_k: Floats) -> tuple[Floats, Floats]:
    warmest_k, top_m = temperature_k[0].copy(), np.zeros_like(temperature_k[0])
    goes_on = np.ones(len(top_m), np.bool_)
    for metres, level_k in zip(height_m.tolist(), temperature_k, strict=True):
        is_warmer = goes_on & (level_k > warmest_k)
        np.copyto(warmest_k, level_k, where=is_warmer)
        np.copyto(top_m, metres, where=is_warmer)
        goes_on &= (level_k >= warmest_k - COOLER_LAYER_K) | (top_m > metres - COOLER_LAYER_M)
        if not goes_on.any():
            break
    strength_k = warmest_k - temperature_k[0]
    is_inversion = strength_k >= WEAKEST_INVERSION_K
    return strength_k * is_inversion, top_m * is_inversion


def _mixing_m(height_m: Floats, temperature_k: Floats) -> Floats:
    """Potential temperature is referred to the ground's pressure, which then cancels."""
    heights_m = np.broadcast_to(height_m[:, None].astype(temperature_k.dtype), temperature_k.shape)
    folds = np.diff(heights_m, axis=0) * 2 / (temperature_k[1:] + temperature_k[:-1])
    below = np.cumulative_sum(GRAVITY_OVER_GAS_CONSTANT_K_M * folds, axis=0, include_initial=True)
    potential_k = atmoslib.potential_temperature(temperature_k, 1e5 * np.exp(-below))
    mixing_m = Crossing(potential_k[0] - potential_k, -PARCEL_EXCESS_K).of(heights_m)
    return np.where(np.isnan(mixing_m), height_m[-1], mixing_m)


def boundary_layer_with_sd(
    height_m: Floats, estimate: Estimate
) -> tuple[BoundaryLayer, BoundaryLayer]:
    """The deviations are the spread over profiles that are drawn from the estimate's errors."""
    lower = np.flatnonzero(height_m <= TOP_M)
    found = boundary_layer(height_m[lower], np.ascontiguousarray(estimate.mean.T[lower]))

    levels = np.unique(np.searchsorted(height_m[lower], _MEMBER_HEIGHT_M).clip(max=lower[-1]))
    root = np.linalg.cholesky(estimate.covariance_of(levels) + 1e-3 * np.eye(len(levels)))
    members_k = estimate.mean[:, levels, None] + (root @ _draws(len(levels))).astype(np.float32)
    members = boundary_layer(height_m[levels], members_k.swapaxes(0, 1).reshape(len(levels), -1))
    squares = (
        (each.reshape(-1, _MEMBERS) - central[:, None]) ** 2
        for each, central in zip(members, found, strict=True)
    )
    return found, BoundaryLayer(*(np.sqrt(each.mean(axis=1)) for each in squares))


@cache
def _draws(count: int) -> Floats:
    """(count, member): uncorrelated, of unit variance, and always the same."""
    jumble = np.sin(np.arange(_MEMBERS * count) ** 3).reshape(_MEMBERS, count)
    return np.asarray(np.linalg.qr(jumble - jumble.mean(axis=0)).Q.T * np.sqrt(_MEMBERS))
