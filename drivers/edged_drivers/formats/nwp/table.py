"""Runs as CSV: Open-Meteo's own, or any table with a column for the start of the run."""

import csv
import itertools
import re

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, OtherFormat
from edged_drivers.formats.nwp.layout import HOUR_S, lay_out_final
from edged_drivers.formats.nwp.names import VARIABLES, bare, choose_columns, unit_of
from edged_drivers.formats.nwp.open_meteo import MAX_BYTES, check_place, one_run, zone_offset_s
from edged_drivers.lines import lines_of
from edged_drivers.local_time import required_zone, utc_from_local
from edged_drivers.samples import Forecast
from edged_drivers.stamps import StampReader

LINES_ABOVE_HEADER = 50
_RUN = re.compile("(run|init|issue|reference)(time|start)?(utc)?")
_VALID = re.compile("(valid|validtime|time|datetime|timestamp)(utc)?")
_LEAD = re.compile("(lead|leadtime|step)(h|hours?)?")
_MISSING = ("", "-", "na", "n/a", "nan", "null", "none")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:20_000].replace("\0", "")], delimiter=separator), [])
    return [cell.strip().strip('"') for cell in cells]


def _find_header(lines: list[str]) -> tuple[int, str] | None:
    """The header's line, and the separator."""
    for number, line in enumerate(lines[:LINES_ABOVE_HEADER]):
        if "temperature2m" not in bare(line):
            continue
        for separator in ",;\t|":
            names = [_name_and_unit(cell)[0] for cell in _cells(line, separator)]
            if _column(names, _VALID) is not None or _column(names, _LEAD) is not None:
                return number, separator
    return None


def _name_and_unit(heading: str) -> tuple[str, str]:
    """From `temperature_2m (°C)` or `temperature_2m_c`."""
    if found := re.fullmatch(r"(.*?)[(\[](.*)[)\]]", heading):
        return bare(found[1]).removeprefix("nwp"), found[2]
    name = bare(heading).removeprefix("nwp")
    for stem in map(bare, VARIABLES):
        if name.startswith(stem) and not name.startswith(
            ("cloudcoverl", "cloudcoverm", "cloudcoverh")
        ):
            return stem, name.removeprefix(stem)
    return name, ""


def _column(names: list[str], pattern: re.Pattern[str]) -> int | None:
    return next((index for index, name in enumerate(names) if pattern.fullmatch(name)), None)


def _number(cell: str) -> float:
    try:
        text = cell.replace(",", ".").replace("\u2212", "-").removesuffix("%")
        return np.nan if cell.lower() in _MISSING or cell.startswith("#") else float(text)
    except ValueError:
        raise DriverError(f"{cell[:40]!r} is not a number") from None


def _times_s(heading: str, cells: list[str], offset_s: float | None, origin: Origin) -> Floats:
    spellings = (
        re.sub(r"^((?:19|20)\d{6})(\d\d)$", r"\1T\2", cell) for cell in cells
    )  # YYYYMMDDHH
    wall_s, offsets_s = StampReader(getattr(origin.settings, "day_first", None)).read(spellings)
    if (unreadable := np.isnan(wall_s)).any():
        cell = cells[unreadable.argmax()][:40]
        raise DriverError(f"{cell!r} under {heading} is not a time such as 2027-01-31 06:00")
    local = np.isnan(offsets_s)
    if "utc" in heading.lower() or not local.any():
        offset_s = 0
    if offset_s is None:
        in_zone_s = utc_from_local(wall_s, required_zone(origin.settings.timezone))
        return np.where(local, in_zone_s, wall_s - offsets_s)
    return wall_s - np.where(local, offset_s, offsets_s)


def _preamble(lines: list[str], separator: str) -> dict[str, str]:
    """Open-Meteo gives the place and the zone in a table of their own, above the hours."""
    rows = [_cells(line, separator) for line in lines]
    for names, values in itertools.pairwise(rows):
        if "utcoffsetseconds" in map(bare, names):
            return dict(zip(map(bare, names), values, strict=False))
    return {}


def _rows(lines: list[str], separator: str, header: list[str], key: int) -> list[list[str]]:
    """The rows with a time, up to the next table: Open-Meteo puts its days below its hours."""
    rows = []
    for line in lines:
        cells = _cells(line, separator)
        if any(cells[len(header) :]):
            raise DriverError(f"the row {line[:40]!r} has more cells than the header")
        cells += [""] * (len(header) - len(cells))
        if cells[key] == header[key] and cells != header:
            break
        if re.search(r"\d", cells[key]) and not line.startswith("#"):
            rows.append(cells[: len(header)])
    if not rows:
        raise Incomplete("it has no rows below its header")
    return rows


def _decode(data: bytes, origin: Origin) -> list[Forecast]:
    if len(data) > MAX_BYTES:
        raise DriverError(f"it is over the limit of {MAX_BYTES:,} bytes; split it")
    lines = lines_of(data)
    if not (found := _find_header(lines)):
        raise OtherFormat("it has no header with a time and temperature_2m")
    number, separator = found
    header = _cells(lines[number], separator)
    names, units = map(list, zip(*map(_name_and_unit, header), strict=True))
    run, valid, lead = (_column(names, pattern) for pattern in (_RUN, _VALID, _LEAD))
    rows = _rows(lines[number + 1 :], separator, header, (lead or 0) if valid is None else valid)
    columns = [list(cells) for cells in zip(*rows, strict=True)]
    facts = _preamble(lines[:number], separator)
    offset_s = zone_offset_s(facts["utcoffsetseconds"]) if "utcoffsetseconds" in facts else None
    if {"latitude", "longitude"} <= facts.keys():
        check_place((_number(facts["latitude"]), _number(facts["longitude"])), origin)

    def numbers(index: int) -> Floats:
        return np.array([_number(cell) for cell in columns[index]])

    def times_s(index: int) -> Floats:
        return _times_s(header[index], columns[index], offset_s, origin)

    fields = {}
    for variable, name in choose_columns(names, origin).items():
        if np.isfinite(values := numbers(index := names.index(name))).any():
            fields[VARIABLES[variable].field] = unit_of(variable, units[index]).to_standard(values)
    if run is not None and valid is not None:
        return [_runs(times_s(run), times_s(valid), fields)]
    if run is not None and lead is not None:
        return [_runs(times_s(run), times_s(run) + HOUR_S * numbers(lead), fields)]
    if valid is not None and lead is not None:
        return [_runs(times_s(valid) - HOUR_S * numbers(lead), times_s(valid), fields)]
    if valid is not None and facts:
        return [one_run(times_s(valid), fields)]
    raise DriverError("it needs two of the columns run_utc, valid_utc and lead_h")


def _runs(run_s: Floats, valid_s: Floats, fields: dict[str, Floats]) -> Forecast:
    if not (np.isfinite(run_s + valid_s).all() and (run_s % HOUR_S == 0).all()):
        raise DriverError("each row needs its times, and each run must start on a full UTC hour")
    rows = np.nan_to_num(np.column_stack([run_s, valid_s, *fields.values()]))
    if len(np.unique(rows, axis=0)) > len(np.unique(rows[:, :2], axis=0)):
        raise DriverError("two rows differ for one run and time; keep one station and one model")
    return lay_out_final(run_s, valid_s, fields)


def _recognises(head: bytes) -> bool:
    """A table of observations has no run or lead."""
    lines = lines_of(head)
    if not (found := _find_header(lines)) or head.lstrip().startswith((b"{", b"[")):
        return False
    names = [_name_and_unit(cell)[0] for cell in _cells(lines[found[0]], found[1])]
    has_run = any(_RUN.fullmatch(name) or _LEAD.fullmatch(name) for name in names)
    return has_run or bool(_preamble(lines[: found[0]], found[1]))


CSV = FileFormat(name="nwp-csv", recognises=_recognises, decode=_decode)
