"""Blocks, and states that hold them, as bytes: a line of JSON, then the arrays."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

from edged.science.inputs import steps_of
from edged.science.steps import Steps
from edged_drivers.blocks import Block

T = TypeVar("T")


def pack(value: object) -> bytes:
    """Numbers, text, bytes and arrays, in any lists, dictionaries and dataclasses."""
    arrays: list[bytes] = []

    def described(part: Any) -> Any:
        if isinstance(part, np.ndarray):
            arrays.append(part.tobytes())
            return {"$array": [part.dtype.str, part.shape]}
        if isinstance(part, bytes):
            arrays.append(part)
            return {"$bytes": len(part)}
        if isinstance(part, np.generic):
            return part.item()
        members = {field.name: getattr(part, field.name) for field in fields(part)}
        return {"$class": _name(type(part)), **members}

    return b"".join([json.dumps(value, default=described).encode(), b"\n", *arrays])


def unpack(kind: type[T], data: bytes) -> T:
    """Raises ValueError if it is damaged, or if its classes have changed since."""
    start = data.index(b"\n") + 1
    head, classes = data[:start], _classes(cast(type, kind))

    def built(members: dict[str, Any]) -> Any:
        nonlocal start
        if "$array" in members:
            dtype, shape = members["$array"]
            array = np.frombuffer(data, dtype, prod(shape), start).reshape(shape)
            start += array.nbytes
            return array
        if "$bytes" in members:
            start += members["$bytes"]
            return data[start - members["$bytes"] : start]
        if "$class" not in members:
            return members
        found = classes[members.pop("$class")]
        if found is Steps:  # a newer input is masked
            return steps_of(**members)
        if not issubclass(found, Block) and members.keys() != {
            field.name for field in fields(found)
        }:
            raise ValueError(f"the fields of {found.__name__} have changed")
        return found(**members)

    try:
        value: T = json.loads(head, object_hook=built)
    except (KeyError, TypeError) as error:
        raise ValueError(f"it holds something unknown: {error}") from error
    return value


def _name(kind: type) -> str:
    return str(getattr(kind, "kind", kind.__name__))


@cache
def _classes(root: type) -> dict[str, Any]:
    """Every kind of block, and the dataclasses that the root's annotations lead to."""
    found: dict[str, Any] = {}
    waiting: list[Any] = [root, Block]
    while waiting:
        hint = waiting.pop()
        kind: Any = get_origin(hint) or hint
        waiting += get_args(hint)
        if is_dataclass(kind) and isinstance(kind, type) and _name(kind) not in found:
            found[_name(kind)] = kind
            waiting += [*get_type_hints(kind).values(), *kind.__subclasses__()]
    return found
