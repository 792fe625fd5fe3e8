"""GRIB edition 2 (WMO Manual on Codes I.2, FM 92), read with ecCodes."""

import importlib.util
import json
import math
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats.nwp.layout import lay_out
from edged_drivers.samples import Forecast

LONGEST_READ_S = 300
_READER = Path(__file__).with_name("grib_reader.py")


@dataclass(frozen=True)
class PointValue:
    run_s: float
    valid_s: float
    field: str
    value: float


def point_values(data: bytes, position_deg: tuple[float, float] | None) -> list[PointValue]:
    """The file's known fields at a place, at any lead. With no place the values are NaN."""
    if not importlib.util.find_spec("eccodes"):
        raise DriverError(
            "reading GRIB2 needs ecCodes: install edged with its `grib` extra, "
            "or run `pip install eccodes` in its environment"
        )
    import subprocess  # here, since every replay imports this module

    starts_s, messages = [], bytearray()
    for message in single_fields(data):
        starts_s.append(_run_s(message))
        messages += message
    # -P keeps this folder's modules from hiding those of the same name elsewhere.
    command = [sys.executable, "-P", str(_READER), *map(str, position_deg or ())]
    try:
        done = subprocess.run(command, input=messages, capture_output=True, timeout=LONGEST_READ_S)
    except subprocess.TimeoutExpired:
        raise DriverError(f"ecCodes had not read it after {LONGEST_READ_S} s") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DriverError(f"ecCodes cannot use it: {reason[:200] or 'a message is damaged'}")
    answers = zip(starts_s, json.loads(done.stdout.splitlines()[-1]), strict=True)
    return [PointValue(run_s, run_s + found[0], *found[1:]) for run_s, found in answers if found]


def single_fields(data: bytes) -> Iterator[bytes]:
    """A message for each field. NCEP packs u and v into one, and from memory ecCodes would give
    only the first of them.
    """
    start = data.find(b"GRIB")
    while start >= 0:
        if len(data) >= start + 8 and data[start + 7] != 2:
            raise DriverError("it is not GRIB edition 2; `grib_set -s edition=2` converts one")
        end = start + int.from_bytes(data[start + 8 : start + 16])
        if len(data) < max(end, start + 16):
            raise Incomplete("its last GRIB message stops short")
        if end < start + 20 or data[end - 4 : end] != b"7777":
            raise DriverError(f"the GRIB message at byte {start:,} is damaged")
        sections: dict[int, memoryview] = {}
        at = start + 16
        while at < end - 4:
            length, number = struct.unpack_from(">IB", data, at)
            if length < 5 or at + length > end - 4 or not 1 <= number <= 7:
                raise DriverError(f"the GRIB section at byte {at:,} is damaged")
            if not (number == 6 and data[at + 5] == 254):  # 254: the last bitmap holds again
                sections[number] = memoryview(data)[at : at + length]
            if number == 7:
                body = b"".join(sections[number] for number in sorted(sections))
                yield data[start : start + 8] + (len(body) + 20).to_bytes(8) + body + b"7777"
            at += length
        start = data.find(b"GRIB", end)


def _run_s(message: bytes) -> float:
    try:
        return datetime(*struct.unpack_from(">H5B", message, 28), tzinfo=UTC).timestamp()  # type: ignore[misc]
    except (ValueError, struct.error) as error:
        raise DriverError(f"a GRIB message has no valid reference time: {error}") from error


def _decode(data: bytes, origin: Origin) -> list[Forecast]:
    found = point_values(data, origin.position_deg)
    if not found:
        raise PassedOver("a GRIB2 file with none of the fields that the forecast uses")
    run_s, valid_s, values = np.array([(one.run_s, one.valid_s, one.value) for one in found]).T
    names = np.array([one.field for one in found])
    fields = {name: np.where(names == name, values, np.nan) for name in set(names.tolist())}
    return [lay_out(run_s, valid_s, fields)]


GRIB2 = FileFormat(
    name="grib2",
    recognises=lambda head: head.startswith(b"GRIB") and head[7:8] in (b"\1", b"\2"),
    decode=_decode,
    first_time_s=lambda data, _origin: min(map(_run_s, single_fields(data)), default=math.inf),
)
