"""A product's messages as a CSV table: one row a time and a height, a layer or a lead."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

import orjson

from edged.messages.encoding import Message
from edged.products.product import Product, Variable

_HEAD = ("station", "time", "window_start", "model", "model_version", "inputs", "usable", "flags")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def header(product: Product) -> bytes:
    """It starts with the mark by which spreadsheets know UTF-8."""
    names = [variable.name for variable in product.axes + product.variables]
    return _lines([[*_HEAD, *names]]).encode("utf-8-sig")


def rows(product: Product, messages: Iterable[Message]) -> bytes:
    return "".join(_rows(product, orjson.loads(message.payload)) for message in messages).encode()


def _rows(product: Product, body: dict[str, Any]) -> str:
    model, quality = body["model"] or {}, body["quality"]
    texts = [
        *(body[key] for key in ("station", "time", "window_start")),
        *(model.get(key, "") for key in ("name", "version")),
        " ".join(body["inputs"]),
        str(quality["usable"]).lower(),
        " ".join(quality["flags"]),
    ]
    head = _lines([map(_as_text, texts)]).removesuffix("\r\n")
    values = [_cell(variable, body.get(variable.name)) for variable in product.variables]
    length = max((len(value) for value in values if isinstance(value, list)), default=0)
    # A message without lists, as when it is not usable or the sky is clear, still gets its row.
    columns = [body[axis.name] if length else [None] for axis in product.axes]
    columns += [value if isinstance(value, list) else [value] * max(length, 1) for value in values]
    table: Sequence[Any] = list(zip_longest(*columns)) or [[None] * len(columns)]
    # Only numbers and our own words are left, and JSON spells those as CSV does, much faster.
    cells = orjson.dumps(table).decode()[2:-2].replace("null", "").replace('"', "")
    return "".join(f"{head},{line}\r\n" for line in cells.split("],["))


def _cell(variable: Variable, value: Any) -> Any:
    """A diagnosis that is a list, such as the channels left out, takes one cell and no rows."""
    if variable.always and variable.ragged and value is not None:
        return " ".join(map(str, value))
    return value


def _as_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_STARTS_A_FORMULA) else text


def _lines(table: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # Quotes on all of it, as a spreadsheet may also split at a semicolon.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(table)
    return text.getvalue()
