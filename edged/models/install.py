"""Installs models for a station, and takes the last installation back."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from edged.models.library import Library, installations, models_in, paired, shipped_models
from edged.models.manifest import covers
from edged.models.runner import Model, ModelError
from edged.models.verify import verify
from edged.science.channels import fits, listed, require_fit
from edged.science.features import features
from edged.science.inputs import FIELDS, masked
from edged.science.site import Site
from edged.science.steps import SURFACE, WINDOW_STEPS
from edged_drivers.blocks import Floats

_FILES = ("manifest.json", "model.onnx", "README.md")
# A model may lack these: its product then does without.
_OPTIONAL = {"outputs.probability_tomorrow", "parameters.alarm_probability"}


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
    _require_pairs(models, Library(site, data_dir), radiometer_ghz)

    folder = data_dir / "models"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        staged = Path(scratch, "staged")
        for number, model in enumerate(models):
            copy = staged / f"{model.manifest['feature_set']}-{number}"
            copy.mkdir(parents=True)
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
    # The radiometer's products can do without any parameter.
    for table in ("inputs", "outputs", "parameters"):
        if table != "parameters" or "takes" not in known:
            lacking += [f"{table}.{key}" for key in known[table] if key not in manifest[table]]
    if lacking := [key for key in lacking if key not in _OPTIONAL]:
        raise ModelError(f"{model.folder}: its manifest lacks {', '.join(lacking)}")
    if "takes" in known:
        _require_named_inputs(model)


def _require_named_inputs(model: Model) -> None:
    manifest, is_profile = model.manifest, model.manifest["feature_set"] == "profile"
    offered = FIELDS if is_profile else ("tb_k", *SURFACE)
    takes = manifest["takes"]
    if "tb_k" not in takes or not set(takes) <= set(offered):
        raise ModelError(f"{model.folder}: takes must name tb_k, and only {', '.join(offered)}")
    channels = len(manifest["frequency_ghz"])
    window = features({name: masked(name, WINDOW_STEPS, channels) for name in takes}, takes)
    inputs, outputs = manifest["test"]["inputs"], manifest["test"]["outputs"]
    if is_profile:
        agrees = np.shape(inputs.get("window", [])) == window.shape
        agrees &= np.shape(outputs["temperature_k"]) == np.shape(manifest["height_m"])
    else:
        agrees = np.shape(inputs.get("step", [])) == window[0].shape
    if not agrees:
        raise ModelError(
            f"{model.folder}: its graph does not have its manifest's inputs, channels or heights"
        )


def _require_pairs(models: list[Model], library: Library, radiometer_ghz: Floats | None) -> None:
    """Models for several kinds of radiometer may come together, if one kind is the station's."""
    new_ghz = [each.manifest["frequency_ghz"] for each in models if "takes" in each.manifest]
    if radiometer_ghz is not None and new_ghz:
        fitting = [ghz for ghz in new_ghz if fits(radiometer_ghz, np.array(ghz))]
        require_fit(radiometer_ghz, np.array((fitting or new_ghz)[0]))
    pairs = paired([*models, *library.installed, *shipped_models()])
    for ghz in new_ghz:
        if not any(pair.frequency_ghz.tolist() == ghz for pair in pairs):
            raise ModelError(
                f"a profile model and a spectrum model are both needed for {listed(ghz)} GHz; "
                "install the folder that holds both"
            )
