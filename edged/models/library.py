"""Which model a station runs: the one installed for a feature set, or else a shipped one."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.science.site import Site
from edged_drivers.blocks import Floats

RADIOMETER_MODELS = ("profile", "spectrum")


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
    def __init__(self, site: Site, data_dir: Path | None = None) -> None:
        self._site = site
        self.installed: list[Model] = []  # oldest first
        self.problems: list[str] = []
        for folder in installations(data_dir) if data_dir else ():
            self._add(folder)

    def _add(self, folder: Path) -> None:
        """An installation that has gone bad is left out whole, and the one before it serves."""
        from edged.models.verify import verify  # pydantic is slow to import

        try:
            models = models_in(folder)
            for model in models:
                verify(model)
                model.unload()
            self.installed += models
        except ModelError as error:
            self.problems.append(f"an installed model is not used: {error}")

    def get(self, feature_set: str) -> Model | None:
        """None if no model of that feature set is valid at the site."""
        for model in (*reversed(self.installed), *shipped_models()):
            manifest = model.manifest
            if manifest["feature_set"] == feature_set and covers(manifest, self._site):
                return model
        return None

    def radiometer_models(self) -> dict[str, Model]:
        """At a site that none covers these are the shipped ones, whose products then say so."""
        shipped = {model.manifest["feature_set"]: model for model in shipped_models()}
        if missing := set(RADIOMETER_MODELS) - set(shipped):
            raise ModelError(f"the {missing.pop()} model is missing; install edged again")
        return {name: self.get(name) or shipped[name] for name in RADIOMETER_MODELS}

    def frequency_ghz(self) -> Floats:
        """The channels of the radiometer's models."""
        return np.array(self.radiometer_models()["profile"].manifest["frequency_ghz"])
