"""Profiles, corrected by their windows' scans."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from edged.science.atmosphere import HEIGHT_M, LAPSE_K_M, LEVELS
from edged.science.estimation import Estimate, update
from edged.science.scans.linear_model import LinearModel, linear_model
from edged.science.scans.views import WindowViews
from edged_drivers.blocks import Booleans, Floats

MODES = 6  # no scan holds more independent pieces of information
NOISE_K = 0.25  # of one view
MISFIT_K = 1.0  # an elevation that the best profile misses by more, in the mean, is left out
_MOST_MISFITS = 3

# The linear model is made for air that is rounded to these.
_LEVEL = int(np.searchsorted(HEIGHT_M, 400))
_ROUND_K, _ROUND_HPA = 8, 10


@dataclass(frozen=True, kw_only=True)
class Fit:
    estimate: Estimate
    used: Booleans  # whether the window had a scan
    left_out: Booleans  # (window, elevation)
    residual_k: Floats  # (window, elevation, channel): measured less fitted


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

    mean, sd = prior.mean.copy(), prior.prior_sd.copy()
    explained = np.zeros((len(mean), MODES, mean.shape[1]), mean.dtype)
    residual_k = np.full_like(measured_k, np.nan)
    left_out = found.blocked.copy()
    waiting = np.arange(len(mean))
    for attempt in range(_MOST_MISFITS + 1):
        mean[waiting], sd[waiting] = prior.mean[waiting], prior.prior_sd[waiting]
        explained[waiting], residual_k[waiting] = 0, np.nan
        waiting = waiting[np.isfinite(measured_k[waiting, 1:]).any(axis=(1, 2))]
        if attempt == _MOST_MISFITS or not len(waiting):
            break
        present = np.isfinite(measured_k[waiting]).reshape(len(waiting), -1)
        alike: dict[bytes, list[int]] = {}
        for window, kind, has in zip(waiting.tolist(), air[waiting], present, strict=True):
            alike.setdefault(kind.tobytes() + has.tobytes(), []).append(window)
        for rows in map(np.array, alike.values()):
            has = np.isfinite(measured_k[rows[0]])
            seen = has[1:].any(axis=1)
            sensing = _sensing(
                tuple(frequency_ghz.astype(float).round(3).tolist()),
                tuple(found.elevation_deg[seen].tolist()),
                (*(air[rows[0]] * [_ROUND_K, _ROUND_HPA]).tolist(), altitude_m),
                tuple(has[np.r_[True, seen]].ravel().tolist()),
            )
            at = rows[:, None], *np.nonzero(has)
            after, residual_k[at] = sensing.correct(prior[rows], measured_k[at], variance_k2[at])
            mean[rows], sd[rows], explained[rows] = after.mean, after.prior_sd, after.explained
        misses_k = _rms_k(residual_k[waiting, 1:])
        is_missed = misses_k.max(axis=1) > MISFIT_K
        waiting, worst = waiting[is_missed], misses_k.argmax(axis=1)[is_missed]
        measured_k[waiting, worst + 1], left_out[waiting, worst] = np.nan, True
    return Fit(
        estimate=replace(prior, mean=mean, prior_sd=sd, explained=explained),
        used=np.isfinite(residual_k).any(axis=(1, 2)),
        left_out=left_out,
        residual_k=residual_k[:, 1:],
    )


@dataclass(frozen=True, kw_only=True)
class _Sensing:
    """The measurements that a window has, and the few sums of them that hold their information."""

    model: LinearModel
    same_zenith: Floats  # 1 for two rows that share a zenith view's noise
    modes: Floats  # (MODES, measurement)

    def correct(
        self, prior: Estimate, measured_k: Floats, variance_k2: Floats
    ) -> tuple[Estimate, Floats]:
        """The estimate after the measurements, and what is left of them."""
        model, modes = self.model, self.modes

        def less(state: Floats) -> Floats:
            fitted_k = model.offset_k + (model.jacobian @ state[..., None])[..., 0]
            return np.ascontiguousarray(measured_k - fitted_k)

        noise = (modes * variance_k2[:, None]) @ modes.T + modes @ model.shared_errors @ modes.T
        noise += variance_k2.max(axis=1)[:, None, None] * (modes @ self.same_zenith @ modes.T)
        noise += np.diag(~modes.any(axis=1))
        innovation = (modes @ less(prior.mean)[..., None])[..., 0]
        after = update(prior, modes @ model.jacobian, innovation, noise).estimate
        return after, less(after.mean)


@lru_cache(256)
def _sensing(
    frequency_ghz: tuple[float, ...],
    elevation_deg: tuple[float, ...],
    air: tuple[float, float, float],
    present: tuple[bool, ...],
) -> _Sensing:
    whole, rows = linear_model(frequency_ghz, elevation_deg, *air), np.flatnonzero(present)
    model = LinearModel(
        offset_k=whole.offset_k[rows],
        jacobian=whole.jacobian[rows],
        shared_errors=whole.shared_errors[np.ix_(rows, rows)],
    )
    view, channel = np.divmod(rows, len(frequency_ghz))
    same_zenith = 1.0 * ((channel == channel[:, None]) & (view * view[:, None] > 0))
    typical = model.shared_errors + NOISE_K**2 / 3 * (same_zenith + np.diag(view > 0))
    # The leading singular vectors of the whitened Jacobian: Rodgers (2000), section 2.4.
    whitening = np.linalg.inv(np.linalg.cholesky(typical))
    vectors = np.linalg.svd(whitening @ model.jacobian[:, :LEVELS], full_matrices=False).U
    modes = np.zeros((MODES, len(rows)))
    modes[: len(rows)] = vectors.T[:MODES] @ whitening
    return _Sensing(model=model, same_zenith=same_zenith, modes=modes)


def _rms_k(residual_k: Floats) -> Floats:
    """Over the channels; 0 where there is none."""
    count = np.isfinite(residual_k).sum(axis=2).clip(1)
    return np.asarray(np.sqrt(np.nansum(residual_k**2, axis=2) / count))
