"""Bytes to lines of text, for every format that has one record a line."""

import codecs
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from edged_drivers.blocks import Block
from edged_drivers.errors import Incomplete

LONGEST_LINE = 16_384  # characters; a logger's table of 1,000 columns fits
_BATCH_BYTES = 1 << 18  # bounds the memory that text takes beyond its records
_LAST_NUMBER = re.compile(r'(?<![\d.])(\d+)(\.?)\d*"?$')


def _lines(text: str) -> list[str]:
    # Not `splitlines`, which also breaks at control characters that are only line noise.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _tidy(lines: list[str]) -> list[str]:
    # A file that lost power, or a port that was just plugged in, has NULs before its next line.
    return [text for line in lines if (text := line.lstrip("\0\ufeff").strip(" "))]


def lines_of(data: bytes) -> list[str]:
    """The lines of a whole file or of its head, as a LineDecoder sees them."""
    return _tidy(_lines(data.decode("utf-8", "replace")))


class LineDecoder(ABC):
    """A `Decoder` that hands whole lines to `decode_lines`, and never holds more than one.

    Lines end in CR, LF or both. Bytes that are not UTF-8 arrive as U+FFFD. Empty lines are
    dropped, and one over `longest_line` counts as damage.
    """

    def __init__(self, longest_line: int = LONGEST_LINE) -> None:
        self.damaged = 0
        self._longest_line = longest_line
        self._text = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""
        self._last_line = ""

    @abstractmethod
    def decode_lines(self, lines: list[str]) -> Sequence[Block]:
        """The records of one or more lines. Adds each line that it cannot use to `damaged`."""

    def feed(self, data: bytes) -> list[Block]:
        blocks: list[Block] = []
        for start in range(0, len(data), _BATCH_BYTES):
            text = self._pending + self._text.decode(data[start : start + _BATCH_BYTES])
            *lines, pending = _lines(text)
            # At the wrong baud rate a line may never end. Enough is kept to know it was too long.
            self._pending = pending.lstrip("\0")[: self._longest_line + 1]
            blocks += self._take(lines)
        return blocks

    def finish(self) -> list[Block]:
        """A last line without its ending is used if it is whole, as editors save files so."""
        last, self._pending, damaged = self._pending, "", self.damaged
        if not _stops_inside_a_number(last, self._last_line):
            blocks = self._take([last])
            if self.damaged == damaged:
                return blocks
        raise Incomplete("it is cut off inside its last line")

    def _take(self, lines: list[str]) -> list[Block]:
        short = [line for line in lines if len(line.lstrip("\0")) <= self._longest_line]
        self.damaged += len(lines) - len(short)
        if not (lines := _tidy(short)):
            return []
        self._last_line = lines[-1]
        return [block for block in self.decode_lines(lines) if len(block)]


def _stops_inside_a_number(line: str, line_before: str) -> bool:
    """Whether it ends like "99" below "996.9". A cut after the point only costs precision."""
    number, above = _LAST_NUMBER.search(line[-40:]), _LAST_NUMBER.search(line_before[-40:])
    if not (number and above) or number[1] == "0":  # no longer number starts with 0
        return False
    return bool(above[2] and not number[2] and len(number[1]) < len(above[1]))
