"""Fitting the two networks. Each batch gets fresh instrument errors and gaps."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from edged.science.atmosphere import HEIGHT_M, thickness_m
from edged.science.features import features, named
from edged.science.scores import SD_OF_90_PERCENT
from edged_drivers.blocks import Floats
from edged_train.fitting import tensor
from edged_train.profile.learning.networks import ProfileNetwork, SpectrumNetwork, saturation_g_m3
from edged_train.profile.progress import Track
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import TRAINING_MODELS, Channels, tabulate
from edged_train.profile.simulation.instruments import (
    in_the_field,
    miscalibrated,
    with_dead_sensors,
)
from edged_train.profile.simulation.scenes import PROFILE_TAKES, SPECTRUM_TAKES, Scenes, Windows

BATCH = 256
_LIQUID_OFFSET_G_M2 = 70
_THICKNESS_KM = tensor(thickness_m(HEIGHT_M) / 1000)


def descend(
    network: torch.nn.Module,
    loss: Callable[[], Tensor],
    batches: int,
    rate: float,
    track: Track,
    title: str,
) -> None:
    """AdamW on fresh batches, warming up and then slowing to a halt."""
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.99), weight_decay=0.05, fused=True
    )
    network.train()
    for batch in track(range(batches), title):
        done = (batch + 0.5) / batches
        optimiser.param_groups[0]["lr"] = rate * min(done / 0.03, 1 - done)
        optimiser.zero_grad()
        torch.autograd.backward(loss())
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
    network.eval()


def window_features(windows: Windows) -> Floats:
    return features(
        named(windows.tb_k, windows.surface, radar_dbz=windows.radar_dbz), PROFILE_TAKES
    )


def profile_errors(network: ProfileNetwork, windows: Windows) -> tuple[Tensor, Tensor]:
    """Errors and their stated sd: (case, quantity, level) for %, K and g/m3."""
    percent, percent_sd, kelvin, kelvin_sd, density_sd = network(
        torch.from_numpy(window_features(windows))
    )
    true_percent, true_kelvin = map(
        tensor, (windows.relative_humidity_percent, windows.temperature_k)
    )
    density = percent * saturation_g_m3(kelvin) - true_percent * saturation_g_m3(true_kelvin)
    errors = torch.stack([percent - true_percent, kelvin - true_kelvin, density / 100], 1)
    return errors, torch.stack([percent_sd, kelvin_sd, density_sd], 1)


def profile_loss(network: ProfileNetwork, windows: Windows) -> Tensor:
    """Squared errors train the values, and their likelihood trains the sd alone."""
    errors, sd = profile_errors(network, windows)
    squared = (errors[:, 0] / 14).square().mean() + 0.4 * (errors[:, 1] / 1.6).square().mean()
    # The profile must hold as much vapour as the sky, or it would contradict the column product.
    column_kg_m2 = errors[:, 2] @ _THICKNESS_KM
    column = torch.nn.functional.huber_loss(column_kg_m2, torch.zeros_like(column_kg_m2))
    likelihood = (sd.log() + (errors.detach() / sd).square().clamp(max=50) / 2).mean()
    return squared + 0.1 * column + 0.2 * likelihood


def fit_profile(
    network: ProfileNetwork,
    scenes: Scenes,
    channels: Channels,
    batches: int,
    generator: np.random.Generator,
    track: Track,
    is_new: bool = True,
) -> None:
    if is_new:
        sample = _last_steps(scenes[:20_000])
        _adapt(network, sample, sample.temperature_k, channels, generator)

    def loss() -> Tensor:
        batch = scenes[generator.integers(len(scenes), size=BATCH)]
        return profile_loss(network, in_the_field(batch, channels, Randomness(generator, BATCH)))

    descend(network, loss, batches, 3e-3 if is_new else 8e-4, track, "Training the profile model")


def calibrate_profile(network: ProfileNetwork, windows: Windows) -> None:
    """Scale each sd so that nine in ten of these truths lie within the 90 % interval."""
    with torch.no_grad():
        errors, sd = profile_errors(network, windows)
        network.sd_scale.mul_(_widening((errors / sd).transpose(1, 2).flatten(0, 1))[:, None])


def fit_spectrum(
    network: SpectrumNetwork,
    scenes: Scenes,
    channels: Channels,
    batches: int,
    generator: np.random.Generator,
    track: Track,
    is_new: bool = True,
) -> None:
    steps = _last_steps(scenes)
    if is_new:
        _adapt(network, steps[:20_000], _columns(steps[:20_000]), channels, generator)

    def loss() -> Tensor:
        batch = steps[generator.integers(len(steps), size=BATCH)]
        column, expected = spectrum_errors(network, batch, channels, generator, BATCH // 4)
        return _student(*column) + 2 * _student(*expected)

    descend(network, loss, batches, 4e-3 if is_new else 1e-3, track, "Training the spectrum model")


def spectrum_errors(
    network: SpectrumNetwork,
    steps: Scenes,
    channels: Channels,
    generator: np.random.Generator,
    checked: int,
) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """Errors and sd of the columns, and of the expected readings in the first `checked` cases."""
    random = Randomness(generator, len(steps))
    steps = _with_liquid_offset(steps, channels, random, checked)
    read = miscalibrated(steps, channels, random)
    masked = with_dead_sensors(read, channels, random)
    inputs = tensor(features(named(masked.tb_k, masked.surface), SPECTRUM_TAKES)[:, -1])
    column, column_sd = network.columns(inputs)
    expected, expected_sd = network.expected(inputs[:checked])
    return (
        (column - tensor(_columns(steps)), column_sd),
        (expected - tensor(_readings(read)[:checked]), expected_sd),
    )


def calibrate_spectrum(
    network: SpectrumNetwork, scenes: Scenes, channels: Channels, generator: np.random.Generator
) -> None:
    steps = _last_steps(scenes)
    with torch.no_grad():
        column, expected = spectrum_errors(network, steps, channels, generator, len(steps) // 2)
        network.column_sd_scale.mul_(_widening(column[0] / column[1]))
        network.expected_sd_scale.mul_(_widening(expected[0] / expected[1]))


def _with_liquid_offset(
    steps: Scenes, channels: Channels, random: Randomness, spared: int
) -> Scenes:
    """Thin cloud added or taken away, even to below zero, in all but the first cases.

    A network that never saw negative liquid would flatten out near zero. It would then hide a
    calibration offset, and with it any thin cloud that the offset cancels.
    """
    offset_g_m2 = random.uniform(-_LIQUID_OFFSET_G_M2, _LIQUID_OFFSET_G_M2, 1)
    offset_g_m2[:spared] = 0
    cloud_k = steps.temperature_k[:, np.searchsorted(HEIGHT_M, 1500), None]
    opacity = tabulate(TRAINING_MODELS[-1], channels).liquid_np_km(cloud_k, offset_g_m2 / 1000)
    contrast_k = (cloud_k[..., None] - steps.tb_k).clip(0)
    return replace(
        steps, tb_k=steps.tb_k + opacity * contrast_k, lwp_g_m2=steps.lwp_g_m2 + offset_g_m2
    )


def _adapt(
    network: ProfileNetwork | SpectrumNetwork,
    steps: Scenes,
    targets: Floats,
    channels: Channels,
    generator: np.random.Generator,
) -> None:
    readings = _readings(miscalibrated(steps, channels, Randomness(generator, len(steps))))
    network.whitener.adapt(readings)
    filled = network.whitener.fill(tensor(readings), tensor(np.ones_like(readings)))
    network.regression.adapt(filled.numpy(), targets)


def _student(errors: Tensor, scale: Tensor) -> Tensor:
    """Student's likelihood with 4 degrees of freedom, which a faulty channel cannot dominate."""
    return (scale.log() + 2.5 * torch.log1p((errors / scale).square() / 4)).mean()


def _widening(scores: Tensor) -> Tensor:
    return tensor(np.quantile(scores.abs().numpy(), 0.9, axis=0) / SD_OF_90_PERCENT)


def _last_steps(scenes: Scenes) -> Scenes:
    steps = {name: getattr(scenes, name)[:, -1:] for name in ("tb_k", "surface", "radar_dbz")}
    return replace(scenes, **steps)


def _readings(steps: Windows) -> Floats:
    return np.column_stack([steps.tb_k[:, -1], steps.surface[:, -1]])


def _columns(steps: Scenes) -> Floats:
    return np.column_stack([steps.iwv_kg_m2[:, -1], steps.lwp_g_m2[:, -1]])
