"""Recorded files of any format, fed to a pipeline in the order of their records' times."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from edged.archive.reader import ARCHIVE
from edged.identity import origin_at
from edged.pipeline.streams import Feed, Streams
from edged.replay.parts import in_processes
from edged.science.channels import ChannelMismatch
from edged.science.site import Site
from edged_drivers.blocks import Block
from edged_drivers.driver import Format, Origin, Settings
from edged_drivers.errors import DriverError, PassedOver, plainly
from edged_drivers.registry import driver_names, load_driver
from edged_drivers.samples import Radar
from edged_drivers.stamps import believable
from edged_drivers.transports.files import FileReader, since
from edged_drivers.transports.merge import FileQueue
from edged_drivers.transports.overlaps import OneSource
from edged_drivers.transports.watch import Watcher

if TYPE_CHECKING:
    from edged.config import Instrument

log = logging.getLogger(__name__)

_FILES_FOR_A_PROCESS = 1000  # fewer are looked at before another has started

_Owner = tuple[Feed, Sequence[Format], Origin]


class _Fate(NamedTuple):
    word: str
    text: str
    level: int


class Recordings:
    """A bad file is logged by name and cause, and costs only itself.

    A file belongs to the configured instrument in whose folder it lies, else to the first whose
    driver reads it, else to an instrument named after its driver.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        site: Site,
        instruments: Sequence["Instrument"] = (),
        timezone: ZoneInfo | None = None,
        progress: Callable[[str], None] = lambda _text: None,
        jobs: int = 1,
    ) -> None:
        self.counts: Counter[str] = Counter()  # of files, by what became of them
        self._progress = progress
        self._queue = FileQueue()
        self._feed_of: dict[FileReader, Feed] = {}
        self._background: set[FileReader] = set()
        self._source = OneSource()
        self._span_s = self._reported_s = (-inf, inf)
        self._start_s: dict[FileReader, float] = {}
        self.newest_s = -inf  # of the records so far, but for the background's

        def origin(settings: Settings) -> Origin:
            zoned = replace(settings, timezone=timezone or settings.timezone)
            return origin_at(site, zoned)

        owners: list[_Owner] = [(Feed("archive", (), 0), (ARCHIVE,), origin(Settings()))]
        owners += [
            (Feed.of(each), each.driver.formats, origin(each.settings)) for each in instruments
        ]
        for name in driver_names():
            driver = load_driver(name)
            owners.append((Feed(f"({name})", driver.kinds, 0), driver.formats, origin(Settings())))
        self._owners = owners
        self._look_at(self._files_in(paths), jobs)
        self._start_s = {reader: reader.next_s for reader in self._feed_of}
        self.first_s = min(self._start_s.values(), default=inf)
        self.last_start_s = max(self._start_s.values(), default=-inf)

    @property
    def feeds(self) -> list[Feed]:
        used = set(self._feed_of.values())
        return [feed for feed, _, _ in self._owners if feed in used]

    @property
    def has_more(self) -> bool:
        """But for the background."""
        return not self._feed_of.keys() <= self._background

    @property
    def has_background(self) -> bool:
        return bool(self._background)

    def add_background(self, paths: Iterable[Path]) -> None:
        """Archive files that supply what came before the recordings, and what they lack."""
        feed, formats, origin = self._owners[0]
        for path in paths:
            reader = FileReader(path, dict.fromkeys(formats, origin))
            with suppress(DriverError, OSError):  # writing that day will name it
                reader.look()
                self._feed_of[reader] = feed
                self._background.add(reader)

    def keep_to(self, start_s: float, end_s: float) -> None:
        """Only records in that span are read. A file ends where the second after it starts."""
        self._span_s, earlier = (start_s, end_s), Counter[object]()
        for reader in sorted(self._feed_of, key=lambda reader: -reader.next_s):
            series = reader.format, re.sub(r"\d", "", reader.path.name)
            earlier[series] += reader.next_s < start_s
            if reader.next_s > end_s or earlier[series] > 2:
                del self._feed_of[reader]

    def report_only(self, start_s: float, end_s: float) -> None:
        """The files that start at other times are counted and named by another process."""
        if start_s > -inf:
            self._progress = lambda _text: None
        self._reported_s, self.counts = (start_s, end_s), Counter()

    def feed(self, add: Callable[[str, Block], None], streams: Streams) -> Iterator[None]:
        """Pauses after each few hours of data, and after the end, for the caller to advance."""
        files = len(self._feed_of)
        for reader in self._feed_of:
            self._queue.add(reader)
        while self._feed_of:
            for reader in self._queue.batch(hours=12):
                self._read(reader, add)
            if self._feed_of:
                for feed in streams.feeds:
                    streams.note_read(feed.name, self._queue.waiting_from_s)
            else:
                streams.end()
                self._source = OneSource()  # frees the records that it remembers
            yield
            self._progress(f"Read {files - len(self._feed_of):,} of {files:,} files")

    def _files_in(self, paths: Iterable[Path]) -> list[Path]:
        files: list[Path] = []
        for path in paths:
            watcher = Watcher(path)
            files += map(Path, watcher.new_files()) if path.is_dir() else [path]
            for error in watcher.unreadable.values():
                log.warning("%s", plainly(error))
                self.counts["unreadable folder"] += 1
        return list(dict.fromkeys(files))

    def _look_at(self, paths: list[Path], jobs: int) -> None:
        owners, jobs = self._owners, min(jobs, 1 + len(paths) // _FILES_FOR_A_PROCESS)
        homes = [origin.settings.path and origin.settings.path.resolve() for _, _, origin in owners]
        claims_of = cache(lambda at_home: _claims(owners, at_home))
        claims = [
            claims_of(tuple(bool(home and path.resolve().is_relative_to(home)) for home in homes))
            for path in paths
        ]
        formats = [found for _, own, _ in owners for found in own]
        number_of = {id(found): number for number, found in enumerate(formats)}

        def look(first: int) -> dict[int, tuple[int, float] | _Fate]:
            """For a share of the files: the number of the format, and the first time."""
            seen: dict[int, tuple[int, float] | _Fate] = {}
            latest: dict[str, Format | None] = {}
            for at in range(first, len(paths), jobs):
                reader = FileReader(paths[at], claims[at][0], likely=latest.get(paths[at].suffix))
                try:
                    reader.look()
                    latest[paths[at].suffix] = reader.format
                    if reader.next_s == inf:
                        raise PassedOver("it holds no records with a time")
                    seen[at] = number_of[id(reader.format)], reader.next_s
                except Exception as error:
                    seen[at] = _fate_of(error)
                if not first:
                    self._progress(f"Looked at {at + 1:,} of {len(paths):,} files")
            return seen

        shares = in_processes([partial(look, first) for first in range(jobs)])
        for at, (path, (origins, feeds)) in enumerate(zip(paths, claims, strict=True)):
            reader = FileReader(path, origins)
            if isinstance(seen := shares[at % jobs][at], _Fate):
                self._report(reader, *seen)
            else:
                reader.format, reader.next_s = formats[seen[0]], seen[1]
                self._feed_of[reader] = feeds[reader.format]

    def _read(self, reader: FileReader, add: Callable[[str, Block], None]) -> None:
        try:
            self._add(reader, reader.read(), add)
            if damaged := reader.new_damage():
                self._report(reader, None, f"skipped damage or wrong stamps, {damaged} times")
            if reader.next_s == inf:
                self._add(reader, reader.finish(), add)
            if reader.next_s > self._span_s[1] or reader.next_s == inf:
                self._report(reader, "read")
                reader.next_s = inf
        except Exception as error:
            self._report(reader, *_fate_of(error))
            reader.next_s = inf
        if reader.next_s == inf:
            del self._feed_of[reader]
            self._start_s.pop(reader, None)

    def _add(
        self, reader: FileReader, blocks: list[Block], add: Callable[[str, Block], None]
    ) -> None:
        self._source.require(reader.path, blocks, self._feed_of[reader].name)
        for block in blocks:
            if isinstance(block, Radar) and not block.measured().any():
                self._report(reader, None, "off the zenith, or its transmitter is dead")
            if block := since(believable(block, self._span_s[1]), self._span_s[0]):
                add(self._feed_of[reader].name, block)
                if reader not in self._background:
                    self.newest_s = max(self.newest_s, float(block.time_s.max()))

    def _report(
        self, reader: FileReader, fate: str | None, text: str = "", level: int = logging.WARNING
    ) -> None:
        start_s, end_s = self._reported_s
        if reader not in self._background and start_s <= self._start_s.get(reader, start_s) < end_s:
            self.counts.update([fate] if fate else [])
            if text:
                log.log(level, "%s: %s", reader.path, text)


def _fate_of(error: Exception) -> _Fate:
    """A driver from another package may raise anything."""
    if isinstance(error, PassedOver):
        return _Fate("passed over", f"passed over: {error}", logging.DEBUG)
    word = "unfit" if isinstance(error, ChannelMismatch) else "bad"
    return _Fate(word, str(getattr(error, "strerror", None) or error), logging.WARNING)


def _claims(
    owners: Sequence[_Owner], at_home: Sequence[bool]
) -> tuple[dict[Format, Origin], dict[Format | None, Feed]]:
    """For each format, what a file would be read with and whose it would be."""
    origins: dict[Format, Origin] = {}
    feeds: dict[Format | None, Feed] = {}
    for feed, formats, origin in (*compress(owners, at_home), *owners):
        for found in formats:
            origins.setdefault(found, origin)
            feeds.setdefault(found, feed)
    return origins, feeds
