"""What a product declares and returns. Messages, schemas, netCDF and CSV all follow from this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from edged.models.runner import Model
from edged.science.record import Record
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


@dataclass(frozen=True, kw_only=True)
class Product:
    name: str
    meaning: str
    variables: tuple[Variable, ...]
    axes: tuple[Variable, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScheduledProduct(Product):
    """One that falls due by the hour, the day or the arrival of a file.

    Its model is the one whose feature set has the product's name.
    """

    needs: tuple[str, ...]  # kinds of data without which it does not run
    waits_for: tuple[str, ...]  # kinds of data that hold back `Record.until_s`
    compute: Callable[[Record, Model], Results | None]
    training_command: str  # makes a model for another station
