"""When to run the pipeline again: soon after late data, and every few hours for a checkpoint."""

import time
from math import inf

from edged.daemon.rerun import SETTLING_S, SLICE_S

_QUIET_S = 0.3  # late files come in bursts
_LONGEST_BURST_S = 10.0
# An instrument that is always a little late must not keep a core busy.
_CPU_SHARE = 0.001
_MOST_CREDIT_S = 60.0


class RevisionTimer:
    def __init__(self) -> None:
        self.checkpoint_s = -inf  # the data time of the latest one
        self._newest_s = self._tried_s = -inf
        self._late_at: tuple[float, float] | None = None  # the first and the last late arrival
        self._credit_s, self._credited_at = _MOST_CREDIT_S, time.monotonic()

    def note_new(self, time_s: float, *, is_late: bool) -> None:
        self._newest_s = max(self._newest_s, time_s)
        if is_late or time_s < self.checkpoint_s:
            now = time.monotonic()
            self._late_at = (self._late_at[0] if self._late_at else now, now)
            self.checkpoint_s = min(self.checkpoint_s, time_s)

    def note_start(self) -> None:
        self._late_at, self._tried_s = None, self._newest_s

    def note_work(self, cpu_s: float) -> None:
        self._credit_s = max(self._credit_s - cpu_s, -_CPU_SHARE * 600)  # so ten minutes at most

    def is_due(self) -> bool:
        return self.wait_s() <= 0

    def wait_s(self) -> float:
        now = time.monotonic()
        earned_s = _CPU_SHARE * (now - self._credited_at)
        self._credit_s, self._credited_at = min(self._credit_s + earned_s, _MOST_CREDIT_S), now
        if self._late_at:
            first, last = self._late_at
            return max(
                min(last + _QUIET_S, first + _LONGEST_BURST_S) - now, -self._credit_s / _CPU_SHARE
            )
        slices = [
            (s - SETTLING_S) // SLICE_S if s > -inf else -inf
            for s in (self._newest_s, self._tried_s)
        ]
        return 0 if slices[0] > slices[1] else inf
