"""All that the pipeline remembers, in one place, so that it can be stored and resumed."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf
from typing import Any, TypeVar

from edged_drivers.blocks import Block

B = TypeVar("B", bound=Block)

_MOST_BLOCKS = 1000


@dataclass
class Memory:
    """The keys are stored: renaming one needs a migration."""

    blocks: defaultdict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    times_s: defaultdict[str, float] = field(default_factory=lambda: defaultdict(lambda: -inf))

    def recall(self, key: str, kind: type[B]) -> B | None:
        """A key's blocks as one; None if there are no records."""
        return kind.join(blocks) if (blocks := self.blocks[key]) else None

    def add(self, key: str, block: Block) -> None:
        if len(block):
            self.blocks[key].append(block)
        if len(self.blocks[key]) > _MOST_BLOCKS:  # as when an instrument's clock stands still
            self.blocks[key] = [block.join(self.blocks[key]).in_time_order()]

    def keep_after(self, key: str, start_s: float) -> None:
        """Forget the records up to `start_s`, of blocks in time order."""
        blocks = self.blocks[key]
        if blocks and blocks[0].time_s[0] <= start_s:
            kept = blocks[0].join(blocks)
            kept = kept[kept.time_s > start_s]  # a copy, which frees the rest
            self.blocks[key] = [kept] if len(kept) else []

    def forget_after(self, now_s: float) -> None:
        """Forget what was stamped by a clock that turned out to be far ahead."""
        for key, blocks in self.blocks.items():
            kept = [block[block.time_s <= now_s] for block in blocks]
            self.blocks[key] = [block for block in kept if len(block)]
        for key in [key for key, time_s in self.times_s.items() if time_s > now_s]:
            del self.times_s[key]
