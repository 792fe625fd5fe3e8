"""SuomiNet's .plt files of GNSS zenith delays. The site and the year are only in the name.

A row is the day of the year, vapour, its error, the delay, pressure, temperature and more weather.
"""

import re
from calendar import isleap
from math import nan

import numpy as np

from edged_drivers import rows, stamps
from edged_drivers.blocks import Block
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats.gnss import gnss_sites
from edged_drivers.lines import LineDecoder, lines_of
from edged_drivers.samples import ZenithDelay
from edged_drivers.units import ZERO_CELSIUS_K

_NAME = re.compile(r"(\w{4})(?:hr|dy|nrt|pp)_?((?:19|20)\d\d)(?!\d)", re.IGNORECASE | re.ASCII)
_RECORD = re.compile(r"\d{1,3}\.\d{4,6}(\s+-?\d{1,4}\.\d{1,2}){6,9}\s*", re.ASCII)
_MISSING, _MISSING_VAPOUR = -99.9, -9.9


class _Decoder(LineDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        if not (name := _NAME.search(origin.file_name)):
            raise DriverError("its year is only in its name, which must be such as KITThr_2016.plt")
        if not gnss_sites.is_wanted(name[1].upper(), origin):
            raise PassedOver(f"delays of {name[1]}, and not of the configured site")
        self._new_year_s = stamps.wall_s(int(name[2]), 1, 1, 0, 0, 0)
        self._days = 365 + isleap(int(name[2]))
        self._width = 0  # the most so far: older files have seven columns

    def decode_lines(self, lines: list[str]) -> list[Block]:
        records = list(filter(None, map(self._record, lines)))
        self.damaged += len(lines) - len(records)
        return [gnss_sites.as_block(records)]

    def _record(self, line: str) -> gnss_sites.Record | None:
        if not _RECORD.fullmatch(line) or len(fields := line.split()) < self._width:
            return None
        day, _, _, delay_mm, pressure_hpa, celsius = (
            nan if value == _MISSING else value for value in map(float, fields[:6])
        )
        least_mm, most_mm = gnss_sites.DELAY_RANGE_MM
        time_s = self._new_year_s + round((day - 1) * 1440) * 60
        if (
            not (1 <= day <= self._days + 1 and time_s > 0)
            or delay_mm < least_mm
            or delay_mm > most_mm
        ):
            return None
        self._width = len(fields)
        return time_s, delay_mm, nan, pressure_hpa, celsius + ZERO_CELSIUS_K


def _recognises(head: bytes) -> bool:
    return any(map(_RECORD.fullmatch, lines_of(head[:512])[:4]))


def file_name(block: ZenithDelay, site: str = "EDGE") -> str:
    """The name that a file must have whose first record is the block's."""
    return f"{site}hr_{stamps.spell(block.time_s[:1], '%Y')[0]}.plt"


def encode(block: ZenithDelay) -> bytes:
    """The records of one year. The format has no place for the delay's standard deviation."""
    return b"".join(encode_parts(block))


def encode_parts(block: ZenithDelay) -> tuple[bytes, bytes]:
    moments = block.time_s.astype("int64").astype("datetime64[s]")
    day = 1 + (moments - moments.astype("datetime64[Y]")) / np.timedelta64(1, "D")
    columns = (block.delay_mm, block.pressure_hpa, block.temperature_k - ZERO_CELSIUS_K)
    table = [[f"{at:9.5f} {_MISSING_VAPOUR:5.1f} {_MISSING_VAPOUR:5.1f}" for at in day]]
    table += [rows.spell(values, "6.1f", f"{_MISSING:6.1f}") for values in columns]
    table += [[f"{_MISSING:5.1f}"] * len(block)] * 4
    return b"", rows.as_bytes(map(" ".join, zip(*table, strict=True)))


FORMAT = StreamFormat(name="suominet", recognises=_recognises, decoder=_Decoder)
DRIVER = Driver(
    kinds=("gnss",),
    formats=(FORMAT,),
    wait_s=gnss_sites.DAILY_WAIT_S,
    settings=gnss_sites.SiteSettings,
)
