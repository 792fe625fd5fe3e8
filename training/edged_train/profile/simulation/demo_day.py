"""A made-up summer day at Beijing, with clouds, a shower, and an inversion by night."""

import atmoslib
import numpy as np

from edged.science.atmosphere import COLUMN_M, layer_means
from edged.science.days import DAY_S
from edged.science.radiance import brightness_k
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats
from edged_drivers.humidity import saturation_hpa
from edged_train.profile.simulation.absorption import HATPRO_GHZ, tabulate
from edged_train.profile.weather.air import Air

TIME_S = np.arange(0, DAY_S, 90.0)
GATE_HEIGHT_M = np.arange(150.0, 12_001, 60)
ELEVATION_DEG = 90, 60, 42, 30, 19.2, 14.4, 10.2, 8.4, 6.6, 5.4, 4.2
_SLOW = slice(None, None, 5)  # the rows that scans and profiles are kept for
_HOUR = (TIME_S / 3600)[:, None]  # UTC, which is 7.8 hours behind the sun

# First and last hour, base and top in m, then the most liquid in g/m3 and the strongest echo in dBZ
_CLOUDS = (
    (0.7, 4.3, 1200, 2300, 0.22, -20),  # stratocumulus
    (2.2, 3.6, 1200, 5200, 0.28, 8),  # which grows into the shower
    (0.2, 5.2, 7200, 9600, 0, -14),
    (6.0, 8.5, 1600, 2200, 0.25, -26),  # fair-weather cumulus
    (10.0, 15.0, 7600, 10_400, 0, -12),  # cirrus
    (16.0, 19.5, 4100, 4900, 0.12, -22),  # altocumulus
    (20.5, 23.0, 400, 800, 0.25, -28),  # morning stratus
)
_SHOWER_HOURS = 2.8, 3.15
_HEAVIEST_MM_H = 8.0
_DRYING_HOURS = 0.1
_RADOME_K = 296.0
_INVERSION_HOURS = 11.0, 21.5
_INFRARED_QUANTUM_K = 1370  # hc/k over a wavelength of 10.5 um
_LIQUID_M2_G = 0.13  # infrared absorption of droplets
_CIRRUS_NP_KM = 0.4


def demo_day() -> dict[str, Floats]:
    """The arrays of the table, free of noise. Its end joins its start."""
    rain_mm_h = _HEAVIEST_MM_H * _episode(*_SHOWER_HOURS)
    air = _air()
    liquid_g_m3, ice_np_km = np.zeros((2, *air.temperature_k.shape))
    power = np.zeros((len(TIME_S), len(GATE_HEIGHT_M)))
    for first, last, base_m, top_m, most_g_m3, strongest_dbz in _CLOUDS:
        strength = _episode(first, last) * (0.85 + 0.15 * _wave(83) * _wave(197))
        liquid_g_m3 += most_g_m3 * strength * _bump(COLUMN_M, base_m, top_m)
        ice_np_km += (not most_g_m3) * _CIRRUS_NP_KM * strength * _bump(COLUMN_M, base_m, top_m)
        shape = strength * _bump(GATE_HEIGHT_M, base_m, top_m)
        power += 10 ** (strongest_dbz / 10) * shape**3
    power += 200 * rain_mm_h**1.6 * (GATE_HEIGHT_M < 4000)  # Marshall and Palmer
    dbz = 10 * np.log10(power + 1e-9)
    gust = _episode(2.6, 3.6)[:, 0]
    pressure_hpa, temperature_k, humidity_percent = air.surface.T
    sky_k = _through_radome(_sky_k(air, liquid_g_m3, rain_mm_h))
    table = {
        "time_s": TIME_S,
        "frequency_ghz": np.array(HATPRO_GHZ),
        "tb_k": sky_k[0],
        "infrared_k": _infrared_k(air, 1000 * _LIQUID_M2_G * liquid_g_m3 + ice_np_km),
        "pressure_hpa": pressure_hpa,
        "temperature_k": temperature_k,
        "relative_humidity_percent": humidity_percent,
        "rain_rate_mm_h": rain_mm_h[:, 0],
        "wind_speed_m_s": 2.2 + 1.2 * _wave(1, 7)[:, 0] + 6 * gust,
        "wind_direction_deg": 150 + 50 * _wave(1, 9)[:, 0] + 130 * gust,
        "iwv_kg_m2": air.iwv_kg_m2,
        "gate_height_m": GATE_HEIGHT_M,
        "reflectivity_dbz": np.where(dbz > -40, (2 * dbz).round() / 2, -np.inf),
        "slow_time_s": TIME_S[_SLOW],
        "elevation_deg": np.array(ELEVATION_DEG),
        "scan_tb_k": _coarse(sky_k.swapaxes(0, 1)),
        "height_m": COLUMN_M,
        "profile_pressure_hpa": _coarse(air.pressure_hpa),
        "profile_temperature_k": _coarse(air.temperature_k),
        "profile_relative_humidity_percent": _coarse(air.relative_humidity_percent),
    }
    return {name: values.astype(np.float32) for name, values in table.items()}


def _coarse(values: Floats) -> Floats:
    """Few rows and few bits, so that the table stays small."""
    return np.asarray((64 * values[_SLOW]).round() / 64)


def _air() -> Air:
    outflow = _episode(2.6, 4.6) * np.exp(-COLUMN_M / 600)
    temperature_k = np.interp(
        COLUMN_M, [0, 1500, 5500, 10_000, 16_000, 30_000], [299.5, 291, 268.5, 239, 207, 228]
    )
    humidity_percent = np.interp(
        COLUMN_M, [0, 1500, 3000, 6000, 10_000, 16_000], [66, 62, 48, 33, 30, 8]
    )
    vapour_hpa = humidity_percent * saturation_hpa(temperature_k) * (1 + 0.06 * _wave(1, 2))
    temperature_k = temperature_k + 3.5 * _wave(1, 7) * np.exp(-COLUMN_M / 700) - 3.5 * outflow
    temperature_k += 1.8 * _episode(3.5, 10.5) * (1 - COLUMN_M / 1200).clip(0)  # the mixed layer
    chill_k = 4.5 * _episode(*_INVERSION_HOURS) * np.exp(-COLUMN_M / 120)
    humidity_percent = vapour_hpa / saturation_hpa(temperature_k) + 8 * outflow + 2 * chill_k
    temperature_k, humidity_percent = temperature_k - chill_k, humidity_percent.clip(max=97)
    for first, last, base_m, top_m, most_g_m3, _ in _CLOUDS:
        near = (2 * _episode(first - 0.7, last + 0.7)).clip(max=1)
        near = near * (1.5 * _bump(COLUMN_M, base_m - 700, top_m + 500)).clip(max=1)
        saturated_percent = 97 if most_g_m3 else 72  # cirrus is saturated over ice
        humidity_percent += near * (saturated_percent - humidity_percent).clip(0)
    pressure_hpa = 1001 + 0.6 * _wave(2, 2) + 0.8 * _wave(1, 0) + 1.2 * outflow[:, :1]
    return Air(
        altitude_m=np.full(len(TIME_S), 32.0),
        surface_pressure_hpa=pressure_hpa[:, 0],
        temperature_k=temperature_k,
        relative_humidity_percent=humidity_percent,
    )


def _sky_k(air: Air, liquid_g_m3: Floats, rain_mm_h: Floats) -> Floats:
    """(elevation, time, channel)"""
    absorption = tabulate("R17", HATPRO_GHZ)
    rain_db_km = np.stack([atmoslib.rain_specific_attenuation(rain_mm_h, f) for f in HATPRO_GHZ], 2)
    total_np_km = absorption.gas_np_km(air) + rain_db_km / 4.343 * (COLUMN_M < 4000)[:, None]
    total_np_km += absorption.liquid_np_km(air.temperature_k, liquid_g_m3)
    return np.array(
        [brightness_k(air, total_np_km, absorption.frequency_ghz, angle) for angle in ELEVATION_DEG]
    )


def _infrared_k(air: Air, cloud_np_km: Floats) -> Floats:
    """At the zenith. The vapour continuum is that of Roberts et al. (1976), Appl. Opt. 15."""
    broadening_atm = (air.vapour_hpa + 0.002 * air.pressure_hpa) / 1013
    cm2_g = 7.3 * np.exp(1800 * (1 / air.temperature_k - 1 / 296)) * broadening_atm
    vapour_g_m3 = absolute_humidity_g_m3(air.temperature_k, air.relative_humidity_percent)
    opacity = layer_means(0.1 * cm2_g * vapour_g_m3 + cloud_np_km) * np.diff(COLUMN_M) / 1000
    through = np.exp(-np.cumulative_sum(opacity, axis=1, include_initial=True))
    planck = 1 / np.expm1(_INFRARED_QUANTUM_K / layer_means(air.temperature_k))
    return np.asarray(_INFRARED_QUANTUM_K / np.log1p(-1 / (planck * np.diff(through)).sum(axis=1)))


def _through_radome(sky_k: Floats) -> Floats:
    """A film of water absorbs about as the root of frequency, where droplets go as its square."""
    first, last = _SHOWER_HOURS
    wetness = ((_HOUR - first) / 0.05).clip(0, 1) * np.exp(-(_HOUR - last).clip(0) / _DRYING_HOURS)
    transmission = np.exp(-0.3 * wetness * np.sqrt(np.array(HATPRO_GHZ) / 30))
    return np.asarray(_RADOME_K + (sky_k - _RADOME_K) * transmission)


def _wave(cycles_a_day: int, peak_hour: float = 0) -> Floats:
    return np.cos(2 * np.pi * cycles_a_day * (_HOUR - peak_hour) / 24)


def _episode(first_hour: float, last_hour: float) -> Floats:
    return _bump((_HOUR - first_hour) % 24, 0, last_hour - first_hour)


def _bump(position: Floats, start: float, end: float) -> Floats:
    """0 outside, rising to 1 in the middle."""
    share = ((position - start) / (end - start)).clip(0, 1)
    return np.asarray(4 * share * (1 - share))
