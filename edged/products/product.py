"""What a product declares and returns. Messages, schemas, netCDF and CSV all follow from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edged.models.runner import Model
from edged_drivers.blocks import Booleans, Floats, Integers


@dataclass(frozen=True)
class Variable:
    name: str  # as in the message, unit included
    unit: str  # as UDUNITS spells it
    decimals: int
    meaning: str
    dimension: str | None = None  # of a list: the name of an axis, or any name if `ragged`
    standard_name: str | None = None  # from the CF table
    ragged: bool = False  # the list has any length, and is padded with NaN inside
    categories: tuple[str, ...] = ()  # the value is an index, published as its word
    always: bool = False  # a diagnosis, kept when the result is not usable
    sd_of: str | None = None  # the variable whose standard deviation this is


@dataclass(frozen=True)
class ModelStamp:
    name: str
    version: str
    sha256: str

    @classmethod
    def of(cls, model: Model) -> "ModelStamp":
        return cls(model.manifest["name"], model.manifest["version"], model.manifest["sha256"])


@dataclass(frozen=True, kw_only=True)
class Results:
    """A product at one or more rising times. Rounding, and blanking the unusable, come later."""

    time_s: Floats
    window_start_s: Floats
    usable: Booleans
    flags: Integers  # Flag
    inputs: Integers  # Input
    values: Mapping[str, Floats]  # one row a time; NaN is published as null
    axes: Mapping[str, Floats] = field(default_factory=dict)
    model: ModelStamp | None = None
    revision: Integers | None = None  # of results that were stored; else all are 0

    def revisions(self) -> Integers:
        return np.zeros(len(self.time_s), int) if self.revision is None else self.revision


@dataclass(frozen=True, kw_only=True)
class Product:
    name: str
    meaning: str
    variables: tuple[Variable, ...]
    axes: tuple[Variable, ...] = ()
    made_from: type  # RadarSteps or a Retrieval as steps close, or a RecentWeather as time passes
    compute: Callable[[Any], Results | None]  # given that
    needs: tuple[str, ...]  # kinds of data without which it does not run
    is_every_step: bool = True  # or else it has its own times in the archive
    shares_names: bool = False  # with another product, so that the archive prefixes its own
    # For a product that is made from a RecentWeather:
    waits_for: tuple[str, ...] = ()  # kinds of data that hold back `RecentWeather.until_s`
    needs_model: bool = False
    training_command: str = ""  # makes a model for another station


def rows_of(results: Results, rows: slice | Booleans) -> Results:
    return replace(
        results,
        time_s=results.time_s[rows],
        window_start_s=results.window_start_s[rows],
        usable=results.usable[rows],
        flags=results.flags[rows],
        inputs=results.inputs[rows],
        revision=None if results.revision is None else results.revision[rows],
        values={name: values[rows] for name, values in results.values.items()},
    )


def as_published(product: Product, results: Results) -> Results:
    """Rounded, and blank where not usable: what every output shows."""
    values = {}
    for variable in product.variables:
        values[variable.name] = rounded = _rounded(variable, results.values[variable.name])
        if not variable.always:
            rounded[~results.usable] = np.nan
    axes = {axis.name: _rounded(axis, results.axes[axis.name]) for axis in product.axes}
    return replace(results, values=values, axes=axes)


def _rounded(variable: Variable, values: Floats) -> Floats:
    rounded = np.array(values, np.float64, order="C")
    rounded.round(variable.decimals, out=rounded)
    rounded += 0.0  # turns -0.0 into 0.0
    rounded[np.isinf(rounded)] = np.nan
    return rounded
