"""What a whole file gave, where some of its records may have been damaged."""

from collections.abc import Iterable, Sequence

from edged_drivers.blocks import Block


class Decoded(list[Block]):
    """A FileFormat's `decode` may return this in place of a plain list."""

    def __init__(self, blocks: Iterable[Block], damaged: int) -> None:
        super().__init__(blocks)
        self.damaged = damaged


def damage_in(blocks: Sequence[Block]) -> int:
    return blocks.damaged if isinstance(blocks, Decoded) else 0
