"""Files to one table of known quantities, by station and time."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from edged.errors import EdgedError
from edged_train.tables import cells
from edged_train.tables.columns import (
    DATE,
    DAY,
    MONTH,
    POSITION,
    STATION,
    TIME,
    YEAR,
    Column,
    plain,
)
from edged_train.tables.files import read_cells


def read_table(
    paths: Sequence[Path],
    required: Sequence[Column],
    optional: Sequence[Column] = (),
    *,
    timezone: ZoneInfo | None = None,
    headings: Mapping[str, str] | None = None,
    dates: bool = False,
    other_times: Sequence[Column] = (),
) -> pd.DataFrame:
    """`station`, `time_s`, the other times and the quantities: sorted, one row for each key.

    Files may share out the stations, the years or the quantities. `station` is "" where there is no
    such column, and an optional quantity or time that no file has is all NaN. `headings` gives the
    user's own heading for a column's name. With `dates`, `time_s` is 00:00 UTC of the date written.
    """
    quantities = [*required, *optional]
    parts = []
    for path in paths:
        with _naming(path):
            found = _find_columns(path, [*other_times, *quantities], headings or {})
            parts.append(_convert(found, quantities, other_times, timezone, dates))
    keys = ["station", "time_s", *(column.name for column in other_times)]
    table = pd.concat(parts).reindex(columns=[*keys, *(column.name for column in quantities)])
    if missing := [column.name for column in required if table[column.name].isna().all()]:
        raise EdgedError(
            f"{', '.join(map(str, paths))}: no values of {', '.join(missing)}. Head a column so, "
            f"or name its heading with --column {missing[0]}=HEADING"
        )
    return _merged(table, keys, "day" if dates else "time")


def read_stations(path: Path) -> pd.DataFrame:
    """The columns of POSITION by station, from a table with a row for each."""
    with _naming(path):
        found = _find_columns(path, POSITION, {})
        if not {"station", "latitude", "longitude"} <= found.keys():
            raise EdgedError("it needs columns headed station, latitude and longitude")
        table = pd.DataFrame(index=found["station"][0].index)
        for column in POSITION:
            if column.name in found:
                written, conversion = found[column.name]
                table[column.name] = cells.numbers(written, column, conversion)
    return table.groupby(found["station"][0].astype(str)).first()


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (EdgedError, csv.Error, ValueError) as error:
        raise EdgedError(f"{path}: {error}") from error


Found = dict[str, tuple[pd.Series, tuple[float, float]]]  # a column's cells and conversion


def _find_columns(path: Path, wanted: Sequence[Column], headings: Mapping[str, str]) -> Found:
    columns = [STATION, TIME, DATE, YEAR, MONTH, DAY, *wanted]
    if unknown := set(headings) - {column.name for column in columns}:
        raise EdgedError(f"--column takes {', '.join(c.name for c in columns)}; not {min(unknown)}")
    chosen = {plain(heading): name for name, heading in headings.items()}

    def is_of(column: Column, heading: str) -> bool:
        if plain(heading) in chosen:
            return chosen[plain(heading)] == column.name
        return column.conversion(heading) is not None

    table = read_cells(path, lambda heading: any(is_of(column, heading) for column in columns))
    found: Found = {}
    for column in columns:
        names = [heading for heading in table.columns if is_of(column, heading)]
        names = (
            [name for name in names if plain(name) in chosen]
            or [name for name in names if plain(name) == column.name]
            or names
        )
        if len(names) > 1:
            raise EdgedError(
                f"{names[0]!r} and {names[1]!r} could both be {column.name}: "
                f"choose with --column {column.name}=HEADING"
            )
        if names:
            found[column.name] = table[names[0]], column.conversion_from(names[0])
    return found


def _convert(
    found: Found,
    quantities: Sequence[Column],
    other_times: Sequence[Column],
    zone: ZoneInfo | None,
    dates: bool,
) -> pd.DataFrame:
    stamps = _stamps({name: column for name, (column, _) in found.items()}, dates)
    table = pd.DataFrame(index=stamps.index)
    for column in quantities:
        if column.name in found:
            written, conversion = found[column.name]
            table[column.name] = cells.numbers(written[stamps.index], column, conversion)
    table = table.dropna(how="all")  # some services list days that do not exist, without values
    table["time_s"] = cells.times_s(stamps[table.index], zone, dates=dates)
    for column in other_times:
        if column.name in found:
            written = _with_digits(found[column.name][0][table.index])
            table[column.name] = cells.times_s(written, zone, dates=dates)
    table["station"] = found["station"][0].astype(str) if "station" in found else ""
    return table.dropna(subset="time_s")  # the hour that summer time repeats or skips


def _stamps(found: Mapping[str, pd.Series], dates: bool) -> pd.Series:
    """The time of each row that has one, so not of blank rows, totals or footnotes."""
    if {"year", "month", "day"} <= found.keys() and "date" not in found:
        year, month, day = (_with_digits(found[name]) for name in ("year", "month", "day"))
        date = (year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str)).dropna()
        found = {**found, "date": date.rename("date")}
    parts = [_with_digits(found[name]) for name in ("date", "time_s") if name in found]
    if not parts:
        raise EdgedError("it needs a column headed time or date, or year, month and day")
    stamps = parts[0] if dates else parts[-1]
    if (
        not dates
        and len(parts) == 2
        and stamps.astype(str).str.len().max() < len("2024-1-1 0:00:0")
    ):
        stamps = cells.joined_time(parts[0], parts[1]).dropna()
    if stamps.empty:
        raise EdgedError("it has no rows below its header")
    return stamps


def _with_digits(column: pd.Series) -> pd.Series:
    column = column.dropna()
    return column[column.str.contains(r"\d")] if pd.api.types.is_string_dtype(column) else column


def _merged(table: pd.DataFrame, keys: list[str], period: str) -> pd.DataFrame:
    rows = table.groupby(keys, dropna=False)
    lowest, highest = rows.min(), rows.max()
    differ = highest - lowest > 1e-3
    if differ.any(axis=None):
        name = differ.any().idxmax()
        station, time_s, *_ = differ.index[differ[name]][0]
        raise EdgedError(
            f"two values of {name} for {pd.Timestamp(time_s, unit='s')} {station}".strip()
            + f": keep one row for each {period}, and give each station's name under station"
        )
    return lowest.reset_index()
