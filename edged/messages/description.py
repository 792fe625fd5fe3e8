"""The description message: where a station is, and what it will send."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import NotRequired

import orjson
from typing_extensions import TypedDict

from edged.identity import Identity
from edged.messages.encoding import SCHEMA
from edged.models.runner import Model
from edged.products.product import Product, Variable


class ValueDescription(TypedDict):
    unit: str  # as UDUNITS spells it
    meaning: str
    decimals: int
    along: NotRequired[str]  # of a list: the key that gives its points, or what it counts
    words: NotRequired[list[str]]  # it is one of these, and no number
    sd_of: NotRequired[str]


class ProductDescription(TypedDict):
    topic: str
    meaning: str
    axes: dict[str, ValueDescription]
    values: dict[str, ValueDescription]


class ModelDescription(TypedDict):
    name: str
    version: str
    sha256: str
    products: list[str]
    frequency_ghz: list[float] | None
    height_m: list[float] | None


class Description(TypedDict):
    """Retained, and sent again on each connect and each change of model."""

    schema: int
    station: str
    name: str
    institution: str
    wigos_id: str
    latitude: float
    longitude: float
    altitude_m: float
    version: str
    products: dict[str, ProductDescription]
    models: list[ModelDescription]


def describe(identity: Identity, models: Sequence[Model], products: Sequence[Product]) -> bytes:
    description: Description = {
        "schema": SCHEMA,
        "station": identity.id,
        "name": identity.name,
        "institution": identity.institution,
        "wigos_id": identity.wigos_id,
        "latitude": identity.site.latitude,
        "longitude": identity.site.longitude,
        "altitude_m": identity.site.altitude_m,
        "version": version("edged"),
        "products": {product.name: _product(identity.id, product) for product in products},
        "models": [_model(model) for model in models],
    }
    return orjson.dumps(description)


def _product(station: str, product: Product) -> ProductDescription:
    return {
        "topic": f"edged/{station}/{product.name}",
        "meaning": product.meaning,
        "axes": {axis.name: _value(axis) for axis in product.axes},
        "values": {variable.name: _value(variable) for variable in product.variables},
    }


def _value(variable: Variable) -> ValueDescription:
    value = ValueDescription(
        unit=variable.unit, meaning=variable.meaning, decimals=variable.decimals
    )
    if variable.dimension:
        value["along"] = variable.dimension
    if variable.categories:
        value["words"] = list(variable.categories)
    if variable.sd_of:
        value["sd_of"] = variable.sd_of
    return value


def _model(model: Model) -> ModelDescription:
    manifest = model.manifest
    return {
        "name": manifest["name"],
        "version": manifest["version"],
        "sha256": manifest["sha256"],
        "products": manifest["products"],
        "frequency_ghz": manifest.get("frequency_ghz"),
        "height_m": manifest.get("height_m"),
    }
