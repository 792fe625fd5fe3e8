"""A JSON Schema for every message, from the declarations that the messages are made from."""

from enum import IntFlag
from typing import Any

from pydantic import TypeAdapter

from edged.messages.check import Check
from edged.messages.description import Description
from edged.messages.encoding import SCHEMA
from edged.messages.status import OfflineStatus, Status
from edged.products import all_products
from edged.products.product import Product, Variable
from edged.science.flags import Flag, Input, words

Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_TIME = {
    "type": "string",
    "format": "date-time",
    "pattern": r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$",
}


def all_schemas() -> dict[str, Schema]:
    """By the last level of the topic. They allow further keys, which later releases may add."""
    schemas = {name: _product(product) for name, product in all_products().items()}
    schemas["status"] = TypeAdapter(Status | OfflineStatus).json_schema()
    schemas["description"] = TypeAdapter(Description).json_schema()
    schemas["check"] = TypeAdapter(Check).json_schema()
    return {
        name: {"$schema": _DIALECT, **schema, "title": f"edged/<station>/{name}"}
        for name, schema in schemas.items()
    }


def _product(product: Product) -> Schema:
    model = _object({"name": {"type": "string"}, "version": {"type": "string"}})
    keys = {
        "schema": {"const": SCHEMA},
        "station": {"type": "string"},
        "product": {"const": product.name},
        "time": _TIME | {"description": "End of the period, in UTC"},
        "revision": {"type": "integer", "minimum": 0, "description": "The highest is the best"},
        "window_start": _TIME | {"description": "Start of the period, in UTC"},
        "model": model | {"type": ["object", "null"]},
        "inputs": _words(Input),
        "quality": _object({"usable": {"type": "boolean"}, "flags": _words(Flag)}),
        **{axis.name: _value(axis, nullable=False) for axis in product.axes},
        **{variable.name: _value(variable, nullable=True) for variable in product.variables},
    }
    blank = [variable.name for variable in product.variables if not variable.always]
    return {
        "description": product.meaning,
        **_object(keys),
        "if": {"properties": {"quality": {"properties": {"usable": {"const": False}}}}},
        "then": {"properties": {name: {"type": "null"} for name in blank}},
    }


def _object(keys: dict[str, Any]) -> Schema:
    return {"type": "object", "properties": keys, "required": list(keys)}


def _words(kind: type[IntFlag]) -> Schema:
    """Open, so that a subscriber's copy of the schema outlives a new flag."""
    word = {"type": "string", "pattern": "^[a-z0-9_]+$", "examples": list(words(kind, -1))}
    return {"type": "array", "items": word, "uniqueItems": True}


def _value(variable: Variable, *, nullable: bool) -> Schema:
    null = ["null"] if nullable else []
    item: Schema = {"type": ["number" if variable.decimals else "integer", *null]}
    if variable.categories:
        item = {"enum": [*variable.categories, None]}
    if variable.dimension or not nullable:
        item = {"type": ["array", *null], "items": item}
    notes = [variable.meaning]
    if variable.unit not in ("", "1"):
        notes.append(f"in {variable.unit}")
    if variable.dimension:
        notes.append(f"one for each {variable.dimension}")
    return {"description": ", ".join(notes), **item}
