"""An instrument's folder as a source: reads files as they arrive and grow, and resumes."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from edged_drivers.blocks import Block
from edged_drivers.driver import (
    HEAD_BYTES,
    Clock,
    FileFormat,
    Format,
    Origin,
    Reading,
    StreamFormat,
)
from edged_drivers.errors import Incomplete, PassedOver
from edged_drivers.transports.files import FileReader, UnknownFormat, since
from edged_drivers.transports.merge import FileQueue
from edged_drivers.transports.watch import Version, Watcher, version_of

LOOK_BACK_S = 86_400
_FLOOR = ""  # the position that holds the data time before which files are history
_PATIENCE = 16  # old files in a row, of one ending, after which the rest count as old unread
_WEIGHT_OF_OTHERS = 1 / 32  # in that count, of a file that is not this instrument's
_STILL_WRITTEN = 8
_STRADDLING = 2  # old files a format that are read in case they reach past the floor
_MAX_WITHOUT_RECORDS = 256
_DECODING_SHARE = 0.003  # of a core, for decoding a growing netCDF file again and again
_LONGEST_REST_S = 600.0


@dataclass(eq=False)
class _File:
    reader: FileReader
    version: Version
    skip_before_s: float = -inf
    rests_until: float = 0.0  # on the monotonic clock


@dataclass
class _News:
    """What goes into the next Reading."""

    blocks: list[Block] = field(default_factory=list)
    positions: dict[str, str | None] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    damaged: int = 0


class FolderSource:
    """`read` never waits, so the caller sleeps between polls.

    With no stored positions it starts LOOK_BACK_S before the newest record in the files.
    `latest_s` gives the latest believable stamp: a file from the future must not age the others.
    """

    def __init__(
        self,
        root: Path,
        formats: Sequence[Format],
        origin: Origin,
        positions: Mapping[str, str],
        latest_s: Clock = lambda: inf,
    ) -> None:
        self._root = root
        self._formats = dict.fromkeys(formats, origin)
        self._stored = dict(positions)
        self._floor_s = float(self._stored.pop(_FLOOR)) if _FLOOR in positions else None
        self._latest_s = latest_s
        self._watcher = Watcher(root)
        self._queue = FileQueue()
        self._files: dict[str, _File] = {}
        self._newest_s = -inf
        self._has_polled = False
        self._opened_ns = time.time_ns() - 3 * 10**9  # file times may be that coarse
        self._news = _News()

    def read(self) -> Reading:
        self._news = news = _News()
        if self._queue.waiting_from_s == inf:
            self._raise_floor()
            self._poll()
        for reader in self._queue.batch():
            self._read(self._files[str(reader.path)])
        return Reading(
            blocks=news.blocks,
            waiting_from_s=self._queue.waiting_from_s,
            positions=news.positions,
            damaged=news.damaged,
            problems=news.problems,
        )

    def close(self) -> None:
        """No file stays open between reads."""

    def _poll(self) -> None:
        # New files are listed first, so that an old file's last records cannot come after them.
        new = [path for path in self._watcher.new_files() if path not in self._files]
        for path, version in self._watcher.changed_files():
            if version is None:
                self._forget(path)
            elif time.monotonic() >= (file := self._files[path]).rests_until:
                file.version = version
                self._follow(file, self._look(file))
        if new:
            self._admit(new)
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
        files = self._recent_among(versions)
        is_first = not self._has_polled or self._floor_s is None
        if self._floor_s is None and files:
            self._floor_s = self._first_floor_s(files)
            self._news.positions[_FLOOR] = repr(self._floor_s)
        floor_s = self._floor_s or 0.0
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
            self._stored.pop(self._key(file), None)
            self._follow(file, True)

    def _recent_among(self, versions: dict[str, Version]) -> list[_File]:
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
                floor_s = newest_s - LOOK_BACK_S if self._floor_s is None else self._floor_s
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
        if stored := self._stored.get(self._key(file)):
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
            except UnknownFormat:
                # Vendors keep logs and other things in these folders. A short file may yet grow.
                return file.version[0] < HEAD_BYTES
        return True

    def _read(self, file: _File) -> None:
        reader, started = file.reader, time.thread_time()
        if isinstance(reader.format, StreamFormat) and not reader.offset:
            self._finish_the_one_before(reader)
        with self._reporting(file):
            is_again = isinstance(reader.format, FileFormat) and reader.newest_s > -inf
            self._deliver(file, reader.read())
            read_version = file.version if reader.next_s == inf else None
            name = reader.format and reader.format.name
            position = [read_version, name, reader.offset, reader.tail_crc, reader.newest_s]
            self._news.positions[self._key(file)] = json.dumps(position)
            self._watcher.follow(str(reader.path), file.version)
            if is_again:
                rest_s = (time.thread_time() - started) / _DECODING_SHARE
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
        self._queue.add(file.reader)

    def _raise_floor(self) -> None:
        """Once an hour of data, forget the files that have become history."""
        if self._floor_s is None or self._newest_s - LOOK_BACK_S < self._floor_s + 3600:
            return
        self._floor_s = self._newest_s - LOOK_BACK_S
        self._news.positions[_FLOOR] = repr(self._floor_s)
        by_format = defaultdict(list)
        for path, file in self._files.items():
            if file.reader.newest_s < self._floor_s:
                by_format[file.reader.format if file.reader.newest_s > -inf else None].append(path)
        for found, paths in by_format.items():
            for path in paths[: -(_STRADDLING if found else _MAX_WITHOUT_RECORDS)]:
                self._forget(path)

    def _forget(self, path: str) -> None:
        self._watcher.forget(path)
        if file := self._files.pop(path, None):
            self._news.positions[self._key(file)] = None

    def _newest_in(self, blocks: Sequence[Block]) -> float:
        latest_s = self._latest_s()
        newest = (block.time_s.max(where=block.time_s < latest_s, initial=-inf) for block in blocks)
        return float(max(newest, default=-inf))

    def _key(self, file: _File) -> str:
        # A name need not be UTF-8, and the key must be.
        return ascii(str(file.reader.path.relative_to(self._root)))


def resuming_at(time_s: float) -> dict[str, str]:
    """Positions from which every record from that time on is read."""
    return {_FLOOR: repr(time_s)}


def is_ahead(positions: Mapping[str, str], now_s: float) -> bool:
    return float(positions.get(_FLOOR, 0)) > now_s + LOOK_BACK_S


def rewound(positions: Mapping[str, str], now_s: float) -> dict[str, str]:
    """Positions from which the recent files are read again, as after a clock was put right."""
    return resuming_at(min(float(positions[_FLOOR]), now_s - 3600)) if _FLOOR in positions else {}


def _start_s(file: _File) -> float:
    """Where a file stands in time; inf if it has no records yet."""
    reader = file.reader
    return reader.newest_s if reader.next_s == inf and reader.newest_s > -inf else reader.next_s
