"""Cells of text to numbers and times. Each series is indexed by its lines in the file."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.science.days import DAY_S
from edged_drivers.local_time import utc_from_local
from edged_train.tables.columns import Column

_TRACE = ("t", "tr", "trace", "微量")  # rain too slight to measure
_CARRIED_OVER = "&"  # CODiS: this hour's rain is included in the next figure
_COMPASS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
_YEAR_LAST = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)(?=$|[ T,])"
_OFFSET = r"\d:\d\d(?::\d\d(?:\.\d+)?)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
_SPREADSHEET_1970 = 25_569  # spreadsheets count days from 1899-12-30


def refuse(wrong: pd.Series, cells: pd.Series, reason: str) -> None:
    if wrong.any():
        line, cell = next(iter(cells[wrong].items()))
        raise EdgedError(f"line {line}: {str(cell)[:40]!r} under {cells.name!r} {reason}")


def numbers(cells: pd.Series, column: Column, conversion: tuple[float, float]) -> pd.Series:
    """In the column's unit. Markers such as NA and -9999, and impossible values, become NaN."""
    found = cells if pd.api.types.is_numeric_dtype(cells) else _parse(cells, column, conversion)
    values = found.astype(float) * conversion[0] + conversion[1]
    possible = values.between(*column.limits)
    impossible = found.notna() & ~possible & ~found.abs().isin([99.9, 999, 999.9, 9999])
    if impossible.sum() > possible.sum():
        low, high = column.limits
        reason = f"and most others are not {column.name} ({low:g} to {high:g}): check the unit"
        refuse(impossible, cells, reason)
    return values.where(possible)


def _parse(cells: pd.Series, column: Column, conversion: tuple[float, float]) -> pd.Series:
    codes, spellings = pd.factorize(cells.fillna("").astype(str))
    text = pd.Series(spellings).str.lower().str.replace("\u2212", "-")
    text = text.str.replace("[ '\u2019%°]", "", regex=True)
    for unit in (unit for unit, found in column.units.items() if found == conversion):
        text = text.str.replace(rf"(\d)(?:{unit})$", r"\1", regex=True)
    if text.str.contains(r",\d+$").any() and not text.str.contains(r"\.(?:\d\d?|\d{4,})$").any():
        text = text.str.replace(r"\.(?=\d{3}\b)", "", regex=True).str.replace(",", ".")
    text = text.str.replace(r"(?<=\d),(?=\d{3}\b)", "", regex=True)
    values = pd.to_numeric(text, errors="coerce").astype(float)
    unreadable = values.isna() & text.str.contains(r"\d") & ~text.str.startswith("#")
    refuse(pd.Series(unreadable.to_numpy()[codes], cells.index), cells, "is not a number")
    if column.name.endswith("_mm"):
        values[text.isin(_TRACE)] = 0
    if column.name.endswith("direction_deg"):
        points = {point: 22.5 * number for number, point in enumerate(_COMPASS.split())}
        values = values.fillna(text.map(points))
    return pd.Series(values.to_numpy()[codes], cells.index).mask(cells.shift() == _CARRIED_OVER)


def joined_time(date: pd.Series, clock: pd.Series) -> pd.Series:
    """One stamp from a date and an hour such as 7, 0700 or 07:00."""
    hour = clock.astype(str).str.replace(r"^(\d{1,2})(?:\.0)?( UTC)?$", r"\1:00\2", regex=True)
    hour = hour.str.replace(r"^(\d{1,2})(\d\d)( UTC)?$", r"\1:\2\3", regex=True)
    day = date.astype(str).str.replace(r"[ T]0?0:00(:00)?Z?$", "", regex=True)
    return (day + " " + hour).rename(f"{date.name} {clock.name}")


def times_s(cells: pd.Series, zone: ZoneInfo | None, *, dates: bool) -> pd.Series:
    """Unix times; or, for `dates`, 00:00 UTC of the date as it is written."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype) and not dates:
        return _seconds(cells)
    codes, spellings = pd.factorize(cells.astype(str))
    first_lines = cells.index[np.unique(codes, return_index=True)[1]]
    text = pd.Series(spellings, first_lines, name=cells.name)
    if text.str.fullmatch(r"\d{9}(\.\d*)?|1[0-8]\d{8}(\.\d*)?").all():
        time_s, in_utc = text.astype(float), pd.Series(True, text.index)
    else:
        in_utc = text.str.contains(_OFFSET) | bool(re.search("(?i)utc|gmt", str(cells.name)))
        time_s = _parse_times(
            text.str.replace(r"(Z|[+-]\d\d:\d\d)$", "", regex=True) if dates else text
        )
    if dates:
        time_s = time_s // DAY_S * DAY_S
    elif zone is None:
        refuse(~in_utc, text, "has no time zone: give --timezone, such as UTC or Asia/Shanghai")
    else:
        time_s = time_s.where(
            in_utc, pd.Series(utc_from_local(time_s.to_numpy(), zone), text.index)
        )
    return pd.Series(time_s.to_numpy()[codes], cells.index)


def _parse_times(written: pd.Series) -> pd.Series:
    if written.str.fullmatch(r"\d{5}([.,]\d+)?").all():
        days = written.str.replace(",", ".").astype(float) - _SPREADSHEET_1970
        return (days * 1440).round() * 60
    text = _year_first(written).str.replace(r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3", regex=True)
    text = text.str.replace(r"^(\d{8})(\d\d)$", r"\1T\2", regex=True)
    next_day = text.str.contains(r"[ T]24:00")
    text = text.str.replace(r"([ T])24:00", r"\g<1>00:00", regex=True)
    text = text.str.replace(r" ?(UTC|GMT)$", "", regex=True)
    whole = text.str.count(r"\d") >= 3  # the parser would fill in the rest from today's date
    whole &= ~text.str.fullmatch(r"\d{1,6}|\d{1,2}:.*")
    time_s = _seconds(pd.to_datetime(text.where(whole), format="mixed", utc=True, errors="coerce"))
    refuse(time_s.isna(), written, "is not a date or time such as 2024-01-31 13:00")
    return time_s + next_day * DAY_S


def _year_first(text: pd.Series) -> pd.Series:
    """Whether the day or the month comes first is decided once, by the whole column."""
    parts = text.str.extract(_YEAR_LAST).astype(float)
    day_first = bool((parts[0] > 12).any())
    if day_first == (parts[1] > 12).any():
        refuse(parts[0].notna(), text, "may have its day or its month first: write 2024-01-31")
    this_year = datetime.now(UTC).year

    def reordered(match: re.Match[str]) -> str:
        first, second, year = map(int, match.groups())
        if year < 100:
            year = this_year - (this_year - year) % 100
        month, day = (second, first) if day_first else (first, second)
        return f"{year}-{month:02}-{day:02}"

    return text.str.replace(_YEAR_LAST, reordered, regex=True)


def _seconds(stamps: pd.Series) -> pd.Series:
    seconds: pd.Series = (stamps - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return seconds
