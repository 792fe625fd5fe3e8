"""A weather table's settings, and what its headings and those settings say of its columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from edged_drivers import columns, rows
from edged_drivers.columns import Column
from edged_drivers.driver import Settings
from edged_drivers.errors import DriverError
from edged_drivers.headings import LOGGER_LINE, MOST_ROWS_ABOVE_TITLES, Headings, listing
from edged_drivers.units import UNITS, Unit, unit

_KEYS = [c.name for c in (*columns.STAMP, *columns.WEATHER, columns.STATION, columns.ALTITUDE)]
_UNIT_IF_NONE = {"relative_humidity_percent": Unit(), "wind_direction_deg": Unit()}
_ROWS_BELOW_TITLES = 2  # units, and a logger's processing
_COLUMN_NOTE = re.compile(r"\W*col(?:umn)?[.\s]*(\d{1,3})[\s:=.,-]+(.+)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class TableSettings(Settings):
    # By quantity, or "time" and "date": its column's title or position, or "" to leave it out.
    columns: dict[str, str | int] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by quantity
    day_first: bool | None = None  # whether 01/02/2024 is in February
    rain_is_counter: bool = False  # whether rain_mm's column is a running total
    station: str | int = ""  # whose rows to take, from a table of several stations

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, known in (("columns", _KEYS), ("units", UNITS)):
            if unknown := getattr(self, key).keys() - set(known):
                raise ValueError(f"{key} has no key {min(unknown)!r}; use {', '.join(known)}")
        try:
            for quantity, spelling in self.units.items():
                unit(quantity, spelling)
        except DriverError as error:
            raise ValueError(f"units: {error}") from None


@dataclass(frozen=True)
class Layout:
    titles: list[str]
    is_spaced: bool  # whether blanks part the cells
    stamp: dict[str, int]
    offset_s: float  # from UTC, if the titles give it
    place: dict[str, int]  # the station's name and altitude, if the table has them
    measured: dict[Column, tuple[int, Unit]]


def title_cells(row: str) -> list[str]:
    """Parted by blanks if there is no other mark. A unit in brackets stays with its title."""
    row = row.lstrip("# ")
    return rows.cells(row) if "," in row else re.split(r" +(?![ (\[])(?![^(\[]*[)\]])", row[:4096])


def known_titles(titles: list[str], chosen: Mapping[str, str | int]) -> int:
    """How many of them are of the weather, if one is of a time. Else 0."""
    headings = Headings(titles, {k: t for k, t in chosen.items() if not str(t).isdecimal()})
    has_time = headings.count([columns.TIME, columns.DATE, columns.YEAR])
    return headings.count(columns.WEATHER) if has_time else 0


class Head:
    """Follows the rows that are not records. They may come again, and change, at any point."""

    def __init__(self, settings: TableSettings) -> None:
        self.rows_above_titles = 0
        self.layout: Layout | None = None
        self._settings = settings
        self._rows: list[list[str]] = []  # the titles, and the rows between them and the data
        self._is_logger = False
        self._likely_titles: list[str] = []
        self._notes: dict[int, str] = {}  # titles by position, as in "# Col. 2: Pressure (hPa)"

    @property
    def has_titles(self) -> bool:
        return bool(self._rows)

    def read(self, row: str) -> bool:
        """False if the row means nothing here."""
        found, chosen = title_cells(row), self._settings.columns
        is_below_titles = self.layout is None and 0 < len(self._rows) <= _ROWS_BELOW_TITLES
        if LOGGER_LINE.match(row):
            self._rows, self.layout, self._is_logger, self.rows_above_titles = [], None, True, 0
            return True
        # Units such as "TS" and "Pa" are titles too, but fewer than those above them.
        to_beat = known_titles(self._rows[0], chosen) if is_below_titles else 0
        is_titles = known_titles(found, chosen) > to_beat
        if self._is_logger and self.layout is None:  # its titles come first, known or not
            is_titles = not self._rows and (is_titles or "timestamp" in map(str.lower, found))
        if not self._rows and (note := _COLUMN_NOTE.fullmatch(row)):
            self._notes[int(note[1])] = note[2].rstrip(", ")
        elif is_titles or [found] == self._rows[:1]:
            self._rows, self.layout = [found], None
        elif not self._rows:
            self._likely_titles = max(self._likely_titles, found, key=len)
            self.pass_above_titles(1)
        elif is_below_titles:
            self._rows.append(found)
        else:
            return row.startswith("#")
        return True

    def layout_for(self, record: str) -> Layout | None:
        """None for a row above the titles, such as "Exported 2024-01-31 10:00"."""
        if not self._rows:
            self._rows = self._titles_by_position(record)
        if self._rows and not self.layout:
            self.layout = self._laid_out("," not in record)
        return self.layout

    def pass_above_titles(self, count: int) -> None:
        self.rows_above_titles += count
        if self.rows_above_titles > MOST_ROWS_ABOVE_TITLES:
            raise self.no_titles()

    def no_titles(self) -> DriverError:
        seen = listing(self._rows[0] if self._rows else self._likely_titles)
        return DriverError(
            f"no row titles a time and a weather quantity{f' ({seen})' * bool(seen)}: set the "
            'instrument\'s columns, by title as in {time = "Zeit", pressure_hpa = "Luftdruck"} '
            "or by position as in {time = 1, pressure_hpa = 4}"
        )

    def _titles_by_position(self, record: str) -> list[list[str]]:
        given = [int(at) for at in self._settings.columns.values() if str(at).isdecimal()]
        width = record.count(",") + 1 if "," in record else len(record.split())
        if not 0 < max([*given, *self._notes], default=0) <= width:
            return []
        if not self._notes and len(self._likely_titles) == width:
            return [self._likely_titles]
        width = max(self._notes) if max(self._notes, default=0) >= max(given, default=0) else width
        return [[self._notes.get(at, f"column {at}") for at in range(1, width + 1)]]

    def _laid_out(self, is_spaced: bool) -> Layout:
        titles, units_row, *_ = *self._rows, []
        headings = Headings(titles, self._settings.columns, "the setting columns.{}", units_row)
        stamp = headings.stamp()
        found = headings.find_all(columns.READINGS, stamp.values()) | headings.rain()
        measured = {
            column: (found[column.name], self._unit(headings, column, found[column.name]))
            for column in columns.WEATHER
            if column.name in found
        }
        if self._settings.rain_is_counter and columns.RAIN in measured:
            measured[columns.RAIN_TOTAL] = measured.pop(columns.RAIN)
        if not (stamp and measured):
            raise self.no_titles()
        place = {
            column.name: at
            for column in (columns.STATION, columns.ALTITUDE)
            for at in headings.candidates(column)[:1]
            if headings.known_units(column, at) <= {Unit()}
        }
        return Layout(titles, is_spaced, stamp, headings.offset_s(stamp.values()), place, measured)

    def _unit(self, headings: Headings, column: Column, at: int) -> Unit:
        keys = [column.name, *[columns.RAIN.name] * (column is columns.RAIN_TOTAL)]
        for key in filter(self._settings.units.__contains__, keys):
            return unit(key, self._settings.units[key])
        advice = f"set the instrument's units.{column.name}, or "
        return headings.unit(column, at, _UNIT_IF_NONE.get(column.name), advice)
