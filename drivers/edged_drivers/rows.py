"""Tables of separated values: the one place that copes with how other software saves them."""

import csv
import re
import unicodedata
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import inf, isfinite, nan

import numpy as np

from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.lines import LineDecoder, lines_of

_LARGEST = 1e30  # more is damage, and might not fit float32
_OTHER_SEPARATOR = re.compile(r"[;\t|]")
# Anything but semicolons between cells, or a mark that may part thousands.
_NOT_SEMICOLONS = re.compile(r"""["\t|'. ](?:(?<![. ])|\d{3}(?![\d.]))""")
_QUOTED = re.compile(r'"[^"]*"')
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*((?!\1)[,.]\d+)?")
_DECIMAL = re.compile(r" *[-+]?\d+([,.])(\d\d?|\d{4,}) *")
_MISSING = re.compile(r"|-+|/+|\*+|[-+]?(nan|inf|infinity)|#?n/?a|null|none", re.IGNORECASE)


def plain_row(line: str) -> str:
    """A line with commas between unquoted cells, and points in its numbers.

    >>> plain_row('"27.01.2025 00:01";1.002,1;-9,7')
    '27.01.2025 00:01,1002.1,-9.7'
    """
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line).replace("\N{MINUS SIGN}", "-")
    if not _OTHER_SEPARATOR.search(line) and "," not in "".join((parts := line.split('"'))[1::2]):
        return "".join(parts)
    if 2 * line.count(";") >= line.count(",") and not _NOT_SEMICOLONS.search(line):
        return line.replace(",", ".").replace(";", ",")
    bare = _QUOTED.sub("", line).replace(",\t", ",")
    # With decimal commas there can be up to twice as many commas as separators.
    separator = max(";\t,|", key=lambda mark: bare.count(mark) * (1 if mark == "," else 2))
    found = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    if "," not in "".join(found) and " " not in bare:
        return ",".join(found)
    marks = {decimal[1] for cell in found if (decimal := _DECIMAL.fullmatch(cell))}
    return ",".join(_plain_cell(cell, marks) for cell in found)


def _plain_cell(cell: str, decimal_marks: set[str]) -> str:
    """Whether 1,002 is a thousand is told by its own decimals, or by those of the row."""
    if grouped := _GROUPED_NUMBER.fullmatch(cell.strip()):
        is_whole = len(decimal_marks) == 1 and grouped[1] not in decimal_marks
        cell = cell.replace(grouped[1], "") if grouped[2] or is_whole else cell
    return cell.replace(",", ".")


def plain_rows(lines: Iterable[str]) -> list[str]:
    """Without the rows that hold nothing but separators."""
    return [row for line in lines if (row := plain_row(line).strip(" ")).strip(", \t")]


def head_rows(head: bytes) -> list[str]:
    """The first rows of a file, to recognise it by. Binary files and JSON have none."""
    if b"\0" in head.strip(b"\0")[:64] or head.lstrip().startswith((b'{"', b"[{")):
        return []
    return plain_rows(lines_of(head)[:60])


def cells(row: str) -> list[str]:
    """The cells of a heading, without the empty ones that spreadsheets add at its end."""
    return [cell.strip() for cell in row.rstrip(", \t").split(",")]


def number(cell: str) -> float:
    """NaN for a missing value, and inf for text that is no number."""
    cell = cell.strip()  # as `loadtxt` does, which must agree
    try:
        if cell.isascii() and "_" not in cell and abs(value := float(cell)) < _LARGEST:
            return value
    except ValueError:
        pass
    return nan if _MISSING.fullmatch(cell) else inf


class RowDecoder(LineDecoder):
    """A table whose headings may come again, and change, at any point."""

    def __init__(self) -> None:
        super().__init__()
        self._has_records = False
        self._first_fault = ""

    @abstractmethod
    def is_record(self, row: str) -> bool:
        """Whether a row looks like data. It may depend on nothing but the row."""

    @abstractmethod
    def read_heading(self, row: str) -> bool:
        """Takes note of any other row. False if it means nothing in this format."""

    @abstractmethod
    def decode_rows(self, rows: list[str]) -> Sequence[Block]:
        """The records of adjacent rows of data."""

    def decode_lines(self, lines: list[str]) -> list[Block]:
        text = "".join(lines)
        is_plain = text.isascii() and not any(mark in text for mark in '";\t|')
        rows = [line for line in lines if line.strip(", ")] if is_plain else plain_rows(lines)
        blocks: list[Block] = []
        for is_record, group in groupby(rows, self.is_record):
            if is_record:
                blocks += filter(len, self.decode_rows(list(group)))
                self._has_records |= bool(blocks)
                continue
            for row in group:
                # A few cells above the first record are a title, which does no harm.
                if not self.read_heading(row) and (self._has_records or len(cells(row)) > 3):
                    self.reject(row, "is neither a heading nor a record")
        return blocks

    def finish(self) -> list[Block]:
        fault = self._first_fault
        try:
            blocks = super().finish()
        except Incomplete:
            if self._has_records or not fault:
                raise
            blocks = []
        if fault and not self._has_records:
            raise DriverError(f"none of its rows can be read: {fault}")
        return blocks

    def reject(self, row: str, why: str) -> None:
        self.damaged += 1
        self._first_fault = self._first_fault or f"{row[:60]!r} {why}"

    def of_width(self, rows: list[str], width: int) -> list[str]:
        """The rows with so many cells, or with only empty ones beyond. The others are damage.

        There is no checksum, and in a torn row or two run together values are in wrong columns.
        """
        fitting = []
        for row in rows:
            extra = row.count(",") + 1 - width
            if extra == 0 or (extra > 0 and not row.split(",", width)[-1].strip(", ")):
                fitting.append(row)
            else:
                self.reject(row, f"has {width + extra} fields, where {width} are expected")
        return fitting

    def sound(self, rows: list[str], time_s: Floats, is_numeric: Booleans) -> Booleans:
        """Which rows have both a time and their numbers. The others are damage."""
        has_time = ~np.isnan(time_s)
        for at in np.flatnonzero(~(has_time & is_numeric)):
            why = (
                "has text or an impossible number"
                if has_time[at]
                else "has no usable date and time of day"
            )
            self.reject(rows[at], why)
        return has_time & is_numeric


def numbers(rows: list[str], columns: Sequence[int]) -> tuple[Floats, Booleans]:
    """Those columns, NaN where missing or text, and which rows are without text."""
    if not rows:
        return np.empty((0, len(columns))), np.empty(0, np.bool_)
    try:
        values = np.loadtxt(rows, delimiter=",", usecols=columns, comments=None, ndmin=2)
    except ValueError:
        values = np.array([np.inf])
    if (abs(values) >= _LARGEST).any():
        split = (row.split(",") for row in rows)
        values = np.array([[number(row[at]) for at in columns] for row in split])
    is_text = np.isinf(values)
    values[is_text] = nan
    return values, np.asarray(~is_text.any(axis=1))


def column(rows: list[str], at: int) -> list[str]:
    return [row.split(",", at + 1)[at].strip() for row in rows]


def columns_of(rows: Sequence[str], width: int) -> list[list[str]]:
    """The first `width` columns. A shorter row is filled with empty cells."""
    even = (row if row.count(",") == width - 1 else _fitted(row, width) for row in rows)
    found = ",".join(even).split(",") if rows else []
    return [found[at::width] for at in range(width)]


def _fitted(row: str, width: int) -> str:
    return ",".join((row + "," * width).split(",")[:width])


def stripped(cells: Iterable[str]) -> list[str]:
    return list(map(str.strip, cells))


def spell(values: Iterable[float], layout: str, missing: str = "") -> list[str]:
    """For encoders: numbers as cells."""
    return [format(value, layout) if isfinite(value) else missing for value in values]


def as_bytes(lines: Iterable[str], encoding: str = "ascii") -> bytes:
    """For encoders: lines as instruments end them."""
    return "".join(f"{line}\r\n" for line in lines).encode(encoding)
