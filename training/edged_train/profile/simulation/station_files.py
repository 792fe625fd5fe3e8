"""A simulated station's files: the half hour after each launch, from a miscalibrated radiometer."""

from collections.abc import Iterator

import numpy as np

from edged.science.steps import STEP_S, WINDOW_STEPS
from edged_drivers.blocks import Floats
from edged_drivers.formats.radiometer.rpg_writer import encode
from edged_drivers.samples import Brightness, Surface
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import TEST_MODEL, Channels, tabulate
from edged_train.profile.simulation.climate import CHUNK
from edged_train.profile.simulation.instruments import SURFACE_SD
from edged_train.profile.simulation.scenes import simulate
from edged_train.profile.weather.ascents import Ascents

_SAMPLES_A_STEP = 6
_NOISE_K = 0.15
_DRIFT_K = 0.15  # from launch to launch


def station_files(
    ascents: Ascents, channels: Channels, bias_k: Floats, seed: int
) -> Iterator[tuple[str, bytes]]:
    """The names and bytes of RPG files. `ascents` are dated, and in time order."""
    generator = np.random.default_rng(seed)
    samples = WINDOW_STEPS * _SAMPLES_A_STEP
    elapsed_s = (np.arange(samples) + 1) * STEP_S / _SAMPLES_A_STEP - 5
    for first in range(0, len(ascents), CHUNK):
        part = ascents[first : first + CHUNK]
        random = Randomness(generator, len(part))
        scenes = simulate(part, tabulate(TEST_MODEL, channels), random)
        tb_k = scenes.tb_k + bias_k + _DRIFT_K * random.normal(1, len(channels))
        tb_k = tb_k.repeat(_SAMPLES_A_STEP, axis=1) + _NOISE_K * random.normal(
            samples, len(channels)
        )
        surface = scenes.surface.repeat(_SAMPLES_A_STEP, axis=1)
        surface = surface + SURFACE_SD * (random.normal(1, 3) + 0.2 * random.normal(samples, 3))
        hpa, kelvin, percent = surface.reshape(-1, 3).T
        time_s = ((part.time_s[:, None] / STEP_S).round() * STEP_S + elapsed_s).ravel()
        zeros = np.zeros_like(time_s)
        spectra = Brightness(
            time_s=time_s,
            frequency_ghz=np.array(channels),
            tb_k=tb_k.reshape(len(time_s), -1),
            elevation_deg=zeros + 90,
            azimuth_deg=zeros,
            rain=zeros > 0,
        )
        weather = Surface.of(
            time_s,
            pressure_hpa=hpa,
            temperature_k=kelvin,
            relative_humidity_percent=percent.clip(1, 100),
            wind_speed_m_s=zeros,
            wind_direction_deg=zeros,
            rain_rate_mm_h=zeros,
        )
        name = f"simulated_{first // CHUNK:04}"
        yield f"{name}.BRT", encode(spectra)
        yield f"{name}.MET", encode(weather)
