"""The measurements that a window has, and the few sums of them that hold their information."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edged.science.atmosphere import HEIGHT_M, LEVELS
from edged.science.scans.linear_model import LinearModel, linear_model
from edged_drivers.blocks import Floats

MODES = 6  # no scan holds more independent pieces of information
NOISE_K = 0.25  # of one view

# No real air should be far outside these errors of the profile model.
_WIDEST_SD_K = 2.5 + 2.5 * np.exp(-HEIGHT_M / 150)
_STRAY_K = 0.2  # a view that is off by a few times this does no harm


@dataclass(frozen=True, kw_only=True)
class Sensing(LinearModel):
    """Each of the sums is a row of weights on the measurements."""

    same_zenith: Floats  # 1 for two measurements that share a zenith view's noise
    modes: Floats  # MODES rows; those that are not needed are 0
    near_ground: Floats  # one row: the brightness that comes from the lowest air
    strays: Floats  # (elevation, channel, measurement): less what the others imply, whitened

    def noise(self, variance_k2: Floats) -> Floats:
        """The modes' error covariance, from each window's variances of its measurements."""
        modes = self.modes
        noise = (modes * variance_k2[:, None]) @ modes.T + modes @ self.shared_errors @ modes.T
        noise += variance_k2.max(axis=1)[:, None, None] * (modes @ self.same_zenith @ modes.T)
        return np.asarray(noise + np.diag(~modes.any(axis=1)))


@lru_cache(64)
def sensing(
    frequency_ghz: tuple[float, ...],
    elevation_deg: tuple[float, ...],
    air: tuple[float, float, float],
    present: tuple[bool, ...],
) -> Sensing:
    """For those rows of the `linear_model` that are present."""
    whole, rows = linear_model(frequency_ghz, elevation_deg, *air), np.flatnonzero(present)
    jacobian, shared = whole.jacobian[rows], whole.shared_errors[np.ix_(rows, rows)]
    per_k, (view, channel) = jacobian[:, :LEVELS], np.divmod(rows, len(frequency_ghz))
    same_zenith = 1.0 * ((channel == channel[:, None]) & (view * view[:, None] > 0))
    one_scan = NOISE_K**2 * (same_zenith + np.diag(view > 0))

    # The leading singular vectors of the whitened Jacobian: Rodgers (2000), section 2.4.
    whitening = np.linalg.inv(np.linalg.cholesky(shared + one_scan / 3))
    modes = np.zeros((MODES, len(rows)))
    modes[: len(rows)] = np.linalg.svd(whitening @ per_k, False).U.T[:MODES] @ whitening

    # Baarda's (1968) test, for any error in one elevation's channels.
    log_height, spread = np.log(HEIGHT_M + 100), per_k * _WIDEST_SD_K
    covariance = spread @ np.exp(-abs(log_height - log_height[:, None]) / 2) @ spread.T
    covariance += shared + one_scan + _STRAY_K**2 * ((view == view[:, None]) + np.eye(len(rows)))
    precision = np.linalg.inv(covariance)
    strays = np.zeros((len(elevation_deg), len(frequency_ghz), len(rows)))
    for number, weights in enumerate(strays, 1):
        own = view == number
        root = np.linalg.cholesky(precision[np.ix_(own, own)])
        weights[channel[own]] = np.linalg.solve(root, precision[own])

    lowest = per_k[:, 0].argmax()
    near_ground = (channel == channel[lowest]) & ((view == view[lowest]) | (view == 0))
    return Sensing(
        offset_k=whole.offset_k[rows],
        jacobian=jacobian,
        shared_errors=shared,
        same_zenith=same_zenith,
        modes=modes,
        near_ground=1.0 * near_ground[None],
        strays=strays,
    )
