"""Records of one kind that are remembered for a while."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from edged_drivers.blocks import Block

B = TypeVar("B", bound=Block)

_MOST_BLOCKS = 1000


@dataclass
class Recent(Generic[B]):
    """Held as the blocks that they came in, and joined only when they are asked for."""

    blocks: list[B] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.blocks)

    def add(self, block: B) -> None:
        if len(block):
            self.blocks.append(block)
        if len(self.blocks) > _MOST_BLOCKS:  # as when an instrument's clock stands still
            self.joined()

    def joined(self) -> B | None:
        """In time order. Of records with one stamp, the first that was added is kept."""
        if not self.blocks:
            return None
        self.blocks = [self.blocks[0].join(self.blocks).in_time_order()]
        return self.blocks[0]

    def take_before(self, end_s: float) -> B | None:
        """Gives the records with time < end_s, and forgets them."""
        if not (held := self.joined()) or held.time_s[0] >= end_s:
            return None
        count = int(np.searchsorted(held.time_s, end_s))
        self.blocks = []
        self.add(held[np.arange(count, len(held))])  # a copy, which frees the rest
        return held[:count]

    def keep_after(self, start_s: float) -> None:
        if self.blocks and self.blocks[0].time_s[0] <= start_s:
            self.take_before(np.nextafter(start_s, np.inf))
