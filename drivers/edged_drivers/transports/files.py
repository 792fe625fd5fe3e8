"""Reads one file, whole or as it grows, in whichever format its contents show."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from math import inf
from pathlib import Path
from typing import BinaryIO, TypeVar, cast

from edged_drivers.blocks import Block
from edged_drivers.driver import (
    HEAD_BYTES,
    Clock,
    Decoded,
    Decoder,
    FileFormat,
    Format,
    Origin,
    StreamFormat,
    damage_in,
)
from edged_drivers.errors import DriverError, Incomplete, OtherFormat
from edged_drivers.isolation import CPU_LIMIT_S, MEMORY_LIMIT_BYTES, run_isolated
from edged_drivers.transports.time_jumps import TimeJumpFilter

CHUNK_BYTES = 1 << 20
MAX_WHOLE_FILE_BYTES = 2_000_000_000
MAX_UNZIPPED_BYTES = 500_000_000
_SLOWEST_BYTES_S = 2_000_000  # of an isolated decoder, on a small PC
_GZIP_MAGIC = b"\x1f\x8b"
_TAIL_BYTES = 64

T = TypeVar("T")


class UnknownFormat(DriverError):
    """No driver recognises the file."""


class FileReader:
    """Opens, reads and closes at every call, so that it holds no lock on a Windows share.

    A gzipped file does not grow, so it is read whole in any format.
    """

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
        self._is_zipped = False
        self._time_jumps = TimeJumpFilter(self._latest_s)
        self._whole_damage = self._damage_reported = 0

    def look(self) -> None:
        """Recognise a new or changed file, and set `next_s`. Delivers nothing."""
        with _opened(self.path) as file:
            self._is_zipped = isinstance(file, gzip.GzipFile)
            if self.offset and _tail_crc(file, self.offset) != self.tail_crc:
                self.offset, self._decoder, self.format = 0, None, None
            if self.offset and self._decoder:
                self.next_s = max(self.newest_s, 0.0)
                return
            file.seek(0)
            head = file.read(HEAD_BYTES)
            if isinstance(found := next(self._candidates(head)), StreamFormat):
                self.format = found
                if self._is_zipped:
                    _checked_size(file)
                    file.seek(len(head))
                first_s = _first_stream_time_s(found.decoder(self._origin(found)), head, file)
            else:
                first_s = self._whole(file, head, _first_time_of)
            self.next_s = max(first_s, self.newest_s) if self.offset else first_s

    def read(self) -> list[Block]:
        """The next piece of what `look` found."""
        first_s, self.next_s = self.next_s, inf
        with _opened(self.path) as file:
            self._is_zipped = isinstance(file, gzip.GzipFile)  # another may have looked
            if isinstance(self.format, StreamFormat) and not self._is_zipped:
                blocks = self._read_stream(self.format, file)
                self.newest_s = first_s if self.newest_s == -inf else self.newest_s
            else:
                decoded = self._decode_all(file)
                self._time_jumps, self._whole_damage = (
                    TimeJumpFilter(self._latest_s),
                    damage_in(decoded),
                )
                blocks = self._time_jumps.sift(decoded) + self._time_jumps.finish()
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
        if not isinstance(self.format, StreamFormat) or self._is_zipped:
            return []
        with self.path.open("rb") as file:
            decoder, self._decoder = self._resumed(self.format, file), None
        return self._time_jumps.sift(decoder.finish()) + self._time_jumps.finish()

    def decode_all(self) -> tuple[Format, list[Block], int]:
        """Every record as it stands. If the file is cut off, Incomplete carries those before."""
        with _opened(self.path) as file:
            decoded = self._decode_all(file)
        assert self.format is not None
        return self.format, list(decoded), damage_in(decoded)

    def unused_columns(self) -> list[str]:
        """Of a table whose format is known by now: the titles of the columns that are not read."""
        if not isinstance(self.format, StreamFormat):
            return []
        with _opened(self.path) as file:
            head = file.read(HEAD_BYTES)
        return list(self.format.unused_columns(head, self._origin(self.format)))

    def new_damage(self) -> int:
        """Damaged records since the last call."""
        total = self._time_jumps.dropped + (
            self._decoder.damaged if self._decoder else self._whole_damage
        )
        new, self._damage_reported = max(total - self._damage_reported, 0), total
        return new

    def _decode_all(self, file: BinaryIO) -> Sequence[Block]:
        found = next(self._candidates(head := file.read(HEAD_BYTES)))
        if isinstance(found, FileFormat):
            return self._whole(file, head, lambda each: each.decode)
        self.format = found
        _checked_size(file)
        decoder = found.decoder(self._origin(found))
        chunks = iter(partial(file.read, CHUNK_BYTES), b"")
        blocks = [block for chunk in chunks for block in decoder.feed(chunk)]
        try:
            return Decoded([*blocks, *decoder.finish()], decoder.damaged)
        except Incomplete as error:
            error.blocks = blocks
            raise

    def _resumed(self, found: StreamFormat, file: BinaryIO) -> Decoder:
        """A decoder's state is not stored: the bytes that were already used bring it back."""
        if self._decoder is None:
            self._decoder, self._time_jumps = (
                found.decoder(self._origin(found)),
                TimeJumpFilter(self._latest_s),
            )
            while data := file.read(min(CHUNK_BYTES, self.offset - file.tell())):
                self._time_jumps.sift(self._decoder.feed(data))
            self.new_damage()
        return self._decoder

    def _read_stream(self, found: StreamFormat, file: BinaryIO) -> list[Block]:
        decoder = self._resumed(found, file)
        file.seek(self.offset)
        data = file.read(CHUNK_BYTES)
        blocks = self._time_jumps.sift(decoder.feed(data))
        self.offset += len(data)
        self.tail_crc = _tail_crc(file, self.offset)
        self.next_s = 0.0 if len(data) == CHUNK_BYTES else inf
        return blocks

    def _candidates(self, head: bytes) -> Iterator[Format]:
        """One at least. Asking every format costs more than a small file does, so it is lazy."""
        if not head.strip(b"\0"):  # a copy may set the size first
            raise Incomplete("it starts with nothing but zeros" if head else "it is empty")
        formats = sorted(self._formats, key=lambda found: found is not self.format)
        candidates = (found for found in formats if found.recognises(head))
        if not (first := next(candidates, None)):
            raise UnknownFormat(f"it is in no known format (it starts with {head[:12]!r})")
        return chain([first], candidates)

    def _whole(
        self,
        file: BinaryIO,
        head: bytes,
        job_of: Callable[[FileFormat], Callable[[bytes, Origin], T]],
    ) -> T:
        size, others = _checked_size(file), []
        cpu_s, memory_bytes = CPU_LIMIT_S + size / _SLOWEST_BYTES_S, MEMORY_LIMIT_BYTES + size
        for found in self._candidates(head):
            if isinstance(found, FileFormat):
                self.format = found
                origin = self._origin(found)
                job = partial(_use_file, self.path.absolute(), size, job_of(found), origin)
                try:
                    if found.is_isolated:
                        return run_isolated(job, cpu_s=cpu_s, memory_bytes=memory_bytes)
                    return job()
                except OtherFormat as other:
                    self.format = None
                    others.append(other)
        what = next((f"it is {other.found}" for other in others if other.found), "")
        raise UnknownFormat(
            f"{what + ', which is' if what else 'its contents are'} in no known format: "
            + "; ".join(dict.fromkeys(map(str, others)))
        )

    def _origin(self, found: Format) -> Origin:
        name = self.path.stem if self.path.suffix.lower() == ".gz" else self.path.name
        return replace(self._formats[found], file_name=name)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        if not file.peek(2).startswith(_GZIP_MAGIC):
            yield file
            return
        try:
            with gzip.open(file) as unzipped:
                yield cast(BinaryIO, unzipped)
        except EOFError:
            raise Incomplete("it is gzipped, and cut off") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise Incomplete(f"it is gzipped, and corrupt or being copied ({error})") from None


def _checked_size(file: BinaryIO) -> int:
    """Leaves the file at its start. A gzipped one is counted in pieces, as it may be a bomb."""
    if isinstance(file, gzip.GzipFile):
        size = file.tell()
        while size <= MAX_UNZIPPED_BYTES and (piece := file.read(CHUNK_BYTES)):
            size += len(piece)
        if size > MAX_UNZIPPED_BYTES:
            raise DriverError(f"it unzips to over {MAX_UNZIPPED_BYTES:,} bytes: unzip it first")
    elif (size := file.seek(0, 2)) > MAX_WHOLE_FILE_BYTES:
        raise DriverError(f"it has {size:,} bytes, over the limit of {MAX_WHOLE_FILE_BYTES:,}")
    file.seek(0)
    return size


def _use_file(path: Path, size: int, use: Callable[[bytes, Origin], T], origin: Origin) -> T:
    """The file is read here, so that an isolated format's bytes are only in its own process."""
    try:
        with _opened(path) as file:
            data = file.read(size)
    except MemoryError:
        raise DriverError(f"its {size:,} bytes do not fit into this PC's memory") from None
    return use(data, origin)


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


def _first_time_of(found: FileFormat) -> Callable[[bytes, Origin], float]:
    return found.first_time_s or partial(_earliest_decoded_s, found.decode)


def _earliest_decoded_s(
    decode: Callable[[bytes, Origin], Sequence[Block]], data: bytes, origin: Origin
) -> float:
    return earliest_s(decode(data, origin))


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
