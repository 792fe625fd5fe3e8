"""Adapts the two models to a station: first to its calibration, then to its sondes."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edged.errors import EdgedError
from edged.models.library import RadiometerModels
from edged.models.runner import Model
from edged.science.site import Site
from edged.science.steps import Steps
from edged_drivers.blocks import Floats
from edged_train.fitting import seed_everything, tensor
from edged_train.profile.comparison.baselines import as_method
from edged_train.profile.fine_tuning import pairs
from edged_train.profile.learning.descent import BATCH, calibrate_profile, descend, profile_loss
from edged_train.profile.learning.from_onnx import Network, restore
from edged_train.profile.learning.networks import SURFACE_VALUES, ProfileNetwork, SpectrumNetwork
from edged_train.profile.progress import Track
from edged_train.profile.randomness import Randomness
from edged_train.profile.scores import protocol
from edged_train.profile.scores.protocol import HUMIDITY, TEMPERATURE, Scores
from edged_train.profile.simulation.absorption import Channels
from edged_train.profile.simulation.climate import Climate
from edged_train.profile.simulation.instruments import in_the_field, well_kept, with_gaps
from edged_train.profile.simulation.scenes import Scenes, Windows
from edged_train.profile.weather.ascents import Ascents
from edged_train.profile.writing import manifests
from edged_train.report import iso_date

FEWEST_PAIRS = 40
_SPLIT = 0.6, 0.75  # by time: to learn from, to choose on, and to score on
_RATES = 3e-5, 1.5e-4, 6e-4
_MEASURED_A_BATCH = 64
START, TUNED = "starting model", "fine-tuned"


@dataclass(frozen=True)
class Tuning:
    profile: ProfileNetwork
    spectrum: SpectrumNetwork
    bias: pairs.Bias
    climate: Climate
    examples: Scenes
    scores: dict[str, Scores]
    account: str
    has_humidity: bool = True  # among its products

    @property
    def is_better(self) -> bool:
        """Humidity, if it is published, must gain, and not at the cost of temperature."""
        start, tuned = self.scores[START], self.scores[TUNED]
        ratios = [tuned[name] / start[name] for name in ("RH RMSE (points)", "T RMSE (K)")]
        return ratios[0] < 1 and sum(ratios) < 2 if self.has_humidity else ratios[1] < 1


def fine_tune(
    models: RadiometerModels,
    steps: Steps,
    ascents: Ascents,
    site: Site,
    batches: int,
    seed: int,
    track: Track,
) -> Tuning:
    """`ascents` are in time order. Nothing is learnt or chosen from the latest quarter."""
    generator = seed_everything(seed)
    channels = tuple(models.profile.manifest["frequency_ghz"])
    noise_k = models.profile.manifest["training"].get("noise_k", 0)
    as_now = pairs.guarded(steps, models.spectrum, site, np.zeros(len(channels)))
    before, lost = pairs.match(as_now, ascents)
    if len(before) < FEWEST_PAIRS:
        raise EdgedError(
            f"only {len(before)} of {len(ascents)} launches have a usable window, and at least "
            f"{FEWEST_PAIRS} are needed. Left out: {pairs.losses(lost)}"
        )
    choosing, testing = (before.launch[int(share * len(before))] for share in _SPLIT)
    bias = pairs.channel_bias(as_now, ascents[:choosing], channels, noise_k)
    rechecked = pairs.guarded(steps, models.spectrum, site, _news_k(bias, models.spectrum))
    after, _ = pairs.match(rechecked, ascents)
    corrected = _corrected(ProfileNetwork, models.profile, bias)

    climate = Climate(ascents[:choosing], site, noise_k)
    scenes = climate.scenes(channels, max(20 * batches, 1000), generator, track)
    scenes = replace(scenes, tb_k=(scenes.tb_k + bias.median_k).astype(np.float32))
    measured = after[after.launch < choosing]
    chosen_on = after[(choosing <= after.launch) & (after.launch < testing)]
    candidates = [corrected] + [
        _tuned(corrected, measured, scenes, channels, batches, rate, generator, track)
        for rate in _RATES
    ]
    with torch.no_grad():
        best = copy.deepcopy(min(candidates, key=lambda each: float(profile_loss(each, chosen_on))))
    calibrate_profile(best, chosen_on)

    later = np.intersect1d(before.launch[before.launch >= testing], after.launch)
    before, after = (each[np.isin(each.launch, later)] for each in (before, after))
    mean = {name: getattr(measured, name).mean(axis=0) for name in (HUMIDITY, TEMPERATURE)}
    scores = {
        START: protocol.profile_scores(protocol.retrieve(models.profile, before), before),
        "bias removed": protocol.profile_scores(as_method(corrected)(after), after),
        TUNED: protocol.profile_scores(as_method(best)(after), after),
        "mean of the earlier sondes": protocol.profile_scores(mean, after),
    }
    account = (
        f"Fine-tuned on {len(measured)} windows of the station's own files and their sondes, "
        f"chosen on the next {len(chosen_on)}, and scored on the {len(later)} from "
        f"{iso_date(ascents.time_s[testing])} on. Launches left out: {pairs.losses(lost)}."
    )
    spectrum = _corrected(SpectrumNetwork, models.spectrum, bias)
    has_humidity = "humidity_profile" in models.profile.manifest["products"]
    return Tuning(best, spectrum, bias, climate, scenes, scores, account, has_humidity)


def export(tuning: Tuning, models: RadiometerModels, version: str, command: str, out: Path) -> None:
    for network, model in (
        (tuning.profile, models.profile),
        (tuning.spectrum, models.spectrum),
    ):
        start = model.manifest
        ranges = {
            f"tb_k_{index}": np.add(start["input_ranges"][f"tb_k_{index}"], bias).round(2).tolist()
            for index, bias in enumerate(_news_k(tuning.bias, model))
        }
        is_profile = network is tuning.profile
        fine_tuning = {
            "from_version": start["version"],
            "bias_k": tuning.bias.median_k.astype(float).round(2).tolist(),
            "account": tuning.account
            if is_profile
            else "Nothing else is changed, and it was not scored again.",
            "command": command,
        }
        description: dict[str, Any] = {
            **{key: start[key] for key in start if key not in ("format", "sha256", "test")},  # type: ignore[literal-required]
            "version": version,
            "regions": [tuning.climate.region],
            "input_ranges": start["input_ranges"] | ranges,
            "training": start["training"] | {"fine_tuning": fine_tuning},
            "scores": {"later launches": protocol.rounded(tuning.scores)} if is_profile else {},
        }
        manifests.write(network, description, tuning.examples, out)


def _news_k(bias: pairs.Bias, model: Model) -> Floats:
    """The part of the bias that an earlier fine-tuning has not already removed."""
    earlier_k = model.manifest["training"].get("fine_tuning", {}).get("bias_k", 0)
    return np.asarray(bias.median_k - earlier_k)


def _corrected(kind: type[Network], model: Model, bias: pairs.Bias) -> Network:
    network = restore(kind, model)
    network.whitener.mean[:-SURFACE_VALUES] += tensor(_news_k(bias, model))
    return network


def _tuned(
    start: ProfileNetwork,
    measured: Windows,
    scenes: Scenes,
    channels: Channels,
    batches: int,
    rate: float,
    generator: np.random.Generator,
    track: Track,
) -> ProfileNetwork:
    """Simulated cases go on beside the measured ones, lest it forget faults and rare weather."""
    network = copy.deepcopy(start)
    random, few = Randomness(generator, BATCH), Randomness(generator, _MEASURED_A_BATCH)
    # A few dozen windows would be learnt by heart if they counted for much.
    share = 0.5 * len(measured) / (len(measured) + 500)

    def loss() -> torch.Tensor:
        simulated = scenes[generator.integers(len(scenes), size=random.cases)]
        real = measured[generator.integers(len(measured), size=few.cases)]
        real_loss = profile_loss(network, with_gaps(well_kept(real, channels, few), few))
        simulated_loss = profile_loss(network, in_the_field(simulated, channels, random))
        return share * real_loss + (1 - share) * simulated_loss

    descend(network, loss, batches, rate, track, f"Fine-tuning at a rate of {rate:g}")
    return network
