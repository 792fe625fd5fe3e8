"""The contract between an instrument's module, the transports and the daemon."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite
from pathlib import Path
from typing import Any, ClassVar, Protocol
from zoneinfo import ZoneInfo

from edged_drivers.blocks import Block

HEAD_BYTES = 8192
Clock = Callable[[], float]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keys of an `[[instrument]]` table. A driver with more keys subclasses this.

    The daemon validates them from these annotations. `__post_init__` may raise ValueError.
    """

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False}

    path: Path | None = None  # a folder, or one file
    host: str | None = None
    port: int | str | None = None  # a TCP port of `host`; else a serial device or a pyserial URL
    baud: int | None = None
    framing: str | None = None  # such as "8N1"
    timezone: ZoneInfo | None = None  # for formats that stamp local time
    poll_s: float = 2.0
    wait_s: float | None = None

    def __post_init__(self) -> None:
        if not (isfinite(self.poll_s) and self.poll_s >= 0.01):
            raise ValueError("poll_s must be 0.01 or more")
        if self.wait_s is not None and self.wait_s < 0:
            raise ValueError("wait_s must be 0 or more")


@dataclass(frozen=True)
class Origin:
    """What a decoder may need to know besides the bytes."""

    file_name: str = ""
    settings: Settings = field(default_factory=Settings)  # plain Settings if not configured
    position_deg: tuple[float, float] | None = None  # the station's latitude and longitude
    altitude_m: float | None = None  # the station's, above sea level


class Decoder(Protocol):
    """Decodes a stream of records. However the bytes are split, the records are the same.

    Damage within the stream is counted and skipped. DriverError means none of it can be used.
    """

    damaged: int

    def feed(self, data: bytes) -> Sequence[Block]:
        """The records that `data` completes, in the stream's order."""

    def finish(self) -> Sequence[Block]:
        """The stream has ended for good: what was held back. Incomplete if it was cut off."""


@dataclass(frozen=True, kw_only=True)
class StreamFormat:
    """Records that can be decoded while their file grows, or from a port."""

    name: str
    recognises: Callable[[bytes], bool]  # given the first HEAD_BYTES
    decoder: Callable[[Origin], Decoder]
    # Given the first HEAD_BYTES of a table: the titles of the columns that are not read.
    unused_columns: Callable[[bytes, Origin], Sequence[str]] = lambda _head, _origin: ()


class Decoded(list[Block]):
    """What a FileFormat's `decode` returns, in place of a list, if it met damaged records."""

    def __init__(self, blocks: Iterable[Block], damaged: int) -> None:
        super().__init__(blocks)
        self.damaged = damaged


def damage_in(blocks: Sequence[Block]) -> int:
    return blocks.damaged if isinstance(blocks, Decoded) else 0


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """Files that can be decoded only once they are whole."""

    name: str
    recognises: Callable[[bytes], bool]  # `decode` may still raise OtherFormat
    decode: Callable[[bytes, Origin], Sequence[Block]]
    # Where much cheaper than decoding: the first record's time, or inf if there is none.
    first_time_s: Callable[[bytes, Origin], float] | None = None
    # For foreign C code: the two functions are run by `edged_drivers.isolation`, within its limits.
    is_isolated: bool = False


Format = StreamFormat | FileFormat


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """What one read of a source gave."""

    blocks: Sequence[Block] = ()
    # If more is ready to be read, no record of it is older than this.
    waiting_from_s: float = inf
    # Read positions to commit with the blocks; None forgets one. A port has none.
    positions: Mapping[str, str | None] = field(default_factory=dict)
    damaged: int = 0
    problems: Sequence[str] = ()


class Source(Protocol):
    """An open link to one instrument. The daemon gives each its own thread."""

    def read(self) -> Delivery:
        """A bounded amount, waiting at most about `poll_s` for it.

        After OSError or DriverError the daemon closes the source and later opens a new one.
        """

    def close(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Driver:
    """One kind of instrument: the object behind an `edged.drivers` entry point."""

    kinds: tuple[str, ...]  # of the blocks it delivers
    formats: tuple[Format, ...] = ()
    wait_s: float  # how far its data usually lags. Much later, it counts as silent
    settings: type[Settings] = Settings
    # For an instrument that is not read from files: opens its port or bus.
    connect: Callable[[Any, Clock], Source] | None = None
