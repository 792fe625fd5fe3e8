"""A station's past messages: from the store, and from the archive for what has left the store."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from edged.archive import folder as archive
from edged.archive.layout import Day
from edged.archive.reader import one_product, times_by_product
from edged.identity import Identity
from edged.messages.encoding import Message, messages
from edged.products import all_products
from edged.products.product import Product, rows_of
from edged.science.days import DAY_S, day_of
from edged.store.layout import FILE_NAME
from edged.store.reader import StoreReader
from edged_drivers.blocks import Floats


class History:
    """Open it for one job. Either the store or the archive may be absent."""

    def __init__(self, data_dir: Path, identity: Identity, folder: Path | None = None) -> None:
        """`folder` has the daily files, if they are not in the station's own archive."""
        self._data_dir = data_dir
        self._folder = folder or data_dir / archive.FOLDER
        self._identity = identity
        self._exit = ExitStack()
        self._times_s: dict[float, dict[str, Floats]] = {}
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
        path = self._path(day_s)
        return archive.merged(archive.read_day(path), day) if path.exists() else day

    def messages(self, product: str, start_s: float, end_s: float) -> list[Message]:
        """Those with start_s < time <= end_s, oldest first. Meant for a day or two at a time."""
        found = self.store.messages(product, start_s, end_s) if self.store else []
        found += self._not_among(found, product, start_s, end_s)
        return sorted(found, key=lambda message: message.time_s)

    def archived_only(self, product: str, start_s: float, end_s: float) -> list[Message]:
        """Those that have left the store."""
        stored = self.store.messages(product, start_s, end_s) if self.store else []
        return self._not_among(stored, product, start_s, end_s)

    def _not_among(
        self, stored: list[Message], product: str, start_s: float, end_s: float
    ) -> list[Message]:
        found: list[Message] = []
        stored_s = [message.time_s for message in stored]
        day_s = day_of(end_s)
        while day_s + DAY_S > start_s:
            time_s = self._archived_times_s(day_s).get(product, np.empty(0))
            wanted_s = np.setdiff1d(time_s[(time_s > start_s) & (time_s <= end_s)], stored_s)
            if len(wanted_s):
                found += self._archived(day_s, all_products()[product], wanted_s)
            day_s -= DAY_S
        return found

    def _archived_times_s(self, day_s: float) -> dict[str, Floats]:
        """Usually the store has them all, and then no more of the file need be read."""
        if day_s not in self._times_s and self._path(day_s).exists():
            if len(self._times_s) > 2:  # a long export must not hold every day
                del self._times_s[next(iter(self._times_s))]
            self._times_s[day_s] = archive.read(self._path(day_s), times_by_product)
        return self._times_s.get(day_s, {})

    def _archived(self, day_s: float, product: Product, time_s: Floats) -> Iterator[Message]:
        for piece in archive.read(self._path(day_s), one_product, product.name):
            wanted = rows_of(piece, np.isin(piece.time_s, time_s))
            yield from messages(self._identity.id, product, wanted)

    def _path(self, day_s: float) -> Path:
        return archive.day_path(self._folder, self._identity.id, day_s)
