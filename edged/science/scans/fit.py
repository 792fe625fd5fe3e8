"""Profiles, corrected by their windows' scans."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edged.science.atmosphere import HEIGHT_M, LAPSE_K_M, LEVELS
from edged.science.estimation import Estimate, update
from edged.science.scans.sensing import MODES, NOISE_K, Sensing, sensing
from edged.science.scans.views import WindowViews
from edged_drivers.blocks import Booleans, Floats, Integers

STRAY_SDS = 5.5  # an elevation that is further from what the others imply is left out

# A model that misses the lowest view by more has followed a poor thermometer, or met a rare night.
_USUAL_MISS_K = 0.9
_DOUBT = 1.5 * np.exp(-HEIGHT_M / 80)  # its error at each height, for each further kelvin

# Windows share a linear model if their air is the same after rounding.
_LEVEL = int(np.searchsorted(HEIGHT_M, 400))
_ROUND_K, _ROUND_HPA = 8, 10
_MOST_AT_ONCE = 100  # bounds the memory


@dataclass(frozen=True, kw_only=True)
class Fit:
    estimate: Estimate
    used: Booleans  # whether the window had a scan
    left_out: Booleans  # (window, elevation)


def fit(
    prior: Estimate,
    found: WindowViews,
    frequency_ghz: Floats,
    surface_hpa: Floats,
    altitude_m: float,
) -> Fit:
    """For windows on HEIGHT_M, and the opaque channels."""
    measured_k = np.concatenate([found.zenith_k[:, None], found.rise_k], axis=1)
    variance_k2 = NOISE_K**2 / np.pad(found.scans, [(0, 0), (1, 0), (0, 0)], constant_values=np.inf)
    typical_k = prior.mean[:, _LEVEL] + LAPSE_K_M * HEIGHT_M[_LEVEL]
    air = np.rint(np.column_stack([typical_k / _ROUND_K, surface_hpa / _ROUND_HPA]))
    air *= _ROUND_K, _ROUND_HPA
    channels = tuple(frequency_ghz.astype(float).round(3).tolist())

    mean, sd = prior.mean.copy(), prior.prior_sd.copy()
    explained = np.zeros((len(mean), MODES, mean.shape[1]), mean.dtype)
    used, left_out = np.zeros(len(mean), np.bool_), found.blocked.copy()
    while (waiting := ~used & np.isfinite(measured_k[:, 1:]).any(axis=(1, 2))).any():
        for rows in _alike(np.flatnonzero(waiting), air, np.isfinite(measured_k)):
            has = np.isfinite(measured_k[rows[0]])
            seen = np.flatnonzero(has[1:].any(axis=1))
            sensed = sensing(
                channels,
                tuple(found.elevation_deg[seen].tolist()),
                (*air[rows[0]].tolist(), altitude_m),
                tuple(has[np.r_[0, seen + 1]].ravel().tolist()),
            )
            at = rows[:, None], *np.nonzero(has)
            innovation_k = measured_k[at] - sensed.offset_k - _times(sensed.jacobian, mean[rows])
            strays = np.linalg.norm(_times(sensed.strays, innovation_k[:, None]), axis=2)
            sound = strays.max(axis=1) <= STRAY_SDS
            worst = seen[strays.argmax(axis=1)[~sound]]
            measured_k[rows[~sound], worst + 1], left_out[rows[~sound], worst] = np.nan, True

            rows = rows[sound]
            after = _corrected(prior[rows], sensed, innovation_k[sound], variance_k2[at][sound])
            mean[rows], sd[rows], explained[rows] = after.mean, after.prior_sd, after.explained
            used[rows] = True
    estimate = replace(prior, mean=mean, prior_sd=sd, explained=explained)
    return Fit(estimate=estimate, used=used, left_out=left_out)


def _alike(windows: Integers, air: Floats, present: Booleans) -> Iterator[Integers]:
    groups: dict[bytes, list[int]] = {}
    for window in windows.tolist():
        groups.setdefault(air[window].tobytes() + present[window].tobytes(), []).append(window)
    for group in groups.values():
        yield from np.array_split(group, 1 + len(group) // _MOST_AT_ONCE)


def _corrected(
    prior: Estimate, sensed: Sensing, innovation_k: Floats, variance_k2: Floats
) -> Estimate:
    excess_k2 = (_times(sensed.near_ground, innovation_k) ** 2 - _USUAL_MISS_K**2).clip(0)
    sd = prior.prior_sd.copy()
    sd[:, :LEVELS] = np.sqrt(sd[:, :LEVELS] ** 2 + excess_k2 * _DOUBT**2)
    modes = sensed.modes
    return update(
        replace(prior, prior_sd=sd),
        modes @ sensed.jacobian,
        _times(modes, innovation_k),
        sensed.noise(variance_k2),
    )


def _times(matrix: Floats, rows: Floats) -> Floats:
    """Row by row, so that a row's bits do not depend on how many there are."""
    return np.asarray((matrix @ np.ascontiguousarray(rows)[..., None])[..., 0])
