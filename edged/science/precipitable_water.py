"""Water vapour in the column: from a GNSS antenna's delay, and the inputs of the surface model."""

import numpy as np

from edged.science.days import DAY_S
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.humidity import saturation_hpa

YEAR_S = 365.2425 * DAY_S

# Bevis et al. (1992), J. Geophys. Res. 97: the vapour's mean temperature is a + b Ts.
BEVIS_A_K, BEVIS_B = 70.2, 0.72
_BEVIS_SD_K = 4.7
_ANY_MEAN_TEMPERATURE_K, _ANY_MEAN_TEMPERATURE_SD_K = 275.0, 15.0  # from the poles to the tropics
# Bevis et al. (1994), J. Appl. Meteor. 33. Huang, Wei and Ren print these two the wrong way round.
_K2_PRIME_K_HPA, _K3_K2_HPA = 22.13, 373_900.0
_VAPOUR_GAS_CONSTANT_J_KG_K = 461.495
_DELAY_MM_HPA = 2.2768
_USUAL_DELAY_SD_MM, _BAROMETER_SD_HPA = 4.0, 0.5
# Between an antenna and its station. Pressure falls by 1/e in 29.3 m for each kelvin.
_PRESSURE_SCALE_M_K = 29.27
_SD_KG_M2_A_METRE = 0.0008  # from 5 K of doubt in that layer's temperature
VAPOUR_SCALE_M = 2000.0
_LAYER_SD_SHARE = 0.5  # of the vapour that is added or taken off

# Shares of the standard atmosphere's pressure. At sea level: 1069 hPa at most, and at least 978 in
# the subtropics or 912 under the storm tracks. Only a tropical cyclone, always humid, is deeper.
_HIGHEST_SHARE = 1.055
_LOWEST_SHARE_BY_LATITUDE = ((33, 50), (0.965, 0.9))
_CYCLONE_HUMIDITY_PERCENT = 80
# The wettest columns on record hold some 90 kg/m². In very dry air, noise can give less than none.
BELIEVABLE_KG_M2 = (-2.0, 100.0)


def believable_pressure(site: Site, pressure_hpa: Floats, humidity_percent: Floats) -> Booleans:
    """False for a failed barometer and, above some 500 m, for one reduced to sea level."""
    share = pressure_hpa / standard_pressure_hpa(site.altitude_m)
    degrees = np.where(humidity_percent >= _CYCLONE_HUMIDITY_PERCENT, 90, abs(site.latitude))
    return (share >= np.interp(degrees, *_LOWEST_SHARE_BY_LATITUDE)) & (share <= _HIGHEST_SHARE)


def pressure_share_aloft(above_m: Floats, temperature_k: Floats) -> Floats:
    """The pressure at a height above the station, over the station's: the hypsometric equation."""
    layer_k = np.nan_to_num(temperature_k, nan=_ANY_MEAN_TEMPERATURE_K)
    return np.asarray(np.exp(-above_m / (_PRESSURE_SCALE_M_K * layer_k)))


def height_of_pressure_m(share: Floats, temperature_k: Floats) -> Floats:
    """The inverse of `pressure_share_aloft`."""
    return np.asarray(np.log(share) / np.log(pressure_share_aloft(np.ones(1), temperature_k)))


def at_station_kg_m2(column: Floats, sd: Floats, above_m: Floats) -> tuple[Floats, Floats]:
    """From the column above an antenna at another height, and its standard deviation."""
    scale = np.exp(above_m / VAPOUR_SCALE_M)
    layer_sd = _LAYER_SD_SHARE * (scale - 1) * column
    return column * scale, np.hypot(np.hypot(sd * scale, layer_sd), _SD_KG_M2_A_METRE * above_m)


def hydrostatic_delay_mm(site: Site, pressure_hpa: Floats) -> Floats:
    """Saastamoinen (1972), as Davis et al. (1985) give it: 2122.1 mm at 930.8 hPa in Tucson."""
    gravity = 1 - 0.00266 * np.cos(np.radians(2 * site.latitude)) - 0.28e-6 * site.altitude_m
    return np.asarray(_DELAY_MM_HPA * pressure_hpa / gravity)


def water_per_delay(mean_temperature_k: Floats) -> Floats:
    """kg/m² of vapour for each mm of wet delay, Bevis et al. (1994): 0.1568 at 275 K."""
    refractivity_k_pa = (_K3_K2_HPA / mean_temperature_k + _K2_PRIME_K_HPA) / 100
    return 1e3 / (_VAPOUR_GAS_CONSTANT_J_KG_K * refractivity_k_pa)


def water_from_delay_kg_m2(
    site: Site,
    delay_mm: Floats,
    delay_sd_mm: Floats,
    pressure_hpa: Floats,
    mean_temperature_k: Floats,
) -> tuple[Floats, Floats]:
    """The column and its standard deviation. An unknown mean temperature widens the latter."""
    unknown = np.isnan(mean_temperature_k)
    mean_k = np.where(unknown, _ANY_MEAN_TEMPERATURE_K, mean_temperature_k)
    mean_sd_k = np.where(unknown, _ANY_MEAN_TEMPERATURE_SD_K, _BEVIS_SD_K)
    wet_mm = delay_mm - hydrostatic_delay_mm(site, pressure_hpa)
    # A solution's formal error leaves out orbits and mapping functions, so it is no lower limit.
    variance_mm2 = (
        np.fmax(delay_sd_mm, _USUAL_DELAY_SD_MM) ** 2
        + (_DELAY_MM_HPA * _BAROMETER_SD_HPA) ** 2
        + (wet_mm * mean_sd_k / mean_k) ** 2
    )
    factor = water_per_delay(mean_k)
    return factor * wet_mm, factor * np.sqrt(variance_mm2)


def surface_features(
    *,
    latitude: Floats | float,
    longitude: Floats | float,
    altitude_m: Floats | float,
    time_s: Floats,
    temperature_k: Floats,
    relative_humidity_percent: Floats,
) -> dict[str, Floats]:
    """Everything that a model may take, by name; its manifest lists those that it does."""
    year = time_s / YEAR_S % 1
    # The seasons are opposite in the two hemispheres, and fade towards the equator.
    season = np.clip(np.divide(latitude, 35), -1, 1)
    humidity_percent = np.clip(relative_humidity_percent, 1, 100)
    features = {
        "longitude": longitude,
        "latitude": latitude,
        "altitude_m": altitude_m,
        "day_of_year": 1 + year * YEAR_S / DAY_S,
        "mean_temperature_k": BEVIS_A_K + BEVIS_B * temperature_k,
        "log_vapour_hpa": np.log(saturation_hpa(temperature_k) * humidity_percent / 100),
        "temperature_k": temperature_k,
        "relative_humidity_percent": humidity_percent,
        "degrees_from_equator": np.abs(latitude),
        "winter": season * np.cos(2 * np.pi * year),
        "spring": season * np.sin(2 * np.pi * year),
    }
    return {name: np.broadcast_to(values, time_s.shape) for name, values in features.items()}
