"""Vaisala WXT520 and WXT530 weather transmitters, in their ASCII protocol.

    0R2,Ta=16.1C,Ua=79.3P,Pa=959.7H

That is the address, R (r if a CRC ends the line), the message's number, and fields that each end
in a unit letter, or in # if the value is invalid.
"""

import re
from dataclasses import dataclass

from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.formats.surface.readings import SensorDecoder, SensorSettings, Values, rows_of
from edged_drivers.lines import lines_of
from edged_drivers.samples import Surface
from edged_drivers.transports.ports import over_port
from edged_drivers.units import unit

# By field of Surface. The first of each is the sensor's factory setting.
UNIT_LETTERS = {
    "wind_direction_deg": {"D": "deg"},
    "wind_speed_m_s": {"M": "m/s", "K": "km/h", "S": "mph", "N": "knots"},
    "temperature_k": {"C": "C", "F": "F"},
    "relative_humidity_percent": {"P": "%"},
    "pressure_hpa": {"H": "hPa", "P": "Pa", "B": "bar", "M": "mmHg", "I": "inHg"},
    "rain_mm": {"M": "mm", "I": "in"},
    "rain_rate_mm_h": {"M": "mm/h", "I": "in/h"},
}
# The field of Surface, the message that carries it, and how the sensor prints it.
_FIELDS = {
    "Dm": ("wind_direction_deg", "1", "03.0f"),
    "Sm": ("wind_speed_m_s", "1", ".1f"),
    "Ta": ("temperature_k", "2", ".1f"),
    "Ua": ("relative_humidity_percent", "2", ".1f"),
    "Pa": ("pressure_hpa", "2", ".1f"),
    "Rc": ("rain_mm", "3", ".2f"),
    "Ri": ("rain_rate_mm_h", "3", ".1f"),
}
_START = re.compile(r"[0-9A-Za-z][Rr][0-35],[A-Z][a-z]=")
_FIELD = re.compile(r"([A-Z][a-z])=(-?\d{1,7}(?:\.\d{1,6})?)([A-Zs#])|Id=.*", re.ASCII)
# Text messages, answers about settings, and the echo of a poll on a two-wire line.
_OTHER = re.compile(r"[0-9A-Za-z]([Tt]X,.*|[A-Za-z]U,.*|R[0-35]?|r[0-35]?[@-\x7f]{3})")


@dataclass(frozen=True, kw_only=True)
class WxtSettings(SensorSettings):
    polled: bool = False
    crc: bool = False  # poll with a CRC, and refuse messages that have none
    address: int | str | None = None  # unless given, any is heard and 0 is polled

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.address is not None and not re.fullmatch("[0-9A-Za-z]", str(self.address)):
            raise ValueError("address is one digit or letter")


def crc16(data: bytes, start: int = 0) -> int:
    """Polynomial 0xA001, low bit first. Modbus uses the same, started from 0xFFFF."""
    crc = start
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 if crc & 1 else crc >> 1
    return crc


def with_crc(text: str) -> str:
    """A message or poll with its three CRC characters.

    >>> with_crc("0r0")
    '0r0Kld'
    """
    crc = crc16(text.encode())
    return text + "".join(chr(0x40 | crc >> shift & 0x3F) for shift in (12, 6, 0))


def measured(quantity: str, number: str, letter: str) -> Values:
    """One value in the unit of its field, or none if the sensor marks it invalid."""
    if letter == "#":
        return {}
    if letter not in UNIT_LETTERS[quantity]:
        raise ValueError(f"{letter!r} is no unit of {quantity}")
    return {quantity: unit(quantity, UNIT_LETTERS[quantity][letter]).to_standard(float(number))}


def in_factory_unit(quantity: str, value: float) -> tuple[float, str]:
    letter, spelling = next(iter(UNIT_LETTERS[quantity].items()))
    return unit(quantity, spelling).from_standard(value), letter


class _Decoder(SensorDecoder):
    def __init__(self, origin: Origin) -> None:
        settings = origin.settings
        self._settings = settings if isinstance(settings, WxtSettings) else WxtSettings()
        super().__init__(self._settings)

    def message_start(self, line: str) -> int:
        return max((start.start() for start in _START.finditer(line)), default=0)

    def decode_message(self, message: str) -> Values:
        if not _START.match(message):
            if _OTHER.fullmatch(message):
                return {}
            raise ValueError("not a message")
        if message[1] == "r" or self._settings.crc:
            if with_crc(message[:-3]) != message:
                raise ValueError("wrong CRC")
            message = message[:-3]
        values: Values = {}
        for text in message.split(",")[1:]:
            if not (field := _FIELD.fullmatch(text)):
                raise ValueError("not a field")
            if field[1] in _FIELDS:
                values |= measured(_FIELDS[field[1]][0], field[2], field[3])
        address = self._settings.address
        return values if address is None or str(address) == message[0] else {}


def encode(
    block: Surface,
    *,
    messages: str = "0",
    crc: bool = False,
    address: str = "0",
    rain_total_mm: float = 0,
) -> bytes:
    """For each record, the messages with these numbers: 0 is the composite of 1, 2 and 3."""
    lines = []
    for row in rows_of(block, rain_total_mm):
        for number in messages:
            fields = [f"{address}{'r' if crc else 'R'}{number}"]
            for name, (quantity, message, style) in _FIELDS.items():
                if number in ("0", message):
                    value, letter = in_factory_unit(quantity, row.get(quantity, 0))
                    fields.append(f"{name}={value:{style}}{letter if quantity in row else '#'}")
            lines.append(with_crc(",".join(fields)) if crc else ",".join(fields))
    return "".join(f"{line}\r\n" for line in lines).encode()


def _request(settings: WxtSettings) -> bytes:
    """Asks for every message, since the composite holds only the fields set up for it."""
    address = 0 if settings.address is None else settings.address
    poll = with_crc(f"{address}r") if settings.crc else f"{address}R"
    return f"{poll}\r\n".encode() if settings.polled else b""


WXT = StreamFormat(
    name="wxt",
    recognises=lambda head: any(_START.search(line) for line in lines_of(head)[:20]),
    decoder=_Decoder,
)
DRIVER = Driver(
    kinds=("surface",),
    formats=(WXT,),
    wait_s=65,  # left to itself, the sensor reports the air once a minute
    settings=WxtSettings,
    connect=over_port(WXT, baud=19_200, request=_request),
)
