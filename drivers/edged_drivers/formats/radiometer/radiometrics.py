"""Radiometrics MP-3000A level 1 (lv1.csv). Its stamps are UTC, month first.

A row is `number, time, type` and then values, which are titled by the heading of its type's
decade. Types 41 and 51 hold the weather and the spectrum; older software puts both in type 11.
"""

import re
from dataclasses import dataclass
from itertools import groupby
from math import inf, isinf, isnan, nan
from typing import NamedTuple

import numpy as np

from edged_drivers import rows, stamps
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats import other_files
from edged_drivers.formats.radiometer import radiometer_text
from edged_drivers.samples import Brightness, Infrared, Surface
from edged_drivers.transports.ports import over_port

_TITLES = re.compile(r"record *, *date/time *, *(\d{2,3})(?:\.0)? *,", re.IGNORECASE)
_RECORD = re.compile(r"[\d.]* *,[^,]*\d:\d\d[^,]*, *\d{1,3}(?:\.0)? *,", re.ASCII)
# Type 99 is free text. Level 0 and tip files start with pages of it, and are told by their titles.
_USUAL_TYPE = re.compile(r"[^,]*, *\d\d/\d\d/[^,]*, *(?:41|51|99) *,")
_CHANNEL = re.compile(f"ch *{radiometer_text.FREQUENCY}")
_WEATHER = {"tamb": "temperature_k", "rh": "relative_humidity_percent", "pres": "pressure_hpa"}
_SCALARS = (*_WEATHER, "tir", "rain", "az", "el")
_WEATHER_TITLES = "Record,Date/Time,40,Tamb(K),Rh(%),Pres(mb),Tir(K),Rain"
_SPECTRUM_TITLES = "Record,Date/Time,50,Az(deg),El(deg),TkBB(K)"
_BOTH, _WEATHER_ONLY, _SPECTRUM_ONLY = 10, 40, 50  # decades of types
_RAIN_LETTERS = {"N": "0", "Y": "1"}  # of older software
_RAIN_LASTS_S = 600  # a spectrum has no rain flag, and takes that of the weather before it


@dataclass(frozen=True)
class _Layout:
    width: int
    scalars: dict[str, int]  # columns by title
    channels: dict[float, int]  # columns by frequency

    @classmethod
    def of(cls, title_row: str) -> "_Layout":
        titles = rows.cells(title_row.lower())
        names = [title.partition("(")[0].strip() for title in titles]
        found = {float(m[1]): at for at, title in enumerate(titles) if (m := _CHANNEL.match(title))}
        if found and not radiometer_text.are_channels(list(found)):
            raise DriverError("its titles are corrupt: a channel has an impossible frequency")
        scalars = {name: names.index(name) for name in _SCALARS if name in names}
        return cls(len(titles), scalars, found)


class _Spectrum(NamedTuple):
    frequency_ghz: tuple[float, ...]
    tb_k: list[float]
    time_s: float
    elevation_deg: float
    azimuth_deg: float
    rain: bool


class _Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        if re.search(r"_(lv0|tip)\.csv$", origin.file_name, re.IGNORECASE):
            raise PassedOver("raw voltages, or calibrations")
        self._origin = origin
        self._layouts: dict[int, _Layout] = {}
        self._stamps = stamps.StampReader(day_first=False)
        self._in_use: set[float] = set()  # of the titled channels, only some are measured
        self._rain_until_s = -inf

    def is_record(self, row: str) -> bool:
        return _RECORD.match(row) is not None

    def read_heading(self, row: str) -> bool:
        if not (titles := _TITLES.match(row)):
            return False
        if re.search(r"vint|vsky|tnd\(", row, re.IGNORECASE):
            raise PassedOver("a vendor's product, or raw voltages")
        self._layouts[int(titles[1])] = _Layout.of(row)
        return True

    def decode_rows(self, lines: list[str]) -> list[Block]:
        spectra, weather, sky = [], [], []
        for row in lines:
            if (record := self._read(row)) is None:
                continue
            time_s, scalars, tb_k = record
            if "rain" in scalars:
                self._rain_until_s = time_s + _RAIN_LASTS_S if scalars["rain"] > 0 else -inf
            if not all(map(isnan, air := [scalars.get(name, nan) for name in _WEATHER])):
                weather.append([time_s, *air])
            if scalars.get("tir", nan) > 0:  # an instrument without the thermometer writes 0
                sky.append([time_s, scalars["tir"], scalars.get("el", 90)])
            self._in_use.update(channel for channel, value in tb_k.items() if not isnan(value))
            if channels := tuple(channel for channel in tb_k if channel in self._in_use):
                pointing = scalars.get("el", nan), scalars.get("az", nan)
                values, rain = [tb_k[channel] for channel in channels], time_s < self._rain_until_s
                spectra.append(_Spectrum(channels, values, time_s, *pointing, rain))
        times_s, *columns = np.array(weather).reshape(-1, 1 + len(_WEATHER)).T
        sky_s, sky_k, sky_deg = np.array(sky).reshape(-1, 3).T
        runs = groupby(spectra, lambda spectrum: spectrum.frequency_ghz)
        return [
            *(_brightness(list(run)) for _, run in runs),
            Surface.of(times_s, **dict(zip(_WEATHER.values(), columns, strict=True))),
            Infrared.of(sky_s, sky_k, elevation_deg=sky_deg),
        ]

    def _read(self, row: str) -> tuple[float, dict[str, float], dict[float, float]] | None:
        found = [cell.strip() for cell in row.split(",")]
        decade = int(float(found[2])) // 10 * 10
        if decade not in (_BOTH, _WEATHER_ONLY, _SPECTRUM_ONLY):
            return None
        if decade not in self._layouts and (titles := self._titles_to_fit(decade, row)):
            self._layouts[decade] = _Layout.of(titles)
        if (layout := self._layouts.get(decade)) is None:
            self.reject(row, "has no titles, and its channels do not fit frequency_ghz")
            return None
        if not self.of_width([row], layout.width):
            return None
        time_s, _ = self._stamps.read_one(found[1])
        texts = {name: found[at] for name, at in layout.scalars.items()}
        scalars = {name: rows.number(_RAIN_LETTERS.get(text, text)) for name, text in texts.items()}
        tb_k = {channel: rows.number(found[at]) for channel, at in layout.channels.items()}
        if isnan(time_s) or any(map(isinf, [*scalars.values(), *tb_k.values()])):
            self.reject(row, "has no usable time, or text where a number should be")
            return None
        return time_s, scalars, tb_k

    def _titles_to_fit(self, decade: int, row: str) -> str | None:
        """For a row whose titles went by before the port was opened, or were cut off a file."""
        found = rows.cells(row)
        if decade == _WEATHER_ONLY:
            return _WEATHER_TITLES + ",DataQuality" * (
                len(found) > len(rows.cells(_WEATHER_TITLES))
            )
        if decade == _BOTH:
            return None
        titles = [f"Ch {f:.3f}" for f in radiometer_text.configured_channels(self._origin)]
        values = found[len(rows.cells(_SPECTRUM_TITLES)) :]
        quality = ["DataQuality"] * (bool(values) and values[-1].isdigit())
        values = values[: len(values) - len(quality)]
        if len(values) != len(titles):  # then only the measured channels are configured
            if sum(map(bool, values)) != len(titles):
                return None
            titles = [titles.pop(0) if value else "unused" for value in values]
        return ",".join([_SPECTRUM_TITLES, *titles, *quality])


def _brightness(spectra: list[_Spectrum]) -> Brightness:
    channels, tb_k, time_s, elevation_deg, azimuth_deg, rain = zip(*spectra, strict=True)
    return Brightness(
        time_s=np.array(time_s),
        frequency_ghz=np.array(channels[0]),
        tb_k=np.array(tb_k, np.float32),
        elevation_deg=np.array(elevation_deg),
        azimuth_deg=np.array(azimuth_deg),
        rain=np.array(rain),
    )


def _recognises(head: bytes) -> bool:
    found = rows.head_rows(head)
    untitled = sum(bool(_RECORD.match(row) and _USUAL_TYPE.match(row)) for row in found)
    return (any(map(_TITLES.match, found)) or untitled > 1) and not other_files.is_level_2(head)


def encode(block: Brightness, weather: Surface | None = None, sky_k: Floats | None = None) -> bytes:
    """An lv1 file. Each spectrum has its weather and its infrared temperature."""
    return b"".join(encode_parts(block, weather, sky_k))


def encode_parts(
    block: Brightness, weather: Surface | None = None, sky_k: Floats | None = None
) -> tuple[bytes, bytes]:
    sky_k = block.time_s * nan if sky_k is None else sky_k
    weather = Surface.of(block.time_s) if weather is None else weather
    channels = ",".join(f" Ch {frequency:7.3f}" for frequency in block.frequency_ghz)
    header = [f"{_WEATHER_TITLES},DataQuality", f"{_SPECTRUM_TITLES},{channels},DataQuality"]
    columns, lines = [*(getattr(weather, name) for name in _WEATHER.values()), sky_k], []
    for at, stamp in enumerate(stamps.spell(block.time_s, "%m/%d/%y %H:%M:%S")):
        air = rows.spell([values[at] for values in columns], "9.4f")
        angles = rows.spell([block.azimuth_deg[at], block.elevation_deg[at]], "6.2f")
        sky = [*angles, "", *rows.spell(block.tb_k[at], "7.3f")]
        lines.append(f"{2 * at + 1:6d},{stamp},41,{','.join(air)},{int(block.rain[at])},1")
        lines.append(f"{2 * at + 2:6d},{stamp},51,{','.join(sky)},0")
    return rows.as_bytes(header), rows.as_bytes(lines)


FORMAT = StreamFormat(name="radiometrics-lv1", recognises=_recognises, decoder=_Decoder)
DRIVER = Driver(
    kinds=("radiometer", "surface"),
    formats=(FORMAT, other_files.LEVEL_2, other_files.RADIOMETRICS_STATUS),
    wait_s=radiometer_text.WAIT_S,
    settings=radiometer_text.ChannelSettings,
    connect=over_port(FORMAT),
)
