"""Quantities that follow from a profile, with their deviations to the first order.

An estimate's state is the temperatures, and then the relative humidities at the same heights.
"""

import numpy as np

from edged.science.atmosphere import GRAVITY_OVER_GAS_CONSTANT_K_M, pressure_hpa, thickness_m
from edged.science.estimation import Estimate
from edged.science.thermodynamics import DRIEST_PERCENT, absolute_humidity_g_m3
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.humidity import dew_point_k, saturation_hpa

_BAROMETER_SD_HPA = 0.5
_WEATHER_SD_HPA = 10  # about the standard atmosphere
_LATENT_OVER_GAS_CONSTANT_K = 5400  # of vapour, in the Clausius-Clapeyron equation


def pressure_with_sd_hpa(
    height_m: Floats, estimate: Estimate, surface_hpa: Floats, has_barometer: Booleans
) -> tuple[Floats, Floats]:
    """A level's error is the barometer's, and the sum of the temperature errors below it."""
    height_m, levels = height_m.astype(np.float32), slice(len(height_m))
    temperature_k, percent = np.hsplit(estimate.mean, 2)
    vapour_hpa = percent.clip(0, 100) / 100 * saturation_hpa(temperature_k)
    hpa = pressure_hpa(height_m, temperature_k, vapour_hpa, surface_hpa)

    log_per_k = GRAVITY_OVER_GAS_CONSTANT_K_M * thickness_m(height_m) / temperature_k**2
    errors = log_per_k * estimate.prior_sd[:, levels]
    with_lower = (errors[:, None] @ np.triu(estimate.correlation[levels, levels], 1))[:, 0]
    variance = (errors * (errors + 2 * with_lower)).cumsum(axis=1)
    variance -= ((log_per_k[:, None] * estimate.explained[..., levels]).cumsum(axis=2) ** 2).sum(1)
    surface = np.where(has_barometer, _BAROMETER_SD_HPA, _WEATHER_SD_HPA) / surface_hpa
    return hpa, hpa * np.sqrt(variance.clip(0) + surface[:, None] ** 2)


def vapour_sd(estimate: Estimate) -> Floats:
    """The deviation of vapour pressure, in percent of saturation."""
    temperature_k, percent = np.hsplit(estimate.mean, 2)
    sd_k, sd_percent = np.hsplit(estimate.sd, 2)
    covariance = np.multiply(*np.hsplit(estimate.prior_sd, 2))
    covariance *= estimate.correlation.diagonal(temperature_k.shape[1])
    covariance -= np.multiply(*np.split(estimate.explained, 2, axis=2)).sum(axis=1)
    percent_k = percent * _LATENT_OVER_GAS_CONSTANT_K / temperature_k**2
    variance = sd_percent**2 + 2 * percent_k * covariance + (percent_k * sd_k) ** 2
    return np.asarray(np.sqrt(variance.clip(1e-6)))


def dew_point_with_sd_k(
    temperature_k: Floats, relative_humidity_percent: Floats, absolute_sd_g_m3: Floats
) -> tuple[Floats, Floats]:
    """The vapour's error is taken as log-normal, so that it stays finite in dry air."""
    percent = relative_humidity_percent.clip(DRIEST_PERCENT, 100)
    dew_k = dew_point_k(percent / 100 * saturation_hpa(temperature_k))
    share = absolute_sd_g_m3 / absolute_humidity_g_m3(temperature_k, percent)
    return dew_k, np.sqrt(np.log1p(share**2)) * dew_k**2 / _LATENT_OVER_GAS_CONSTANT_K
