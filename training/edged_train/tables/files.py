"""A file to a grid of cells under their headings, indexed by line."""

import csv
import io
import itertools
import re
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path

import pandas as pd

from edged.errors import EdgedError

MAX_FILE_BYTES = 1_000_000_000
LINES_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_GHCN_LINE = re.compile(r"[A-Z]{2}\w{9}\d{6}[A-Z]\w{3}[ \d-]{4}\d")
_GHCN_HEADINGS = {"TAVG": "temperature_c", "PRCP": "rain_mm"}


def read_cells(path: Path, is_known: Callable[[str], bool]) -> pd.DataFrame:
    """Of a text table, only the columns whose headings are known."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise EdgedError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes; split it")
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        table = pd.read_parquet(io.BytesIO(data))
        table = table.reset_index(drop=table.index.name is None).rename(columns=str)
        return table.set_axis(table.index + 1)
    if data.startswith((b"PK", b"\xd0\xcf")):
        raise EdgedError("it is a workbook or an archive; save the table as CSV")
    text = data.decode("utf-8-sig", "replace").replace("\0", "")
    return _ghcn_daily(text) if _GHCN_LINE.match(text) else _delimited(text, is_known)


def _delimited(text: str, is_known: Callable[[str], bool]) -> pd.DataFrame:
    lines = io.StringIO(text, newline=None)
    top = list(itertools.islice(lines, LINES_ABOVE_HEADER))
    split = {mark: [_split(line, mark) for line in top] for mark in _SEPARATORS}
    known = {
        (number, mark): sum(map(is_known, set(split[mark][number])))
        for number in range(len(top))
        for mark in _SEPARATORS
    }
    if not any(known.values()):
        raise EdgedError(
            f"none of its first {LINES_ABOVE_HEADER} lines has a known heading, such as time or "
            "date. Save it as CSV in UTF-8, with a header"
        )
    number, mark = max(known, key=known.__getitem__)
    above = [[cell for cell in cells if cell] for cells in split[mark][:number]]
    header = _headings(split[mark][number], above, split[mark][number + 1 :], is_known)

    used = [index for index, heading in enumerate(header) if is_known(heading)]
    pick = itemgetter(*used, used[0])  # two or more, so that it gives a tuple
    rows = {}
    reader = csv.reader(
        itertools.chain(top[number + 1 :], lines), delimiter=mark, skipinitialspace=True
    )
    for cells in reader:
        line = number + 1 + reader.line_num
        if cells and cells[0].startswith("#"):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise EdgedError(f"line {line} has more cells than the header")
        rows[line] = pick(cells + [""] * (len(header) - len(cells)))[:-1]
    table = pd.DataFrame(list(rows.values()), list(rows), [header[index] for index in used], str)
    table = table.apply(lambda cells: cells.str.normalize("NFKC").str.strip())
    # Lines such as "LATITUDE:;-8,05" above the header hold for every row.
    facts = {cells[0]: cells[1] for cells in above if len(cells) == 2 and cells[0].endswith(":")}
    return pd.DataFrame(table.assign(**{key: facts[key] for key in filter(is_known, facts)}))


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _headings(
    header: list[str],
    above: list[list[str]],
    below: list[list[str]],
    is_known: Callable[[str], bool],
) -> list[str]:
    """With the units from a row of their own, and a "Value" column named by the title."""
    titles = [cells[0].partition(" at ")[0] for cells in above if len(cells) == 1]
    title = next(filter(is_known, titles), "value")
    header = [title if re.search(r"(?i)(^|/)value$", name) else name for name in header]
    if below and not any(re.match(r"[-+]?\d", cell) for cell in below[0]):
        for index, unit in enumerate(below[0][: len(header)]):
            if unit and is_known(with_unit := f"{header[index]} {unit}"):
                header[index] = with_unit
    return header


def _ghcn_daily(text: str) -> pd.DataFrame:
    """GHCN-Daily's .dly: a line a month and element, in tenths (section III of its readme.txt)."""
    rows = [
        (number, line[:11], f"{line[11:15]}-{line[15:17]}-{day + 1:02}", line[17:21], cell[:5])
        for number, line in enumerate(text.splitlines(), 1)
        if line[17:21] in _GHCN_HEADINGS
        for day in range(31)
        if (cell := line[21 + 8 * day : 29 + 8 * day].ljust(8))[:5].strip() not in ("-9999", "")
        and cell[6] == " "  # else it failed a quality check
    ]
    table = pd.DataFrame(rows, columns=["line", "station", "date", "element", "tenths"])
    values = pd.to_numeric(table["tenths"], errors="coerce") / 10
    found = {name: values.where(table["element"] == key) for key, name in _GHCN_HEADINGS.items()}
    return table[["station", "date"]].assign(**found)
