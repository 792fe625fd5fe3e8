"""What sensors do to a scene: calibration error, noise, faults and gaps."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from edged.science.steps import RADAR_LAYERS, WINDOW_STEPS
from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.humidity import saturation_hpa
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import Channels
from edged_train.profile.simulation.scenes import Windows
from edged_train.profile.weather.clouds import STEPS

AnyWindows = TypeVar("AnyWindows", bound=Windows)

SURFACE_SD = np.array([0.3, 0.5, 3.0], np.float32)  # hPa, K, %
_STEP_NOISE_K = 0.06
_SURFACE_NOISE = np.array([0.03, 0.05, 0.4], np.float32)
_FEWEST_STEPS = 4
_HOT_LOAD_K = 300
_RECEIVER_EDGES_GHZ = 40, 100
_HOUSED_SHARE, _WARMEST_HOUSING_K = 0.2, 5.5


def calibration_sd_k(channels: Channels) -> Floats:
    """Of a radiometer in good order. Where the sky is opaque it is as warm as the hot load."""
    frequency_ghz = [32, 50, 52.3, 53.86, 54.9, 65, 70]
    return np.interp(channels, frequency_ghz, [0.3, 0.7, 0.7, 0.4, 0.2, 0.2, 0.7]).astype("f4")


def well_kept(scenes: AnyWindows, channels: Channels, random: Randomness) -> AnyWindows:
    """Sensors in good order, with errors drawn for each case. Scores are taken on these."""
    tb_error_k = calibration_sd_k(channels) * random.normal(1, len(channels))
    return _read(scenes, tb_error_k, SURFACE_SD * random.normal(1, 3), random)


def in_the_field(scenes: AnyWindows, channels: Channels, random: Randomness) -> AnyWindows:
    """Every error and fault together. The models are trained on these."""
    read = miscalibrated(scenes, channels, random)
    return with_gaps(with_dead_sensors(read, channels, random), random)


def miscalibrated(scenes: AnyWindows, channels: Channels, random: Randomness) -> AnyWindows:
    """Sensors from new to neglected."""
    count = len(channels)
    neglect = np.exp(random.normal(1, 1).clip(-0.3) * 0.5)
    tb_error_k = calibration_sd_k(channels) * neglect * random.normal(1, count)
    # An error in the cold load moves all of a receiver's channels, the more the colder they are.
    cold_load_k = random.normal(1, 3) * np.where(random.happens(0.15, 1, 1), 1.4, 0.15)
    coldness = (1 - scenes.tb_k[:, -1:] / _HOT_LOAD_K).clip(0)
    tb_error_k += cold_load_k[..., _receiver(channels)] * coldness
    astray = random.happens(0.02 * neglect**2, 1, count)  # interference, or a failing detector
    size_k = 5 * np.sqrt(calibration_sd_k(channels)) * np.exp(0.6 * random.normal(1, count))
    tb_error_k += astray * size_k * random.normal(1, count)
    surface_error = SURFACE_SD * random.normal(1, 3) * (1 + 2 * random.happens(0.1, 1, 3))
    surface_error[..., 0] += random.happens(0.1, 1) * 2 * random.normal(1)  # another height
    housing_k = random.happens(_HOUSED_SHARE, 1) * random.uniform(0, _WARMEST_HOUSING_K, 1)
    return _read(on_a_housing(scenes, housing_k, random), tb_error_k, surface_error, random)


def on_a_housing(scenes: AnyWindows, warming_k: Floats, random: Randomness) -> AnyWindows:
    """The instrument warms its thermometer, by night too. A hygrometer beside it then reads dry."""
    hpa, kelvin, percent = np.moveaxis(scenes.surface, -1, 0)
    drying = saturation_hpa(kelvin) / saturation_hpa(kelvin + warming_k)
    percent = np.where(random.happens(0.7, 1), percent * drying, percent)
    return replace(scenes, surface=np.stack([hpa, kelvin + warming_k, percent], axis=-1))


def noisier(scenes: AnyWindows, noise_k: float, random: Randomness) -> AnyWindows:
    """For a radiometer that has one short sample in a step. Its channels differ in their noise."""
    if not noise_k:
        return scenes
    steps, count = scenes.tb_k.shape[1:]
    sd_k = noise_k * np.exp(0.35 * random.normal(1, 1) + 0.45 * random.normal(1, count))
    return replace(scenes, tb_k=scenes.tb_k + sd_k * random.normal(steps, count))


def with_dead_sensors(windows: AnyWindows, channels: Channels, random: Randomness) -> AnyWindows:
    count = len(channels)
    dead = random.happens(random.happens(0.3, 1, 1) * np.float32(1.4 / count), 1, count)
    dead |= random.happens(0.005, 1, 3)[..., _receiver(channels)]
    dead &= ~dead.all(axis=2, keepdims=True)
    surface_dead = random.happens(0.05, 1, 3) | random.happens(0.06, 1, 1)
    return replace(
        windows,
        tb_k=np.where(dead, np.nan, windows.tb_k),
        surface=np.where(surface_dead, np.nan, windows.surface),
    )


def with_gaps(windows: AnyWindows, random: Randomness) -> AnyWindows:
    """Empty steps, slow surface sensors, and a radar that is absent, silent or partly blind."""
    empty, other = _empty_steps(random), _empty_steps(random)
    spoiled = empty & random.happens(0.6, 1)  # these are masked for every instrument
    flickers = random.happens(0.03, 1, windows.tb_k.shape[2]) & other[..., None]
    period = random.uniform(2, 21, 1).astype(int)
    slow = (STEPS + random.uniform(0, 20, 1).astype(int)) % period > 0
    surface_silent = spoiled | (slow & random.happens(0.15, 1))

    layers = np.arange(RADAR_LAYERS)
    blind = layers < random.uniform(-2, 2.2, 1)
    blind |= layers > np.where(random.happens(0.1, 1), random.uniform(20, 43, 1), RADAR_LAYERS)
    radar_silent = random.happens(0.55, 1) | spoiled | other
    return replace(
        windows,
        tb_k=np.where(empty[..., None] | flickers, np.nan, windows.tb_k),
        surface=np.where(surface_silent[..., None], np.nan, windows.surface),
        radar_dbz=np.where(blind[:, None] | radar_silent[..., None], np.nan, windows.radar_dbz),
    )


def without_radar(windows: AnyWindows) -> AnyWindows:
    return replace(windows, radar_dbz=np.full_like(windows.radar_dbz, np.nan))


def _receiver(channels: Channels) -> Integers:
    return np.digitize(channels, _RECEIVER_EDGES_GHZ)


def _read(
    scenes: AnyWindows, tb_error_k: Floats, surface_error: Floats, random: Randomness
) -> AnyWindows:
    noisiness = random.uniform(0, 2.5, 1, 1)
    noise_k = noisiness * _STEP_NOISE_K * random.normal(*scenes.tb_k.shape[1:])
    surface_noise = noisiness * _SURFACE_NOISE * random.normal(*scenes.surface.shape[1:])
    surface = (scenes.surface + surface_error + surface_noise).astype(np.float32)
    surface[..., 2] = surface[..., 2].clip(1, 100)
    return replace(scenes, tb_k=scenes.tb_k + tb_error_k + noise_k, surface=surface)


def _empty_steps(random: Randomness) -> Booleans:
    """Scattered holes, regular scans, one long silence, or the zenith only every few minutes."""
    scattered = random.happens(random.uniform(0, 0.6, 1), WINDOW_STEPS)
    scans = (STEPS / random.uniform(3, 10, 1) + random.uniform(0, 1, 1)) % 1 < 0.22
    silence = (STEPS - random.uniform(0, 20, 1)) % WINDOW_STEPS < random.uniform(1, 16, 1)
    period = random.uniform(2, 5, 1)
    sparse = (STEPS + period * random.uniform(0, 1, 1)) % period >= 1
    empty = scattered & random.happens(0.2, 1)
    empty |= scans & random.happens(0.2, 1)
    empty |= silence & random.happens(0.2, 1)
    empty = np.where(random.happens(0.08, 1), sparse, empty)
    return np.asarray(empty & ((~empty).sum(axis=1, keepdims=True) >= _FEWEST_STEPS))
