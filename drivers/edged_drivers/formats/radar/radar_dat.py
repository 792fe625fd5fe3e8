"""The .dat files of the Ka-band cloud radar at Beijing.

Built from one public reader, with no real file at hand. Only reflectivity is understood, so
neither insects nor the antenna's pointing can be told. The date is only in the file's name.
"""

import re
import struct
from math import isnan
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers import stamps
from edged_drivers.blocks import Floats
from edged_drivers.driver import Decoded, Driver, FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.formats import radar_gates
from edged_drivers.local_time import required_zone, utc_from_local
from edged_drivers.samples import Radar

GATE_M = 30.0
MAX_PROFILES = 86_400
_FILE_HEADER = struct.Struct("<3I")  # profiles, first and last HHMMSS; then each record's size
_RECORD_HEADER = struct.Struct("<16xI44xI88x")  # gates, and where their codes start, from 1
_LARGEST_RECORD = 1 << 20
_NAME = re.compile(
    r"(UTC)?(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d)(?:_(\d{3}))?", re.IGNORECASE | re.ASCII
)
_USUAL_STEP_S = 60
_DAY_S = 86_400
_DBZ_OF_CODE = np.r_[-np.inf, np.nan, (np.arange(2, 256) - 2) / 2 - 40].astype(np.float32)


def _clock_s(hhmmss: int) -> float:
    hours, minutes, seconds = hhmmss // 10_000, hhmmss // 100 % 100, hhmmss % 100
    return (
        hours * 3600 + minutes * 60 + seconds
        if hours < 24 and max(minutes, seconds) < 60
        else np.nan
    )


def _recognises(head: bytes) -> bool:
    """It has no magic number, so every number of its header must be possible."""
    if len(head) < _FILE_HEADER.size:
        return False
    count, first, last = _FILE_HEADER.unpack_from(head)
    sizes = np.frombuffer(head, "<u4", min(count, len(head) // 4 - 3, 4), _FILE_HEADER.size)
    are_sizes = ((sizes >= _RECORD_HEADER.size) & (sizes <= _LARGEST_RECORD)).all()
    is_empty = count == 0 and len(head) == _FILE_HEADER.size
    is_header = 0 < count <= MAX_PROFILES and len(sizes) and are_sizes
    return bool(is_empty or is_header) and not isnan(_clock_s(first) + _clock_s(last))


def _times(data: bytes, origin: Origin) -> Floats:
    if len(data) < _FILE_HEADER.size:
        raise Incomplete("it is cut off inside its header")
    count, first, _ = _FILE_HEADER.unpack_from(data)
    if count > MAX_PROFILES:
        raise DriverError(f"its header claims {count:,} profiles; the limit is {MAX_PROFILES:,}")
    name = _NAME.search(origin.file_name)
    parts = np.array([name.groups()[1:7]] if name else [[0] * 6], float)
    if not name or isnan(named_s := float(stamps.wall_times_s(parts)[0])):
        raise DriverError("its date is only in its name, which must be such as 20170619_120123.dat")
    since_start_s = np.arange(count) * float(int(name[8] or 0) or _USUAL_STEP_S)
    if name[1]:
        return named_s + since_start_s
    # The header's time of day, on the day that puts it nearest to the name's time.
    start_s = named_s + (_clock_s(first) - named_s + _DAY_S / 2) % _DAY_S - _DAY_S / 2
    return (
        utc_from_local(np.array([start_s]), required_zone(origin.settings.timezone)) + since_start_s
    )


def _codes(data: bytes, count: int) -> list[bytes | None]:
    """Each record's gates, or None if it is damaged."""
    start = _FILE_HEADER.size + 4 * count
    if len(data) < start:
        raise Incomplete("it is cut off inside its header")
    sizes = struct.unpack_from(f"<{count}I", data, _FILE_HEADER.size)
    if not all(_RECORD_HEADER.size <= size <= _LARGEST_RECORD for size in sizes):
        if not data[start - 4 :].strip(b"\0"):
            raise Incomplete("it ends in zeros, as while it is being copied")
        raise DriverError("its header is corrupt: a record has an impossible size")
    if len(data) < (promised := start + sum(sizes)):
        raise Incomplete(f"it is cut off: it has {len(data):,} of {promised:,} bytes")
    if sizes and not data[promised - sizes[-1] : promised].strip(b"\0"):
        raise Incomplete("it ends in zeros, as while it is being copied")
    codes = []
    for size in sizes:
        gates, position = _RECORD_HEADER.unpack_from(data, start)
        first = start + _RECORD_HEADER.size + position - 1
        start += size
        fits = position > 0 and gates <= radar_gates.MAX_GATES and first + gates <= start
        codes.append(data[first : first + gates] if fits else None)
    return codes


def _decode(data: bytes, origin: Origin) -> Decoded:
    time_s = _times(data, origin)
    codes = _codes(data, len(time_s))
    kept = [at for at, gates in enumerate(codes) if gates is not None and not isnan(time_s[at])]
    gates = max([len(codes[at] or b"") for at in kept] + [1])
    if len(kept) * gates > 8 * len(data):
        raise DriverError("it is corrupt: a few records have far more gates than the rest")
    table = b"".join((codes[at] or b"").ljust(gates, b"\1") for at in kept)
    dbz = _DBZ_OF_CODE[np.frombuffer(table, np.uint8)].reshape(-1, gates)
    block = Radar(time_s=time_s[kept], height_m=GATE_M * np.arange(gates), reflectivity_dbz=dbz)
    return Decoded([block], damaged=len(codes) - len(kept))


def _first_time_s(data: bytes, origin: Origin) -> float:
    return float(np.fmin.reduce(_times(data, origin), initial=np.inf))


def file_name(block: Radar, *, zone: ZoneInfo | None = None) -> str:
    """The name that the block's file must have. Its profiles must be 1 to 999 whole s apart."""
    step_s = round(block.time_s[1] - block.time_s[0]) if len(block) > 1 else _USUAL_STEP_S
    [start] = stamps.spell(block.time_s[:1], "%Y%m%d_%H%M%S", zone)
    return f"{'' if zone else 'UTC'}{start}_{step_s:03d}_01.dat"


def encode(block: Radar, *, zone: ZoneInfo | None = None) -> bytes:
    """Each of the format's gates, 30 m apart from 0 m, takes the block's nearest."""
    grid_m = GATE_M * np.arange(round(block.height_m[-1] / GATE_M) + 1)
    nearest = np.searchsorted((block.height_m[1:] + block.height_m[:-1]) / 2, grid_m)
    dbz = block.reflectivity_dbz[:, nearest]
    codes = np.where(dbz >= -40, np.minimum(np.rint((dbz + 40) * 2) + 2, 255), np.isnan(dbz))
    clocks = [int(text) for text in stamps.spell(block.time_s, "%H%M%S", zone)] or [0]
    header = _RECORD_HEADER.pack(len(grid_m), 1)
    parts = [_FILE_HEADER.pack(len(block), clocks[0], clocks[-1])]
    parts += [struct.pack("<I", len(header) + len(grid_m))] * len(block)
    return b"".join(parts + [header + row.tobytes() for row in codes.astype(np.uint8)])


FORMAT = FileFormat(
    name="radar-dat", recognises=_recognises, decode=_decode, first_time_s=_first_time_s
)
DRIVER = Driver(kinds=("radar",), formats=(FORMAT,), wait_s=radar_gates.FINISHED_HOUR_WAIT_S)
