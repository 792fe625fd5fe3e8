"""The views off the zenith that can be trusted, each beside the zenith of its time."""

from dataclasses import dataclass

import numpy as np

from edged.science.guards import SPOILING, CheckedSteps
from edged.science.steps import SCAN_SLOTS, STEP_S, WINDOW_STEPS
from edged.science.windows import slots
from edged_drivers.blocks import Booleans, Floats

# Here brightness is nearly linear in temperature, and cloud matters little.
OPAQUE_GHZ = 54.9, 63.0

# A view is blocked if it is this far from the sky that the zenith implies towards a black body.
# The ground in the beam's edge gives 0.15. A weaker sun does not reach the opaque channels.
BLOCKED_SHARE = 0.3
_LEAST_CONTRAST_K = 15
_STUCK_SHARE = 0.1  # of the brightening that the air mass implies
_RADIATING_BELOW_K = 8  # the sky's mean radiating temperature, under the lowest air's
_COSMIC_K = 2.7

_ZENITH_AGE_S = 3 * STEP_S
_ZENITHS_APART_K = 1.5  # a scan whose own zenith view is further from the others is faulty
_MEMORY_STEPS = 10  # a scan's weight falls by e over this many steps


@dataclass(frozen=True, kw_only=True)
class Views:
    """By step and elevation. The channels are the opaque ones."""

    time_s: Floats
    elevation_deg: Floats  # all that occur, rising
    opaque: Booleans  # which of the steps' channels
    zenith_k: Floats  # (step, channel): as the profile model got it
    rise_k: Floats  # (step, elevation, channel): less the zenith, so free of calibration error
    blocked: Booleans  # (step, elevation): by a building, a hill, the sun, a shower or the mirror


@dataclass(frozen=True, kw_only=True)
class WindowViews:
    """The same by window: means that favour the newer scans."""

    elevation_deg: Floats
    zenith_k: Floats
    rise_k: Floats
    scans: Floats  # (window, elevation, channel): how many equal scans the mean is worth
    blocked: Booleans


def views(steps: CheckedSteps) -> Views:
    """Nothing is taken from a step in rain, under a wet radome or otherwise spoiled."""
    opaque = (steps.frequency_ghz >= OPAQUE_GHZ[0]) & (steps.frequency_ghz <= OPAQUE_GHZ[1])
    sound = steps.findings & SPOILING == 0
    trusted_k = np.where(sound[:, None], steps.trusted(["tb_k"])["tb_k"], np.nan)
    angles_deg = np.where(sound[:, None], steps.scan_elevation_deg, np.nan)

    zenith_k = trusted_k - np.nan_to_num(steps.tb_offset_k)
    row, slot = np.nonzero(angles_deg == 90)
    usual_k = _latest(steps.time_s, zenith_k)
    zenith_k[row] = steps.scan_tb_k[row, slot]
    zenith_k = _latest(steps.time_s, zenith_k)
    zenith_k[(abs(zenith_k - usual_k)[:, opaque] > _ZENITHS_APART_K).any(axis=1)] = np.nan
    zenith_k[np.isnan(usual_k)] = np.nan

    row, slot = np.nonzero(abs(angles_deg - 90) > 0)
    elevation_deg, column = np.unique(angles_deg[row, slot], return_inverse=True)
    view_k = steps.scan_tb_k[row, slot]
    blocked = np.zeros((len(steps), len(elevation_deg)), np.bool_)
    blocked[row, column] = _is_blocked(view_k, zenith_k[row], elevation_deg[column], opaque)
    rise_k = np.full((*blocked.shape, opaque.sum()), np.nan, np.float32)
    rise_k[row, column] = (view_k - zenith_k[row])[:, opaque]
    rise_k[blocked] = np.nan
    return Views(
        time_s=steps.time_s,
        elevation_deg=elevation_deg,
        opaque=opaque,
        zenith_k=trusted_k[:, opaque],
        rise_k=rise_k,
        blocked=blocked,
    )


def in_windows(found: Views, wanted: Booleans) -> WindowViews:
    """The windows that end with the last steps: one truth value for each of those."""
    rows, exists = (each[wanted].T for each in slots(found.time_s, len(wanted)))
    age = np.arange(WINDOW_STEPS)[::-1]
    weights = np.exp(-age / _MEMORY_STEPS).astype(np.float32)[:, None] * exists

    def mean(values: Floats) -> tuple[Floats, Floats]:
        flat = values.reshape(len(values), -1)
        present, flat = np.isfinite(flat), np.nan_to_num(flat)
        total, weight, squares = np.zeros((3, wanted.sum(), flat.shape[1]), np.float32)
        for at, share in zip(rows, weights[..., None], strict=True):
            used = share * present[at]
            total += used * flat[at]
            weight += used
            squares += used * share
        weight[weight == 0] = np.nan
        shape = wanted.sum(), *values.shape[1:]
        return (total / weight).reshape(shape), (weight**2 / squares).reshape(shape)

    rise_k, scans = mean(found.rise_k)
    seen = np.isfinite(rise_k).any(axis=2)
    rise_k[seen.cumsum(axis=1) > 2 * SCAN_SLOTS] = np.nan  # bounds the cost of a restless mirror
    return WindowViews(
        elevation_deg=found.elevation_deg,
        zenith_k=mean(found.zenith_k)[0],
        rise_k=rise_k,
        scans=scans,
        blocked=np.asarray((found.blocked[rows] & exists[..., None]).any(axis=0)),
    )


def _latest(time_s: Floats, values: Floats) -> Floats:
    """A NaN gives way to the latest number before it, if that is recent."""
    rows = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))[:, None]))
    is_recent = time_s[:, None] - time_s[rows] <= _ZENITH_AGE_S
    return np.where(is_recent, np.take_along_axis(values, rows, axis=0), np.nan)


def _is_blocked(
    view_k: Floats, zenith_k: Floats, elevation_deg: Floats, opaque: Booleans
) -> Booleans:
    """An even sky's opacity grows with the air mass: Han and Westwater (2000), IEEE TGRS 38.

    An obstacle brightens every transparent channel, and a cloud only some of them. A stuck
    mirror brightens none.
    """
    air_k = np.fmax.reduce(zenith_k[:, opaque], axis=1, initial=np.nan, keepdims=True)
    radiating_k = air_k - _RADIATING_BELOW_K
    clearness = ((radiating_k - zenith_k) / (radiating_k - _COSMIC_K)).clip(1e-6, 1)
    air_mass = 1 / np.sin(np.radians(elevation_deg[:, None]))
    sky_k = radiating_k - (radiating_k - _COSMIC_K) * clearness**air_mass
    contrast_k = np.where(air_k - sky_k > _LEAST_CONTRAST_K, air_k - sky_k, np.nan)
    rise_k = np.where(sky_k - zenith_k > _LEAST_CONTRAST_K, sky_k - zenith_k, np.nan)
    is_bright = np.fmin.reduce((view_k - sky_k) / contrast_k, axis=1) > BLOCKED_SHARE
    is_stuck = np.fmax.reduce(abs(view_k - zenith_k) / rise_k, axis=1) < _STUCK_SHARE
    return np.asarray(is_bright | is_stuck)
