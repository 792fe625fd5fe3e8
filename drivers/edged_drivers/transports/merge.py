"""Reads many files in the order of their records' times."""

import heapq
from collections.abc import Iterator
from itertools import count
from math import inf

from edged_drivers.transports.files import FileReader


class FileQueue:
    """Files with something waiting, oldest first."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, FileReader]] = []
        self._arrival = count()

    @property
    def waiting_from_s(self) -> float:
        return self._heap[0][0] if self._heap else inf

    def add(self, reader: FileReader) -> None:
        if reader.next_s < inf:
            heapq.heappush(self._heap, (reader.next_s, next(self._arrival), reader))

    def batch(self, hours: float = 6) -> Iterator[FileReader]:
        """The files to read a piece of, in turn, for the next few hours of data.

        More hours spread the cost of a pass through the pipeline, and take more memory.
        """
        end_s = self.waiting_from_s + hours * 3600
        while self.waiting_from_s < end_s:
            reader = heapq.heappop(self._heap)[2]
            yield reader
            self.add(reader)
