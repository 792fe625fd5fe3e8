"""A trained torch module to a model folder that `edged models install` accepts."""

import hashlib
import io
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edged.errors import EdgedError
from edged.models.manifest import FORMAT
from edged.models.runner import Model
from edged_drivers.blocks import Floats

OPSET = 17


def export_model(
    network: torch.nn.Module,
    examples: Mapping[str, Floats],
    description: Mapping[str, Any],
    card: str,
    folder: Path,
) -> Model:
    """Write the graph, its manifest and its card, and check the graph against torch.

    `examples` has two or more cases of each input, in the order that the network takes them. The
    first becomes the test vector, so it should be made up or simulated, not a user's data.
    `description` is the manifest without `format`, `sha256` and `test`; its `outputs` are in the
    order that the network returns them.
    """
    tensors = tuple(torch.tensor(values, dtype=torch.float32) for values in examples.values())
    names = list(description["outputs"])
    graph = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter that keeps the batch free is deprecated
        torch.onnx.export(
            network.eval(),
            tuple(tensor[:1] for tensor in tensors),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=list(examples),
            output_names=names,
            dynamic_axes={name: {0: "batch"} for name in [*examples, *names]},
        )
    with torch.no_grad():
        returned = network(*tensors)
    outputs = [returned] if isinstance(returned, torch.Tensor) else returned
    expected = {name: output.numpy() for name, output in zip(names, outputs, strict=True)}
    manifest = {
        "format": FORMAT,
        **description,
        "sha256": hashlib.sha256(graph.getvalue()).hexdigest(),
        "test": {"inputs": _first_case(examples), "outputs": _first_case(expected)},
    }
    lines = [
        f"  {json.dumps(key)}: {json.dumps(manifest[key], allow_nan=False)}" for key in manifest
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(graph.getvalue())
    (folder / "manifest.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    (folder / "README.md").write_text(card, encoding="utf-8")

    model = Model(folder)
    for name, values in model.run(**examples).items():
        if not np.allclose(values, expected[name], rtol=1e-3, atol=1e-3):
            raise EdgedError(f"{folder}: the exported graph's {name} differs from torch's")
    return model


def _first_case(arrays: Mapping[str, Floats]) -> dict[str, Any]:
    # Through text, so that a float32 keeps its shortest spelling.
    return {
        name: np.asarray(values[0], np.float32).astype(str).astype(float).tolist()
        for name, values in arrays.items()
    }
