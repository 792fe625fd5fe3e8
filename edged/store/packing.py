"""Blocks as bytes: a line of JSON that lists the arrays, then the arrays."""

from math import prod
from typing import TypeVar

import numpy as np
import orjson

from edged_drivers.blocks import Block

B = TypeVar("B", bound=Block)


def pack(block: Block) -> bytes:
    arrays = block.arrays()
    layout = [(name, values.dtype.str, values.shape) for name, values in arrays.items()]
    return b"".join(
        [orjson.dumps(layout), b"\n", *(values.tobytes() for values in arrays.values())]
    )


def unpack(kind: type[B], data: bytes) -> B:
    start = data.index(b"\n") + 1
    arrays = {}
    for name, dtype, shape in orjson.loads(data[:start]):
        arrays[name] = np.frombuffer(data, dtype, prod(shape), start).reshape(shape)
        start += arrays[name].nbytes
    return kind(**arrays)
