"""The times of a weather table's rows."""

import re
from collections.abc import Sequence
from math import nan
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.local_time import WallClock
from edged_drivers.stamps import TableStampReader

_HAS_CLOCK = re.compile(r":|\d{10}|\dT\d|^\d{5}\.\d*[1-9]")
_APART_S = 0.01


class TableTimes:
    def __init__(self, zone: ZoneInfo | None, day_first: bool | None) -> None:
        self._clock, self._stamps = WallClock(zone), TableStampReader(day_first)
        self._last_text = ""
        self._last_row, self._last_s = "", nan
        self._gap_s = nan  # between the last two stamps
        self._repeats = self._repeats_before = 0  # of the last stamp, and of the one before

    def read(self, texts: Sequence[str], title_offset_s: float) -> Floats:
        """Unix times. A date alone is midnight only among times of day: a day's mean has none."""
        time_s, offsets_s = self._stamps.read(texts)
        for row in np.flatnonzero(time_s % 86_400 == 0).tolist():
            before = texts[row - 1] if row else self._last_text
            if not (_HAS_CLOCK.search(texts[row]) or _HAS_CLOCK.search(before)):
                time_s[row] = nan
        self._last_text = texts[-1] if texts else self._last_text
        offsets_s[np.isnan(offsets_s)] = title_offset_s
        if (is_local := np.isnan(offsets_s) & ~np.isnan(time_s)).any():
            time_s[is_local] = self._clock.utc_s(time_s[is_local])
        return time_s - np.nan_to_num(offsets_s)

    def told_apart(self, rows: Sequence[str], time_s: Floats) -> Floats:
        """The station keeps one record a stamp, and spreadsheets drop the seconds of stamps.

        So the rows of one minute are put in order just after its start. Elsewhere a copy of a row
        keeps its time, and a row that contradicts the one before gets none.
        """
        stamped = np.flatnonzero(~np.isnan(time_s))
        # Only a repeated stamp, and the two before it, can change the outcome.
        repeated = np.append(np.diff(time_s[stamped], prepend=self._last_s) == 0, [True] * 2)
        found_s = time_s.copy()
        for at in np.flatnonzero(repeated[:-2] | repeated[1:-1] | repeated[2:]).tolist():
            row = stamped[at]
            found_s[row] = self._next(rows[row], float(time_s[row]), repeated[at])
        return found_s

    def _next(self, row: str, time_s: float, is_repeated: bool) -> float:
        is_copy, self._last_row = row == self._last_row, row
        if not is_repeated:
            self._gap_s, self._last_s = abs(time_s - self._last_s), time_s
            self._repeats, self._repeats_before = 0, self._repeats
            return time_s
        self._repeats += 1
        lost_seconds = time_s % 60 == 0 and not self._gap_s > 60 and self._repeats * _APART_S < 60
        if lost_seconds and (self._repeats_before or not is_copy):
            return time_s + self._repeats * _APART_S
        return time_s if is_copy else nan
