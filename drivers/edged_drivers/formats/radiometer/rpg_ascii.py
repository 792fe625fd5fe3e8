"""The text copies that RPG's and Airda's programs make of their files: BRT, MET and IRT, as .ASC.

Built from public readers, with no real file at hand. The header's length and wording vary, so its
lines are told by their words. A row is `YY, MM, DD, hh, mm, ss, flag` and then its values.
"""

import re
from itertools import groupby
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers import rows, stamps
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import PassedOver
from edged_drivers.formats.radiometer import radiometer_text, rpg_values
from edged_drivers.formats.radiometer.rpg import KM_H_PER_M_S
from edged_drivers.local_time import WallClock
from edged_drivers.samples import Brightness, Infrared, Surface
from edged_drivers.transports.ports import over_port
from edged_drivers.units import ZERO_CELSIUS_K

_LEADING = 7  # the time and the flag
_TYPES = "BRT|MET|IRT|HKD|BLB|BLS|SPC|LWP|IWV|DLY|TPC|TPB|HPC|LPR|ATN|CBH|BLH|STA"
_TITLE = re.compile(rf"#\W*({_TYPES})\b.*\bfile", re.IGNORECASE)
_NAME = re.compile(rf"\.({_TYPES})\.ASC$", re.IGNORECASE)
_RECORD = re.compile(r"(?:20)?\d\d *(?:, *\d\d? *){5}, *\d+ *,")
_FREQUENCIES = re.compile(r"(?<!of )\bfreq")
_NUMBER = re.compile(radiometer_text.FREQUENCY)
_WEATHER = ("pressure_hpa", "temperature_k", "relative_humidity_percent")
_EXTRAS = {"wind_speed_m_s": "speed", "wind_direction_deg": "dir", "rain_rate_mm_h": "rain"}
_WEATHER_COUNTS = range(len(_WEATHER), len(_WEATHER) + len(_EXTRAS) + 1)


class _Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        self._origin = origin
        named = _NAME.search(origin.file_name)
        self._type = named[1].upper() if named else ""  # unknown on a port that was joined late
        self._is_utc = False
        self._clock = WallClock(origin.settings.timezone)
        self._frequency_ghz: Floats | None = None
        self._weather: list[str] = []  # the quantities of a MET row; "" for one that is unknown
        self._values = 0  # in an IRT row
        self._label = ""  # a line of words only, which names the line of values below it

    def is_record(self, row: str) -> bool:
        return _RECORD.match(row) is not None

    def read_heading(self, row: str) -> bool:
        values, mark, words = row.lower().partition("#")
        words = words if mark else self._label
        self._label = "" if values.strip(", ") else words
        if title := _TITLE.match(row):
            self._type = title[1].upper()
        elif ("time ref" in words or "utc" in words) and values.strip(", ") in ("0", "1"):
            self._is_utc = values.strip(", ") == "1"
        elif len(titles := rows.cells(self._label)[_LEADING:]) >= len(_WEATHER):
            self._read_titles(titles)
        elif _FREQUENCIES.search(words):
            self._read_frequencies(rows.cells(values))
        return bool(words)

    def _read_titles(self, titles: list[str]) -> None:
        if titles[0].startswith("p") and len(titles) in _WEATHER_COUNTS:
            extras = titles[len(_WEATHER) :]
            self._weather = [*_WEATHER, *map(_extra_quantity, extras)]
        elif self._frequency_ghz is None and all("." in title for title in titles[:-2]):
            self._read_frequencies(titles[:-2])

    def _read_frequencies(self, texts: list[str]) -> None:
        found = [float(number[0]) for text in texts if (number := _NUMBER.search(text))]
        if len(found) == len(texts) and radiometer_text.are_channels(found):
            self._frequency_ghz = np.array(found)

    def decode_rows(self, lines: list[str]) -> list[Block]:
        self._label = ""
        if self._type == "IRT":
            return [self._infrared(lines)]
        if self._type not in ("", "BRT", "MET"):
            raise PassedOver(f"the text copy of a {self._type} file")
        # A port may carry both kinds of row. Those of weather are short.
        longest = _LEADING + _WEATHER_COUNTS[-1]
        kinds = groupby(lines, lambda row: row.count(",") < longest or self._type == "MET")
        return [
            self._surface(list(group)) if is_weather else self._brightness(list(group))
            for is_weather, group in kinds
        ]

    def _brightness(self, lines: list[str]) -> Brightness:
        if self._frequency_ghz is None:
            self._frequency_ghz = radiometer_text.configured_channels(self._origin)
        time_s, flag, values = self._records(lines, len(self._frequency_ghz) + 2)
        return Brightness(
            time_s=time_s,
            frequency_ghz=self._frequency_ghz,
            tb_k=values[:, :-2].astype(np.float32),
            elevation_deg=values[:, -2].copy(),
            azimuth_deg=values[:, -1].copy(),
            rain=flag % 2 == 1,
        )

    def _infrared(self, lines: list[str]) -> Infrared:
        """A row has degrees Celsius for each wavelength and then two angles, or one value alone."""
        self._values = self._values or max(len(rows.cells(lines[0])) - _LEADING, 1)
        time_s, _, values = self._records(lines, self._values)
        if self._values < 3:
            return Infrared.of(time_s, values + ZERO_CELSIUS_K, [np.nan] * self._values)
        stated = self._frequency_ghz  # the titles have the wavelengths in the channels' place
        is_stated = stated is not None and len(stated) == self._values - 2
        wavelength_um = np.asarray(stated if is_stated else [np.nan] * (self._values - 2))
        elevation_deg = rpg_values.infrared_elevation(values[:, -2])
        return Infrared.of(time_s, values[:, :-2] + ZERO_CELSIUS_K, wavelength_um, elevation_deg)

    def _surface(self, lines: list[str]) -> Surface:
        while lines and not self._weather:
            self._weather = _quantities_by_look(lines[0])
            if not self._weather:
                self.reject(lines.pop(0), "is too short, and is not a row of weather")
        time_s, _, values = self._records(lines, len(self._weather))
        measured = {name: values[:, at] for at, name in enumerate(self._weather) if name}
        if "wind_speed_m_s" in measured:
            measured["wind_speed_m_s"] /= KM_H_PER_M_S
        return Surface.of(time_s, **measured)

    def _records(self, lines: list[str], count: int) -> tuple[Floats, Floats, Floats]:
        lines = self.of_width(lines, _LEADING + count)
        values, is_numeric = rows.numbers(lines, range(_LEADING + count))
        values[:, 0] = 2000 + values[:, 0] % 2000
        time_s = stamps.wall_times_s(values[:, :6])
        if lines and not self._is_utc:
            time_s = self._clock.utc_s(time_s)
        kept = self.sound(lines, time_s, is_numeric)
        return time_s[kept], values[kept, 6], values[kept, _LEADING:]


def _extra_quantity(title: str) -> str:
    return next((name for name, word in _EXTRAS.items() if word in title), "")


def _quantities_by_look(row: str) -> list[str]:
    """For a row without titles. If only some of the extra sensors are there, which is unknown."""
    count = len(rows.cells(row)) - _LEADING
    if count not in _WEATHER_COUNTS:
        return []
    [[pressure_hpa, temperature_k]], _ = rows.numbers([row], [_LEADING, _LEADING + 1])
    if not (400 < pressure_hpa < 1100 and 170 < temperature_k < 340):
        return []
    extras = count - len(_WEATHER)
    return [*_WEATHER, *(_EXTRAS if extras == len(_EXTRAS) else [""] * extras)]


def _recognises(head: bytes) -> bool:
    found = rows.head_rows(head)
    if any(map(_TITLE.match, found[:10])):
        return True
    # Without its title it has to keep RPG's words, or else be nothing but rows.
    words = " ".join(row.lower() for row in found if "#" in row)
    return any(map(_RECORD.match, found)) and (
        "time ref" in words or "number of sample" in words or all(map(_RECORD.match, found[:2]))
    )


def encode(block: Block, *, zone: ZoneInfo | None = None) -> bytes:
    """A BRT, MET or IRT file, as the block's kind decides. In local time if given a zone."""
    return b"".join(encode_parts(block, zone=zone))


def encode_parts(block: Block, *, zone: ZoneInfo | None = None) -> tuple[bytes, bytes]:
    match block:
        case Brightness():
            channels = rows.spell(block.frequency_ghz, ".3f")
            kind, titles = "BRT", [*channels, "Elevation", "Azimuth"]
            notes = [f"{len(channels)} # Number of Frequencies"]
            notes += [f"{', '.join(channels)} # Frequencies [GHz]"]
            flags, columns = block.rain, [*block.tb_k.T, block.elevation_deg, block.azimuth_deg]
        case Surface():
            kind, notes, flags = "MET", [], block.rain_rate_mm_h > 0
            titles = ["P [mbar]", "T [K]", "H [%]", "Wind Speed [km/h]", "Wind Dir", "Rain Rate"]
            columns = [getattr(block, name) for name in (*_WEATHER, *_EXTRAS)]
            columns[len(_WEATHER)] = block.wind_speed_m_s * KM_H_PER_M_S
        case Infrared():
            kind, notes, flags = "IRT", [], np.zeros(len(block), np.bool_)
            titles = [*rows.spell(block.wavelength_um, ".3f", "T"), "Elevation", "Azimuth"]
            columns = [*(block.sky_temperature_k - ZERO_CELSIUS_K).T, flags + 90.0, flags * 0.0]
        case _:
            raise TypeError(f"these .ASC files do not hold {block.kind} records")
    header = [f"# {kind} File", f"{len(block)} # Number of Samples"]
    header += [f"{int(zone is None)} # Time Reference (1=UTC, 0=Local)", *notes]
    header += [", ".join(["# Ye, Mo, Da, Ho, Mi, Se, Rain Flag", *titles])]
    table = [stamps.spell(block.time_s, "%y, %m, %d, %H, %M, %S", zone), rows.spell(flags * 1, "d")]
    table += [rows.spell(values, ".2f", "NaN") for values in columns]
    return rows.as_bytes(header), rows.as_bytes(map(", ".join, zip(*table, strict=True)))


FORMAT = StreamFormat(name="rpg-ascii", recognises=_recognises, decoder=_Decoder)
DRIVER = Driver(
    kinds=("radiometer", "surface"),
    formats=(FORMAT,),
    wait_s=radiometer_text.WAIT_S,
    settings=radiometer_text.ChannelSettings,
    connect=over_port(FORMAT, baud=115_200),
)
