"""Ascents drawn from a climate's mean and covariance, in the layout of TROPoe's prior files."""

from pathlib import Path

import netCDF4
import numpy as np

from edged.errors import EdgedError
from edged_train.profile.ascents import Ascents
from edged_train.profile.atmosphere import COLUMN_M, saturation_hpa

DRAWS = 2000
_VARIABLES = "height", "mean_pressure", "mean_prior", "covariance_prior"


def draw_from_prior(path: Path, generator: np.random.Generator) -> Ascents:
    """Mixing ratio is drawn as lognormal with the file's moments, so that it stays positive."""
    with netCDF4.Dataset(path) as file:
        if missing := [name for name in _VARIABLES if name not in file.variables]:
            raise EdgedError(f"{path}: not a TROPoe prior: it has no {', '.join(missing)}")
        height_km, pressure_hpa, mean, covariance = (
            np.array(file[name][:], float) for name in _VARIABLES
        )
    wet = slice(len(height_km), None)
    scale = np.r_[np.ones_like(height_km), mean[wet]]
    covariance /= np.outer(scale, scale)
    relative_variance = np.diag(covariance)[wet].clip(1e-9)
    log_variance = np.log1p(relative_variance)
    shrink = np.r_[np.ones_like(height_km), np.sqrt(log_variance / relative_variance)]
    draws = shrink * generator.multivariate_normal(
        np.zeros_like(mean), covariance, DRAWS, check_valid="ignore"
    )
    temperature_k = 273.15 + (mean + draws)[:, : len(height_km)]
    mixing_g_kg = mean[wet] * np.exp(draws[:, wet] - log_variance / 2)
    vapour_hpa = pressure_hpa * mixing_g_kg / (622 + mixing_g_kg)
    humidity_percent = (100 * vapour_hpa / saturation_hpa(temperature_k)).clip(1, 100)
    on_column = np.array(
        [np.interp(COLUMN_M, 1000 * height_km, row) for row in np.eye(len(height_km))]
    )
    unknown = np.full(DRAWS, np.nan)
    return Ascents(
        altitude_m=np.full(DRAWS, 8400 * np.log(1013.25 / pressure_hpa[0]), np.float32),
        surface_pressure_hpa=np.full(DRAWS, pressure_hpa[0], np.float32),
        temperature_k=(temperature_k @ on_column).astype(np.float32),
        relative_humidity_percent=(humidity_percent @ on_column).astype(np.float32),
        source=np.full(DRAWS, path.stem),
        station=np.full(DRAWS, path.stem),
        time_s=unknown,
        latitude=unknown,
        longitude=unknown,
    )
