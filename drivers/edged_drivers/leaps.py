"""Takes out a lone record that is stamped ahead of both its neighbours."""

from collections.abc import Sequence

import numpy as np

from edged_drivers.blocks import Block

LEAP_S = 300  # longer than the pause for a scan and a calibration
_SLOW_SOURCE_FACTOR = 10  # a source with long gaps leaps only at this many of them


class LeapFilter:
    """Data time is the clock, so one such record would close every step up to its stamp.

    A record that ends a block with a leap is held back until the next one shows which it is.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._recent_s: dict[str, list[float]] = {}
        self._held: dict[str, Block] = {}

    def sift(self, blocks: Sequence[Block]) -> list[Block]:
        sifted = [part for block in blocks if len(block) for part in self._sift(block)]
        return [block for block in sifted if len(block)]

    def _sift(self, block: Block) -> list[Block]:
        recent_s = self._recent_s.get(block.kind, [])
        held = [self._held.pop(block.kind)] if block.kind in self._held else []
        time_s = np.concatenate([recent_s, block.time_s])
        self._recent_s[block.kind] = time_s[-2:].tolist()
        gaps_s = np.diff(time_s)
        if not held and not (abs(gaps_s) > LEAP_S).any():
            return [block]

        lone = np.zeros(len(time_s), bool)
        lone[1:-1] = (gaps_s[:-1] > LEAP_S) & (gaps_s[1:] < -LEAP_S)
        lone[0] = not recent_s and len(gaps_s) > 1 and gaps_s[0] < -LEAP_S and gaps_s[1] >= 0
        if held and lone[len(recent_s) - 1]:
            held, self.dropped = [], self.dropped + 1
        keep = ~lone[len(recent_s) :]
        self.dropped += int((~keep).sum())
        if len(gaps_s) > 1 and gaps_s[-1] > max(LEAP_S, _SLOW_SOURCE_FACTOR * gaps_s[-2]):
            self._held[block.kind], keep[-1] = block[-1:], False
        return [*held, block[keep]]
