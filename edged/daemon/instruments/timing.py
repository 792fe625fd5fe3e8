"""An instrument's stamps beside the station's clock: ahead of it, or steadily behind."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from edged.science.days import DAY_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast
from edged_drivers.stamps import believable

SHORTEST_LAG_S = 2700  # hourly files come sooner after their last record
_LONGEST_LAG_S = 13 * 3600  # no time zone is further west
_LAG_SPREAD_S = 900
_STEADY_AFTER_S = 60
_FOLLOWS_ON_S = 1800


@dataclass
class Timing:
    """It is stored, so that a restart lets no wrong stamp through."""

    ahead_s: dict[str, float] = field(default_factory=dict)  # by kind: the last stamp refused
    doubted_s: list[list[float]] = field(default_factory=list)  # start and end of steady lags
    # The lag that may turn out steady, when it was first seen, and its first stamp.
    lag: list[float] = field(default_factory=list)

    @property
    def is_lagging(self) -> bool:
        return bool(self.doubted_s) and self.doubted_s[-1][1] == inf

    def timely(self, block: Block, latest_s: float) -> Block:
        """Without records from the future, nor those that lead up to or follow on from them.

        Local time that is written as UTC is wrong also where it has since become the past. Records
        that are not joined to those are not affected.
        """
        if isinstance(block, Forecast):  # a run may start ahead
            return believable(block, latest_s + DAY_S)
        block = believable(block)
        if not len(block) or (block.kind not in self.ahead_s and block.time_s.max() <= latest_s):
            return block
        kept = np.ones(len(block), bool)
        breaks = np.flatnonzero(np.abs(np.diff(block.time_s)) > _FOLLOWS_ON_S) + 1
        for rows in np.split(np.arange(len(block)), breaks):
            first_s, last_s = block.time_s[rows].min(), float(block.time_s[rows].max())
            if last_s > latest_s or self.follows_on(block.kind, first_s):
                kept[rows], self.ahead_s[block.kind] = False, last_s
            else:
                self.ahead_s.pop(block.kind, None)
        return block[kept]

    def follows_on(self, kind: str, time_s: float) -> bool:
        return bool(0 <= time_s - self.ahead_s.get(kind, inf) <= _FOLLOWS_ON_S)

    def note_lag(self, first_s: float, last_s: float, now_s: float, allowed_s: float) -> bool:
        """Of records that have just come. True if the times in doubt have changed.

        A backlog's lag shrinks as it is read. Only a wrong clock or zone keeps pace with the PC.
        """
        lag_s = now_s - last_s
        if lag_s <= max(allowed_s, SHORTEST_LAG_S):
            self.lag = []
            if was_lagging := self.is_lagging:
                self.doubted_s[-1][1] = first_s
            return was_lagging
        if not self.lag or abs(lag_s - self.lag[0]) > _LAG_SPREAD_S:
            self.lag = [lag_s, now_s, first_s]
        usual_s, seen_s, start_s = self.lag
        is_steady = now_s - seen_s >= max(_STEADY_AFTER_S, 4 * abs(lag_s - usual_s))
        if is_steady and lag_s <= _LONGEST_LAG_S and not self.is_lagging:
            self.doubted_s = [*self.doubted_s[-99:], [start_s, inf]]
            return True
        return False
