"""Tells an instrument's new records from copies, and from those that contradict the stored ones."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from edged.store import records
from edged.store.packing import pack
from edged.store.samples import Samples
from edged.store.writer import StoreError
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast
from edged_drivers.transports.overlaps import overlap

_AROUND_S = 120  # of stored records, to know the instrument's pace
_FOLLOWS_ON_S = 1800


@dataclass(frozen=True)
class Sorted:
    new: Block
    contradicting: Block


class Arrivals:
    def __init__(self, name: str, samples: Samples, unsaved: list[tuple[str, Block]]) -> None:
        self._name, self._samples, self._unsaved = name, samples, unsaved
        self._newest_s: dict[str, float] = {}  # by kind
        self._repeating_s = (inf, -inf)  # the times that a clock which was set back has repeated

    def forget(self) -> None:
        """The store has changed in another way."""
        self._newest_s.clear()

    def sort(self, block: Block) -> Sorted:
        if isinstance(block, Forecast):
            held = self._held(block)
            is_known = held and pack(records.merged([*held, block])) == pack(records.merged(held))
            return Sorted(block[:0] if is_known else block, block[:0])
        block, newest_s = block.in_time_order(), self._newest(block.kind)
        self._newest_s[block.kind] = max(newest_s, float(block.time_s[-1]))
        if block.time_s[0] > newest_s:
            return Sorted(block, block[:0])
        by_axes = defaultdict(list)
        for part in self._held(block):
            by_axes[records.axes_checksum(part)].append(part)
        copies, others = np.zeros((2, len(block)), bool)
        for parts in by_axes.values():
            same, different = overlap(records.merged(parts), block)
            copies, others = copies | same, others | different
        if others.any():
            self._repeating_s = block.time_s[others][0], block.time_s[others][-1]
        # What such a clock stamps into the first record's pauses is as wrong as the rest.
        first_s, last_s = self._repeating_s
        others |= (block.time_s >= first_s) & (
            block.time_s <= min(last_s + _FOLLOWS_ON_S, newest_s)
        )
        return Sorted(block[~copies & ~others], block[others & ~copies])

    def _newest(self, kind: str) -> float:
        if kind not in self._newest_s:
            with suppress(StoreError):  # the store itself keeps a record only once
                self._newest_s[kind] = self._samples.newest_s(self._name, kind)
        return self._newest_s.get(kind, -inf)

    def _held(self, block: Block) -> list[Block]:
        start_s, end_s = block.time_s.min() - _AROUND_S, block.time_s.max() + _AROUND_S
        stored = []
        with suppress(StoreError):
            stored = self._samples.between(start_s, end_s, self._name, block.kind)
        return [
            part
            for name, part in (*stored, *self._unsaved)
            if name == self._name and part.kind == block.kind
        ]
