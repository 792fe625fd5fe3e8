"""Finds the whole records in the body of an RPG binary file, despite damage.

There is no checksum or marker, so a wild stamp is the only sign of damage. Bytes are then skipped
up to two records whose stamps follow on.
"""

import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Integers

_YEAR_S = 366 * 86_400  # a stamp in RPG's first year is zeroed bytes or a clock never set
_LONGEST_GAP_S = 30 * 86_400  # within one file
_LOOK_AHEAD = 4096  # bounds the work that each piece of damage causes

Records = NDArray[np.void]  # each starts with its int32 "time"


class RecordFinder:
    def __init__(self, record: np.dtype[np.void], longest_pause_s: int) -> None:
        self._record = record
        self._longest_pause_s = longest_pause_s  # between records while measuring
        self.found = 0
        self.pending = b""
        self._last_stamp: int | None = None
        self._is_lost = False

    def take(self, more: bytes, *, has_ended: bool) -> tuple[Records, int]:
        """The records that `more` completes, and the number of damaged places among them."""
        record = self._record
        data, start, size = self.pending + more, 0, record.itemsize
        runs, damaged = [], 0
        while count := min((len(data) - start) // size, _LOOK_AHEAD):
            if self._is_lost:
                start = self._next_record(data, start, size)
                if self._is_lost:
                    break
                continue
            run = np.frombuffer(data, record, count, start)
            good = self._good_records(run["time"].astype(np.int64))
            self._is_lost = good < count
            damaged += self._is_lost
            # A record that holds the next stamp is torn if damage follows, so it has to wait.
            may_be_torn = good and (self._is_lost or not has_ended)
            if may_be_torn and self._holds_next_stamp(data, start + (good - 1) * size, size):
                good -= 1
            runs.append(data[start : start + good * size])
            self.found += good
            self._last_stamp = int(run["time"][good - 1]) if good else self._last_stamp
            start += good * size
            if not (good or self._is_lost):
                break
        self.pending = data[start:]
        return np.frombuffer(b"".join(runs), record), damaged

    def _good_records(self, stamps: Integers) -> int:
        before = stamps[0] if self._last_stamp is None else self._last_stamp
        is_wild = (stamps < _YEAR_S) | (abs(np.diff(stamps, prepend=before)) > _LONGEST_GAP_S)
        return int(is_wild.argmax()) if is_wild.any() else len(stamps)

    def _next_record(self, data: bytes, start: int, size: int) -> int:
        """Where two believable records start, or else where the search is to go on."""
        end = len(data) - 2 * size + 1
        for offset in range(start, end, _LOOK_AHEAD):
            count = min(end - offset, _LOOK_AHEAD)
            first, second = (_stamps_at_each_byte(data, offset + by, count) for by in (0, size))
            fits = (first >= _YEAR_S) & (second > first)
            fits &= second - first <= self._longest_pause_s
            if self._last_stamp is not None and self.found > 1:  # a lone one may be the damage
                fits &= abs(first - self._last_stamp) <= _LONGEST_GAP_S
            if fits.any():
                self._is_lost, self._last_stamp = False, int(first[fits.argmax()])
                return offset + int(fits.argmax())
        return max(start, end)

    def _holds_next_stamp(self, data: bytes, start: int, size: int) -> bool:
        stamps = _stamps_at_each_byte(data, start, size - 3)
        later_s = stamps[1:] - stamps[0]
        return bool(((later_s >= 0) & (later_s <= self._longest_pause_s)).any())


def _stamps_at_each_byte(data: bytes, start: int, count: int) -> Integers:
    return np.ndarray(count, "<i4", data, start, strides=1).astype(np.int64)
