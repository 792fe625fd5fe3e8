"""Reads one file, whole or as it grows, in whichever format its contents show."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import BinaryIO, TypeVar

from edged_drivers.blocks import Block
from edged_drivers.driver import (
    HEAD_BYTES,
    Clock,
    Decoder,
    FileFormat,
    Format,
    Origin,
    StreamFormat,
    damage_in,
)
from edged_drivers.errors import DriverError, Incomplete, OtherFormat
from edged_drivers.transports.time_jumps import TimeJumpFilter

CHUNK_BYTES = 1 << 20
MAX_WHOLE_FILE_BYTES = 2_000_000_000
_TAIL_BYTES = 64

T = TypeVar("T")


class UnknownFormat(DriverError):
    """No driver recognises the file."""


class FileReader:
    """Opens, reads and closes at every call, so that it holds no lock on a Windows share."""

    def __init__(
        self,
        path: Path,
        formats: Mapping[Format, Origin],
        likely: Format | None = None,
        latest_s: Clock = lambda: inf,
    ) -> None:
        self.path = path
        self.format = likely  # tried first: netCDF formats can be told apart only by opening
        self.next_s = inf  # no record that is waiting is older; inf if none is waiting
        self.newest_s = -inf
        self.offset = 0
        self.tail_crc = 0  # of the bytes before `offset`: tells a replaced file from a grown one
        self._formats, self._latest_s = formats, latest_s
        self._decoder: Decoder | None = None
        self._leaps = TimeJumpFilter(self._latest_s)
        self._whole_damage = self._damage_reported = 0

    def look(self) -> None:
        """Recognise a new or changed file, and set `next_s`. Delivers nothing."""
        with self.path.open("rb") as file:
            if self.offset and _tail_crc(file, self.offset) != self.tail_crc:
                self.offset, self._decoder, self.format = 0, None, None
            if self.offset and self._decoder:
                self.next_s = max(self.newest_s, 0.0)
                return
            file.seek(0)
            head = file.read(HEAD_BYTES)
            if isinstance(found := self._candidates(head)[0], StreamFormat):
                self.format = found
                first_s = _first_stream_time_s(found.decoder(self._origin(found)), head, file)
            else:
                first_s = self._whole(file, _first_whole_time_s)
            self.next_s = max(first_s, self.newest_s) if self.offset else first_s

    def read(self) -> list[Block]:
        """The next piece of what `look` found."""
        first_s, self.next_s = self.next_s, inf
        with self.path.open("rb") as file:
            if isinstance(self.format, StreamFormat):
                blocks = self._read_stream(self.format, file)
                self.newest_s = first_s if self.newest_s == -inf else self.newest_s
            else:
                decoded = self._whole(file, _decode_whole)
                self._leaps, self._whole_damage = TimeJumpFilter(self._latest_s), damage_in(decoded)
                blocks = self._leaps.sift(decoded) + self._leaps.finish()
                # A file that was written again repeats what it held before.
                if any(len(block) and block.time_s.max() >= self.newest_s for block in blocks):
                    blocks = [since(block, self.newest_s) for block in blocks]
        blocks = [block for block in blocks if len(block)]
        if blocks:
            self.newest_s = min(float(block.time_s[-1]) for block in blocks)
        if self.next_s < inf:
            self.next_s = max(self.newest_s, 0.0)
        return blocks

    def finish(self) -> list[Block]:
        """The file will not grow: its last records, or Incomplete if it was cut off."""
        if not isinstance(self.format, StreamFormat):
            return []
        with self.path.open("rb") as file:
            decoder, self._decoder = self._resumed(self.format, file), None
        return self._leaps.sift(decoder.finish()) + self._leaps.finish()

    def decode_all(self) -> tuple[Format, list[Block], int]:
        """Every record as it stands. If the file is cut off, Incomplete carries those before."""
        with self.path.open("rb") as file:
            found = self._candidates(file.read(HEAD_BYTES))[0]
            if isinstance(found, FileFormat):
                decoded = self._whole(file, _decode_whole)
                return self.format or found, list(decoded), damage_in(decoded)
            self.format = found
            file.seek(0)
            decoder = found.decoder(self._origin(found))
            chunks = iter(partial(file.read, CHUNK_BYTES), b"")
            blocks = [block for chunk in chunks for block in decoder.feed(chunk)]
            try:
                return found, [*blocks, *decoder.finish()], decoder.damaged
            except Incomplete as error:
                error.blocks = blocks
                raise

    def new_damage(self) -> int:
        """Damaged records since the last call."""
        total = self._leaps.dropped + (
            self._decoder.damaged if self._decoder else self._whole_damage
        )
        new, self._damage_reported = max(total - self._damage_reported, 0), total
        return new

    def _resumed(self, found: StreamFormat, file: BinaryIO) -> Decoder:
        """A decoder's state is not stored: the bytes that were already used bring it back."""
        if self._decoder is None:
            self._decoder, self._leaps = (
                found.decoder(self._origin(found)),
                TimeJumpFilter(self._latest_s),
            )
            while data := file.read(min(CHUNK_BYTES, self.offset - file.tell())):
                self._leaps.sift(self._decoder.feed(data))
            self.new_damage()
        return self._decoder

    def _read_stream(self, found: StreamFormat, file: BinaryIO) -> list[Block]:
        decoder = self._resumed(found, file)
        file.seek(self.offset)
        data = file.read(CHUNK_BYTES)
        blocks = self._leaps.sift(decoder.feed(data))
        self.offset += len(data)
        self.tail_crc = _tail_crc(file, self.offset)
        self.next_s = 0.0 if len(data) == CHUNK_BYTES else inf
        return blocks

    def _candidates(self, head: bytes) -> list[Format]:
        if not head.strip(b"\0"):  # a copy may set the size first
            raise Incomplete("it starts with nothing but zeros" if head else "it is empty")
        candidates = [found for found in self._formats if found.recognises(head)]
        if not candidates:
            raise UnknownFormat(f"it is in no known format (it starts with {head[:12]!r})")
        return sorted(candidates, key=lambda found: found is not self.format)

    def _whole(self, file: BinaryIO, use: Callable[[FileFormat, bytes, Origin], T]) -> T:
        if (size := file.seek(0, 2)) > MAX_WHOLE_FILE_BYTES:
            raise DriverError(f"it has {size:,} bytes, over the limit of {MAX_WHOLE_FILE_BYTES:,}")
        file.seek(0)
        try:
            data = file.read(size)
        except MemoryError:
            raise DriverError(f"its {size:,} bytes do not fit into this PC's memory") from None
        for found in self._candidates(data[:HEAD_BYTES]):
            if isinstance(found, FileFormat):
                try:
                    self.format = found
                    return use(found, data, self._origin(found))
                except OtherFormat:
                    self.format = None
        raise UnknownFormat("its contents are in no known format")

    def _origin(self, found: Format) -> Origin:
        return replace(self._formats[found], file_name=self.path.name)


def since(block: Block, start_s: float) -> Block:
    kept = block.time_s >= start_s
    return block if kept.all() else block[kept]


def decode_file(
    path: Path, formats: Sequence[Format], origin: Origin
) -> tuple[Format, list[Block], int]:
    """A file's format, every record as it stands there, and the count of damaged ones."""
    return FileReader(path, dict.fromkeys(formats, origin)).decode_all()


def _tail_crc(file: BinaryIO, offset: int) -> int:
    start = file.seek(max(offset - _TAIL_BYTES, 0))
    return zlib.crc32(file.read(offset - start))


def _decode_whole(found: FileFormat, data: bytes, origin: Origin) -> Sequence[Block]:
    return found.decode(data, origin)


def _first_whole_time_s(found: FileFormat, data: bytes, origin: Origin) -> float:
    if found.first_time_s:
        return found.first_time_s(data, origin)
    return earliest_s(found.decode(data, origin))


def _first_stream_time_s(decoder: Decoder, head: bytes, file: BinaryIO) -> float:
    """Reads only as far as records that rise in time: a table may have its newest on top."""
    first_s, data = inf, head
    while data:
        blocks = [block for block in decoder.feed(data) if len(block)]
        first_s = min(first_s, earliest_s(blocks))
        if any(block.time_s[-1] > block.time_s[len(block) // 2] for block in blocks):
            return first_s
        data = file.read(8 * HEAD_BYTES)
    return earliest_s(decoder.finish()) if first_s == inf else first_s


def earliest_s(blocks: Sequence[Block]) -> float:
    times_s = (block.time_s[block.time_s > 0] for block in blocks)
    return min((float(time_s.min()) for time_s in times_s if len(time_s)), default=inf)
