"""Files to one table of known quantities, by station and time."""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.science.days import DAY_S
from edged.science.rain_amounts import Gauge
from edged_drivers import rows
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.columns import IMPOSSIBLE, RAIN_RATE, RAIN_TOTAL, STAMP, STATION, TEXT, Column
from edged_drivers.errors import DriverError
from edged_drivers.headings import Headings, stamp_texts
from edged_drivers.local_time import WallClock
from edged_drivers.samples import Surface
from edged_drivers.stamps import TableStampReader
from edged_train.tables.columns import POSITION, RAIN, SAME
from edged_train.tables.files import read_cells

_YEARS = range(1750, 2200)
_DOUBTED = (
    "%d rain values of %s look like a running total, and are left out. "
    "If the column is one, give --column rain_total_mm=HEADING"
)
_CARRIED_OVER = "&"  # CODiS: this hour's rain is included in the next figure

log = logging.getLogger(__name__)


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
    quantities += (gauged := [RAIN_RATE, RAIN_TOTAL] * (RAIN in quantities and not dates))
    parts = []
    for path in paths:
        with _naming(path):
            file = _File(path, [*other_times, *quantities], headings or {})
            parts.append(file.table(quantities, other_times, timezone, dates))
    keys = ["station", "time_s", *(column.name for column in other_times)]
    table = pd.concat(parts).reindex(columns=[*keys, *(column.name for column in quantities)])
    table = _merged(table, keys, "day" if dates else "time")
    if gauged:
        table = _with_rain_amounts(table).drop(columns=[column.name for column in gauged])
    if missing := [column.name for column in required if table[column.name].isna().all()]:
        raise EdgedError(
            f"{', '.join(map(str, paths))}: no values of {', '.join(missing)}. Head a column so, "
            f"or name its heading with --column {missing[0]}=HEADING"
        )
    return table


def read_stations(path: Path) -> pd.DataFrame:
    """The columns of POSITION by station, from a table with a row for each."""
    with _naming(path):
        file = _File(path, POSITION, {})
        table = file.quantities(POSITION).assign(station=file.stations())
        if not (table["station"].any() and {"latitude", "longitude"} <= set(table)):
            raise DriverError("it needs columns headed station, latitude and longitude")
    return table.groupby("station").first().dropna(subset="latitude")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (DriverError, csv.Error, ValueError) as error:
        raise EdgedError(f"{path}: {error}") from error


class _File:
    def __init__(self, path: Path, wanted: Sequence[Column], chosen: Mapping[str, str]) -> None:
        known = [STATION, *STAMP, *wanted]
        chosen = {"time" if name == "time_s" else name: title for name, title in chosen.items()}
        if unknown := set(chosen) - {column.name for column in known}:
            names = ", ".join(column.name for column in known)
            raise DriverError(f"--column takes {names}; not {min(unknown)}")
        by_title = {name: title for name, title in chosen.items() if title}
        self._cells, units_row = read_cells(
            path, lambda row: {at for c in known for at in Headings(row, by_title).candidates(c)}
        )
        titles = list(self._cells.columns)
        # Files may share out the quantities, so a chosen title need not be in each.
        chosen = {n: t for n, t in chosen.items() if not t or Headings(titles).called(t)}
        self._headings = Headings(titles, chosen, "--column {}=HEADING", units_row)
        self._stamp = self._headings.stamp()

    def table(
        self,
        quantities: Sequence[Column],
        other_times: Sequence[Column],
        zone: ZoneInfo | None,
        dates: bool,
    ) -> pd.DataFrame:
        if not self._stamp:
            raise DriverError("it needs a column headed time or date, or year, month and day")
        # Blank rows, rows of units, totals and footnotes have no time.
        for at in self._stamp.values():
            self._cells = self._cells[_has_digit(self._cells.iloc[:, at])]
        if self._cells.empty:
            raise DriverError("it has no rows below its header")
        # Some services list days that do not exist, without values.
        table = self.quantities(quantities).dropna(how="all")
        self._cells = self._cells.loc[table.index]
        table["time_s"] = self._times_s(self._stamp, zone, dates)
        for name, at in self._headings.find_all(other_times).items():
            table[name] = self._times_s({"time": at}, zone, dates)
        # A local time may be one that summer time skips, or repeats out of any order.
        return table.assign(station=self.stations()).dropna(subset="time_s")

    def stations(self) -> list[str] | str:
        places = self._headings.find_all([STATION])
        return self._texts(places["station"]) if places else ""

    def quantities(self, wanted: Sequence[Column]) -> pd.DataFrame:
        rain = (RAIN, RAIN_RATE, RAIN_TOTAL) if RAIN_TOTAL in wanted else ()
        places = self._headings.find_all((c for c in wanted if c not in rain), self._stamp.values())
        places |= self._headings.rain(RAIN) if rain else {}
        found = {c.name: self._numbers(c, places[c.name]) for c in wanted if c.name in places}
        return pd.DataFrame(found, self._cells.index)

    def _texts(self, at: int) -> list[str]:
        return rows.stripped(map(str, self._cells.iloc[:, at].tolist()))

    def _numbers(self, column: Column, at: int) -> Floats:
        """In the column's unit. Markers such as NA and -9999, and impossible values, are NaN."""
        cells = self._cells.iloc[:, at]
        cells = cells.astype(float) if pd.api.types.is_bool_dtype(cells) else cells
        codes, spellings = pd.factorize(cells, use_na_sentinel=False)
        texts = [str(cell).replace("<NA>", "") for cell in spellings.tolist()]
        values = column.values(texts, self._headings.unit(column, at, SAME))[codes]
        if (is_text := values == TEXT).any():
            is_text &= _has_digit(cells) & ~cells.astype(str).str.startswith("#").to_numpy()
            self._refuse(is_text, at, "is not a number")
            values[1:][cells.to_numpy()[:-1] == _CARRIED_OVER] = np.nan
        if (values == IMPOSSIBLE).sum() > np.isfinite(values).sum():
            low, high = column.limits
            reason = f"and most others are not {column.name} ({low:g} to {high:g}): check the unit"
            self._refuse(values == IMPOSSIBLE, at, reason)
        return np.where(np.isinf(values), np.nan, values)

    def _times_s(self, places: Mapping[str, int], zone: ZoneInfo | None, dates: bool) -> Floats:
        """Unix times; or, for `dates`, 00:00 UTC of the date as it is written."""
        at = next(iter(places.values()))
        if dates and len(places) > 1:
            places = {name: at for name, at in places.items() if name not in ("time", "hour")}
        cells = self._cells.iloc[:, at]
        if isinstance(cells.dtype, pd.DatetimeTZDtype) and not dates and len(places) == 1:
            return np.asarray((cells - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
        texts = stamp_texts({name: self._texts(at) for name, at in places.items()})
        codes, spellings = pd.factorize(np.array(texts, object))
        wall_s, offsets_s = (found[codes] for found in self._stamps(spellings.tolist(), at))
        unread = np.isnan(wall_s)
        self._refuse(
            unread & _has_digit(cells), at, "is not a date or time such as 2024-01-31 13:00"
        )
        if dates:
            return wall_s // DAY_S * DAY_S
        offsets_s[np.isnan(offsets_s)] = self._headings.offset_s(places.values())
        is_local = np.isnan(offsets_s) & ~unread
        if zone is None:
            self._refuse(is_local, at, "has no time zone: give --timezone, such as Asia/Shanghai")
        else:
            wall_s[is_local] = WallClock(zone).utc_s(wall_s[is_local])
        return wall_s - np.nan_to_num(offsets_s)

    def _stamps(self, texts: list[str], at: int) -> tuple[Floats, Floats]:
        """Whether the day or the month comes first is decided by the whole column."""
        with suppress(DriverError):
            return TableStampReader(years=_YEARS).read(texts)
        readings = [TableStampReader(day_first, _YEARS).read(texts) for day_first in (True, False)]
        by_day, by_month = (np.isnan(wall_s).sum() for wall_s, _ in readings)
        reason = "may have its day or its month first: write 2024-01-31"
        self._refuse(np.array([by_day == by_month]), at, reason)
        return readings[int(by_month < by_day)]

    def _refuse(self, wrong: Booleans, at: int, reason: str) -> None:
        if wrong.any():
            cells = self._cells.iloc[:, at]
            line, cell = cells.index[wrong][0], str(cells[wrong].iloc[0]).strip()
            raise DriverError(f"line {line}: {cell[:40]!r} under {cells.name!r} {reason}")


def _has_digit(cells: pd.Series) -> Booleans:
    if pd.api.types.is_object_dtype(cells) or pd.api.types.is_string_dtype(cells):
        return np.asarray(cells.astype(str).str.contains(r"\d"), bool)
    return np.asarray(cells.notna())


def _with_rain_amounts(table: pd.DataFrame) -> pd.DataFrame:
    """By the station's own rule, from amounts, running totals or rates."""
    for station, own in table.groupby("station"):
        given = own[["rain_mm", "rain_total_mm", "rain_rate_mm_h"]].groupby(own["time_s"]).first()
        amounts_mm = Gauge().with_amounts(Surface.of(given.index, **given)).rain_mm
        if doubted := (np.isnan(amounts_mm) & given["rain_mm"].notna()).sum():
            log.warning(_DOUBTED, doubted, station or "the station")
        found_mm = amounts_mm[given.index.get_indexer(pd.Index(own["time_s"]))]
        table.loc[own.index, "rain_mm"] = found_mm.astype(float).round(4)
    return table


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
