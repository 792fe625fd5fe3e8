"""Runs as CSV: Open-Meteo's own, or any table with a column for the start of the run.

A row is one time, with Open-Meteo's names for its columns, or one time and one pressure level.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, OtherFormat, PassedOver
from edged_drivers.formats.nwp import levels
from edged_drivers.formats.nwp.layout import HOUR_S, USUAL_DELAY_H, from_model, lay_out_final
from edged_drivers.formats.nwp.names import (
    OTHER_VARIABLE,
    STEMS,
    VARIABLES,
    bare,
    choose_columns,
    is_over_ice,
    models_of,
    unit_of,
)
from edged_drivers.formats.nwp.open_meteo import MAX_BYTES, NO_HOURS, one_run, zone_offset_s
from edged_drivers.formats.nwp.place import stations_place
from edged_drivers.lines import lines_of
from edged_drivers.local_time import required_zone, utc_from_local
from edged_drivers.rows import cells, head_rows, number, plain_rows
from edged_drivers.samples import Forecast
from edged_drivers.stamps import StampReader

LINES_ABOVE_HEADER = 50
_RUN = re.compile("(run|init|issue|reference)(time|start)?(utc)?")
_VALID = re.compile("(valid|validtime|time|datetime|timestamp)(utc)?")
_LEAD = re.compile("(lead|leadtime|step)(h|hours?)?")
_LATITUDE, _LONGITUDE = re.compile("lat(itude)?(deg)?"), re.compile("lon(gitude)?(deg)?")
_PRESSURE = re.compile("pressure|level")
# A variable's name, and the unit that follows it. It is too long to compile at every start.
_NAMED = (
    rf"({'|'.join(map(bare, VARIABLES))}|(?:{'|'.join(map(bare, STEMS))}|pressure|level)(?!\d))(.*)"
)


def _headers(rows: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each row that heads a table of temperatures in time, and its names."""
    for at, row in enumerate(rows):
        if "temperature" in row.lower():
            names = [_name_and_unit(cell)[0] for cell in cells(row)]
            if _column(names, _VALID) is not None or _column(names, _LEAD) is not None:
                yield at, names


def _name_and_unit(heading: str) -> tuple[str, str]:
    """From `temperature_2m (°C)` or `temperature_2m_c`."""
    if found := re.fullmatch(r"(.*?)[(\[](.*)[)\]]", heading):
        return bare(found[1]).removeprefix("nwp"), found[2]
    name = bare(heading).removeprefix("nwp")
    if (found := re.fullmatch(_NAMED, name)) and not OTHER_VARIABLE.match(found[2]):
        return found[1], found[2]
    return name, ""


def _column(names: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((index for index, name in enumerate(names) if pattern.fullmatch(name)), None)


def _number(cell: str) -> float:
    if (value := number(cell.removesuffix("%"))) == np.inf and not cell.startswith("#"):
        raise DriverError(f"{cell[:40]!r} is not a number")
    return value if value < np.inf else np.nan


def _times_s(heading: str, texts: list[str], offset_s: float | None, origin: Origin) -> Floats:
    wall_s, offsets_s = StampReader(getattr(origin.settings, "day_first", None)).read(texts)
    if (unreadable := np.isnan(wall_s)).any():
        cell = texts[unreadable.argmax()][:40]
        raise DriverError(f"{cell!r} under {heading} is not a time such as 2027-01-31 06:00")
    local = np.isnan(offsets_s)
    if "utc" in heading.lower() or not local.any():
        offset_s = 0
    if offset_s is None:
        in_zone_s = utc_from_local(wall_s, required_zone(origin.settings.timezone))
        return np.where(local, in_zone_s, wall_s - offsets_s)
    return wall_s - np.where(local, offset_s, offsets_s)


def _preamble(rows: list[str]) -> list[dict[str, str]]:
    """Open-Meteo gives each place and its zone in a table of their own, above the hours."""
    for at, row in enumerate(rows):
        if "utcoffsetseconds" in (names := list(map(bare, cells(row)))):
            places = itertools.takewhile(re.compile(r"[-+]?\d").match, rows[at + 1 :])
            return [dict(zip(names, cells(place), strict=False)) for place in places]
    return []


def _body(rows: list[str], header: list[str], key: int) -> list[list[str]]:
    """The rows with a time, up to the next table: Open-Meteo puts its days below its hours."""
    body = []
    for row in rows:
        texts = cells(row)
        if texts[key : key + 1] == header[key : key + 1] and texts != header:
            break
        if len(texts) > len(header):
            raise DriverError(f"the row {row[:40]!r} has more cells than the header")
        texts += [""] * (len(header) - len(texts))
        if re.search(r"\d", texts[key]) and not row.startswith("#"):
            body.append(texts)
    if not body:
        raise Incomplete("it has no rows below its header")
    return body


@dataclass(frozen=True)
class _Table:
    header: list[str]
    names: list[str]
    rows: list[list[str]]

    def texts(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def numbers(self, index: int) -> Floats:
        return np.array([_number(cell) for cell in self.texts(index)])

    def measured(self, name: str, variable: str, usual_unit: str | None = None) -> Floats | None:
        """In the layout's unit. A column that is empty need have none."""
        if not np.isfinite(values := self.numbers(index := self.names.index(name))).any():
            return None
        unit = unit_of(variable, _name_and_unit(self.header[index])[1], usual_unit)
        return unit.to_standard(values)

    def where(self, wanted: list[bool]) -> "_Table":
        if not any(wanted):
            raise Incomplete("it has no rows for the station's place")
        return _Table(self.header, self.names, list(itertools.compress(self.rows, wanted)))


def _decode(data: bytes, origin: Origin) -> list[Forecast]:
    if len(data) > MAX_BYTES:
        raise DriverError(f"it is over the limit of {MAX_BYTES:,} bytes; split it")
    rows = plain_rows(lines_of(data))
    if not (found := next(_headers(rows[:LINES_ABOVE_HEADER]), None)):
        raise OtherFormat("it has no header with a time and a temperature")
    at, names = found
    if places := _preamble(rows[:at]):
        # Open-Meteo puts the present weather above the hours, and the days below them.
        if not (hourly := [each for each in _headers(rows) if models_of(each[1])]):
            raise PassedOver(NO_HOURS)
        at, names = hourly[-1]
    header = cells(rows[at])
    run, valid, lead = (_column(names, pattern) for pattern in (_RUN, _VALID, _LEAD))
    body = _body(rows[at + 1 :], header, (lead or 0) if valid is None else valid)
    table, facts = _at_station(_Table(header, names, body), places, origin)
    offset_s = zone_offset_s(facts["utcoffsetseconds"]) if "utcoffsetseconds" in facts else None

    def times_s(index: int) -> Floats:
        return _times_s(header[index], table.texts(index), offset_s, origin)

    columns, model = choose_columns(names, origin)
    fields = {
        VARIABLES[variable].field: values
        for variable, name in columns.items()
        if (values := table.measured(name, variable)) is not None
    }
    if run is not None and valid is not None:
        run_s, valid_s = times_s(run), times_s(valid)
    elif run is not None and lead is not None:
        run_s, valid_s = times_s(run), times_s(run) + HOUR_S * table.numbers(lead)
    elif valid is not None and lead is not None:
        run_s, valid_s = times_s(valid) - HOUR_S * table.numbers(lead), times_s(valid)
    elif valid is not None and facts:
        return [one_run(times_s(valid), fields, _number(facts.get("elevation", "")), model, origin)]
    else:
        raise DriverError("it needs two of the columns run_utc, valid_utc and lead_h")
    runs = _runs(table, run_s, valid_s, fields)
    return [from_model(runs, origin, USUAL_DELAY_H, is_over_ice=is_over_ice(model))]


def _at_station(
    table: _Table, places: list[dict[str, str]], origin: Origin
) -> tuple[_Table, dict[str, str]]:
    """The rows for the station's place, and what Open-Meteo says of that place."""
    facts = places[0] if places else {}
    if places and all({"latitude", "longitude"} <= place.keys() for place in places):
        named = [(_number(place["latitude"]), _number(place["longitude"])) for place in places]
        facts = places[stations_place(named, origin)]
    if "locationid" in facts and "locationid" in table.names:
        ids = table.texts(table.names.index("locationid"))
        return table.where([cell == facts["locationid"] for cell in ids]), facts
    columns = [_column(table.names, pattern) for pattern in (_LATITUDE, _LONGITUDE)]
    if columns[0] is not None and columns[1] is not None:
        of_rows = np.column_stack([table.numbers(columns[0]), table.numbers(columns[1])])
        if named := sorted({(a, b) for a, b in of_rows.tolist() if np.isfinite(a + b)}):
            is_other = np.abs(of_rows - named[stations_place(named, origin)]).sum(axis=1) > 0
            return table.where((~is_other).tolist()), facts
    return table, facts


def _runs(table: _Table, run_s: Floats, valid_s: Floats, fields: dict[str, Floats]) -> Forecast:
    if not (np.isfinite(run_s + valid_s).all() and (run_s % HOUR_S == 0).all()):
        raise DriverError("each row needs its times, and each run must start on a full UTC hour")
    keys, on_levels = [run_s, valid_s], _on_levels(table)
    if on_levels:
        keys.append(on_levels["pressure_hpa"])
    elif not fields:
        raise PassedOver(NO_HOURS)
    rows = np.nan_to_num(np.column_stack([*keys, *fields.values(), *on_levels.values()]))
    if len(np.unique(rows, axis=0)) > len(np.unique(rows[:, : len(keys)], axis=0)):
        raise DriverError("two rows differ for one run and time; keep one station and one model")
    if on_levels:  # each time's profile becomes one more row
        times_s, time = np.unique(rows[:, :2], axis=0, return_inverse=True)
        order = np.argsort(time, kind="stable")
        ends = np.cumsum(np.bincount(time))[:-1]
        profiles = levels.as_fields(
            **{name: np.split(values[order], ends) for name, values in on_levels.items()}
        )
        fields = {
            name: np.r_[
                fields.get(name, np.full(len(rows), np.nan)),
                profiles.get(name, np.full(len(times_s), np.nan)),
            ]
            for name in fields | profiles
        }
        run_s, valid_s = np.r_[rows[:, :2], times_s].T
    return lay_out_final(run_s, valid_s, fields)


def _has_levels(names: list[str]) -> bool:
    return "temperature" in names and _column(names, _PRESSURE) is not None


def _on_levels(table: _Table) -> dict[str, Floats]:
    """The columns of a table with a row for each level."""
    if not _has_levels(table.names):
        return {}
    pressure = next(filter(_PRESSURE.fullmatch, table.names))
    if (pressure_hpa := table.measured(pressure, pressure, "hPa")) is None:
        return {}
    return {"pressure_hpa": pressure_hpa} | {
        f"{stem}_{ending}": values
        for stem, (ending, unit) in STEMS.items()
        if bare(stem) in table.names
        and (values := table.measured(bare(stem), stem, unit)) is not None
    }


def _recognises(head: bytes) -> bool:
    """A table of observations has no run or lead."""
    if head.lstrip().startswith((b"{", b"[")) or b"temperature" not in head.lower():
        return False
    rows = head_rows(head)[:LINES_ABOVE_HEADER]
    if not (found := next(_headers(rows), None)):
        return False
    at, names = found
    of_run = [name for name in names if _RUN.fullmatch(name) or _LEAD.fullmatch(name)]
    # A logger may count its steps, beside a temperature and a pressure.
    has_levels = _has_levels(names) and of_run != ["step"]
    is_run = of_run and (has_levels or models_of(names))
    return bool(is_run or _preamble(rows[:at]))


CSV = FileFormat(name="nwp-csv", recognises=_recognises, decode=_decode)
