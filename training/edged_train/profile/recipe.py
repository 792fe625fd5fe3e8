"""From ascents to the two exported models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edged.errors import ConfigError, EdgedError
from edged.models.runner import Model
from edged.science.site import Site
from edged_train.fitting import seed_everything
from edged_train.profile.learning.descent import (
    calibrate_profile,
    calibrate_spectrum,
    fit_profile,
    fit_spectrum,
)
from edged_train.profile.learning.from_onnx import restore
from edged_train.profile.learning.networks import WIDTH, ProfileNetwork, SpectrumNetwork
from edged_train.profile.progress import Track
from edged_train.profile.randomness import Randomness
from edged_train.profile.scores import protocol
from edged_train.profile.simulation.absorption import TEST_MODEL, TRAINING_MODELS, Channels
from edged_train.profile.simulation.climate import Climate
from edged_train.profile.simulation.instruments import in_the_field
from edged_train.profile.simulation.scenes import Scenes
from edged_train.profile.weather.ascents import Ascents, at_sites_of, for_validation
from edged_train.profile.writing import manifests

FEWEST_ASCENTS = 50
_CASES_A_BATCH = 10
_MOST_CASES = 300_000
_VALIDATION_CASES = 8000
_FURTHER_PART = 10
# Humidity errors are larger at a station that training never saw than on validation launches.
_NEW_STATION_WIDENING = 1.08


@dataclass(frozen=True, kw_only=True)
class Recipe:
    ascents: Ascents
    held_out: Ascents | None
    site: Site | None  # None for the whole world
    channels: Channels
    batches: int
    seed: int
    noise_k: float = 0
    width: int = WIDTH
    suffix: str = ""  # of the models' names

    @property
    def cases(self) -> int:
        return int(np.clip(self.batches * _CASES_A_BATCH, 2000, _MOST_CASES))

    def climates(self) -> tuple[Climate, Climate]:
        """For training and for validation. Neither has a site that is held out."""
        ascents = self.ascents
        if self.held_out:
            ascents = ascents[~at_sites_of(ascents, self.held_out)]
        if len(ascents) < FEWEST_ASCENTS:
            raise EdgedError(
                f"only {len(ascents)} ascents to train on; at least {FEWEST_ASCENTS} are needed, "
                "and some years of them for a good model"
            )
        chosen = for_validation(ascents)
        return (
            Climate(ascents[~chosen], self.site, self.noise_k),
            Climate(ascents[chosen], self.site, self.noise_k),
        )

    def scoring_sets(self, validation: Climate) -> dict[str, Ascents]:
        sets = {}
        if self.held_out:
            sources = self.held_out.source
            sets = {str(name): self.held_out[sources == name] for name in np.unique(sources)}
        sets["validation"] = validation.ascents
        return {name: validation.at_site(protocol.to_score(each)) for name, each in sets.items()}


def train_on_all(
    recipe: Recipe, version: str, command: str, out: Path, track: Track
) -> list[Model]:
    """Trains without the held-out sites for their scores, then a little further with them."""
    if not (recipe.held_out and at_sites_of(recipe.held_out, recipe.ascents).all()):
        raise ConfigError("--then-all needs --hold-out, with soundings that are among SOUNDINGS")
    with TemporaryDirectory() as scratch:
        twins = train(recipe, version, command, Path(scratch), track)
        further = replace(recipe, held_out=None, batches=recipe.batches // _FURTHER_PART)
        return train(further, version, command, out, track, twins)


def train(
    recipe: Recipe,
    version: str,
    command: str,
    out: Path,
    track: Track,
    twins: Sequence[Model] = (),
) -> list[Model]:
    """From nothing, or else from the weights of `twins`, whose held-out scores are handed on."""
    generator = seed_everything(recipe.seed)
    channels = recipe.channels
    training, validation = recipe.climates()
    scenes = training.scenes(channels, recipe.cases, generator, track)
    unseen = validation.scenes(channels, min(recipe.cases, _VALIDATION_CASES), generator, track)

    profile, spectrum = ProfileNetwork(len(channels), recipe.width), SpectrumNetwork(len(channels))
    if twins:
        profile, spectrum = restore(ProfileNetwork, twins[0]), restore(SpectrumNetwork, twins[1])
    fit_profile(profile, scenes, channels, recipe.batches, generator, track, is_new=not twins)
    fit_spectrum(spectrum, scenes, channels, recipe.batches, generator, track, is_new=not twins)
    windows = in_the_field(unseen, channels, Randomness(generator, len(unseen)))
    calibrate_profile(profile, windows)
    if recipe.site is None:
        profile.sd_scale[[0, 2]] *= _NEW_STATION_WIDENING
    calibrate_spectrum(spectrum, unseen, channels, generator)

    shared: dict[str, Any] = {
        "version": version,
        "frequency_ghz": list(channels),
        "regions": [training.region],
        "input_ranges": manifests.input_ranges(scenes),
        "training": _provenance(recipe, training, command),
    }
    of_profile, of_spectrum = manifests.described(channels, recipe.suffix)
    of_profile["parameters"] = manifests.error_parameters(profile, windows)
    if twins:
        first = twins[0].manifest["training"]
        shared["training"] |= {
            "held_out_of_twin": first["held_out"],
            "cases": first["cases"],
            "batches": first["batches"],
            "further_batches": recipe.batches,
        }
        of_profile["scores"], of_spectrum["scores"] = (twin.manifest["scores"] for twin in twins)
    sets = {
        name: (ascents, protocol.observe(ascents, channels, recipe.noise_k))
        for name, ascents in recipe.scoring_sets(validation).items()
    }
    return [
        _score_and_write(profile, of_profile | shared, sets, unseen, out),
        _score_and_write(spectrum, of_spectrum | shared, sets, unseen, out),
    ]


def _score_and_write(
    network: ProfileNetwork | SpectrumNetwork,
    description: dict[str, Any],
    sets: dict[str, tuple[Ascents, Scenes]],
    examples: Scenes,
    out: Path,
) -> Model:
    """The scores are those of the exported graph, as the daemon runs it."""
    scores = dict(description.get("scores", {}))
    description = description | {"scores": scores}
    with TemporaryDirectory() as scratch:
        model = manifests.write(network, description, examples, Path(scratch))
        for name, (ascents, scenes) in sets.items():
            if isinstance(network, ProfileNetwork):
                scores[name] = protocol.rounded(protocol.profile_rows(model, ascents, scenes))
            else:
                scores[name] = protocol.rounded(protocol.column_rows(model, scenes))
    return manifests.write(network, description, examples, out)


def _provenance(recipe: Recipe, training: Climate, command: str) -> dict[str, Any]:
    return {
        "inputs": "simulated from measured radiosonde ascents",
        "ascents": dict(Counter(training.ascents.source.tolist())),
        "held_out": np.unique(recipe.held_out.source).tolist() if recipe.held_out else [],
        "absorption": list(TRAINING_MODELS),
        "test_absorption": TEST_MODEL,
        "cases": recipe.cases,
        "batches": recipe.batches,
        "noise_k": recipe.noise_k,
        "width": recipe.width,
        "seed": recipe.seed,
        "command": command,
    }
