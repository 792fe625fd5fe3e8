"""Modbus register maps: where a sensor keeps each quantity, and how it is coded."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite, isnan, nan
from typing import Any, ClassVar, Literal

from edged_drivers.driver import Settings
from edged_drivers.errors import DriverError
from edged_drivers.units import unit

_PACKING = {"i16": ">h", "u16": ">H", "i32": ">i", "u32": ">I", "f32": ">f"}
_FIELDS = {
    "pressure": "pressure_hpa",
    "temperature": "temperature_k",
    "humidity": "relative_humidity_percent",
    "wind_speed": "wind_speed_m_s",
    "wind_direction": "wind_direction_deg",
    "rain_rate": "rain_rate_mm_h",
    "rain_total": "rain_mm",
}

Words = Mapping[tuple[int, int], int]  # by function and address


@dataclass(frozen=True)
class Register:
    """The value, in `unit`, is the register's number times `scale`, plus `offset`."""

    __pydantic_config__: ClassVar[Any] = Settings.__pydantic_config__

    quantity: Literal[
        "pressure",
        "temperature",
        "humidity",
        "wind_speed",
        "wind_direction",
        "rain_rate",
        "rain_total",
    ]
    address: int  # as sent on the wire, from 0
    type: Literal["i16", "u16", "i32", "u32", "f32"]
    unit: str
    scale: float = 1
    offset: float = 0
    function: Literal[3, 4] = 3  # holding or input registers
    word_order: Literal["big", "little"] = "big"  # little: the low word comes first
    missing: tuple[float, ...] = ()  # numbers that mean "no value"

    def __post_init__(self) -> None:
        if self.address < 0 or self.places[-1][1] > 0xFFFF:
            raise ValueError("address must be from 0 to 65535")
        if not self.scale:
            raise ValueError("scale cannot be 0")
        try:
            unit(self.field, self.unit)
        except DriverError as error:
            raise ValueError(str(error)) from None

    @property
    def field(self) -> str:
        """Of Surface."""
        return _FIELDS[self.quantity]

    @property
    def places(self) -> list[tuple[int, int]]:
        count = struct.calcsize(_PACKING[self.type]) // 2
        return [(self.function, self.address + word) for word in range(count)]

    def decode(self, words: Words) -> float:
        """NaN if it was not read, or the sensor has no value."""
        if not all(place in words for place in self.places):
            return nan
        data = b"".join(words[place].to_bytes(2) for place in self._high_word_first())
        (number,) = struct.unpack(_PACKING[self.type], data)
        # Manuals give a marker as the signed number, or as its bits: -32768 or 0x8000.
        markers = (number, int.from_bytes(data)) if self.type != "f32" else (float(f"{number:.7}"),)
        if not isfinite(number) or any(marker in self.missing for marker in markers):
            return nan
        return unit(self.field, self.unit).to_standard(float(number * self.scale + self.offset))

    def encode(self, value: float) -> Words:
        """Nothing, for a missing value that the sensor has no way to mark."""
        number = (unit(self.field, self.unit).from_standard(value) - self.offset) / self.scale
        size = 2 * len(self.places)
        if self.type == "f32":
            data = struct.pack(">f", number)
        elif isnan(number) and not self.missing:
            return {}
        else:
            data = (round(self.missing[0] if isnan(number) else number) % 256**size).to_bytes(size)
        return dict(
            zip(self._high_word_first(), struct.unpack(f">{size // 2}H", data), strict=True)
        )

    def _high_word_first(self) -> list[tuple[int, int]]:
        return self.places[::-1] if self.word_order == "little" else self.places


def reads(registers: tuple[Register, ...]) -> list[tuple[int, int, int]]:
    """Function, address and count of each request. None spans a gap, which a device may refuse."""
    runs: list[tuple[int, int, int]] = []
    for function, address in sorted({place for each in registers for place in each.places}):
        if runs and (runs[-1][0], sum(runs[-1][1:])) == (function, address):
            runs[-1] = (function, runs[-1][1], runs[-1][2] + 1)
        else:
            runs.append((function, address, 1))
    return runs


@dataclass(frozen=True)
class Preset:
    """A sensor as it leaves the factory, from its maker's description."""

    id: int
    baud: int
    framing: str
    registers: tuple[Register, ...]


_LUFFT_SIGNED: dict[str, Any] = {"scale": 0.1, "function": 4, "missing": (32_767,)}
_LUFFT_UNSIGNED: dict[str, Any] = {"scale": 0.01, "function": 4, "missing": (65_535,)}
_HMP = (
    Register("humidity", 0, "f32", "%", word_order="little"),
    Register("temperature", 2, "f32", "C", word_order="little"),
)
_LUFFT = (
    Register("humidity", 10, "i16", "%", **_LUFFT_SIGNED),
    Register("wind_direction", 18, "i16", "deg", **_LUFFT_SIGNED),
    Register("temperature", 31, "i16", "C", **_LUFFT_SIGNED),
    Register("wind_speed", 42, "i16", "m/s", **_LUFFT_SIGNED),
    Register("rain_total", 48, "u16", "mm", **_LUFFT_UNSIGNED),
    Register("rain_rate", 50, "u16", "mm/h", **_LUFFT_UNSIGNED),
    Register("pressure", 79, "i16", "hPa", **_LUFFT_SIGNED),  # 14 is reduced to sea level
)
_XY_MD02 = (
    Register("temperature", 1, "i16", "C", 0.1, function=4),
    Register("humidity", 2, "u16", "%", 0.1, function=4),
)
_RENKE = (
    Register("humidity", 500, "u16", "%", 0.1),
    Register("temperature", 501, "i16", "C", 0.1),
    Register("pressure", 505, "u16", "kPa", 0.1, missing=(0,)),  # 0 if no barometer is fitted
)
PRESETS = {
    "vaisala-hmp": Preset(240, 19_200, "8N2", _HMP),
    "lufft-ws": Preset(1, 19_200, "8E1", _LUFFT),
    "xy-md02": Preset(1, 9600, "8N1", _XY_MD02),
    "renke": Preset(1, 4800, "8N1", _RENKE),
}
