"""Which models a station runs: installed ones before shipped ones, by site and by channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.science.channels import fits, match_channels, require_fit
from edged.science.site import Site
from edged_drivers.blocks import Floats

RADIOMETER_MODELS = ("profile", "spectrum")
_SAME_KIND_SHARE = 0.8  # a model that uses fewer channels than the best is for another radiometer


@dataclass(frozen=True)
class RadiometerModels:
    """A radiometer's two models, which have the same channels."""

    profile: Model
    spectrum: Model

    @property
    def frequency_ghz(self) -> Floats:
        return np.array(self.profile.manifest["frequency_ghz"])


@cache
def shipped_models() -> tuple[Model, ...]:
    manifests = Path(str(files("exported_models"))).glob("*/manifest.json")
    return tuple(Model(path.parent) for path in sorted(manifests))


def installations(data_dir: Path) -> list[Path]:
    """Oldest first. Each is a numbered folder of the model folders that were installed together."""
    folders = [path for path in (data_dir / "models").glob("*") if path.name.isdecimal()]
    return sorted(folders, key=lambda path: int(path.name))


def models_in(folder: Path) -> list[Model]:
    """The model in a folder, or those in its subfolders."""
    if (folder / "manifest.json").exists():
        return [Model(folder)]
    return [Model(path.parent) for path in sorted(folder.glob("*/manifest.json"))]


class Library:
    def __init__(self, site: Site, data_dir: Path | None = None, tried: Path | None = None) -> None:
        """The models in the folder `tried` come before all others."""
        self._site = site
        self.installed: list[Model] = []  # oldest first
        self.problems: list[str] = []
        for folder in installations(data_dir) if data_dir else ():
            try:
                self.installed += _verified(folder)
            except ModelError as error:  # it is left out whole, and the one before it serves
                self.problems.append(f"an installed model is not used: {error}")
        if tried:
            self.installed += _verified(tried)
        self._radiometers = paired([*reversed(self.installed), *shipped_models()])

    def get(self, feature_set: str) -> Model | None:
        """None if no model of that feature set is valid at the site."""
        for model in (*reversed(self.installed), *shipped_models()):
            manifest = model.manifest
            if manifest["feature_set"] == feature_set and covers(manifest, self._site):
                return model
        return None

    def unload(self) -> None:
        for model in (*self.installed, *shipped_models()):
            model.unload()

    def prefers(self, model: Model) -> bool:
        """Whether it is the one for its job: for a radiometer's model, on its own channels."""
        if "takes" not in model.manifest:
            return self.get(model.manifest["feature_set"]) is model
        pair = self.radiometer_models(np.array(model.manifest["frequency_ghz"]))
        return model in (pair.profile, pair.spectrum) and covers(model.manifest, self._site)

    def first_radiometer_models(self) -> RadiometerModels:
        """The latest installed, or else those for the commonest radiometer."""
        valid = (pair for pair in self._radiometers if covers(pair.profile.manifest, self._site))
        return next(valid, self._radiometers[0])

    def radiometer_models(self, have_ghz: Floats) -> RadiometerModels:
        """Those for a radiometer with these channels. Raises ChannelMismatch.

        At a site that none covers they are still given, and their products say so.
        """
        fitting = [pair for pair in self._radiometers if fits(have_ghz, pair.frequency_ghz)]
        if not fitting:
            known = (pair.frequency_ghz for pair in self._radiometers)
            nearest_ghz = max(known, key=lambda ghz: (match_channels(have_ghz, ghz) >= 0).sum())
            require_fit(have_ghz, nearest_ghz)
        valid = [pair for pair in fitting if covers(pair.profile.manifest, self._site)] or fitting
        used = [(match_channels(have_ghz, pair.frequency_ghz) >= 0).sum() for pair in valid]
        return next(
            pair
            for pair, count in zip(valid, used, strict=True)
            if count >= max(used) * (_SAME_KIND_SHARE if pair.profile in self.installed else 1)
        )


def paired(models: Sequence[Model]) -> list[RadiometerModels]:
    """Each profile model with the first spectrum model of the same channels, if there is one."""
    profiles, spectra = (
        [model for model in models if model.manifest["feature_set"] == name]
        for name in RADIOMETER_MODELS
    )
    by_channels = {tuple(model.manifest["frequency_ghz"]): model for model in reversed(spectra)}
    return [
        RadiometerModels(profile, spectrum)
        for profile in profiles
        if (spectrum := by_channels.get(tuple(profile.manifest["frequency_ghz"])))
    ]


def _verified(folder: Path) -> list[Model]:
    from edged.models.verify import verify  # pydantic is slow to import

    if not (models := models_in(folder)):
        raise ModelError(f"{folder} holds no manifest.json, and nor does any folder in it")
    for model in models:
        verify(model)
        model.unload()
    return models
