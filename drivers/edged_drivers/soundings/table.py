"""Text with named columns, as it comes from a server or back from a spreadsheet."""

import csv
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError
from edged_drivers.lines import lines_of

_MISSING = {"", "null", "na", "n/a", "#n/a", "-", "--", "none"}
_MISSING_CODES = (-99.9, -99.99, -999, -999.9, -9999, -9999.9, 999_998, 999_999)


def has_heading(head: bytes, names: Sequence[str]) -> bool:
    return any(_is_heading(line, names) for line in lines_of(head))


class Table:
    """The rows below the first line that has all of `names`. Names are matched in `plain` form."""

    def __init__(self, data: bytes, names: Sequence[str]) -> None:
        lines = [unicodedata.normalize("NFKC", line) for line in lines_of(data)]
        start = next((at for at, line in enumerate(lines) if _is_heading(line, names)), None)
        if start is None:
            raise DriverError(f"its titles lack one of {', '.join(names)}")
        try:
            heading, *rows = _cells(lines[start:])
        except csv.Error as error:
            raise DriverError(f"its rows cannot be read ({error})") from error
        self._names = [plain(name) for name in heading]
        filled = [at for at, name in enumerate(self._names) if name]
        # Notes and totals have few cells, and joined files repeat their heading.
        self._rows = [
            row
            for row in rows
            if len(row) > filled[-1]
            and sum(map(bool, row)) > len(filled) / 3
            and row[: len(heading)] != heading
        ]

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def texts(self, name: str) -> list[str]:
        if name not in self:
            return [""] * len(self._rows)
        column = self._names.index(name)
        return [row[column] for row in self._rows]

    def numbers(self, name: str) -> Floats:
        """NaN for an empty cell or a code, and throughout if there is no such column."""
        values = np.array([_number(text, name) for text in self.texts(name)], float)
        return np.where(np.isin(values, _MISSING_CODES), np.nan, values)


def plain(name: str) -> str:
    """`Pressure (hPa)` and `pressure_hPa` are both `pressurehpa`."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _is_heading(line: str, names: Sequence[str]) -> bool:
    letters = plain(line)
    return all(name in letters for name in names) and {*names} <= {*map(plain, _cells([line])[0])}


def _cells(lines: list[str]) -> list[list[str]]:
    separator = max(",;\t|", key=lines[0].count)
    if separator not in lines[0]:
        return [line.split() for line in lines]
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _number(text: str, name: str) -> float:
    if text.lower() in _MISSING:
        return np.nan
    if re.fullmatch(r"[1-9],\d{3}", text):
        raise DriverError(f"{name} has {text!r}: save the file without thousands separators")
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise DriverError(f"{name} has {text[:40]!r}, which is no plain number") from None
