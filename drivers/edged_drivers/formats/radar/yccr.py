"""The China Meteorological Administration's cloud radar format (YCCR): its RAW files of moments.

Built from the format's description, with no real file at hand. Fixed headers and one block for
each cut are followed by radials, each with a header and then a header and gates for each moment.
The times inside are UTC, though the file's name is in Beijing time.
"""

import re
import struct
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats import other_files, radar_gates
from edged_drivers.samples import Radar
from edged_drivers.stamps import is_believable

_MAGIC = b"RSTM"
# Magic, file type; the site's radar type; the task's scan type, start and number of cuts.
_HEADER = struct.Struct("<4s4xi20x 54xh16x 152x 114xh16xQi112x")
_CUT = struct.Struct("<28xf16xi4xi196x")  # elevation, gate spacing, range of the first gate
# State, blanked, moments, cut, elevation, seconds, microseconds, length of the moments.
_RADIAL = struct.Struct("<hh4xHH4xfQII28x")
_MOMENT = struct.Struct("<5H2xi16x")  # type, scale, offset, bytes in a gate, gates, length
_SECONDS_AT = 20  # in a radial's header

_MOMENTS_FILE, _CLOUD_RADARS, _VERTICAL_SCAN = 1, (66, 67), 7
_Z, _SNR, _CORRECTED_Z, _LDR, _ECHO_CLASS = 1, 4, 6, 34, 43
_NOT_WEATHER = (1, 2)  # echo classes: clear air, and a range side lobe
_LEAST_SNR_DB = -17.0
_MOST_CUTS, _MOST_MOMENTS = 256, 64
_LONGEST_TASK_S = 2 * 86_400
_SCALE, _OFFSET = 100, 32_002  # what the encoder writes


class _Damage(Exception):
    """These bytes are no radial."""


@dataclass(frozen=True)
class _Radial:
    end: int
    time_s: float
    is_measured: bool
    gates: tuple[int, int, int]  # the first one's range, their spacing, their number
    moments: dict[int, tuple[int, int, int, bytes]]  # by type: scale, offset, bytes in a gate, data

    def values(self, *kinds: int) -> Floats:
        """The first of these moments that it has, NaN where that is not valid."""
        for kind in kinds:
            if kind in self.moments:
                scale, offset, size, data = self.moments[kind]
                if len(stored := np.frombuffer(data, f"<u{size}")) == self.gates[2]:
                    return np.where(stored > 1, (stored - np.float32(offset)) / scale, np.nan)
        return np.full(self.gates[2], np.nan, np.float32)


class _Decoder:
    def __init__(self, _origin: Origin) -> None:
        self.damaged = 0
        self._pending = b""
        self._cuts: list[tuple[float, int, int]] = []
        self._start_s = 0
        self._is_lost = False

    def feed(self, data: bytes) -> list[Block]:
        self._pending += data
        if not (self._cuts or self._take_header()):
            return []
        radials, at = [], 0
        while True:
            try:
                radial = self._radial_at(at)
            except struct.error:  # the rest has yet to come
                break
            except _Damage:
                self.damaged += not self._is_lost
                at, self._is_lost = self._next_stamp(at + 1), True
            else:
                radials.append(radial)
                at, self._is_lost = radial.end, False
        self._pending = self._pending[at:]
        return [_block(list(run)) for _, run in groupby(radials, lambda radial: radial.gates)]

    def finish(self) -> list[Block]:
        if not self._cuts:
            raise Incomplete("it is cut off inside its header")
        if self._pending and not self._is_lost:
            raise Incomplete("it is cut off inside its last radial")
        return []

    def _take_header(self) -> bool:
        if len(self._pending) < _HEADER.size:
            return False
        _, file_type, radar_type, scan_type, start_s, cuts = _HEADER.unpack_from(self._pending)
        if radar_type not in _CLOUD_RADARS:
            raise DriverError(f"its radar type is {radar_type}, and a cloud radar's is 66 or 67")
        if file_type != _MOMENTS_FILE:
            raise PassedOver("a radar's spectra or product")
        if not 1 <= cuts <= _MOST_CUTS or not is_believable(start_s):
            raise DriverError(f"its header is corrupt: it claims {cuts} cuts at the time {start_s}")
        if scan_type != _VERTICAL_SCAN:
            raise PassedOver("a radar scan")
        if len(self._pending) < (end := _HEADER.size + cuts * _CUT.size):
            return False
        self._cuts = list(_CUT.iter_unpack(self._pending[_HEADER.size : end]))
        self._start_s, self._pending = start_s, self._pending[end:]
        return True

    def _radial_at(self, at: int) -> _Radial:
        data = self._pending
        state, blanked, count, cut, elevation_deg, seconds, microseconds, _ = _RADIAL.unpack_from(
            data, at
        )
        if not (
            0 <= state <= 6
            and 1 <= count <= _MOST_MOMENTS
            and cut <= len(self._cuts)
            and abs(seconds - self._start_s) <= _LONGEST_TASK_S
            and microseconds < 1_000_000
        ):
            raise _Damage
        at += _RADIAL.size
        moments = {}
        for _ in range(count):
            kind, scale, offset, size, gates, length = _MOMENT.unpack_from(data, at)
            at += _MOMENT.size
            if kind == 0:  # a place that is kept empty
                continue
            if size not in (1, 2) or gates > radar_gates.MAX_GATES or length != size * gates:
                raise _Damage
            (stored,) = struct.unpack_from(f"{length}s", data, at)
            at += length
            if scale and gates:
                moments[kind] = (scale, offset, size, stored)
        _, spacing_m, first_m = self._cuts[max(cut - 1, 0)]
        if not (z := moments.get(_Z) or moments.get(_CORRECTED_Z)):
            raise _Damage
        is_measured = blanked != 1 and bool(radar_gates.is_vertical(np.array(elevation_deg)))
        gates = (first_m, spacing_m, len(z[3]) // z[2])
        return _Radial(at, seconds + microseconds / 1e6, is_measured, gates, moments)

    def _next_stamp(self, at: int) -> int:
        """Where a radial could start, going by the upper six bytes of its time."""
        first, last = ((self._start_s + sign * _LONGEST_TASK_S) >> 16 for sign in (-1, 1))
        stamps = b"|".join(
            re.escape(upper.to_bytes(6, "little")) for upper in range(first, last + 1)
        )
        found = re.compile(stamps).search(self._pending, at + _SECONDS_AT + 2)
        return found.start() - _SECONDS_AT - 2 if found else len(self._pending) - _RADIAL.size + 1


def _block(radials: list[_Radial]) -> Radar:
    def table(*kinds: int) -> Floats:
        return np.array([radial.values(*kinds) for radial in radials], np.float32)

    first_m, spacing_m, count = radials[0].gates
    dbz, ratio_db = table(_Z, _CORRECTED_Z), table(_LDR)
    dbz[(table(_SNR) < _LEAST_SNR_DB) | np.isin(table(_ECHO_CLASS), _NOT_WEATHER)] = np.nan
    # A radar that has no second channel gives no reason to take thin echoes out.
    ratio_db[[_LDR not in radial.moments for radial in radials]] = -np.inf
    return radar_gates.profiles(
        np.array([radial.time_s for radial in radials]),
        first_m + spacing_m * np.arange(count, dtype=np.float64),
        dbz,
        np.array([radial.is_measured for radial in radials]),
        ratio_db,
    )


def encode(block: Radar) -> bytes:
    """A RAW file. Its gates are taken to be evenly spaced, and are rounded to whole metres."""
    return b"".join(encode_parts(block))


def encode_parts(block: Radar) -> tuple[bytes, bytes]:
    height_m, gates = block.height_m, len(block.height_m)
    start_s = int(block.time_s[0]) if len(block) else 946_684_800  # any believable time
    header = _HEADER.pack(_MAGIC, _MOMENTS_FILE, _CLOUD_RADARS[0], _VERTICAL_SCAN, start_s, 1)
    header += _CUT.pack(90, round(np.ptp(height_m) / max(gates - 1, 1)) or 30, round(height_m[0]))
    moment = _MOMENT.pack(_Z, _SCALE, _OFFSET, 2, gates, 2 * gates)
    dbz = block.reflectivity_dbz
    stored = np.where(dbz > -np.inf, np.rint(dbz * _SCALE + _OFFSET).clip(2, 65_535), 0)
    radials = []
    for time_s, is_measured, row in zip(
        block.time_s, radar_gates.was_measured(block), stored, strict=True
    ):
        seconds, microseconds = divmod(round(time_s * 1e6), 1_000_000)
        length = len(moment) + 2 * gates
        radial = _RADIAL.pack(1, not is_measured, 1, 1, 90, seconds, microseconds, length)
        radials.append(radial + moment + row.astype("<u2").tobytes())
    return header, b"".join(radials)


FORMAT = StreamFormat(name="yccr", recognises=lambda head: head[:4] == _MAGIC, decoder=_Decoder)
DRIVER = Driver(
    kinds=("radar",),
    formats=(FORMAT, other_files.CMA_CLOUD_LAYERS, other_files.CMA_STATUS),
    wait_s=600,  # a file comes every minute, often by way of a server
)
