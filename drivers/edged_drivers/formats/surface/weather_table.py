"""Weather in a table with titled columns, as Campbell's TOA5 and plain CSV files have it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edged_drivers import columns, rows, stamps
from edged_drivers.blocks import Block, Floats
from edged_drivers.columns import Column
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import DriverError
from edged_drivers.headings import (
    LOGGER_LINE,
    MOST_ROWS_ABOVE_TITLES,
    Headings,
    listing,
    stamp_texts,
)
from edged_drivers.local_time import required_zone, utc_from_local
from edged_drivers.samples import Surface
from edged_drivers.units import UNITS, Unit, unit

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

_UNIT_IF_NONE = {"relative_humidity_percent": Unit(), "wind_direction_deg": Unit()}
_ROWS_BELOW_TITLES = 2  # units, and a logger's processing
# A stamp, or a cell with a year, a date of eight digits or a spreadsheet's count of days.
_RECORD = re.compile(rf"{stamps.HAS_STAMP.pattern}|(^|,) *((19|20)\d\d(\d{{4}})?|\d{{5}}[.\d]*) *,")


@dataclass(frozen=True, kw_only=True)
class TableSettings(Settings):
    # By quantity, or "time" and "date": its column's title, or "" to leave the quantity out.
    columns: dict[str, str | int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by quantity
    day_first: bool | None = None  # whether 01/02/2024 is in February
    rain_is_counter: bool = False  # whether rain_mm's column is a running total

    def __post_init__(self) -> None:
        super().__post_init__()
        names = [column.name for column in (*columns.STAMP, *columns.WEATHER)]
        for key, known in (("columns", names), ("units", UNITS)):
            if unknown := getattr(self, key).keys() - set(known):
                raise ValueError(f"{key} has no key {min(unknown)!r}; use {', '.join(known)}")
        try:
            for quantity, spelling in self.units.items():
                unit(quantity, spelling)
        except DriverError as error:
            raise ValueError(f"units: {error}") from None


@dataclass(frozen=True)
class _Layout:
    stamp: dict[str, int]
    offset_s: float  # from UTC, if the titles give it
    measured: dict[Column, tuple[int, Unit]]


def known_titles(titles: list[str], chosen: Mapping[str, str | int]) -> int:
    """How many of them are known, if they are those of a time and some weather. Else 0."""
    headings = Headings(titles, chosen)
    has_time = headings.count([columns.TIME, columns.DATE, columns.YEAR])
    return headings.count(columns.WEATHER) if has_time else 0


class Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        given = origin.settings
        self._settings = (
            given if isinstance(given, TableSettings) else TableSettings(timezone=given.timezone)
        )
        self._stamps = stamps.TableStampReader(self._settings.day_first)
        self._headings: list[list[str]] = []  # the titles, and the rows between them and the data
        self._layout: _Layout | None = None
        self._rows_above_titles = 0
        self._likely_titles: list[str] = []
        self._counter_mm = np.nan

    def is_record(self, row: str) -> bool:
        return bool(_RECORD.search(row)) and not LOGGER_LINE.match(row)

    def read_heading(self, row: str) -> bool:
        found = rows.cells(row)
        if known_titles(found, self._settings.columns):
            self._headings, self._layout = [found], None
        elif not self._headings:
            self._likely_titles = max(self._likely_titles, found, key=len)
            self._pass_above_titles(1)
        elif self._layout is None and len(self._headings) <= _ROWS_BELOW_TITLES:
            self._headings.append(found)
        else:
            return LOGGER_LINE.match(row) is not None
        return True

    def finish(self) -> list[Block]:
        blocks = super().finish()
        if not self._headings and self._rows_above_titles > 1:
            raise self._no_titles()
        return blocks

    def decode_rows(self, lines: list[str]) -> list[Block]:
        if not self._headings:
            self._pass_above_titles(len(lines))  # such as "Exported 2024-01-31 10:00"
            return []
        layout = self._layout = self._layout or self._laid_out()
        lines = self.of_width(lines, len(self._headings[0]))
        cells = rows.columns_of(lines, len(self._headings[0]))
        texts = stamp_texts({name: rows.stripped(cells[at]) for name, at in layout.stamp.items()})
        time_s = self._times(texts, layout.offset_s)
        values = np.array([c.values(cells[at], u) for c, (at, u) in layout.measured.items()])
        # Text in one cell does not cost the others.
        self.sound(lines, time_s, ~np.isinf(values).any(axis=0))
        values = np.where(np.isinf(values), np.nan, values)[:, ~np.isnan(time_s)]
        measured = {c.name: found for c, found in zip(layout.measured, values, strict=True)}
        if self._settings.rain_is_counter and "rain_mm" in measured:
            measured["rain_mm"] = self._fallen_mm(measured["rain_mm"])
        return [Surface.of(time_s[~np.isnan(time_s)], **measured)]

    def _laid_out(self) -> _Layout:
        titles, units_row, *_ = *self._headings, []
        headings = Headings(titles, self._settings.columns, "columns.{}", units_row)
        stamp = headings.stamp()
        places = headings.find_all(columns.READINGS, stamp.values()) | headings.rain()
        measured = {
            column: (places[column.name], self._unit(headings, column, places[column.name]))
            for column in columns.WEATHER
            if column.name in places
        }
        if not (stamp and measured):
            self._likely_titles = titles
            raise self._no_titles()
        return _Layout(stamp, headings.offset_s(stamp.values()), measured)

    def _unit(self, headings: Headings, column: Column, at: int) -> Unit:
        if column.name in self._settings.units:
            return unit(column.name, self._settings.units[column.name])
        advice = f"set the instrument's units.{column.name}, or "
        return headings.unit(column, at, _UNIT_IF_NONE.get(column.name), advice)

    def _times(self, texts: Sequence[str], title_offset_s: float) -> Floats:
        time_s, offsets_s = self._stamps.read(texts)
        offsets_s[np.isnan(offsets_s)] = title_offset_s
        if (is_local := np.isnan(offsets_s) & ~np.isnan(time_s)).any():
            zone = required_zone(self._settings.timezone)
            time_s[is_local] = utc_from_local(time_s[is_local], zone)
        return time_s - np.nan_to_num(offsets_s)

    def _fallen_mm(self, counter_mm: Floats) -> Floats:
        """Unknown at first, and where the counter was reset. A missing reading loses no rain."""
        fallen_mm = np.full(len(counter_mm), np.nan)
        if (is_read := ~np.isnan(counter_mm)).any():
            fallen_mm[is_read] = np.diff(counter_mm[is_read], prepend=self._counter_mm)
            self._counter_mm = counter_mm[is_read][-1]
        return np.where(fallen_mm >= 0, fallen_mm, np.nan)

    def _pass_above_titles(self, count: int) -> None:
        self._rows_above_titles += count
        if self._rows_above_titles > MOST_ROWS_ABOVE_TITLES:
            raise self._no_titles()

    def _no_titles(self) -> DriverError:
        return DriverError(
            f"no row titles a time and a weather quantity ({listing(self._likely_titles)}): "
            'set the instrument\'s columns, such as {time = "Zeit", pressure_hpa = "Luftdruck"}'
        )


def value_cells(block: Surface, missing: str) -> list[list[str]]:
    """For encoders: the columns of WRITTEN."""
    return [
        rows.spell(unit(quantity, name).from_standard(getattr(block, quantity)), ".2f", missing)
        for quantity, (_, name) in WRITTEN.items()
    ]
