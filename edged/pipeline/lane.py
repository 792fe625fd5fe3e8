"""One instrument's samples of one input, held until their period may close."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from edged.science.recent import Recent
from edged_drivers.blocks import Block
from edged_drivers.transports.overlaps import overlap


@dataclass
class Lane:
    samples: Recent[Any] = field(default_factory=Recent)
    steps: Recent[Any] = field(default_factory=Recent)  # that wait for the radiometer's
    closed_s: float = -inf  # older samples are no longer taken
    newest_s: float = -inf

    def hold(self, block: Block) -> None:
        """What is older than `closed_s` is dropped, and so is what the held samples cover."""
        fresh = block.time_s >= self.closed_s
        if block.time_s.min() <= self.newest_s and fresh.any() and (held := self.samples.joined()):
            fresh &= ~np.logical_or(*overlap(held, block))
        self.samples.add(block if fresh.all() else block[fresh])
        self.newest_s = max(self.newest_s, float(block.time_s.max()))

    def close(self, until_s: float, length_s: float) -> Any:
        """Closes the whole periods before `until_s`, and gives their samples, or None."""
        if until_s == -inf or until_s < self.closed_s + length_s:
            return None
        self.closed_s = until_s // length_s * length_s
        return self.samples.take_before(self.closed_s)
