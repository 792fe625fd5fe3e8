"""Which of a table's columns holds what, and in which unit. Doubt is an error."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan

from edged_drivers import columns
from edged_drivers.columns import Column, plain
from edged_drivers.errors import DriverError
from edged_drivers.units import Unit, spelled_unit, unit_names

MOST_ROWS_ABOVE_TITLES = 50
LOGGER_LINE = re.compile(r"toa5 *,", re.IGNORECASE)

_ZONE = re.compile(r"(?:utc|gmt)(?: *([-+])(\d\d?):?(\d\d)?)?", re.IGNORECASE)
_CLOCK = re.compile(r"(\d\d?)(?:\.0|:?(\d\d))?( ?utc|z)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00)?Z?$")


@dataclass
class Headings:
    titles: Sequence[str]
    # By a column's name: the user's own title for it, its position from 1, or "" to leave it out.
    chosen: Mapping[str, str | int] = field(default_factory=dict)
    how_to_choose: str = "{}"  # for messages; the name goes in the braces
    units_row: Sequence[str] = ()

    def candidates(self, column: Column) -> list[int]:
        """Its own name goes before other titles, and a known unit before an unknown one."""
        if column.name in self.chosen:
            return self.called(self.chosen[column.name])
        taken = {at for choice in self.chosen.values() for at in self.called(choice)}
        usual = [
            at
            for at, title in enumerate(self.titles)
            if at not in taken and column.units_in(title) is not None
        ]
        own = [at for at in usual if self.titles[at].lower() == column.name]
        odd = [at for at in usual if self._spelled_units(column, at)]
        odd = [at for at in odd if not self.known_units(column, at)]
        return own or [at for at in usual if at not in odd] or usual

    def count(self, wanted: Iterable[Column]) -> int:
        return sum(bool(self.candidates(column)) for column in wanted)

    def find_all(self, wanted: Iterable[Column], besides: Collection[int] = ()) -> dict[str, int]:
        """The places of those that the table has, by name."""
        places = {}
        for column in wanted:
            found = [at for at in self.candidates(column) if at not in besides]
            if len(found) > 1 and column is not columns.STATION:  # a name does as well as a number
                first, second = (self.titles[at] for at in found[:2])
                raise DriverError(
                    f"both {first!r} and {second!r} could be {column.name}: "
                    f"choose one with {self.how_to_choose.format(column.name)}"
                )
            if (choice := self.chosen.get(column.name)) and not found:
                raise DriverError(f"it has no column {choice!r}, only {listing(self.titles)}")
            if found:
                places[column.name] = found[0]
        return places

    def stamp(self) -> dict[str, int]:
        """The columns that `stamp_texts` takes."""
        found = self.find_all([columns.DATE, columns.TIME])
        calendar = (columns.YEAR, columns.MONTH, columns.DAY)
        if "date" not in found and self.count(calendar) == len(calendar):
            found |= self.find_all(calendar)
        if found and "time" not in found and (hour := self.find_all([columns.HOUR])):
            found |= hour | self.find_all([columns.MINUTE])
        return found

    def rain(self, amount: Column = columns.RAIN) -> dict[str, int]:
        """Only its unit tells whether "Rain" is a rate. A total is not needed beside amounts."""
        rate = columns.RAIN_RATE
        either = set(self.candidates(amount)) & set(self.candidates(rate))
        rates = {at for at in either if self.known_units(rate, at)}
        found = self.find_all([amount], rates) | self.find_all([rate], either - rates)
        return found if amount.name in found else found | self.find_all([columns.RAIN_TOTAL])

    def offset_s(self, places: Iterable[int]) -> float:
        """From UTC, if the headings of these columns give it, as in `time (UTC+8)`. Else NaN."""
        found = _ZONE.search(" ".join(f"{self.titles[at]} {self._below(at)}" for at in places))
        if not found:
            return nan
        sign, hours, minutes = found.groups("0")
        return (3600 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)

    def unit(self, column: Column, at: int, if_none: Unit | None, advice: str = "") -> Unit:
        spelled = self._spelled_units(column, at) if column.units else []
        if len(known := self.known_units(column, at)) == 1:
            return known.pop()
        if if_none and not spelled:
            return if_none
        given = " or ".join(repr(text[:20]) for text in spelled) or "not given"
        raise DriverError(
            f"the unit of {self.titles[at][:40]!r} is {given}: {advice}put one of "
            f"{unit_names(column.units)} in brackets after the title"
        )

    def called(self, choice: str | int) -> list[int]:
        text = str(choice)
        exact = [at for at, title in enumerate(self.titles) if text and title == text]
        if not exact and text.isdecimal():
            return [int(text) - 1] if 0 < int(text) <= len(self.titles) else []
        return exact or [at for at, t in enumerate(self.titles) if text and plain(t) == plain(text)]

    def _below(self, at: int) -> str:
        return self.units_row[at].strip("-") if at < len(self.units_row) else ""

    def _spelled_units(self, column: Column, at: int) -> list[str]:
        if (in_title := column.units_in(self.titles[at])) is None:
            in_title = column.units_at_end(self.titles[at])
        return [text for text in (self._below(at), *in_title) if text]

    def known_units(self, column: Column, at: int) -> set[Unit]:
        found = (spelled_unit(column.units, text) for text in self._spelled_units(column, at))
        return set(filter(None, found))


def stamp_texts(cells: Mapping[str, Sequence[str]]) -> Sequence[str]:
    """One stamp a row, from the cells of the columns that `Headings.stamp` found."""
    dates, clocks = cells.get("date"), cells.get("time", cells.get("hour"))
    if "year" in cells:
        parts = zip(cells["year"], cells["month"], cells["day"], strict=True)
        dates = list(map("-".join, parts))
    if "minute" in cells:
        clocks = [f"{h}:{m:0>2}" for h, m in zip(cells["hour"], cells["minute"], strict=True)]
    if dates is None or clocks is None:
        return dates or clocks or []
    return list(map(_joined, dates, clocks))


def _joined(date: str, clock: str) -> str:
    """The time may be 7, 0700 or 07:00, or a whole stamp that needs no date."""
    if found := _CLOCK.fullmatch(clock):
        clock = f"{found[1]:0>2}:{found[2] or '00'}{'Z' * bool(found[3])}"
    return f"{_MIDNIGHT.sub('', date)} {clock}" if ":" in clock[:3] else clock


def listing(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:30]) for title in titles[:20]) + ", ..." * (len(titles) > 20)
