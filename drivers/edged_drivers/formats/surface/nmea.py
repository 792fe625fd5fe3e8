"""NMEA 0183 weather sentences from any talker: MDA, XDR, and MWV for wind."""

import re
from dataclasses import dataclass, field
from functools import reduce
from operator import xor

from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.formats.surface.readings import SensorDecoder, SensorSettings, Values, rows_of
from edged_drivers.formats.surface.wxt import in_factory_unit, measured
from edged_drivers.lines import lines_of
from edged_drivers.samples import Surface
from edged_drivers.transports.ports import over_port
from edged_drivers.units import QUANTITIES

_SENTENCE = re.compile(r"[$!]([A-Z0-9]{4,8}(?:,[ -~]*)?)\*([0-9A-Fa-f]{2})")
_NUMBER = re.compile(r"[-+]?(\d{1,7}\.?\d{0,9}|\.\d{1,9})")
# An XDR measurement is type, value, unit and name. It is searched for, since real devices slip
# extra fields in between.
_MEASUREMENT = re.compile(rf",([A-Z]),({_NUMBER.pattern}),([A-Z#]),([^,]*)")
# By XDR type: the field of Surface, the usual names of the transducer in the open air, and its
# number on a WXT less the WXT's address. Others are for water, engines, cabins, hail or gusts.
_TRANSDUCERS = {
    "C": ("temperature_k", r"(env_?)?(out(side)?_?)?(air_?(t|temp)?|temp_?air)|env_outside_t", 0),
    "H": ("relative_humidity_percent", r"rh|hum(idity)?|air_?(rh|hum)?|env_outside_h|", 0),
    "P": ("pressure_hpa", r"baro(meter)?|air_?p(res)?|env_atmos_p|stnp", 0),
    "A": ("wind_direction_deg", r"wind_?dir", 1),
    "S": ("wind_speed_m_s", r"wind_?speed", 1),
    "V": ("rain_mm", r"rain", 0),
    "R": ("rain_rate_mm_h", r"rain", 0),
}
# Of MDA: the value's place, and its unit letter. A later entry is finer, and wins.
_MDA = (
    ("pressure_hpa", 1, "I"),
    ("pressure_hpa", 3, "B"),
    ("temperature_k", 5, "C"),
    ("relative_humidity_percent", 9, "P"),
    ("wind_direction_deg", 13, "D"),
    ("wind_speed_m_s", 17, "N"),
    ("wind_speed_m_s", 19, "M"),
)
_MDA_LETTERS = {2: "I", 4: "B", 6: "C", 14: "T", 18: "N", 20: "M"}


@dataclass(frozen=True, kw_only=True)
class NmeaSettings(SensorSettings):
    address: int = 0  # of a WXT, which adds it to the numbers of its transducers
    transducers: dict[str, str] = field(default_factory=dict)  # XDR names, by field of Surface

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := set(self.transducers) - set(QUANTITIES):
            raise ValueError(f"transducers: {min(unknown)} is not one of {', '.join(QUANTITIES)}")


def _checksum(body: str) -> int:
    return reduce(xor, body.encode())


def _value(quantity: str, text: str, letter: str) -> Values:
    if text and not _NUMBER.fullmatch(text):
        raise ValueError("not a number")
    return measured(quantity, text, letter) if text else {}


def _mda(fields: list[str]) -> Values:
    if len(fields) != 21 or any(fields[at] not in ("", unit) for at, unit in _MDA_LETTERS.items()):
        raise ValueError("its fields are out of place")
    values: Values = {}
    for quantity, at, letter in _MDA:
        values |= _value(quantity, fields[at], letter)
    return values


def _mwv(fields: list[str]) -> Values:
    """A station does not move, so relative wind is true wind if the sensor points north."""
    _, angle, _, speed, letter, status = fields
    if status != "A":
        return {}
    return _value("wind_direction_deg", angle, "D") | _value("wind_speed_m_s", speed, letter)


class _Decoder(SensorDecoder):
    def __init__(self, origin: Origin) -> None:
        settings = origin.settings if isinstance(origin.settings, NmeaSettings) else NmeaSettings()
        super().__init__(settings)
        self._wanted = {}
        for kind, (quantity, usual, number) in _TRANSDUCERS.items():
            given = settings.transducers.get(quantity)
            names = f"{usual}|{settings.address + number}" if given is None else re.escape(given)
            self._wanted[kind] = quantity, re.compile(names, re.IGNORECASE)

    def message_start(self, line: str) -> int:
        return max(line.rfind("$"), 0)

    def decode_message(self, message: str) -> Values:
        sentence = _SENTENCE.fullmatch(message)
        if not sentence or _checksum(sentence[1]) != int(sentence[2], 16):
            raise ValueError("wrong checksum")
        fields = sentence[1].split(",")
        match fields[0][2:]:
            case "MDA":
                return _mda(fields)
            case "MWV":
                return _mwv(fields)
            case "XDR":
                return self._xdr(sentence[1])
        return {}

    def _xdr(self, body: str) -> Values:
        values: Values = {}
        for kind, number, _, letter, name in _MEASUREMENT.findall(body):
            if kind in self._wanted:
                quantity, names = self._wanted[kind]
                if names.fullmatch(name):
                    values = measured(quantity, number, letter) | values
        return values


def _mda_body(row: Values) -> str:
    fields = ["MDA", *(_MDA_LETTERS.get(at, "") for at in range(1, 21))]
    for quantity, at, letter in _MDA:
        if quantity in row and letter not in "IN":
            value, _ = in_factory_unit(quantity, row[quantity])
            fields[at] = f"{value / 1000:.4f}" if letter == "B" else f"{value:.1f}"
    return ",".join(fields)


def _xdr_body(row: Values) -> str:
    fields = ["XDR"]
    for kind, (quantity, _, number) in _TRANSDUCERS.items():
        if quantity in row:
            value, letter = in_factory_unit(quantity, row[quantity])
            fields += [kind, f"{value:.2f}", letter, str(number)]
    return ",".join(fields)


def encode(block: Surface, *, sentence: str = "XDR", rain_total_mm: float = 0) -> bytes:
    """A sentence a record: XDR as a WXT numbers it, or MDA, which has no place for rain."""
    body_of = {"XDR": _xdr_body, "MDA": _mda_body}[sentence]
    bodies = (f"WI{body_of(row)}" for row in rows_of(block, rain_total_mm))
    return "".join(f"${body}*{_checksum(body):02X}\r\n" for body in bodies).encode()


NMEA = StreamFormat(
    name="nmea",
    recognises=lambda head: any(_SENTENCE.search(line) for line in lines_of(head)[:20]),
    decoder=_Decoder,
)
DRIVER = Driver(
    kinds=("surface",),
    formats=(NMEA,),
    wait_s=65,
    settings=NmeaSettings,
    connect=over_port(NMEA, baud=4800),
)
