"""Installs models for a station, and takes the last installation back."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from edged.models.library import Library, installations, models_in, shipped_models
from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.models.verify import verify
from edged.science.channels import listed, require_fit
from edged.science.features import profile_features, spectrum_features
from edged.science.site import Site
from edged.science.steps import RADAR_LAYERS, WINDOW_STEPS
from edged_drivers.blocks import Floats

_FILES = ("manifest.json", "model.onnx", "README.md")


def install(source: Path, data_dir: Path, site: Site, radiometer_ghz: Floats | None) -> list[Model]:
    """All the models in `source` or none. They appear in one rename, which the daemon notices."""
    models = models_in(source)
    if not models:
        raise ModelError(f"{source} holds no manifest.json, and nor does any folder in it")
    for model in models:
        verify(model)
        _require_same_interface(model)
        if not covers(model.manifest, site):
            raise ModelError(f"{model.folder} is not valid at this station; its README says where")
    _require_same_channels(models, Library(site, data_dir), radiometer_ghz)

    folder = data_dir / "models"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        staged = Path(scratch, "staged")
        for model in models:
            copy = staged / model.manifest["feature_set"]
            copy.mkdir(parents=True)  # fails on a second model of one feature set
            for name in _FILES:
                if (model.folder / name).exists():
                    with shutil.copyfile(model.folder / name, copy / name).open("rb") as file:
                        os.fsync(file.fileno())
            verify(Model(copy))
        numbers = [int(path.name) for path in installations(data_dir)]
        staged.rename(folder / str(max(numbers, default=0) + 1))
    return models


def roll_back(data_dir: Path) -> Path:
    """Returns where the last installation is kept from now on."""
    if not (installed := installations(data_dir)):
        raise ModelError("no model is installed: this station runs the shipped ones")
    return installed[-1].rename(f"{installed[-1]}.rolled-back-{time.time_ns()}")


def _require_same_interface(model: Model) -> None:
    """Its product's code was written for the shipped model of the same feature set."""
    manifest = model.manifest
    shipped = {each.manifest["feature_set"]: each.manifest for each in shipped_models()}
    if not (known := shipped.get(manifest["feature_set"])):
        raise ModelError(f"{model.folder}: its feature_set is none of {', '.join(shipped)}")
    lacking = [key for key in known if key not in manifest]
    for table in ("inputs", "outputs", "parameters"):
        lacking += [f"{table}.{key}" for key in known[table] if key not in manifest[table]]
    if lacking:
        raise ModelError(f"{model.folder}: its manifest lacks {', '.join(lacking)}")
    if "frequency_ghz" not in known:
        return
    tb_k, surface = (
        np.zeros((WINDOW_STEPS, len(manifest["frequency_ghz"]))),
        np.zeros((WINDOW_STEPS, 3)),
    )
    test = manifest["test"]
    if manifest["feature_set"] == "profile":
        window = profile_features(tb_k, surface, np.zeros((WINDOW_STEPS, RADAR_LAYERS)))
        fits = np.shape(test["inputs"]["window"]) == window.shape
        fits &= all(
            len(test["outputs"][name]) == len(manifest["height_m"]) for name in known["outputs"]
        )
    else:
        fits = np.shape(test["inputs"]["step"]) == spectrum_features(tb_k[0], surface[0]).shape
    if not fits:
        raise ModelError(
            f"{model.folder}: its graph does not have its manifest's channels or heights"
        )


def _require_same_channels(
    models: list[Model], library: Library, radiometer_ghz: Floats | None
) -> None:
    running = library.radiometer_models()
    new = {
        each.manifest["feature_set"]: each for each in models if "frequency_ghz" in each.manifest
    }
    profile_ghz, spectrum_ghz = (
        (running | new)[name].manifest["frequency_ghz"] for name in running
    )
    if new and radiometer_ghz is not None:
        require_fit(radiometer_ghz, np.array(next(iter(new.values())).manifest["frequency_ghz"]))
    if profile_ghz != spectrum_ghz:
        raise ModelError(
            f"the profile model's channels ({listed(profile_ghz)} GHz) would differ from the "
            f"spectrum model's ({listed(spectrum_ghz)} GHz); install the folder that holds both"
        )
