"""What the network accepts. A station is another party, so nothing in a message is trusted."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

import orjson
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from edged.config import StationId
from edged.messages.encoding import SCHEMA
from edged.messages.status import OfflineStatus, Status, Time
from edged.products import all_products
from edged.products.product import Product, Variable

MAX_MESSAGE_BYTES = 128_000  # a description, the largest, has about a sixth of that
MAX_LIST = 500  # a profile has 93 heights
_MAX_ID_BYTES = 200  # a file's name may have 255

Number = Annotated[float, Field(gt=-1e12, lt=1e12)]
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00\n]*$")]


class Refused(Exception):
    """The message is not kept."""


class _Model(TypedDict):
    name: Name
    version: Name


class _Checksum(_Model):
    sha256: Name


class _Description(TypedDict):
    name: NotRequired[Name]
    institution: NotRequired[Name]
    wigos_id: NotRequired[Name]
    latitude: Annotated[float, Field(ge=-90, le=90)]
    longitude: Annotated[float, Field(ge=-180, le=180)]
    altitude_m: Number
    models: NotRequired[list[_Checksum]]


class _Quality(TypedDict):
    usable: bool
    flags: list[Name]


_HEAD = {
    "time": Time,
    "revision": NotRequired[Annotated[int, Field(ge=0, lt=2**31)]],  # release 0.1.0 has none
    "window_start": Time,
    "model": _Model | None,
    "inputs": list[Name],
    "quality": _Quality,
}


@dataclass(frozen=True)
class Received:
    station: str
    kind: str  # "status", "description" or a product's name
    body: dict[str, Any]  # the keys that this release knows
    payload: bytes


def checked(topic: str, payload: bytes) -> Received | None:
    """None for what is not meant to be kept, such as the clearing of a retained message."""
    _, station, kind, *rest = *topic.split("/"), ""
    if not payload:
        return None
    if len(payload) > MAX_MESSAGE_BYTES:
        raise Refused(f"it is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    try:
        body = orjson.loads(payload)
    except orjson.JSONDecodeError as error:
        raise Refused(f"it is not JSON: {error}") from error
    if not isinstance(body, dict):
        raise Refused("it is not a JSON object")
    product = all_products().get(kind)
    if not product and kind not in ("status", "description"):
        if "quality" in body:
            raise Refused("this release of edged does not know the product")
        return None
    if not is_fit(station):
        raise Refused("the station's id cannot name a folder")
    if body.get("schema") != SCHEMA:
        raise Refused(f"its schema is {body.get('schema')!r:.20}, and this edged reads {SCHEMA}")
    named = body.get("station"), body.get("product") if product else kind
    if named != (station, kind) or rest not in ([""], ["revised", ""]):
        raise Refused("its station or product is not that of its topic")
    is_offline = kind == "status" and body.get("state") == "offline"
    try:
        body = _adapter("offline" if is_offline else kind).validate_python(body, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(f"{'.'.join(map(str, first['loc'])):.100}: {first['msg']}") from error
    if product:
        _require_lengths(product, body)
    return Received(station, kind, body, payload)


def is_fit(station: str) -> bool:
    try:
        _adapter("id").validate_python(station)
    except ValidationError:
        return False
    return len(station.encode()) <= _MAX_ID_BYTES


@cache
def _adapter(kind: str) -> TypeAdapter[Any]:
    if product := all_products().get(kind):
        axes = {axis.name: _listed(Number, least=1) for axis in product.axes}
        # A value that an older station lacks is missing in the archive.
        values = {each.name: NotRequired[_type_of(each) | None] for each in product.variables}
        return TypeAdapter(TypedDict(kind, _HEAD | axes | values))  # type: ignore[operator]
    others = {"status": Status, "offline": OfflineStatus, "description": _Description}
    return TypeAdapter(others.get(kind, StationId))


def _type_of(variable: Variable) -> Any:
    item: Any = Literal[variable.categories] if variable.categories else Number
    return _listed(item | None) if variable.dimension else item


def _listed(item: Any, least: int = 0) -> Any:
    return Annotated[list[item], Field(min_length=least, max_length=MAX_LIST)]


def _require_lengths(product: Product, body: dict[str, Any]) -> None:
    for variable in product.variables:
        values = body.get(variable.name)
        is_on_axis = variable.dimension and not variable.ragged and values is not None
        if is_on_axis and len(body[variable.name]) != len(body[str(variable.dimension)]):
            raise Refused(f"{variable.name} is not as long as {variable.dimension}")
