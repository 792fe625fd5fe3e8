"""Stability indices of many profiles at once. Levels are the first axis, lowest first."""

from typing import NamedTuple

import numpy as np
from atmoslib.constants import CP_DRY, LATENT_HEAT_0, MW_RATIO, RS, G

from edged.science.thermodynamics import DRIEST_PERCENT, FREEZING_K, virtual_temperature_k
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.humidity import dew_point_k, saturation_hpa

_KAPPA = RS / CP_DRY


class Indices(NamedTuple):
    """NaN where a profile does not span the pressures that an index is defined by."""

    cape_j_kg: Floats
    cin_j_kg: Floats
    k_index_k: Floats
    lifted_index_k: Floats
    freezing_level_m: Floats


def indices(
    height_m: Floats, temperature_k: Floats, humidity_percent: Floats, surface_hpa: Floats
) -> Indices:
    """For profiles of shape (level, case), and the parcel that starts at the lowest level."""
    heights_m = np.broadcast_to(height_m[:, None].astype(temperature_k.dtype), temperature_k.shape)
    saturated_hpa = saturation_hpa(temperature_k)
    vapour_hpa = np.clip(humidity_percent, DRIEST_PERCENT, 100) / 100 * saturated_hpa
    log_hpa, virtual_k = _hydrostatic(heights_m, temperature_k, vapour_hpa, surface_hpa)
    parcel_k, parcel_virtual_k, condensed = _lift(log_hpa, temperature_k[0], vapour_hpa[0])
    cape, cin = _energies_j_kg(log_hpa, parcel_virtual_k - virtual_k, condensed)

    at_850, at_700, at_500 = (Crossing(log_hpa, float(np.log(hpa))) for hpa in (850, 700, 500))
    dew_850_k, dew_700_k = (dew_point_k(at.of(vapour_hpa)) for at in (at_850, at_700))
    lapse_k = at_850.of(temperature_k) - at_500.of(temperature_k)
    k_index = lapse_k + dew_850_k - FREEZING_K - (at_700.of(temperature_k) - dew_700_k)
    lifted_index = at_500.of(temperature_k) - at_500.of(parcel_k)
    freezing_m = Crossing(temperature_k, FREEZING_K).of(heights_m)
    freezing_m[temperature_k[0] <= FREEZING_K] = 0
    return Indices(cape, cin, k_index, lifted_index, freezing_m)


class Crossing:
    """Where a quantity first falls to a value on the way up."""

    def __init__(self, profiles: Floats, value: float) -> None:
        self._cases = np.arange(profiles.shape[1])
        self._above = (profiles <= value).argmax(axis=0)
        lower, upper = self._ends(profiles)
        self._share = (lower - value) / np.where(self._above > 0, lower - upper, np.nan)

    def of(self, profiles: Floats) -> Floats:
        lower, upper = self._ends(profiles)
        return np.asarray(lower + self._share * (upper - lower))

    def _ends(self, profiles: Floats) -> tuple[Floats, Floats]:
        return profiles[self._above - 1, self._cases], profiles[self._above, self._cases]


def _hydrostatic(
    height_m: Floats, temperature_k: Floats, vapour_hpa: Floats, surface_hpa: Floats
) -> tuple[Floats, Floats]:
    """Log pressure and virtual temperature: Wallace and Hobbs (2006), equation 3.29."""
    log_hpa, virtual_k = np.empty_like(temperature_k), np.empty_like(temperature_k)
    log_hpa[0] = np.log(surface_hpa)
    virtual_k[0] = virtual_temperature_k(temperature_k[0], vapour_hpa[0] / surface_hpa)
    for level in range(1, len(height_m)):
        below = level - 1
        fall_k = G / RS * (height_m[level, 0] - height_m[below, 0])
        rough_hpa = np.exp(log_hpa[below] - fall_k / virtual_k[below])
        virtual_k[level] = virtual_temperature_k(
            temperature_k[level], vapour_hpa[level] / rough_hpa
        )
        log_hpa[level] = log_hpa[below] - 2 * fall_k / (virtual_k[below] + virtual_k[level])
    return log_hpa, virtual_k


def _lift(log_hpa: Floats, start_k: Floats, vapour_hpa: Floats) -> tuple[Floats, Floats, Booleans]:
    """A parcel's temperature and virtual temperature, and where it has condensed."""
    # The condensation level: Bolton (1980), equation 15.
    dew_k = dew_point_k(vapour_hpa)
    base_k = 1 / (1 / (dew_k - 56) + np.log(start_k / dew_k) / 800) + 56
    base_log_hpa = log_hpa[0] + np.log(base_k / start_k) / _KAPPA
    start_share = vapour_hpa / np.exp(log_hpa[0])

    parcel_k, virtual_k = np.empty_like(log_hpa), np.empty_like(log_hpa)
    condensed = log_hpa <= base_log_hpa
    moist_k, reached = base_k, base_log_hpa
    for level, goal in enumerate(log_hpa):  # the midpoint method, at rest below the cloud base
        step = np.minimum(goal - reached, 0)
        halfway_k = moist_k + step / 2 * _moist_lapse_k(moist_k, reached)
        moist_k = moist_k + step * _moist_lapse_k(halfway_k, reached + step / 2)
        reached = reached + step
        parcel_k[level] = moist_k * np.exp(_KAPPA * (goal - reached))
        share = np.where(condensed[level], saturation_hpa(moist_k) / np.exp(goal), start_share)
        virtual_k[level] = virtual_temperature_k(parcel_k[level], share)
    return parcel_k, virtual_k, condensed


def _moist_lapse_k(temperature_k: Floats, log_hpa: Floats) -> Floats:
    """dT / d ln p on a pseudo-adiabat: Bakhshaii and Stull (2013), J. Appl. Meteor. Clim. 52."""
    vapour_hpa = saturation_hpa(temperature_k)
    latent_j_kg = LATENT_HEAT_0 * MW_RATIO * vapour_hpa / (np.exp(log_hpa) - vapour_hpa)
    capacity = CP_DRY + LATENT_HEAT_0 * MW_RATIO / RS * latent_j_kg / temperature_k**2
    return np.asarray((RS * temperature_k + latent_j_kg) / capacity)


def _energies_j_kg(log_hpa: Floats, excess_k: Floats, condensed: Booleans) -> tuple[Floats, Floats]:
    """The buoyant area above the level of free convection, and the negative area below it.

    Both are 0 for a parcel that never becomes free.
    """
    cape, cin = np.zeros_like(excess_k[0]), np.zeros_like(excess_k[0])
    free = np.zeros_like(condensed[0])
    for level in range(1, len(log_hpa)):
        lower, upper = excess_k[level - 1], excess_k[level]
        depth = RS / 2 * (log_hpa[level - 1] - log_hpa[level])
        warm_k = np.maximum(lower, 0) + np.maximum(upper, 0)
        # Exact for a straight line, also where it crosses zero inside the layer.
        buoyant = depth * warm_k**2 / np.maximum(np.abs(lower) + np.abs(upper), 1e-6)
        cin += ~free * np.minimum(depth * (lower + upper) - buoyant, 0)
        free |= condensed[level] & (upper > 0)
        cape += free * buoyant
    return cape, cin * free
