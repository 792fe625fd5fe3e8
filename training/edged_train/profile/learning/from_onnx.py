"""Trainable networks from exported models, so that the graph is the only copy of the weights."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import torch

from edged.errors import EdgedError
from edged.models.library import RadiometerModels, models_in, paired, shipped_models
from edged.models.runner import Model
from edged.science.channels import fits, require_fit
from edged_train.fitting import tensor
from edged_train.profile.learning.networks import ProfileNetwork, SpectrumNetwork
from edged_train.profile.simulation.absorption import Channels

Network = TypeVar("Network", ProfileNetwork, SpectrumNetwork)

# ONNX stacks an LSTM's gates as input, output, forget, cell; torch as input, forget, cell, output.
_GATE_ORDER = [0, 2, 3, 1]


def radiometer_models(folder: Path | None, channels: Channels | None = None) -> RadiometerModels:
    """The first pair, or that for these channels, in a folder or else of the shipped models."""
    pairs = paired(models_in(folder) if folder else shipped_models())
    if not pairs:
        raise EdgedError(f"{folder} has no pair of models; give a folder that `train` wrote")
    if channels is None:
        return pairs[0]
    fitting = [pair for pair in pairs if fits(np.array(channels), pair.frequency_ghz)]
    if not fitting:
        require_fit(np.array(channels), pairs[0].frequency_ghz)
    return max(fitting, key=lambda pair: len(pair.frequency_ghz))


def restore(kind: type[Network], model: Model) -> Network:
    (example,) = map(np.array, model.manifest["test"]["inputs"].values())
    (input_name,) = model.manifest["inputs"]
    wanted = model.run(**{input_name: example[None]})  # this also checks the file's checksum
    weights = _weights(onnx.load(model.folder / "model.onnx").graph)
    width = [len(weights["dense.first.bias"])] if "dense.first.bias" in weights else []
    network = kind(len(model.manifest["frequency_ghz"]), *width).eval()
    refusal = f"{model.folder} is not a network of this version of edged-train; train it again"
    try:
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise EdgedError(refusal) from error
    with torch.no_grad():
        outputs = zip(network.OUTPUTS, network(tensor(example[None])), strict=True)
    if not all(np.allclose(output, wanted[name], atol=0.05) for name, output in outputs):
        raise EdgedError(refusal)
    return network


def _weights(graph: onnx.GraphProto) -> dict[str, torch.Tensor]:
    weights = {each.name: tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:  # equal ones are stored once
            weights[node.output[0]] = weights[node.input[0]]
        elif node.op_type == "LSTM":
            inputs, recurrent, biases = (weights[name][0] for name in node.input[1:4])
            names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
            for name, values in zip(names, (inputs, recurrent, *biases.chunk(2)), strict=True):
                gates = values.chunk(4)
                weights[f"lstm.{name}_l0"] = torch.cat([gates[gate] for gate in _GATE_ORDER])
    return weights
