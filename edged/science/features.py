"""Named inputs as a model takes them. Training builds them with these same functions."""

from collections.abc import Iterable, Mapping
from math import prod

import numpy as np

from edged.science.steps import SURFACE
from edged_drivers.blocks import Booleans, Floats

Ranges = Mapping[str, tuple[float, float]]


def features(values: Mapping[str, Floats], takes: Iterable[str]) -> Floats:
    """The numbers of the fields that a radiometer's model takes, side by side, then their mask.

    ONNX's LSTM turns NaN into ordinary numbers, so a gap goes in as 0 with a mask of 0.
    """
    cases = values["tb_k"].shape[:-1]
    parts = [values[name].reshape(*cases, prod(values[name].shape[len(cases) :])) for name in takes]
    numbers = np.concatenate(parts, axis=-1)
    present = np.isfinite(numbers)
    return np.concatenate([np.where(present, numbers, 0), present], axis=-1, dtype=np.float32)


def named(tb_k: Floats, surface: Floats, **others: Floats) -> dict[str, Floats]:
    """The fields by name, where SURFACE is the last dimension of one array."""
    return {"tb_k": tb_k, **dict(zip(SURFACE, np.moveaxis(surface, -1, 0), strict=True)), **others}


def outside(values: Mapping[str, Floats], ranges: Ranges) -> Booleans:
    """The cases, along the first dimension, with a value outside a model's `input_ranges`."""
    found = np.zeros(len(next(iter(values.values()))), bool)
    for name, (lowest, highest) in ranges.items():
        field, _, column = name.rpartition("_")  # `tb_k_0` is the first column of `tb_k`
        numbers = values[name] if name in values else values[field][..., int(column)]
        wrong = (numbers < lowest) | (numbers > highest)
        found |= wrong.any(axis=tuple(range(1, wrong.ndim)))
    return found
