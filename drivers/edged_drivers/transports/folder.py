"""An instrument's folder as a source: reads files as they arrive and grow, and resumes."""

import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from pathlib import Path

from edged_drivers.blocks import Block
from edged_drivers.driver import (
    HEAD_BYTES,
    Clock,
    Delivery,
    FileFormat,
    Format,
    Origin,
    StreamFormat,
)
from edged_drivers.errors import Incomplete, PassedOver, plainly
from edged_drivers.isolation import thread_time_s
from edged_drivers.transports.files import FileReader, UnknownFormat, since
from edged_drivers.transports.merge import FileQueue
from edged_drivers.transports.overlaps import OneSource, SecondSource
from edged_drivers.transports.watch import Version, Watcher, version_of

LOOK_BACK_S = 86_400
_FLOOR = ""  # the position that holds the data time before which files are history
_REFUSED = "!"  # the one that holds the names of a second source's files
_LATE_S = 600  # a file that starts this long before the newest record is backlog
_PATIENCE = 16  # old files in a row, of one ending, after which the rest count as old unread
_WEIGHT_OF_OTHERS = 1 / 32  # in that count, of a file that is not this instrument's
_STILL_WRITTEN = 8
_STRADDLING = 2  # old files a format that are read in case they reach past the floor
_MAX_WITHOUT_RECORDS = 256
_DECODING_SHARE = 0.003  # of a core, for decoding a growing netCDF file again and again
_LONGEST_REST_S = 600.0
_SKIPPED = (
    "%s: a first start skips the records before %s UTC; "
    "`edged reprocess -c FILE --from DATE --to %s` takes them in"
)

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _File:
    reader: FileReader
    version: Version
    skip_before_s: float = -inf
    rests_until: float = 0.0  # on the monotonic clock


@dataclass
class _News:
    """What goes into the next Delivery."""

    blocks: list[Block] = field(default_factory=list)
    positions: dict[str, str | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    damaged: int = 0


class FolderSource:
    """`read` never waits, so the caller sleeps between polls.

    With no stored positions it starts LOOK_BACK_S before the newest record in the files.
    `latest_s` gives the latest believable stamp: a file from the future must not age the others.
    Files that come late are read up to `reach_s` back, between the new ones.
    """

    def __init__(
        self,
        root: Path,
        formats: Sequence[Format],
        origin: Origin,
        positions: Mapping[str, str],
        latest_s: Clock = lambda: inf,
        reach_s: float = LOOK_BACK_S,
    ) -> None:
        self._root, self._reach_s = root, reach_s
        self._formats = dict.fromkeys(formats, origin)
        self._stored = dict(positions)
        self._floor_s = float(self._stored.pop(_FLOOR)) if _FLOOR in positions else None
        self._source = OneSource(json.loads(self._stored.pop(_REFUSED, "[]")))
        self._latest_s = latest_s
        self._watcher = Watcher(root)
        self._queue, self._backlog = FileQueue(), FileQueue()
        self._files: dict[str, _File] = {}  # the recent ones
        self._done: dict[str, str] = {}  # the positions of the others within reach, by path
        self._newest_s = self._tidied_s = -inf
        self._has_polled = False
        self._named: set[str] = set()  # folders that cannot be read
        self._opened_ns = time.time_ns() - 3 * 10**9  # file times may be that coarse
        self._news = _News()

    @property
    def has_backlog(self) -> bool:
        """Late files are waiting. `waiting_from_s` leaves them out, so that nobody waits."""
        return self._backlog.waiting_from_s < inf

    def read(self) -> Delivery:
        self._news = news = _News()
        if self._queue.waiting_from_s == inf:
            self._tidy()
            self._poll()
        had_backlog = self.has_backlog
        for queue in (self._queue, self._backlog):
            for reader in queue.batch():
                if (file := self._files.get(str(reader.path))) and reader.next_s < inf:
                    self._read(file)
                else:  # it has gone meanwhile
                    reader.next_s = inf
        if had_backlog:  # its files must not push the live ones out of those watched most closely
            by_time = sorted(self._files.items(), key=lambda item: item[1].reader.newest_s)
            for path, file in by_time[-_STILL_WRITTEN:]:
                self._watcher.follow(path, file.version)
        return Delivery(
            blocks=news.blocks,
            waiting_from_s=self._queue.waiting_from_s,
            positions=news.positions,
            damaged=news.damaged,
            problems=news.problems,
        )

    def unused_columns(self) -> list[str]:
        """Of the newest file, if that is a table."""
        readers = [file.reader for file in list(self._files.values())]
        return max(readers, key=lambda reader: reader.newest_s).unused_columns() if readers else []

    def close(self) -> None:
        """No file stays open between reads."""

    def _poll(self) -> None:
        # New files are listed first, so that an old file's last records cannot come after them.
        new = [path for path in self._watcher.new_files() if path not in self._files]
        for path, version in self._watcher.changed_files():
            if version is None:
                self._forget(path)
            elif path in self._done:
                self._stored[self._key(path)] = self._done.pop(path)
                self._watcher.forget(path)
                new.append(path)
            elif time.monotonic() >= (file := self._files[path]).rests_until:
                file.version = version
                self._follow(file, self._look(file))
        unreadable = self._watcher.unreadable
        self._news.problems += [
            plainly(unreadable[path]) for path in unreadable.keys() - self._named
        ]
        self._named = set(unreadable)
        if new:
            self._admit(new)
        if new or self._floor_s is None:  # else it may be a share that is not mounted yet
            self._news.positions |= dict.fromkeys(self._stored)  # of files that have gone
            self._stored, self._has_polled = {}, True

    def _admit(self, paths: list[str]) -> None:
        versions = {}
        for path in paths:
            with suppress(FileNotFoundError):
                versions[path] = version_of(path)
        # In a folder that we found empty, files that were written since are news however many.
        # Older ones are history, as when a share is mounted late.
        is_news = all(changed_ns > self._opened_ns for _, changed_ns in versions.values())
        if self._floor_s is None and self._has_polled and is_news:
            self._floor_s = 0.0
            self._news.positions[_FLOOR] = "0.0"
        is_first = not self._has_polled or self._floor_s is None
        self._rest_those_done(versions)
        known_s = self._newest_s if self._newest_s > -inf else self._floor_s or 0.0
        since_s = self._floor_s if is_first else max(known_s - self._reach_s, 0.0)
        files = self._recent_among(versions, since_s)
        if is_first and self._source.forgive(f.reader.path for f in files if f.reader.format):
            self._news.positions[_REFUSED] = None
        if self._floor_s is None and files:
            self._floor_s = self._first_floor_s(files)
            self._news.positions[_FLOOR] = repr(since_s := self._floor_s)
            if any(_start_s(file) < since_s for file in files):
                until = datetime.fromtimestamp(since_s, UTC).strftime("%Y-%m-%dT%H:%M")
                log.warning(_SKIPPED, self._root, until, until)
        floor_s = since_s or 0.0
        late_s = min((s for file in files if (s := _start_s(file)) >= floor_s), default=inf)
        if self._floor_s and late_s < self._floor_s:  # so that a restart goes on with this backlog
            self._floor_s = late_s
            self._news.positions[_FLOOR] = repr(late_s)
        # An old file may reach past the floor if it starts last, or if it is still being written.
        changed_last = sorted(files, key=lambda file: file.version[1])[-_STILL_WRITTEN:]
        old: Counter[Format | None] = Counter()
        kept = []
        for file in sorted(files, key=lambda file: -_start_s(file)):
            is_old = _start_s(file) < floor_s
            old[file.reader.format] += is_old
            may_grow = file in changed_last and not isinstance(file.reader.format, FileFormat)
            if not is_old or may_grow or old[file.reader.format] <= _STRADDLING:
                kept.append(file)
        for file in reversed(kept):
            # What arrives later is passed on however old: its clock may have been put right.
            file.skip_before_s = floor_s if is_first else -inf
            self._stored.pop(self._key(file.reader.path), None)
            self._follow(file, True)

    def _rest_those_done(self, versions: dict[str, Version]) -> None:
        """Takes out the older files that are as they were last read, which need only watching."""
        known = []
        for path, version in versions.items() if self._stored else ():
            if stored := self._stored.get(self._key(path)):
                read_version, *_, newest_s = json.loads(stored)
                if read_version == list(version) and newest_s < self._latest_s():
                    known.append((newest_s, path))
        self._newest_s = max([self._newest_s, *(newest_s for newest_s, _ in known)])
        for newest_s, path in sorted(known)[:-_STILL_WRITTEN]:
            if newest_s < self._newest_s - LOOK_BACK_S:
                self._done[path] = self._stored.pop(self._key(path))
                self._watcher.follow(path, versions.pop(path))

    def _recent_among(self, versions: dict[str, Version], since_s: float | None) -> list[_File]:
        """Looks into files from the newest on, by time of change and by name, as either may lie."""
        files: dict[str, _File | None] = {}
        newest_s = -inf
        by_change = sorted(versions, key=lambda path: versions[path][1])
        for order in (by_change, sorted(versions)):
            old_in_a_row: defaultdict[str, float] = defaultdict(float)
            for path in reversed(order):
                ending = path.rpartition(".")[2] if "." in path[-8:] else ""
                if old_in_a_row[ending] >= _PATIENCE:
                    continue
                if path not in files:
                    files[path] = self._open(path, versions[path])
                start_s = _start_s(file) if (file := files[path]) else -inf
                newest_s = max(newest_s, start_s) if start_s < self._latest_s() else newest_s
                floor_s = newest_s - LOOK_BACK_S if since_s is None else since_s
                weight = 1 if file else _WEIGHT_OF_OTHERS
                old_in_a_row[ending] = 0 if start_s > floor_s else old_in_a_row[ending] + weight
        return [file for file in files.values() if file]

    def _first_floor_s(self, files: list[_File]) -> float:
        """From the file of each format that starts last."""
        believable = [file for file in files if _start_s(file) < self._latest_s()]
        last = {file.reader.format: file for file in sorted(believable, key=_start_s)}
        newest_s = -inf
        for file in last.values():
            reader = FileReader(file.reader.path, self._formats)
            with suppress(Exception):  # reported when it is read for good
                reader.look()
                while reader.next_s < inf:
                    reader.read()
            newest_s = max(newest_s, reader.newest_s)
        # Records that run on into the future show that the older ones are stamped wrongly too.
        return self._latest_s() if newest_s > self._latest_s() else max(newest_s - LOOK_BACK_S, 0.0)

    def _open(self, path: str, version: Version) -> _File | None:
        file = _File(FileReader(Path(path), self._formats, latest_s=self._latest_s), version)
        reader = file.reader
        if stored := self._stored.get(self._key(path)):
            read_version, name, reader.offset, reader.tail_crc, reader.newest_s = json.loads(stored)
            reader.format = next((found for found in self._formats if found.name == name), None)
            if read_version == list(version):
                return file
        return file if self._look(file) else None

    def _look(self, file: _File) -> bool:
        """Whether the file is worth following."""
        with self._reporting(file):
            try:
                file.reader.look()
            except PassedOver:
                return False
            except UnknownFormat as unknown:
                if "netCDF" in str(unknown):  # no log or note of a vendor's
                    log.warning("%s: %s", file.reader.path, unknown)
                # Vendors keep logs and other things in these folders. A short file may yet grow.
                return file.version[0] < HEAD_BYTES
        return True

    def _read(self, file: _File) -> None:
        reader, started = file.reader, thread_time_s()
        if isinstance(reader.format, StreamFormat) and not reader.offset:
            self._finish_the_one_before(reader)
        with self._reporting(file):
            is_again = isinstance(reader.format, FileFormat) and reader.newest_s > -inf
            self._deliver(file, reader.read())
            self._news.positions[self._key(reader.path)] = _position(file)
            self._watcher.follow(str(reader.path), file.version)
            if is_again:
                rest_s = (thread_time_s() - started) / _DECODING_SHARE
                file.rests_until = time.monotonic() + min(rest_s, _LONGEST_REST_S)

    def _finish_the_one_before(self, next_one: FileReader) -> None:
        """A last line may have no ending. It is known to be the last once the next file starts."""
        idle = [
            file
            for file in self._files.values()
            if file.reader.format is next_one.format
            and file.reader.next_s == inf
            and file.reader.newest_s <= next_one.next_s
        ]
        if idle:
            before = max(idle, key=lambda file: file.reader.newest_s)
            with self._reporting(before):
                self._deliver(before, before.reader.finish())

    def _deliver(self, file: _File, blocks: list[Block]) -> None:
        blocks = [since(block, file.skip_before_s) for block in blocks]
        try:
            self._source.require(file.reader.path, blocks)
        except SecondSource:
            self._news.positions[_REFUSED] = json.dumps(sorted(self._source.refused))
            raise
        self._news.blocks += blocks
        self._news.damaged += file.reader.new_damage()
        self._newest_s = max(self._newest_s, self._newest_in(blocks))

    @contextmanager
    def _reporting(self, file: _File) -> Iterator[None]:
        """A bad file costs only itself, and is tried again when it changes."""
        try:
            yield
        except Incomplete:
            pass
        except Exception as error:  # a driver from another package may raise anything
            self._news.problems.append(
                f"{file.reader.path}: {getattr(error, 'strerror', None) or error}"
            )
            if isinstance(error, OSError):  # as when a share is busy: no need to await a change
                file.version = (-1, -1)
                self._watcher.follow(str(file.reader.path), file.version)

    def _follow(self, file: _File, is_wanted: bool) -> None:
        path = str(file.reader.path)
        if not is_wanted:
            self._forget(path)
            return
        self._files[path] = file
        self._watcher.follow(path, file.version)
        # Only what is new to a running source can be late: after a pause, all goes by time.
        is_late = self._has_polled and file.reader.next_s < self._newest_s - _LATE_S
        (self._backlog if is_late and not self._is_live(file) else self._queue).add(file.reader)

    def _is_live(self, file: _File) -> bool:
        """Whether it goes on from its last records, as a growing file of hourly scans does."""
        return file.reader.offset > 0 and file.reader.next_s > self._newest_s - 2 * 3600

    def _tidy(self) -> None:
        """Once an hour of data: old files lose their readers, and those out of reach go."""
        if self._floor_s is None or self._newest_s < self._tidied_s + 3600 or self.has_backlog:
            return
        self._tidied_s = self._newest_s
        self._floor_s = max(self._floor_s, self._newest_s - self._reach_s)
        self._news.positions[_FLOOR] = repr(self._floor_s)
        by_format = defaultdict(list)
        for path, file in self._files.items():
            if file.reader.newest_s < self._newest_s - LOOK_BACK_S:
                by_format[file.reader.format if file.reader.newest_s > -inf else None].append(path)
        for found, paths in by_format.items():
            paths.sort(key=lambda path: self._files[path].reader.newest_s)
            for path in paths[: -(_STRADDLING if found else _MAX_WITHOUT_RECORDS)]:
                if not found or self._files[path].reader.newest_s < self._newest_s - self._reach_s:
                    self._forget(path)
                else:
                    self._done[path] = _position(self._files.pop(path))
        for path, position in list(self._done.items()):
            if json.loads(position)[-1] < self._newest_s - self._reach_s:
                self._forget(path)

    def _forget(self, path: str) -> None:
        self._watcher.forget(path)
        if self._files.pop(path, None) or self._done.pop(path, None):
            self._news.positions[self._key(path)] = None

    def _newest_in(self, blocks: Sequence[Block]) -> float:
        latest_s = self._latest_s()
        newest = (block.time_s.max(where=block.time_s < latest_s, initial=-inf) for block in blocks)
        return float(max(newest, default=-inf))

    def _key(self, path: str | Path) -> str:
        # A name need not be UTF-8, and the key must be.
        return ascii(str(Path(path).relative_to(self._root)))


def resuming_at(time_s: float) -> dict[str, str]:
    """Positions from which every record from that time on is read."""
    return {_FLOOR: repr(time_s)}


def is_ahead(positions: Mapping[str, str], now_s: float) -> bool:
    return float(positions.get(_FLOOR, 0)) > now_s + LOOK_BACK_S


def rewound(positions: Mapping[str, str], now_s: float) -> dict[str, str]:
    """Positions from which the recent files are read again, as after a clock was put right."""
    if _FLOOR not in positions:
        return {}
    return resuming_at(max(min(float(positions[_FLOOR]), now_s - 3600), now_s - LOOK_BACK_S))


def _position(file: _File) -> str:
    reader = file.reader
    read_version = file.version if reader.next_s == inf else None
    name = reader.format and reader.format.name
    return json.dumps([read_version, name, reader.offset, reader.tail_crc, reader.newest_s])


def _start_s(file: _File) -> float:
    """Where a file stands in time; inf if it has no records yet."""
    reader = file.reader
    return reader.newest_s if reader.next_s == inf and reader.newest_s > -inf else reader.next_s
