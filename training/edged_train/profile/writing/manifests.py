"""What the manifests of the two models say, and writing their folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edged.models.manifest import Range
from edged.models.runner import Model
from edged.science.atmosphere import HEIGHT_M
from edged.science.features import features, named
from edged_drivers.blocks import Floats
from edged_train.export import export_model
from edged_train.profile.learning.descent import profile_errors, window_features
from edged_train.profile.learning.networks import ProfileNetwork, SpectrumNetwork
from edged_train.profile.simulation.absorption import Channels
from edged_train.profile.simulation.scenes import PROFILE_TAKES, SPECTRUM_TAKES, Windows
from edged_train.profile.writing.cards import card

ERROR_SAMPLES = 16
ERROR_MODES = 60
_VAPOUR_BANDS_GHZ = (20, 32), (160, 200)
_READINGS = "each channel in K, then hPa, K and % at the ground"
_MASK = "then 1 for each of these that is present; a missing value is 0"

PROFILE = {
    "name": "profile-lstm",
    "feature_set": "profile",
    "products": ["humidity_profile", "temperature_profile", "stability"],
    "inputs": {"window": f"20 steps of {_READINGS}, 43 radar layers in dBZ, {_MASK}"},
    "takes": list(PROFILE_TAKES),
    "outputs": dict(zip(ProfileNetwork.OUTPUTS, ["%", "%", "K", "K", "g m-3"], strict=True)),
    "height_m": HEIGHT_M.astype(int).tolist(),
}
SPECTRUM = {
    "name": "spectrum-mlp",
    "feature_set": "spectrum",
    "products": ["column"],
    "inputs": {"step": f"{_READINGS}, {_MASK}"},
    "takes": list(SPECTRUM_TAKES),
    "outputs": dict(
        zip(
            SpectrumNetwork.OUTPUTS,
            np.repeat(["kg m-2", "g m-2", "K", "hPa, K, %"], 2).tolist(),
            strict=True,
        )
    ),
    "parameters": {},
}


def described(channels: Channels, suffix: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The profile and the spectrum model. Without a vapour line, only temperature is published."""
    ending = f"-{suffix}" if suffix else ""
    profile, spectrum = (each | {"name": f"{each['name']}{ending}"} for each in (PROFILE, SPECTRUM))
    if not any(low <= ghz <= high for ghz in channels for low, high in _VAPOUR_BANDS_GHZ):
        profile["products"], spectrum["products"] = ["temperature_profile"], []
    return profile, spectrum


def write(
    network: ProfileNetwork | SpectrumNetwork,
    description: Mapping[str, Any],
    examples: Windows,
    out: Path,
) -> Model:
    """Into its own folder in `out`. The examples must be simulated: one is kept as a test."""
    tb_k, surface = examples.tb_k[:8].round(2), examples.surface[:8].round(1)
    if isinstance(network, ProfileNetwork):
        inputs = {"window": window_features(examples[:8]).round(1)}
    else:
        inputs = {"step": features(named(tb_k[:, -1], surface[:, -1]), SPECTRUM_TAKES)}
    return export_model(network, inputs, description, card(description), out / description["name"])


def input_ranges(scenes: Windows) -> dict[str, Range]:
    """What training spanned, and a margin for calibration error."""
    columns = {f"tb_k_{index}": tb_k for index, tb_k in enumerate(scenes.tb_k[:, -1].T)}
    columns |= {"pressure_hpa": scenes.surface[:, -1, 0], "temperature_k": scenes.surface[:, -1, 1]}
    ranges = {
        name: (max(float(np.floor(values.min())) - 3, 0), float(np.ceil(values.max())) + 3)
        for name, values in columns.items()
    }
    return ranges | {"relative_humidity_percent": (0, 100)}


def error_parameters(network: ProfileNetwork, windows: Windows) -> dict[str, Any]:
    """How the errors over their sd are correlated, between levels and the two quantities.

    The daemon updates a profile with the correlation's leading modes. It adds the samples, a few
    cases that are correlated as all are, to a profile to find the uncertainty of its indices.
    """
    with torch.no_grad():
        errors, sd = profile_errors(network, windows)
    scores = (-errors / sd)[:, :2].flatten(1).numpy()

    def unit(rows: Any) -> Any:
        return scores[rows] / np.sqrt(np.mean(scores[rows] ** 2, axis=0))

    def moments(rows: Any) -> Any:
        return unit(rows).T @ unit(rows) / len(rows)

    correlation = moments(np.arange(len(scores)))
    draws = np.random.default_rng(0).integers(len(scores), size=(1000, ERROR_SAMPLES))
    best = min(draws, key=lambda rows: float(np.square(moments(rows) - correlation).sum()))
    _, variances, axes = np.linalg.svd(correlation, hermitian=True)
    modes = (np.sqrt(variances)[:, None] * axes)[:ERROR_MODES]
    return {"error_samples": _by_quantity(unit(best), 2), "error_modes": _by_quantity(modes, 3)}


def _by_quantity(rows: Floats, decimals: int) -> dict[str, Any]:
    humidity, temperature = np.split(rows.astype(float).round(decimals), 2, axis=1)
    return {"temperature_k": temperature.tolist(), "relative_humidity_percent": humidity.tolist()}
