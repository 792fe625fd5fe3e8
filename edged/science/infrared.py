"""What an infrared thermometer near 10.5 µm sees: cloud, through the vapour under it."""

from collections.abc import Mapping

import numpy as np

from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats

WINDOW_UM = 10.5  # the air is clearest here
PLAUSIBLE_K = (175.0, 340.0)  # dead thermometers read -100 °C or less
# The air's optical depth, kept just under that of clear skies measured at 4 to 50 kg/m2.
DRY_DEPTH, DEPTH_PER_KG_M2 = 0.05, 0.008
ERROR_K = 2.0  # the thermometer's, its mirror's, and from seeing some 100 m into the cloud

_PLANCK_K = 14_388 / WINDOW_UM  # the second radiation constant over the wavelength
_VAPOUR_COLDER_K = 10  # than the lowest air, on average
_FIT_SD = 3.0


def radiance(temperature_k: Floats) -> Floats:
    """Wien's form of Planck's law, without its constant factor."""
    return np.asarray(np.exp(-_PLANCK_K / temperature_k))


def under_cloud_k(cloud_k: float, air_k: Floats, iwv_kg_m2: Floats) -> Floats:
    """The reading under opaque cloud that lies above all the vapour."""
    passed = np.exp(-DRY_DEPTH - DEPTH_PER_KG_M2 * np.maximum(iwv_kg_m2, 0))
    seen = passed * radiance(np.array(cloud_k)) + (1 - passed) * radiance(air_k - _VAPOUR_COLDER_K)
    return np.asarray(-_PLANCK_K / np.log(seen))


def cloud_base(
    sky_k: Floats, sky_sd_k: Floats, height_m: Floats, profile: Mapping[str, Floats]
) -> dict[str, Floats]:
    """The base of opaque cloud and its temperature, with deviations; NaN if no height fits.

    Each height is weighted by how well a cloud there explains the reading, and by how near to
    saturation the air is. So an inversion, in which two heights fit, widens the deviation.
    """
    air_k = profile["temperature_k"].astype(np.float64, order="C")
    percent = np.clip(profile["relative_humidity_percent"], 0, 100)
    thickness_m = np.gradient(height_m)
    depth = DEPTH_PER_KG_M2 * absolute_humidity_g_m3(air_k, percent) * thickness_m / 1000
    passed = np.exp(-np.cumsum(depth, axis=1))
    emitted = np.cumsum(radiance(air_k) * -np.diff(passed, prepend=1, axis=1), axis=1)
    seen_k = -_PLANCK_K / np.log(emitted + passed * radiance(air_k))
    reading_sd_k = np.hypot(ERROR_K, np.nan_to_num(sky_sd_k))[:, None]
    misfit = (seen_k - sky_k[:, None]) / np.hypot(reading_sd_k, profile["temperature_sd_k"])
    dryness = (100 - percent) / np.hypot(profile["relative_humidity_sd_percent"], 20)
    weights = thickness_m * np.exp(-(misfit**2 + dryness**2) / 2)
    weights[abs(misfit).min(axis=1) > _FIT_SD] = np.nan
    weights /= weights.sum(axis=1, keepdims=True)

    def mean_and_sd(values: Floats) -> tuple[Floats, Floats]:
        mean = (weights * values).sum(axis=1)
        return mean, np.sqrt((weights * (values - mean[:, None]) ** 2).sum(axis=1))

    base_m, base_sd_m = mean_and_sd(height_m)
    # From the reading, not the profile, whose own error only matters for the height.
    below_k, below_sd_k = mean_and_sd(seen_k - air_k)
    return {
        "cloud_base_m": base_m,
        "cloud_base_sd_m": base_sd_m,
        "cloud_base_temperature_k": sky_k - below_k,
        "cloud_base_temperature_sd_k": np.hypot(
            reading_sd_k[:, 0], np.hypot(below_sd_k, below_k / 2)
        ),
    }
