"""A station's past messages: from the store, and from the archive for what has left the store."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from edged.outputs import archive
from edged.outputs.archive_layout import Day
from edged.outputs.identity import Identity
from edged.outputs.messages import Message, messages, rows_of
from edged.products import all_products
from edged.science.days import DAY_S, day_of
from edged.store.layout import FILE_NAME
from edged.store.reader import StoreReader


class History:
    """Open it for one job. Either the store or the archive may be absent."""

    def __init__(self, data_dir: Path, identity: Identity) -> None:
        self._data_dir = data_dir
        self._folder = data_dir / archive.FOLDER
        self._identity = identity
        self._exit = ExitStack()
        self._files: dict[float, Day | None] = {}
        self.store: StoreReader | None = None

    def __enter__(self) -> Self:
        if (self._data_dir / FILE_NAME).exists():
            self.store = self._exit.enter_context(StoreReader(self._data_dir))
        return self

    def __exit__(self, *_error: object) -> None:
        self._exit.close()

    def days(self) -> list[float]:
        stored = self.store.days() if self.store else []
        return sorted({*stored, *archive.archived_days(self._folder, self._identity.id)})

    def day(self, day_s: float) -> Day:
        """Everything of one day, input steps included."""
        day = Day(self._identity, day_s, {}, [])
        if self.store:
            day = archive.stored_day(self.store, self._identity, day_s)
        archived = self._archived(day_s)
        return archive.merged(archived, day) if archived else day

    def messages(self, product: str, start_s: float, end_s: float) -> list[Message]:
        """Those with start_s < time <= end_s, oldest first. Meant for a day or two at a time."""
        found = self.store.messages(product, start_s, end_s) if self.store else []
        stored_s = [message.time_s for message in found]
        for day in self._archived_between(start_s, end_s):
            for piece in day.results.get(product, ()):
                wanted = (piece.time_s > start_s) & (piece.time_s <= end_s)
                rest = rows_of(piece, wanted & ~np.isin(piece.time_s, stored_s))
                found += messages(self._identity.id, all_products()[product], rest)
        return sorted(found, key=lambda message: message.time_s)

    def _archived_between(self, start_s: float, end_s: float) -> Iterator[Day]:
        day_s = day_of(end_s)
        while day_s + DAY_S > start_s:
            if day := self._archived(day_s):
                yield day
            day_s -= DAY_S

    def _archived(self, day_s: float) -> Day | None:
        if day_s not in self._files:
            if len(self._files) > 2:  # a long export must not hold every day
                del self._files[next(iter(self._files))]
            path = archive.day_path(self._folder, self._identity.id, day_s)
            self._files[day_s] = archive.read_day(path) if path.exists() else None
        return self._files[day_s]
