"""What a set of views measures, linear about a typical column of air, and with what errors."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edged.science.absorption import shipped_absorption
from edged.science.atmosphere import COLUMN_M, HEIGHT_M, LAPSE_K_M, LEVELS, continued, thickness_m
from edged.science.radiance import brightness_k, jacobian
from edged_drivers.blocks import Floats

BEAM_WIDTH_DEG = 2.2  # at half power. RPG states 1.8 to 2.2, and Radiometrics 2.4 to 2.5
_FILTER_GHZ = 0.3
_RPG_FILTER_GHZ = {54.94: 0.23, 56.66: 0.6, 57.3: 1.0, 58.0: 2.0}  # Rose et al. (2005)

# One standard deviation of each error that all of a window's scans share.
_TILT_DEG = 0.5
# Of each channel: the line model, the filter and the gain. It is about 1 K at 54.94 GHz, where
# real instruments are that far off, and a smaller share would move the profile aloft.
_ABSORPTION_SHARE = 0.08
_CLOUD_G_M2 = 150
_LASTING_K = 0.1  # of each view in each channel
_UNEVEN_AIR_K = 0.1  # of each view in all channels
_CALIBRATION_K = 0.4

_TYPICAL_PERCENT = 60


@dataclass(frozen=True, kw_only=True)
class LinearModel:
    """The rows are the zenith and then each elevation less the zenith, each for every channel.

    A state is the temperatures on HEIGHT_M, and then the relative humidities.
    """

    offset_k: Floats  # a measurement is offset + jacobian @ state
    jacobian: Floats
    shared_errors: Floats  # their covariance


@lru_cache(16)
def linear_model(
    frequency_ghz: tuple[float, ...],
    elevation_deg: tuple[float, ...],
    surface_k: float,
    surface_hpa: float,
    altitude_m: float,
) -> LinearModel:
    """Opaque channels need no second iteration, so this serves for all similar air."""
    temperature_k = np.maximum(surface_k - LAPSE_K_M * HEIGHT_M, 215)[None]
    percent = np.full_like(temperature_k, _TYPICAL_PERCENT)
    air = continued(temperature_k, percent, np.array([surface_hpa]), altitude_m)
    absorption = shipped_absorption(frequency_ghz, filter_widths_ghz(frequency_ghz))
    centre_deg = np.array([90, *elevation_deg])

    # Two points integrate a Gaussian beam exactly to the third order (Gauss-Hermite).
    beam_sd_deg = BEAM_WIDTH_DEG / np.sqrt(8 * np.log(2))
    lower, upper = (jacobian(air, absorption, centre_deg + side * beam_sd_deg) for side in (-1, 1))
    tb_k, per_k, per_percent = (_rows((a + b) / 2) for a, b in zip(lower, upper, strict=True))
    per_k[:, LEVELS - 1] += per_k[:, LEVELS:].sum(axis=1)  # the upper air follows the top
    slopes = np.hstack([per_k[:, :LEVELS], per_percent[:, :LEVELS]])

    gas_np_km = absorption.gas_np_km(air)
    cloud = ((COLUMN_M >= 500) & (COLUMN_M <= 2000))[None]
    liquid_g_m3 = cloud * _CLOUD_G_M2 / (cloud @ thickness_m(COLUMN_M))
    clear_k, darker_k, cloudy_k = (
        _rows(brightness_k(air, gas_np_km + more, absorption.frequency_ghz, centre_deg))
        for more in (
            0,
            _ABSORPTION_SHARE * gas_np_km,
            absorption.liquid_np_km(air.temperature_k, liquid_g_m3),
        )
    )
    tilted_k = _rows(upper.tb_k - lower.tb_k) / (2 * beam_sd_deg) * _TILT_DEG
    view, channel = np.divmod(np.arange(len(tb_k)), len(frequency_ghz))
    shared = np.outer(tilted_k, tilted_k) + np.outer(cloudy_k - clear_k, cloudy_k - clear_k)
    shared += np.outer(darker_k - clear_k, darker_k - clear_k) * (channel == channel[:, None])
    shared += _UNEVEN_AIR_K**2 * (view == view[:, None])
    shared += np.diag(np.where(view == 0, _CALIBRATION_K, _LASTING_K) ** 2)
    return LinearModel(
        offset_k=tb_k - slopes @ np.hstack([temperature_k[0], percent[0]]),
        jacobian=slopes,
        shared_errors=shared,
    )


def filter_widths_ghz(frequency_ghz: tuple[float, ...]) -> tuple[float, ...]:
    is_rpg = _RPG_FILTER_GHZ.keys() >= set(frequency_ghz)
    return tuple(_RPG_FILTER_GHZ[ghz] if is_rpg else _FILTER_GHZ for ghz in frequency_ghz)


def _rows(by_view: Floats) -> Floats:
    """From (view, ..., channel)."""
    rows = np.moveaxis(by_view, -1, 1).astype(float)
    rows[1:] -= rows[0]
    return rows.reshape(-1, *rows.shape[2:])
