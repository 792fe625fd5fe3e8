"""GRIB edition 2 (WMO Manual on Codes I.2, FM 92), read with ecCodes."""

import importlib.util
import math
import struct
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats.nwp import grib_fields
from edged_drivers.formats.nwp.layout import ECMWF_DELAY_H, USUAL_DELAY_H, from_model, lay_out
from edged_drivers.formats.nwp.place import Place
from edged_drivers.isolation import run_isolated
from edged_drivers.samples import Forecast

# Other files wait while the one isolated process works, so each of its jobs is short.
_FIELDS_A_JOB, _JOB_CPU_S, _JOB_BYTES = 32, 60, 4 << 30


def point_values(
    data: bytes, place_deg: Place | None
) -> list[tuple[float, grib_fields.PointValue]]:
    """The file's known fields at a place, at any lead, each with the start of its run."""
    if not importlib.util.find_spec("eccodes"):
        raise DriverError(
            "reading GRIB2 needs ecCodes: install edged with its `grib` extra, "
            "or run `pip install eccodes` in its environment"
        )
    found, messages = [], single_fields(data)
    while job := list(islice(messages, _FIELDS_A_JOB)):
        starts_s = list(map(_run_s, job))
        values = run_isolated(
            grib_fields.point_values, job, place_deg, cpu_s=_JOB_CPU_S, memory_bytes=_JOB_BYTES
        )
        found += [(run_s, one) for run_s, one in zip(starts_s, values, strict=True) if one]
    return found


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
    run_s, lead_s, values = np.array([(start, one.lead_s, one.value) for start, one in found]).T
    names = np.array([one.field for _, one in found])
    fields = {name: np.where(names == name, values, np.nan) for name in set(names.tolist())}
    _, model = found[0]
    delay_h = ECMWF_DELAY_H if model.centre == grib_fields.ECMWF else USUAL_DELAY_H
    runs = lay_out(run_s, run_s + lead_s, fields)
    return [from_model(runs, origin, delay_h, is_over_ice=model.is_over_ice)]


GRIB2 = FileFormat(
    name="grib2",
    recognises=lambda head: head.startswith(b"GRIB") and head[7:8] in (b"\1", b"\2"),
    decode=_decode,
    first_time_s=lambda data, _origin: min(map(_run_s, single_fields(data)), default=math.inf),
)
