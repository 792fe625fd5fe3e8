"""A weather model's profiles at the station's own times and heights."""

from dataclasses import dataclass
from itertools import pairwise

import atmoslib
import numpy as np

from edged.science.atmosphere import GRAVITY_OVER_GAS_CONSTANT_K_M, LAPSE_K_M, layer_means
from edged.science.runs import REMEMBERED_S, has_profile, usable_after_s
from edged.science.thermodynamics import FREEZING_K, virtual_temperature_k
from edged_drivers.blocks import Floats, Integers
from edged_drivers.formats.nwp.layout import HOUR_S
from edged_drivers.formats.nwp.levels import ALTITUDE, HUMIDITY, LEVELS_HPA, TEMPERATURE
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Forecast

WIDEST_GAP_H = 6  # between two leads
HELD_H = 1  # a run's last hour serves this much longer
SAME_GROUND_M = 100  # if the model's ground is nearer, its 2 m values are the station's
_ALL_ICE_K = 250.16


@dataclass(frozen=True, kw_only=True)
class ForecastProfiles:
    """One row a time. NaN where the run says nothing, as under its ground or after its end."""

    run_s: Floats  # of the newest run that a station can have; NaN if there is none
    surface_hpa: Floats  # at the station's altitude, if the run has geopotential heights
    temperature_k: Floats  # (time, height)
    relative_humidity_percent: Floats  # over water


def forecast_profiles(
    runs: Forecast, time_s: Floats, surface_hpa: Floats, altitude_m: float, height_m: Floats
) -> ForecastProfiles:
    """For rising times. The station's pressure places the levels of a run without heights."""
    run_s, at_station_hpa = np.full((2, len(time_s)), np.nan)
    profiles = np.full((2, len(time_s), len(height_m)), np.nan, np.float32)
    is_open = np.ones(len(time_s), np.bool_)
    runs = runs.between(time_s[0] - REMEMBERED_S, time_s[-1])
    for row, after_s in reversed(list(enumerate(usable_after_s(runs)))):
        lead_h = (time_s - runs.time_s[row]) / HOUR_S
        may_use = is_open & (time_s > after_s) & (lead_h < REMEMBERED_S / HOUR_S)
        if not may_use.any():
            continue
        hours = runs.profiles[row].astype(np.float64)
        leads_h = np.flatnonzero(has_profile(hours))
        if not len(leads_h):
            continue
        run_s[may_use & np.isnan(run_s)] = runs.time_s[row]
        last_h = leads_h[(leads_h.searchsorted(lead_h, "right") - 1).clip(0)]
        next_h = leads_h[leads_h.searchsorted(lead_h).clip(max=len(leads_h) - 1)]
        is_spanned = (next_h >= lead_h) & (next_h - last_h <= WIDEST_GAP_H)
        rows = may_use & (lead_h >= last_h) & (is_spanned | (lead_h - last_h <= HELD_H))
        if rows.any():
            next_h = np.where(is_spanned, next_h, last_h)
            levels = _at_leads(hours, lead_h[rows], last_h[rows], next_h[rows])
            if runs.is_over_ice[row] == 1:
                levels[:, 1:, HUMIDITY] *= _ice_over_water(levels[:, 1:, TEMPERATURE])
            level_m, at_station_hpa[rows] = _heights_m(levels, surface_hpa[rows], altitude_m)
            profiles[:, rows] = _on_heights(levels, level_m, height_m)
            run_s[rows], is_open[rows] = runs.time_s[row], False
    return ForecastProfiles(
        run_s=run_s,
        surface_hpa=at_station_hpa,
        temperature_k=profiles[0],
        relative_humidity_percent=profiles[1].clip(0, 100),
    )


def _at_leads(hours: Floats, lead_h: Floats, last_h: Integers, next_h: Integers) -> Floats:
    """(time, level, quantity), in kelvin."""
    hours[:, 0, ALTITUDE] = np.fmax.reduce(hours[:, 0, ALTITUDE])  # it may come with one lead alone
    hours[..., TEMPERATURE] += FREEZING_K
    last, following = hours[last_h], hours[next_h]
    share = (lead_h - last_h) / np.maximum(next_h - last_h, 1)
    return np.asarray(last + share[:, None, None] * (following - last))


def _ice_over_water(temperature_k: Floats) -> Floats:
    """The model's saturation as a share of that over water: IFS documentation, part IV, chapter 7.

    It is over ice below -23 °C and mixed up to 0 °C. The GFS mixes from -20 °C, which differs from
    this by 2 % at most.
    """
    ice, water = (atmoslib.saturation_vapor_pressure(temperature_k, p) for p in ("ice", "liquid"))
    liquid = ((temperature_k - _ALL_ICE_K) / (FREEZING_K - _ALL_ICE_K)).clip(0, 1) ** 2
    return np.asarray(liquid + (1 - liquid) * ice / water)


def _heights_m(levels: Floats, surface_hpa: Floats, altitude_m: float) -> tuple[Floats, Floats]:
    """Of every level above the station, and the model's pressure there if the heights are its."""
    # The profile model learnt from sondes, so its heights are geopotential too.
    level_m = levels[..., ALTITUDE] - altitude_m
    air_k, percent = levels[:, 1:, TEMPERATURE], levels[:, 1:, HUMIDITY]
    hpa = np.array(LEVELS_HPA, float)
    virtual_k = virtual_temperature_k(
        air_k, np.nan_to_num(percent) / 100 * saturation_hpa(air_k) / hpa
    )
    is_given = np.isfinite(air_k)
    nearest = np.nan_to_num(abs(level_m[:, 1:] + 0 * air_k), nan=np.inf).argmin(axis=1)
    times = np.arange(len(levels))
    above_m, above_k = level_m[times, 1 + nearest], virtual_k[times, nearest]
    folds = above_m * GRAVITY_OVER_GAS_CONSTANT_K_M / (above_k + LAPSE_K_M * above_m / 2)
    if (lacking := (is_given & np.isnan(level_m[:, 1:])).any(axis=1)).any():
        # The hypsometric equation, up from the station. Missing levels repeat the one below.
        below = np.maximum.accumulate(np.where(is_given, np.arange(len(hpa)), 0), axis=1)
        below = np.maximum(below, is_given.argmax(axis=1)[:, None])
        below = np.hstack([below[:, :1], below])
        log_hpa = np.log(np.minimum(hpa[below], surface_hpa[:, None]))
        log_hpa[:, 0] = np.log(surface_hpa)
        layers_k = layer_means(np.take_along_axis(virtual_k, below, axis=1))
        rise_m = np.cumsum(-np.diff(log_hpa) * layers_k, axis=1) / GRAVITY_OVER_GAS_CONSTANT_K_M
        level_m[lacking, 1:] = np.where(rise_m > 0, rise_m, np.nan)[lacking]
    return level_m, hpa[nearest] * np.exp(folds)


def _on_heights(levels: Floats, level_m: Floats, height_m: Floats) -> Floats:
    """(quantity, time, height). Providers make up the levels under their model's ground."""
    ground_m = np.nan_to_num(level_m[:, 0])
    level_m[:, 0] = np.where(abs(ground_m) <= SAME_GROUND_M, 0, ground_m)
    levels[:, 0, TEMPERATURE] += LAPSE_K_M * (ground_m - level_m[:, 0])
    is_air = level_m > np.maximum(ground_m, level_m[:, 0])[:, None]
    is_air[:, 0] = True
    height_m = height_m.astype(float)
    found = np.full((2, len(levels), len(height_m)), np.nan, np.float32)
    for profiles, values in zip(found, np.moveaxis(levels, -1, 0), strict=False):
        is_known = is_air & np.isfinite(values)
        # Times that have the same levels are taken together, which is usually all of them.
        firsts = np.flatnonzero(np.r_[True, (is_known[1:] != is_known[:-1]).any(axis=1)])
        for first, end in pairwise([*firsts, len(levels)]):
            if (known := is_known[first]).any():
                rows = zip(level_m[first:end, known], values[first:end, known], strict=True)
                profiles[first:end] = [np.interp(height_m, *row, np.nan, np.nan) for row in rows]
    return found
