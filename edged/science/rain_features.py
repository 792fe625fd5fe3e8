"""Feature set "heavy_rain": the 59 inputs of Lu et al. (2018), then changes and recent rain.

Every feature that starts with `rain_` is 0 without a gauge, and with `wind_` without an anemometer.
"""

import numpy as np

from edged.science.series import HOUR_S, lookup
from edged.science.site import Site
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.humidity import dew_point_k, saturation_hpa
from edged_drivers.samples import Surface

HEAVY_MM = 20.0  # in an hour, unless a model was trained for another threshold
NEARLY_DRY_MM = 1.0  # heavy rain after an hour with less is an onset
HISTORY_H = 24
REQUIRED_H = 3  # this hour and the two before

Features = dict[str, Floats]


def has_readings(hours: Surface, time_s: Floats) -> Booleans:
    """Whether the hourly series has what the features cannot do without."""
    needed = hours.pressure_hpa + hours.temperature_k + hours.relative_humidity_percent
    return np.asarray(np.isfinite(_history(hours, needed, time_s)[:REQUIRED_H]).all(axis=0))


def rain_features(hours: Surface, site: Site, time_s: Floats) -> Features:
    """By name, in the order that the graph takes them, at times that `has_readings`."""
    past = {name: _history(hours, values, time_s) for name, values in hours.columns().items()}
    past["relative_humidity_percent"] = np.clip(past["relative_humidity_percent"], 1, 100)
    features: Features = {
        "latitude": np.full(len(time_s), site.latitude),
        "longitude": np.full(len(time_s), site.longitude),
    }
    air = _moist_air(past, site.altitude_m)
    for lag in range(REQUIRED_H):
        features |= {f"{name}_{lag}h": values[lag] for name, values in air.items()}
    features |= _changes(air) | _wind(past) | _rain(past["rain_mm"])
    solar_angle = 2 * np.pi * (time_s / (24 * HOUR_S) % 1 + site.longitude / 360)
    for harmonic in (1, 2):
        features[f"solar_time_sin_{harmonic}"] = np.sin(harmonic * solar_angle)
        features[f"solar_time_cos_{harmonic}"] = np.cos(harmonic * solar_angle)
    features["log_dryness"] = np.log(101 - air["humidity"][0])
    return {name: np.nan_to_num(values) for name, values in features.items()}


def as_matrix(features: Features) -> Floats:
    return np.stack(list(features.values()), axis=1, dtype=np.float32)


def _history(hours: Surface, values: Floats, time_s: Floats) -> Floats:
    """(hours ago, time)"""
    return lookup(hours.time_s, values, time_s - HOUR_S * np.arange(HISTORY_H)[:, None])


def _moist_air(past: Features, altitude_m: float) -> Features:
    """The paper's 19 quantities. It prints no formulas, so these are the textbook ones."""
    pressure_hpa, temperature_k = past["pressure_hpa"], past["temperature_k"]
    saturation = saturation_hpa(temperature_k)
    vapour_hpa = past["relative_humidity_percent"] / 100 * saturation
    dew_k = dew_point_k(vapour_hpa)
    specific_kg_kg = 0.622 * vapour_hpa / (pressure_hpa - 0.378 * vapour_hpa)
    potential_k = temperature_k * (1000 / pressure_hpa) ** 0.286
    virtual = 1 + 0.608 * specific_kg_kg
    return {
        "pressure": pressure_hpa,
        "sea_level_pressure": pressure_hpa * (1 + 0.0065 * altitude_m / temperature_k) ** 5.257,
        "temperature": temperature_k,
        "dew_point": dew_k,
        "humidity": past["relative_humidity_percent"],
        "vapour_pressure": vapour_hpa,
        # A station reports one wind average, which stands for both of the paper's.
        "wind_direction_2min": past["wind_direction_deg"],
        "wind_speed_2min": past["wind_speed_m_s"],
        "wind_direction": past["wind_direction_deg"],
        "wind_speed": past["wind_speed_m_s"],
        "saturation_pressure": saturation,
        "vapour_density": 216.7 * vapour_hpa / temperature_k,
        "specific_humidity": 1000 * specific_kg_kg,
        "dew_point_depression": temperature_k - dew_k,
        "virtual_temperature": temperature_k * virtual,
        "potential_temperature": potential_k,
        "virtual_potential_temperature": potential_k * virtual,
        "column_from_vapour": 1.74 * vapour_hpa,  # Zhang (2004)
        "column_from_dew_point": 10 * np.exp(0.07 * (dew_k - FREEZING_K) - 0.075),  # Wright (1989)
    }


def _changes(air: Features) -> Features:
    """A storm shows as a jump, which a network is slow to find among the levels."""
    features = {}
    for name in ("pressure", "temperature", "humidity", "specific_humidity", "wind_speed"):
        values = air[name]
        for lag in (0, 1):
            change = values[lag] - values[lag + 1]
            features[f"{name}_change_{lag}h"] = change
            features[f"{name}_soft_change_{lag}h"] = np.arcsinh(2 * change)
        for span_h in (6, HISTORY_H):
            count = np.maximum(np.isfinite(values[:span_h]).sum(axis=0), 1)
            features[f"{name}_above_{span_h}h_mean"] = values[0] - _total(values[:span_h]) / count
    return features


def _wind(past: Features) -> Features:
    angle, speed = np.radians(past["wind_direction_deg"]), past["wind_speed_m_s"]
    east, north = np.nan_to_num(speed * np.sin(angle)), np.nan_to_num(speed * np.cos(angle))
    shift = np.hypot(np.diff(east, axis=0), np.diff(north, axis=0))
    return {
        "wind_known": np.isfinite(speed[0]) * 1.0,
        "wind_from_east": east[0],
        "wind_from_north": north[0],
        "wind_shift_0h": shift[0],
        "wind_shift_1h": shift[1],
    }


def _rain(rain_mm: Floats) -> Features:
    features = {}
    for lag in range(REQUIRED_H):
        features[f"rain_{lag}h"] = np.log1p(rain_mm[lag])
        features[f"rain_{lag}h_known"] = np.isfinite(rain_mm[lag]) * 1.0
    features["rain_3_to_5h"] = np.log1p(_total(rain_mm[3:6]))
    features["rain_6_to_23h"] = np.log1p(_total(rain_mm[6:]))
    return features


def _total(values: Floats) -> Floats:
    """Hour by hour, because the order in which `sum` adds depends on the number of times."""
    return np.asarray(np.nancumsum(values, axis=0)[-1])
