"""The China Meteorological Administration's radiometer format (YMWR): its RAW text files.

Built from the format's description, with no real file at hand. Its stamps are Beijing time.
"""

import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers import rows, stamps
from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats import other_files
from edged_drivers.formats.radiometer import radiometer_text
from edged_drivers.local_time import WallClock
from edged_drivers.samples import Brightness, Infrared, Surface
from edged_drivers.transports.ports import over_port
from edged_drivers.units import ZERO_CELSIUS_K

_FIRST_TITLES = "Record,DateTime,SurTem(℃),SurHum(%),SurPre(hPa),Tir(℃),Rain,QCFlag,Az(deg),El(deg)"
_VERSION = re.compile(r"MWR *, *\d+(\.\d+)?[, ]*$", re.IGNORECASE)
_TITLES = re.compile(r"record *, *datetime *,", re.IGNORECASE)
_STATION = re.compile(r"\w+ *(, *[-+]?[\d.]+ *){3},[^,]*, *\d+[, ]*$")
_RECORD = re.compile(r"[\d.]* *,[^,]*\d:\d\d")
_CHANNEL = re.compile(rf"(?:ch|tb|bt)?[ _]*{radiometer_text.FREQUENCY}(?: *\(?(?:ghz|k)\)?)?")
_SCALARS = ("surtem", "surhum", "surpre", "tir", "rain", "qcflag", "az", "el")
_WRONG = 2  # a quality code; such values are written all the same
_RAIN_TEST = 2  # of the five digits in QCFlag_BT


@dataclass(frozen=True)
class _Layout:
    width: int
    scalars: dict[str, int]  # columns by title
    channels: list[int]
    frequency_ghz: Floats
    quality: int | None

    @classmethod
    def of(cls, title_row: str) -> "_Layout":
        titles = rows.cells(title_row.lower())
        names = [title.partition("(")[0].strip() for title in titles]
        if "vint" in names:
            raise PassedOver("a vendor's product")
        found = {at: float(m[1]) for at, t in enumerate(titles) if (m := _CHANNEL.fullmatch(t))}
        if "el" not in names or not radiometer_text.are_channels(list(found.values())):
            raise DriverError("its titles need El(deg), and each channel's frequency in GHz")
        return cls(
            width=len(titles),
            scalars={name: names.index(name) for name in _SCALARS if name in names},
            channels=list(found),
            frequency_ghz=np.array(list(found.values())),
            quality=names.index("qcflag_bt") if "qcflag_bt" in names else None,
        )


def _title_row(frequency_ghz: Floats) -> str:
    return ",".join([_FIRST_TITLES, *rows.spell(frequency_ghz, ".3f"), "QCFlag_BT"])


class _Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        self._origin = origin
        self._layout: _Layout | None = None
        self._clock = WallClock(origin.settings.timezone)
        self._stamps = stamps.StampReader()

    def is_record(self, row: str) -> bool:
        return _RECORD.match(row) is not None

    def read_heading(self, row: str) -> bool:
        if _TITLES.match(row):
            self._layout = _Layout.of(row)
        return any(heading.match(row) for heading in (_TITLES, _VERSION, _STATION))

    def decode_rows(self, lines: list[str]) -> list[Block]:
        layout = self._layout = self._layout or _Layout.of(
            _title_row(radiometer_text.configured_channels(self._origin))
        )
        lines = self.of_width(lines, layout.width)
        time_s = self._clock.utc_s(self._stamps.read(rows.column(lines, 1))[0])
        values, is_numeric = rows.numbers(lines, [*layout.scalars.values(), *layout.channels])
        kept = self.sound(lines, time_s, is_numeric)
        scalars = dict.fromkeys(_SCALARS, np.full(kept.sum(), np.nan))
        scalars |= zip(layout.scalars, values[kept].T, strict=False)
        tb_k = values[kept, len(layout.scalars) :].astype(np.float32)
        rain, is_wrong = scalars["rain"] > 0, scalars["qcflag"] == _WRONG
        tb_k[is_wrong] = np.nan
        if layout.quality is not None:
            failed = _failed_tests(rows.column(lines, layout.quality))[kept]
            rain |= failed[:, _RAIN_TEST]
            tb_k[np.delete(failed, _RAIN_TEST, axis=1).any(axis=1)] = np.nan
        brightness = Brightness(
            time_s=time_s[kept],
            frequency_ghz=layout.frequency_ghz,
            tb_k=tb_k,
            elevation_deg=scalars["el"],
            azimuth_deg=scalars["az"],
            rain=rain,
        )
        weather = Surface.of(
            time_s[kept],
            temperature_k=scalars["surtem"] + ZERO_CELSIUS_K,
            relative_humidity_percent=scalars["surhum"],
            pressure_hpa=scalars["surpre"],
        )
        has_weather = ~np.isnan([scalars[name] for name in _SCALARS[:3]]).all(axis=0)
        sky = Infrared.of(
            time_s[kept], scalars["tir"] + ZERO_CELSIUS_K, elevation_deg=scalars["el"]
        )
        has_sky = ~np.isnan(sky.sky_temperature_k[:, 0])
        return [brightness, weather[has_weather & ~is_wrong], sky[has_sky & ~is_wrong]]


def _failed_tests(codes: list[str]) -> Booleans:
    # Spreadsheets drop the leading zeros.
    digits = [[digit == str(_WRONG) for digit in code.zfill(5)[:5]] for code in codes]
    return np.array(digits, np.bool_).reshape(-1, 5)


def _recognises(head: bytes) -> bool:
    return any(
        _VERSION.match(row) or (_TITLES.match(row) and "surtem" in row.lower())
        for row in rows.head_rows(head)[:10]
    )


def encode(
    block: Brightness,
    weather: Surface | None = None,
    sky_k: Floats | None = None,
    *,
    zone: ZoneInfo | None = None,
) -> bytes:
    """A RAW file, stamped in `zone` or else UTC. Each spectrum has its weather and infrared."""
    return b"".join(encode_parts(block, weather, sky_k, zone=zone))


def encode_parts(
    block: Brightness,
    weather: Surface | None = None,
    sky_k: Floats | None = None,
    *,
    zone: ZoneInfo | None = None,
) -> tuple[bytes, bytes]:
    sky_k = block.time_s * np.nan if sky_k is None else sky_k
    weather = Surface.of(block.time_s) if weather is None else weather
    station = f"00000,0.0000,0.0000,0.0,EDGED,{len(block.frequency_ghz)}"
    table = [
        rows.spell(range(1, len(block) + 1), "d"),
        stamps.spell(block.time_s, "%Y-%m-%d %H:%M:%S", zone),
        rows.spell(weather.temperature_k - ZERO_CELSIUS_K, ".2f", "-"),
        rows.spell(weather.relative_humidity_percent, ".2f", "-"),
        rows.spell(weather.pressure_hpa, ".2f", "-"),
        rows.spell(sky_k - ZERO_CELSIUS_K, ".2f", "-"),
        [f"{rain:d},0" for rain in block.rain.tolist()],
        *(
            rows.spell(v, ".3f", "-")
            for v in (block.azimuth_deg, block.elevation_deg, *block.tb_k.T)
        ),
        ["00000"] * len(block),
    ]
    header = rows.as_bytes(["MWR,01.00", station, _title_row(block.frequency_ghz)], "gbk")
    return header, rows.as_bytes(map(",".join, zip(*table, strict=True)))


FORMAT = StreamFormat(name="cma-radiometer", recognises=_recognises, decoder=_Decoder)
DRIVER = Driver(
    kinds=("radiometer", "surface"),
    formats=(FORMAT, other_files.CMA_STATUS, other_files.LEVEL_2),
    wait_s=300,  # a new file comes every two minutes
    settings=radiometer_text.ChannelSettings,
    connect=over_port(FORMAT),
)
