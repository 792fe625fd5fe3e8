"""Weather in a table with titled columns, as Campbell's TOA5 and plain CSV files have it."""

import re
from collections.abc import Mapping

import numpy as np

from edged_drivers import rows, stamps
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError
from edged_drivers.formats.surface.weather_columns import (
    Columns,
    TableSettings,
    find_columns,
    is_title_row,
    listing,
)
from edged_drivers.local_time import required_zone, utc_from_local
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

LOGGER_LINE = re.compile(r"toa5 *,", re.IGNORECASE)
_MISSING_CODES = (-9999, -7999, 7999, -6999, 6999, -999, -999.9, -99.9, 9999)
_MOST_ROWS_ABOVE_TITLES = 50
_ROWS_BELOW_TITLES = 2  # units, and a logger's processing


class Decoder(rows.RowDecoder):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        given = origin.settings
        self._settings = (
            given if isinstance(given, TableSettings) else TableSettings(timezone=given.timezone)
        )
        self._stamps = stamps.StampReader(self._settings.day_first)
        self._headings: list[list[str]] = []  # the titles, and the rows between them and the data
        self._columns: Columns | None = None
        self._rows_above_titles = 0
        self._likely_titles: list[str] = []
        self._counter_mm = np.nan

    def is_record(self, row: str) -> bool:
        return bool(stamps.HAS_STAMP.search(row)) and not LOGGER_LINE.match(row)

    def read_heading(self, row: str) -> bool:
        found = rows.cells(row)
        if is_title_row(found, self._settings.columns):
            self._headings, self._columns = [found], None
        elif not self._headings:
            self._likely_titles = max(self._likely_titles, found, key=len)
            self._pass_above_titles(1)
        elif self._columns is None and len(self._headings) <= _ROWS_BELOW_TITLES:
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
        titles, units_row, *_ = *self._headings, []
        columns = self._columns = self._columns or find_columns(titles, units_row, self._settings)
        lines = _without_percent_signs(self.of_width(lines, columns.width), columns)
        values, is_numeric = rows.numbers(lines, [at for at, _ in columns.measured.values()])
        values[np.isin(values, _MISSING_CODES)] = np.nan
        time_s = self._times(lines, columns)
        self.sound(lines, time_s, is_numeric)  # text in one cell does not cost the others
        time_s, values = time_s[~np.isnan(time_s)], values[~np.isnan(time_s)]
        measured = {
            quantity: given.to_standard(column)
            for (quantity, (_, given)), column in zip(
                columns.measured.items(), values.T, strict=True
            )
        }
        if self._settings.rain_is_counter and "rain_mm" in measured:
            measured["rain_mm"] = self._fallen_mm(measured["rain_mm"])
        return [Surface.of(time_s, **measured)]

    def _times(self, lines: list[str], columns: Columns) -> Floats:
        parts = zip(*(rows.column(lines, at) for at in columns.stamp), strict=True)
        time_s, offsets_s = self._stamps.read(map(" ".join, parts))
        is_local = np.isnan(offsets_s) & ~np.isnan(time_s)
        if is_local.any() and not columns.is_utc:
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
        if self._rows_above_titles > _MOST_ROWS_ABOVE_TITLES:
            raise self._no_titles()

    def _no_titles(self) -> DriverError:
        return DriverError(
            f"no row titles a time and a weather quantity ({listing(self._likely_titles)}): "
            'set the instrument\'s columns, such as {time = "Zeit", pressure_hpa = "Luftdruck"}'
        )


def _without_percent_signs(lines: list[str], columns: Columns) -> list[str]:
    """Spreadsheets save "55%". Anywhere but in a column of percent, the sign is damage."""
    at, given = columns.measured.get("relative_humidity_percent", (0, None))
    if given != Unit():
        return lines
    signed = re.compile(rf"^((?:[^,]*,){{{at}}}[^,%]*)% *(?=,|$)")
    return [signed.sub(r"\1", line) if "%" in line else line for line in lines]


def value_cells(block: Surface, missing: str) -> list[list[str]]:
    """For encoders: the columns of WRITTEN."""
    return [
        rows.spell(unit(quantity, name).from_standard(getattr(block, quantity)), ".2f", missing)
        for quantity, (_, name) in WRITTEN.items()
    ]
