"""Keeps the records of one file or port in rising time, whatever its instrument's clock does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np

from edged_drivers.blocks import Block, Integers
from edged_drivers.driver import Clock
from edged_drivers.samples import Brightness, Scan

LEAP_S = 300  # longer than the pause for a scan and a calibration
CONFIRMING_RECORDS = 6
_SLOW_SOURCE_FACTOR = 10  # a source with long gaps leaps only at this many of them
_NEW_EPOCH_S = 86_400  # a clock that is set back further starts anew


@dataclass
class _Course:
    """The times of one kind of record. `step` returns the rows that it lets through."""

    newest_s: float = -inf
    gap_s: float = inf
    leapt_s: tuple[float, float] = (inf, inf)  # the span that the last leap passed over
    trial: list[tuple[int, float]] = field(default_factory=list)  # rows and times since a leap
    held: list[Block] = field(default_factory=list)  # those of them from earlier blocks
    rows: int = 0
    new_epoch_s: float = _NEW_EPOCH_S
    falls: bool = False  # a table with its newest row on top

    def step(self, row: int, time_s: float, latest_s: float) -> list[int]:
        if self.trial and abs(time_s - self.newest_s) < abs(time_s - self.trial[-1][1]):
            self.trial = []  # time has returned to where it was
        gap_s = time_s - self.newest_s
        is_leap = self.newest_s > -inf and gap_s > max(LEAP_S, _SLOW_SOURCE_FACTOR * self.gap_s)
        is_fresh_start = self.leapt_s[0] < time_s < self.leapt_s[1] or gap_s < -self.new_epoch_s
        if self.trial or is_leap or is_fresh_start:
            self.trial.append((row, time_s))
            is_lasting = len(self.trial) >= CONFIRMING_RECORDS or time_s - self.trial[0][1] > LEAP_S
            return self._confirm(latest_s) if is_lasting else []
        if gap_s < 0:
            return []
        if time_s <= latest_s:
            self.newest_s, self.gap_s = time_s, gap_s
        return [row]

    def _confirm(self, latest_s: float) -> list[int]:
        (rows, times_s), self.trial = zip(*self.trial, strict=True), []
        if times_s[-1] <= latest_s:
            self.leapt_s = (self.newest_s, times_s[0])
            self.newest_s, self.gap_s = times_s[-1], times_s[-1] - times_s[-2]
        return list(rows)


class TimeJumpFilter:
    """Data time is the clock, so a few wrong stamps could close every step up to theirs.

    After a leap, records are held until more of them confirm it, and dropped if time returns.
    When a clock is set back, the times that it repeats are dropped; only a radiometer's spectra
    pass, to be named and kept apart. Stamps past `latest_s` pass but set no course, since the
    daemon refuses them.
    """

    def __init__(self, latest_s: Clock = lambda: inf) -> None:
        self.dropped = 0
        self._latest_s = latest_s
        self._courses: dict[str, _Course] = {}

    def sift(self, blocks: Sequence[Block]) -> list[Block]:
        sifted = [part for block in blocks if len(block) for part in self._sift(block)]
        return [block for block in sifted if len(block)]

    def finish(self) -> list[Block]:
        """What is still held, except for a lone record."""
        courses, self._courses = self._courses.values(), {}
        self.dropped += sum(len(course.trial) == 1 for course in courses)
        return [block for course in courses if len(course.trial) > 1 for block in course.held]

    def _sift(self, block: Block) -> list[Block]:
        if isinstance(block, Scan):  # each would look like a jump, and scans close no step
            return [block]
        course, latest_s = self._courses.setdefault(block.kind, _Course()), self._latest_s()
        if type(block) is Brightness:
            course.new_epoch_s = LEAP_S
        if not course.rows and len(block) > 2:
            first_s, second_s, third_s = block.time_s[:3]
            course.falls = first_s > second_s > third_s
            if second_s <= third_s < first_s - LEAP_S:
                block, self.dropped = block[1:], self.dropped + 1
        first_row, course.rows = course.rows, course.rows + len(block)
        before_s = course.newest_s if course.newest_s > -inf else block.time_s[0]
        gaps_s = np.diff(block.time_s, prepend=before_s)
        if course.falls or np.isnan(gaps_s).any():  # the pipeline sorts, and a port stamps
            return [block]
        is_steady = len(block) > 1 and gaps_s.min() >= 0 and gaps_s.max() <= LEAP_S
        if is_steady and not course.trial and block.time_s[-1] <= latest_s:
            course.newest_s, course.gap_s = float(block.time_s[-1]), float(gaps_s[-1])
            return [block]

        held, held_rows = course.held, len(course.trial)
        times_s = enumerate(block.time_s.tolist(), first_row)
        passed = np.array([r for row, t in times_s for r in course.step(row, t, latest_s)], int)
        on_trial = np.array([row for row, _ in course.trial], int)
        self.dropped += held_rows + len(block) - len(passed) - len(on_trial)

        def parts(rows: Integers) -> list[Block]:
            rows = rows - first_row
            own = rows[rows >= 0]
            runs = np.split(own, np.flatnonzero(np.diff(block.time_s[own]) < 0) + 1)
            return [*(held if (rows < 0).any() else ()), *(block[run] for run in runs)]

        course.held = [part for part in parts(on_trial) if len(part)]
        return parts(passed)
