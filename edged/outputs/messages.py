"""Results as the JSON messages that subscribers receive."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson

from edged.products.product import Product, Results, Variable
from edged.science.flags import Flag, Input, words
from edged_drivers.blocks import Floats

SCHEMA = 1


@dataclass(frozen=True)
class Message:
    product: str
    time_s: float
    payload: bytes
    usable: bool
    flags: int
    inputs: int
    model_sha256: str | None


def iso_time(time_s: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time_s))


def as_published(product: Product, results: Results) -> Results:
    """Rounded, and blank where not usable: what every output shows."""
    values = {}
    for variable in product.variables:
        rounded = np.round(results.values[variable.name].astype(np.float64), variable.decimals)
        rounded += 0.0  # turns -0.0 into 0.0
        if not variable.always:
            rounded[~results.usable] = np.nan
        values[variable.name] = rounded
    return replace(results, values=values)


def messages(station: str, product: Product, results: Results) -> Iterator[Message]:
    """One message a time, from results that are `as_published`."""
    model = results.model
    axes = {axis.name: _json_value(axis, results.axes[axis.name]) for axis in product.axes}
    for row, time_s in enumerate(results.time_s.tolist()):
        usable = bool(results.usable[row])
        flags, inputs = int(results.flags[row]), int(results.inputs[row])
        body = {
            "schema": SCHEMA,
            "station": station,
            "product": product.name,
            "time": iso_time(time_s),
            "window_start": iso_time(results.window_start_s[row]),
            "model": model and {"name": model.name, "version": model.version},
            "inputs": words(Input, inputs),
            "quality": {"usable": usable, "flags": words(Flag, flags)},
            **axes,
        }
        for variable in product.variables:
            value = results.values[variable.name][row]
            body[variable.name] = (
                _json_value(variable, value) if usable or variable.always else None
            )
        payload = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        sha256 = model.sha256 if model else None
        yield Message(product.name, time_s, payload, usable, flags, inputs, sha256)


def _json_value(variable: Variable, value: Floats) -> Any:
    """orjson writes arrays as they are, and NaN as null."""
    if variable.ragged:
        value = value[~np.isnan(value)]
    if variable.decimals:
        return np.ascontiguousarray(value) if value.ndim else float(value)
    whole = [None if np.isnan(number) else int(number) for number in np.atleast_1d(value)]
    names = variable.categories
    shown = [names[number] if names and number is not None else number for number in whole]
    return shown if value.ndim else shown[0]
