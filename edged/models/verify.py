"""Checks a model folder: manifest, checksum, test vector, and what its products need of it."""

import numpy as np
from pydantic import TypeAdapter, ValidationError

from edged.models.manifest import Manifest
from edged.models.runner import Model, ModelError

TOLERANCE = 1e-3  # relative, and absolute; processors round differently


def verify(model: Model) -> None:
    """Raises ModelError."""
    try:
        test = TypeAdapter(Manifest).validate_python(model.manifest)["test"]
    except ValidationError as error:
        mistake = error.errors()[0]
        key = ".".join(map(str, mistake["loc"]))
        raise ModelError(f"{model.folder}: manifest.json: {key}: {mistake['msg']}") from None
    try:
        inputs = {name: np.array([values], float) for name, values in test["inputs"].items()}
        expected = {
            name: np.array([test["outputs"][name]], float) for name in model.manifest["outputs"]
        }
        outputs = model.run(**inputs)
    except (KeyError, StopIteration, TypeError, ValueError) as error:
        raise ModelError(f"{model.folder}: its test vector is incomplete: {error}") from error
    for name, values in outputs.items():
        if values.shape != expected[name].shape or not np.allclose(
            values, expected[name], TOLERANCE, TOLERANCE
        ):
            raise ModelError(f"{model.folder}: its test vector gives a wrong {name}")
