"""Dates and times as text files spell them, read and written."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from itertools import chain
from math import inf, isnan, nan

import numpy as np
from numpy.typing import ArrayLike

from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.errors import DriverError

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEARS = range(1980, 2200)  # anything else is damage, or a clock that was never set
_LAST_FIELDS = (_YEARS[-1], 12, 31, 23, 59, 59)
_FIRST_S, _END_S = (datetime(y, 1, 1, tzinfo=UTC).timestamp() for y in (_YEARS.start, _YEARS.stop))
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001  (wall clocks have no zone)
_DIGITS = re.compile(r"\d+(\.\d*)?", re.ASCII)
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_SPELLED = re.compile(
    r"(\d{1,4})([-/. ])(\d\d?|[a-z]{3,9})\2(\d{1,4})\.?"
    r"(?:[ t_]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?)? *([ap]m)? *"
    r"((?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?)",
    re.ASCII,
)
# Other spellings of a date, and what they are in one of those above.
_RESPELLED = (
    (re.compile(r"^(\d{4})年(\d\d?)月(\d\d?)日 ?"), r"\1-\2-\3 "),
    (re.compile(r"^(\d{4})(\d\d)(\d\d)\b"), r"\1-\2-\3"),
    (re.compile(r"^(\d\d?)\. (\d\d?)\. "), r"\1.\2."),
    (re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? "), ""),
    (re.compile(r"^([a-z]{3,9})\.? (\d\d?)[.,]? (\d{4}),?"), r"\2 \1 \3"),
)
_SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1899-12-30
# Whether a row holds a stamp at all; a heading does not.
HAS_STAMP = re.compile(r"(?<![-+])(?<![-+]\d)\d:\d\d|\d{4}-\d\d-\d|\d{10}|\d[./]\d\d?[./]\d\d")


def is_believable(time_s: ArrayLike, latest_s: float = inf) -> Booleans:
    """Whether a record can have this Unix time. Every format and the daemon judge by this."""
    time_s = np.asarray(time_s)
    return np.asarray((time_s >= _FIRST_S) & (time_s < _END_S) & (time_s <= latest_s))


def believable(block: Block, latest_s: float = inf) -> Block:
    """Without the records that cannot have their time."""
    kept = is_believable(block.time_s, latest_s)
    return block if kept.all() else block[kept]


def wall_s(
    year: int, month: int, day: int, hour: int, minute: int, second: float, years: range = _YEARS
) -> float:
    """A wall clock's reading, counted as if it were UTC. NaN if there is no such time."""
    is_midnight = (hour, minute, second) == (24, 0, 0)  # as loggers can be set to write it
    if year not in years or not (is_midnight or (hour < 24 and minute < 60 and second < 60)):
        return nan
    try:
        midnight_s = datetime(year, month, day, tzinfo=UTC).timestamp()
    except ValueError:
        return nan
    return midnight_s + hour * 3600 + minute * 60 + second


def wall_times_s(fields: Floats) -> Floats:
    """As `wall_s`, for rows of year, month, day, hour, minute and whole second."""
    is_time = (fields == fields.round()).all(axis=1)
    is_time &= ((fields >= (_YEARS[0], 1, 1, 0, 0, 0)) & (fields <= _LAST_FIELDS)).all(axis=1)
    year, month, day, hour, minute, second = np.where(is_time[:, None], fields, 0).astype(int).T
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    time_s = days.astype(float) * 86_400 + hour * 3600 + minute * 60 + second
    return np.where(is_time & (days < months + 1), time_s, nan)


class StampReader:
    """Reads ISO 8601, 2024013112, Unix seconds, 2024/01/31, 31.01.2024, 31 Jan 2024 and 1/31/24.

    Whether 01/02/2024 is in February is `day_first`. If that is None, the first date that can be
    read only one way decides, and an earlier one that can be read both ways is an error.
    """

    def __init__(self, day_first: bool | None = None, years: range = _YEARS) -> None:
        self._day_first, self._years = day_first, years
        self._date, self._midnight_s = "", nan
        self._unix_lead = 0  # of stamps of ten digits: those that are no hour, less the others

    def read(self, texts: Iterable[str]) -> tuple[Floats, Floats]:
        """Wall-clock readings, NaN if unreadable, and their offsets from UTC, NaN if not given."""
        pairs = np.fromiter(chain.from_iterable(map(self.read_one, texts)), float)
        wall_times, offsets_s = pairs.reshape(-1, 2).T
        return wall_times, offsets_s

    def read_one(self, text: str) -> tuple[float, float]:
        if "\0" in text:  # `fromisoformat` takes it for the end, whatever follows
            return nan, nan
        if ":" not in text and _DIGITS.fullmatch(text):
            return self._digits(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            # Row after row has the same date, and day after day the same times.
            date, _, clock = text.partition(" ")
            if isnan(clock_s := _clock_s(clock)):
                return self._spelled(text.lower())
            if date != self._date:
                self._date, self._midnight_s = date, self._spelled(f"{date.lower()} 0:00")[0]
            return self._midnight_s + clock_s, nan
        if moment.year not in self._years:
            return nan, nan
        if (offset := moment.utcoffset()) is None:
            return (moment - _EPOCH).total_seconds(), nan
        return (moment.replace(tzinfo=None) - _EPOCH).total_seconds(), offset.total_seconds()

    def _digits(self, text: str) -> tuple[float, float]:
        """Ten digits are an hour, as 2018091500, unless the file has shown them to be Unix time."""
        whole = text.partition(".")[0]
        fields = [int(whole[at : at + 2] or 0) for at in range(4, 14, 2)]
        month, day, hour, minute, second = fields
        calendar_s = wall_s(int(whole[:4]), month, day, hour, minute, second, self._years)
        if len(whole) == 10:
            is_unix = self._unix_lead > 1 or (isnan(calendar_s) and self._unix_lead >= 0)
            self._unix_lead += 1 if isnan(calendar_s) else -1
            return (float(text), 0.0) if is_unix else (calendar_s, nan)
        if len(whole) == 13:  # milliseconds
            return float(text) / 1000, 0.0
        return calendar_s if len(whole) in (8, 12, 14) else nan, nan

    def _spelled(self, text: str) -> tuple[float, float]:
        if not (found := _SPELLED.fullmatch(text)):
            for pattern, usual in _RESPELLED:
                text = pattern.sub(usual, text)
        if not (found := found or _SPELLED.fullmatch(text)) or (found[10] and not found[5]):
            return nan, nan
        sign, hours, minutes = found.groups("0")[9:]
        offset_s = (3600 * int(hours) + 60 * int(minutes)) * (-1 if sign == "-" else 1)
        return self._wall_s(found), offset_s if found[9] else nan

    def _wall_s(self, found: re.Match[str]) -> float:
        first, separator, middle, last, hour, minute, second, half = found.groups("0")[:8]
        if not (middle.isdigit() or middle[:3] in MONTHS):
            return nan
        month = int(middle) if middle.isdigit() else MONTHS.index(middle[:3]) + 1
        if len(first) == 4:
            year, day = int(first), int(last)
        # A shorter year is what is left of a line that was joined late, or cut.
        elif len(last) == 4 or (len(last) == 2 and (separator != "-" or not middle.isdigit())):
            year, day = int(last), int(first)
            year += 0 if len(last) == 4 else 1900 if year >= 50 else 2000
            if middle.isdigit() and separator != "." and not self._is_day_first(day, month, found):
                day, month = month, day
        else:
            return nan
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
        return wall_s(year, month, day, hours, int(minute), float(second), self._years)

    def _is_day_first(self, first: int, second: int, found: re.Match[str]) -> bool:
        if self._day_first is None and (first > 12) != (second > 12):
            self._day_first = first > 12
        if self._day_first is None and first != second:
            raise DriverError(
                f"in {found[0]!r} the day or the month may come first: "
                "set day_first to true or false, or write dates as 2024-01-31"
            )
        return bool(self._day_first)


@lru_cache(2048)
def _clock_s(text: str) -> float:
    found = _CLOCK.fullmatch(text)
    return 3600 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0) if found else nan


class TableStampReader(StampReader):
    """Also reads a spreadsheet's count of days, which in an instrument's own file is damage."""

    def _digits(self, text: str) -> tuple[float, float]:
        whole, _, decimals = text.partition(".")
        if len(whole) == 9 and self._years.start < _YEARS.start:
            return float(text), 0.0  # Unix time before 2001
        if len(whole) != 5:
            return super()._digits(text)
        unit_s = 1 if len(decimals) > 4 else 60
        return round((float(text) - _SPREADSHEET_1970) * 86_400 / unit_s) * unit_s, nan


def spell(time_s: Floats, layout: str, zone: tzinfo | None = None) -> list[str]:
    """For encoders: each time to the nearest second, in `zone` or else UTC."""
    return [datetime.fromtimestamp(round(at), zone or UTC).strftime(layout) for at in time_s]
