"""Results as the JSON messages that subscribers receive, and back."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from math import isnan
from typing import Any

import numpy as np
import orjson

from edged.products.product import ModelStamp, Product, Results, Variable
from edged.science.flags import Flag, Input, words
from edged_drivers.blocks import Floats

SCHEMA = 1
REVISED = "/revised"  # after a product's topic
_REVISION = b'"revision":%d,'


@dataclass(frozen=True)
class Message:
    product: str
    time_s: float
    payload: bytes
    usable: bool
    flags: int
    inputs: int
    model_sha256: str | None
    revision: int = 0

    def revised(self, revision: int) -> "Message":
        """The same values under another number."""
        payload = self.payload.replace(_REVISION % self.revision, _REVISION % revision, 1)
        return replace(self, payload=payload, revision=revision)


def iso_time(time_s: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time_s))


def messages(station: str, product: Product, results: Results) -> Iterator[Message]:
    """One message a time, from results that are `as_published`."""
    model = results.model
    sha256 = model.sha256 if model else None
    named_model = model and {"name": model.name, "version": model.version}
    axes = {
        axis.name: orjson.Fragment(_dumps(_json_rows(axis, results.axes[axis.name][None])[0]))
        for axis in product.axes
    }
    columns = [
        (variable.name, variable.always, _json_rows(variable, results.values[variable.name]))
        for variable in product.variables
    ]
    heads = (results.time_s, results.window_start_s, results.usable, results.flags, results.inputs)
    rows = zip(*(column.tolist() for column in (*heads, results.revisions())), strict=True)
    for row, (time_s, start_s, usable, flags, inputs, revision) in enumerate(rows):
        body = {
            "schema": SCHEMA,
            "station": station,
            "product": product.name,
            "time": iso_time(time_s),
            "revision": revision,
            "window_start": iso_time(start_s),
            "model": named_model,
            "inputs": words(Input, inputs),
            "quality": {"usable": usable, "flags": words(Flag, flags)},
            **axes,
        }
        for name, always, values in columns:
            body[name] = values[row] if usable or always else None
        yield Message(product.name, time_s, _dumps(body), usable, flags, inputs, sha256, revision)


def _dumps(value: Any) -> bytes:
    """orjson writes arrays as they are, and NaN as null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _json_rows(variable: Variable, values: Floats) -> Any:
    if variable.decimals and not variable.ragged:
        return np.ascontiguousarray(values) if values.ndim > 1 else values.tolist()

    def shown(number: float) -> float | str | None:
        if isnan(number):
            return None
        if variable.categories:
            return variable.categories[int(number)]
        return number if variable.decimals else int(number)

    if values.ndim == 1:
        return [shown(number) for number in values.tolist()]
    return [
        [shown(number) for number in row if not (variable.ragged and isnan(number))]
        for row in values.tolist()
    ]


def results_of(product: Product, stored: Iterable[Message]) -> list[Results]:
    """The results that messages were made from: a piece for each run of one model and grid."""
    parsed = ((message, orjson.loads(message.payload)) for message in stored)

    def setting(pair: tuple[Message, Any]) -> tuple[ModelStamp | None, list[Any]]:
        message, body = pair
        named = body["model"]
        model = named and ModelStamp(named["name"], named["version"], message.model_sha256 or "")
        return model, [body[axis.name] for axis in product.axes]

    return [_results(product, *key, run) for key, run in groupby(parsed, setting)]


def _results(
    product: Product,
    model: ModelStamp | None,
    points: list[Any],
    run: Iterable[tuple[Message, Any]],
) -> Results:
    axes = {axis.name: _numbers(axis, at) for axis, at in zip(product.axes, points, strict=True)}
    heads: list[Message] = []
    starts_s = []
    rows: dict[str, list[Floats]] = {variable.name: [] for variable in product.variables}
    for message, body in run:
        heads.append(message)
        starts_s.append(datetime.fromisoformat(body["window_start"]).timestamp())
        for variable in product.variables:  # one that is newer than the message is missing
            rows[variable.name].append(_numbers(variable, body.get(variable.name)))
    values = {}
    for variable in product.variables:
        least = len(axes[variable.dimension]) if variable.dimension in axes else 1
        table = np.full((len(heads), max(least, *map(len, rows[variable.name]))), np.nan)
        for target, row in zip(table, rows[variable.name], strict=True):
            target[: len(row)] = row
        values[variable.name] = table if variable.dimension else table[:, 0]
    return Results(
        time_s=np.array([message.time_s for message in heads], np.float64),
        window_start_s=np.array(starts_s),
        usable=np.array([message.usable for message in heads], np.bool_),
        flags=np.array([message.flags for message in heads]),
        inputs=np.array([message.inputs for message in heads]),
        revision=np.array([message.revision for message in heads]),
        values=values,
        axes=axes,
        model=model,
    )


def _numbers(variable: Variable, value: Any) -> Floats:
    listed = value if isinstance(value, list) else [value]
    if variable.categories:
        listed = [word and variable.categories.index(word) for word in listed]
    return np.array(listed, np.float64)
