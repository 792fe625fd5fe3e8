"""Weather in a table with titled columns, as Campbell's TOA5 and plain CSV files have it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers import columns, rows, stamps
from edged_drivers.blocks import Block
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats.surface.table_layout import Head, Layout, TableSettings
from edged_drivers.formats.surface.table_times import TableTimes
from edged_drivers.headings import LOGGER_LINE, stamp_texts
from edged_drivers.samples import Surface
from edged_drivers.units import Unit, unit

WAIT_S = 660.0  # loggers are usually collected every ten minutes or more often
# What encoders write: by quantity, a title and a unit.
WRITTEN: Mapping[str, tuple[str, str]] = {
    "pressure_hpa": ("BP", "hPa"),
    "temperature_k": ("AirTC", "Deg C"),
    "relative_humidity_percent": ("RH", "%"),
    "wind_speed_m_s": ("WS", "m/s"),
    "wind_direction_deg": ("WindDir", "degrees"),
    "rain_rate_mm_h": ("RainRate", "mm/h"),
    "rain_mm": ("Rain", "mm"),
}

# A stamp, or a cell with a year, a date of eight digits or a spreadsheet's count of days.
_RECORD = re.compile(
    rf"{stamps.HAS_STAMP.pattern}|(^|,) *((19|20)\d\d(\d{{4}})?|\d{{5}}[.\d]*)( *,| +\d)|\d年"
)
_BEFORE_CLOCK = re.compile(r"(?<=\d),(?=\d\d?:\d\d)")
_OTHER_HEIGHT_M = 100  # about 12 hPa


def is_record(row: str) -> bool:
    return row[0] != "#" and bool(_RECORD.search(row)) and not LOGGER_LINE.match(row)


class Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        given = origin.settings
        settings = (
            given if isinstance(given, TableSettings) else TableSettings(timezone=given.timezone)
        )
        self._head = Head(settings)
        self._times = TableTimes(settings.timezone, settings.day_first)
        self._is_station_set, self._station = settings.station != "", str(settings.station)
        self._other_station = ""
        self._altitude_m = origin.altitude_m
        self._has_values: dict[int, bool] = {}  # by column: whether any that it gave was possible

    def is_record(self, row: str) -> bool:
        return is_record(row)

    def read_heading(self, row: str) -> bool:
        return self._head.read(row)

    def finish(self) -> list[Block]:
        blocks = super().finish()
        if not self._head.has_titles and self._head.rows_above_titles > 1:
            raise self._head.no_titles()
        if self._other_station and not self._has_records:
            raise PassedOver(f"weather of {self._other_station[:30]!r}, not of the set station")
        return blocks

    def decode_rows(self, lines: list[str]) -> list[Block]:
        for first, line in enumerate(lines):
            if layout := self._head.layout_for(line):
                return [self._records(lines[first:], layout)]
            self._head.pass_above_titles(1)
        return []

    def unused_columns(self) -> list[str]:
        if not (layout := self._head.layout):
            return []
        used = {*layout.stamp.values(), *layout.place.values()}
        used |= {at for at, _ in layout.measured.values() if self._has_values.get(at, True)}
        return [
            title + " (its values do not fit its unit)" * (at in self._has_values)
            for at, title in enumerate(layout.titles)
            if title and at not in used
        ]

    def _records(self, lines: list[str], layout: Layout) -> Surface:
        width = len(layout.titles)
        if layout.is_spaced:
            lines = [_with_commas(line, width) for line in lines]
        lines = self._of_this_place(self.of_width(lines, width), layout)
        cells = rows.columns_of(lines, width)
        texts = stamp_texts({name: rows.stripped(cells[at]) for name, at in layout.stamp.items()})
        time_s = self._times.told_apart(lines, self._times.read(texts, layout.offset_s))
        measured, is_sound = {}, np.ones(len(lines), bool)
        for column, (at, given) in layout.measured.items():
            values = column.values(cells[at], given)
            if not np.isnan(values).all():
                self._has_values[at] = self._has_values.get(at) or bool(np.isfinite(values).any())
            is_sound &= ~np.isinf(values)
            measured[column.name] = np.where(np.isinf(values), np.nan, values)
        self.sound(lines, time_s, is_sound)  # one bad cell does not cost the others
        return Surface.of(time_s, **measured)[~np.isnan(time_s)]

    def _of_this_place(self, lines: list[str], layout: Layout) -> list[str]:
        """A table may hold several stations, or a balloon's ascent."""
        if (at := layout.place.get("station")) is not None:
            names = rows.column(lines, at)
            self._station = self._station or next(filter(None, names), "")
            others = [name for name in names if name not in ("", self._station)]
            if others and not self._is_station_set:
                raise DriverError(
                    f"it holds the stations {self._station[:30]!r} and {others[0][:30]!r}: "
                    "set the instrument's station to one of them"
                )
            self._other_station = others[0] if others else self._other_station
            pairs = zip(lines, names, strict=True)
            lines = [line for line, name in pairs if name in ("", self._station)]
        if (at := layout.place.get("altitude_m")) is not None:
            altitudes_m = columns.ALTITUDE.values(rows.column(lines, at), Unit())
            for altitude_m in altitudes_m[np.isfinite(altitudes_m)].tolist():
                self._altitude_m = altitude_m if self._altitude_m is None else self._altitude_m
                if abs(altitude_m - self._altitude_m) > _OTHER_HEIGHT_M:
                    raise DriverError(
                        f"its {layout.titles[at][:30]!r} is {altitude_m:g} m, not the station's "
                        f'{self._altitude_m:g} m: to use it anyway, set columns.altitude_m = ""'
                    )
        return lines


def _with_commas(line: str, width: int) -> str:
    """A date and its time of day are one cell if the row has a cell too many."""
    row = ",".join(line.split())
    return _BEFORE_CLOCK.sub(" ", row, count=1) if row.count(",") == width else row


def unused_columns(head: bytes, origin: Origin) -> Sequence[str]:
    settings = replace(origin.settings, timezone=ZoneInfo("UTC"))
    decoder = Decoder(replace(origin, settings=settings))
    with suppress(DriverError):
        decoder.feed(head)
    return decoder.unused_columns()


def value_cells(block: Surface, missing: str) -> list[list[str]]:
    """For encoders: the columns of WRITTEN."""
    return [
        rows.spell(unit(quantity, name).from_standard(getattr(block, quantity)), ".2f", missing)
        for quantity, (_, name) in WRITTEN.items()
    ]
