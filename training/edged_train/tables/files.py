"""A file to a grid of cells under their titles, indexed by line."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from edged_drivers import rows
from edged_drivers.errors import DriverError
from edged_drivers.headings import LOGGER_LINE, MOST_ROWS_ABOVE_TITLES

MAX_FILE_BYTES = 1_000_000_000
_BATCH_ROWS = 10_000
_GHCN_LINE = re.compile(r"[A-Z]{2}\w{9}\d{6}[A-Z]\w{3}[ \d-]{4}\d")
_GHCN_TITLES = {"TAVG": "temperature_c", "PRCP": "rain_mm"}

FindKnown = Callable[[list[str]], set[int]]  # the places of the known ones among some titles


def read_cells(path: Path, find_known: FindKnown) -> tuple[pd.DataFrame, Sequence[str]]:
    """The cells, and the row of units if there is one."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DriverError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes; split it")
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        table = pd.read_parquet(io.BytesIO(data))
        table = table.reset_index(drop=table.index.name is None).rename(columns=str)
        return table.set_axis(table.index + 1), ()
    if data.startswith((b"PK", b"\xd0\xcf")):
        raise DriverError("it is a workbook or an archive; save the table as CSV")
    lines = io.TextIOWrapper(io.BytesIO(data.replace(b"\0", b"")), "utf-8-sig", "replace")
    if _GHCN_LINE.match(data[:30].decode("utf-8-sig", "replace")):
        return _ghcn_daily(lines), ()
    return _text((rows.plain_row(line.rstrip("\n")) for line in lines), find_known)


def _text(lines: Iterator[str], find_known: FindKnown) -> tuple[pd.DataFrame, Sequence[str]]:
    head = list(islice(lines, MOST_ROWS_ABOVE_TITLES + 1))
    top = list(map(rows.cells, head))
    counts = [len(find_known(cells)) for cells in top]
    if not any(counts):
        raise DriverError(
            f"none of its first {MOST_ROWS_ABOVE_TITLES} lines has a known heading, such as time "
            "or date. Save it as CSV in UTF-8, with a header"
        )
    start = counts.index(max(counts))
    # The Hong Kong Observatory heads its values "Value", and names them above.
    names = [cells[0].partition(" at ")[0] for cells in top[:start] if len(cells) == 1]
    name = next((name for name in names if find_known([name])), "value")
    titles = [name if re.search(r"(?i)(^|/)value$", title) else title for title in top[start]]
    body = (
        (number, line)
        for number, line in enumerate(chain(head[start + 1 :], lines), start + 2)
        if line.strip(", ") and line[0] != "#" and not LOGGER_LINE.match(line)
    )
    below = next(filter(any, top[start + 1 :]), [])
    units_row = () if any(re.match(r"[-+]?\d", cell) for cell in below) else below
    numbers: list[int] = []
    known: dict[int, list[str]] = {at: [] for at in find_known(titles)}
    while batch := dict(islice(body, _BATCH_ROWS)):
        for number, line in batch.items():
            if line.count(",") >= len(titles) and len(rows.cells(line)) > len(titles):
                raise DriverError(f"line {number} has more cells than the header")
            if titles[0] and line.startswith(f"{titles[0]},") and rows.cells(line) != top[start]:
                raise DriverError(f"its header changes at line {number}: split it there")
        numbers += batch
        cells = rows.columns_of(list(batch.values()), len(titles))
        for at, kept in known.items():
            first: dict[str, str] = {}  # equal cells share their memory
            kept += map(first.setdefault, cells[at], cells[at])
    table = pd.DataFrame(
        {at: known.get(at, "") for at in range(len(titles))}, numbers, dtype=object
    )
    table = table.set_axis(titles, axis=1)
    # Lines such as "LATITUDE:;-8,05" above the header hold for every row.
    facts = {cells[0]: cells[1] for cells in top[:start] if len(cells) == 2}
    return table.assign(**{key: fact for key, fact in facts.items() if key[-1:] == ":"}), units_row


def _ghcn_daily(lines: Iterable[str]) -> pd.DataFrame:
    """GHCN-Daily's .dly: a line a month and element, in tenths (section III of its readme.txt)."""
    days = [
        (line[:11], f"{line[11:15]}-{line[15:17]}-{day + 1:02}", line[17:21], cell[:5])
        for line in map(str.rstrip, lines)
        if line[17:21] in _GHCN_TITLES
        for day in range(31)
        if (cell := line[21 + 8 * day : 29 + 8 * day].ljust(8))[:5].strip() not in ("-9999", "")
        and cell[6] == " "  # else it failed a quality check
    ]
    table = pd.DataFrame(days, columns=["station", "date", "element", "tenths"])
    values = pd.to_numeric(table["tenths"], errors="coerce") / 10
    found = {name: values.where(table["element"] == key) for key, name in _GHCN_TITLES.items()}
    return table[["station", "date"]].assign(**found)
