"""The units that sensors report in, and their conversion to those of `Surface`."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, TypeVar

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError

ZERO_CELSIUS_K = 273.15
_MM_PER_INCH = 25.4

Value = TypeVar("Value", float, Floats)


class Unit(NamedTuple):
    scale: float = 1.0
    offset: float = 0.0

    def to_standard(self, value: Value) -> Value:
        return value * self.scale + self.offset

    def from_standard(self, value: Value) -> Value:
        return (value - self.offset) / self.scale


Units = Mapping[str, Unit]  # by their spellings, the usual one first

# For each field of Surface. Factors: NIST SP 811, B.8.
UNITS: dict[str, Units] = {
    "pressure_hpa": {
        "hPa|mbar|mb|millibar|millibars|hectopascal|hectopascals": Unit(),
        "Pa|pascal|pascals": Unit(0.01),
        "kPa": Unit(10),
        "bar": Unit(1000),
        "mmHg|torr": Unit(1.333224),
        "inHg": Unit(33.86389),
    },
    "temperature_k": {
        "K|kelvin": Unit(),
        "C|celsius|oC": Unit(1, ZERO_CELSIUS_K),
        "F|fahrenheit": Unit(5 / 9, ZERO_CELSIUS_K - 32 * 5 / 9),
    },
    "relative_humidity_percent": {"%|percent|pct|%RH|RH%": Unit(), "fraction|1": Unit(100)},
    "wind_speed_m_s": {
        "m/s|ms-1|mps|m/sec|meters/second|metres/second|meter/second": Unit(),
        "km/h|kmh-1|kph|km/hr|kilometers/hour": Unit(1 / 3.6),
        "mph|miles/hour": Unit(0.44704),
        "knots|knot|kn|kt|kts": Unit(1852 / 3600),
    },
    "wind_direction_deg": {"deg|degree|degrees|gr_gr": Unit()},
    "rain_rate_mm_h": {
        "mm/h|mmh-1|mm/hr|mm/hour": Unit(),
        "mm/min": Unit(60),
        "in/h|in/hr|inch/hour|inches/hour": Unit(_MM_PER_INCH),
        "m/s|ms-1": Unit(3.6e6),
    },
    "rain_mm": {
        "mm|millimeters|millimetres|l/m2|kg/m2": Unit(),
        "cm": Unit(10),
        "in|inch|inches": Unit(_MM_PER_INCH),
    },
}
QUANTITIES = tuple(UNITS)
UNITS["rain_total_mm"] = UNITS["rain_mm"]


@lru_cache(1024)
def _plain(spelling: str) -> str:
    """ "Deg C", "°C" and "℃" are all "c"; "m/s" and "m_s" are both "ms"."""
    text = unicodedata.normalize("NFKC", spelling).lower()
    return re.sub(r"^deg(rees?)?|[^a-z0-9%]", "", text)  # a bare degree comes to nothing


def spelled_unit(units: Units, spelling: str) -> Unit | None:
    found = (Unit(*unit) for names, unit in units.items() if _plain(spelling) in _spellings(names))
    return next(found, None)


@lru_cache(1024)
def _spellings(names: str) -> frozenset[str]:
    return frozenset(map(_plain, names.split("|")))


def find_unit(quantity: str, spelling: str) -> Unit | None:
    """The unit so spelled, for a field of Surface such as "pressure_hpa"."""
    return spelled_unit(UNITS[quantity], spelling)


def unit_names(units: Units) -> str:
    return ", ".join(names.split("|")[0] for names in units)


def unit(quantity: str, spelling: str) -> Unit:
    """As `find_unit`, but an unknown unit is an error that lists the known ones.

    >>> unit("temperature_k", "Deg F").to_standard(32.0)
    273.15
    """
    if (found := find_unit(quantity, spelling)) is None:
        known = unit_names(UNITS[quantity])
        raise DriverError(f"{spelling[:40]!r} is not a unit of {quantity}; use one of {known}")
    return found
