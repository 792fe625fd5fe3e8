"""The time that the daemon goes by, which does not follow the PC's clock blindly."""

import time
from math import inf

from edged.config import Config
from edged_drivers.driver import Clock

AHEAD_S = 600  # a record stamped further ahead than this has a wrong time
AGREE_S = 300
_STEP_S = 60  # smaller corrections are simply followed
_YEAR_2025_S = 1_735_689_600  # a PC that says earlier has not been set


class StationClock:
    """The PC's time at the start, carried on by the monotonic clock.

    When the PC's clock steps, either it was wrong or it is now. An instrument's own stamps decide:
    the step is taken once they agree with the PC again.
    """

    def __init__(
        self, last_known_s: float, pc: Clock = time.time, steady: Clock = time.monotonic
    ) -> None:
        self.steps = 0
        self._pc, self._steady = pc, steady
        self._not_before_s = max(last_known_s - AGREE_S, _YEAR_2025_S)
        self._offset_s = pc() - steady()
        self._pc_offset_s = 0.0
        self.is_trusted = pc is steady or pc() >= self._not_before_s

    def now_s(self) -> float:
        return self._steady() + self._offset_s

    def latest_s(self) -> float:
        """The latest stamp that can be believed."""
        return self.now_s() + AHEAD_S if self.is_trusted else inf

    @property
    def is_set(self) -> bool:
        return self.is_trusted or self._pc() > _YEAR_2025_S

    def pc_s(self) -> float:
        return self._pc()

    def pc_offset_s(self) -> float:
        return self._pc() - self.now_s()

    def check(self, stamp_s: float | None = None) -> bool:
        """Compare with the PC, and with a stamp that has just arrived. True if a step is taken."""
        pc_s, offset_s = self._pc(), self.pc_offset_s()
        self.steps += abs(offset_s - self._pc_offset_s) > _STEP_S
        is_confirmed = stamp_s is not None and abs(stamp_s - pc_s) < AGREE_S and pc_s > _YEAR_2025_S
        # A file that arrives late confirms a step too, if only the new time allows its stamps.
        is_confirmed |= stamp_s is not None and self.latest_s() < stamp_s < pc_s + AGREE_S
        if self.is_trusted:
            is_taken = is_confirmed and abs(offset_s) > _STEP_S
        else:
            is_taken = self.is_trusted = is_confirmed or pc_s >= self._not_before_s
        if is_taken or abs(offset_s) <= _STEP_S or not self.is_trusted:
            self._offset_s, offset_s = self._offset_s + offset_s, 0.0
        self._pc_offset_s = offset_s
        return is_taken


def station_clock(config: Config, last_known_s: float = -inf) -> StationClock:
    if config.simulated_clock:
        now_s = config.simulated_clock.now_s
        return StationClock(-inf, now_s, now_s)
    return StationClock(last_known_s)
