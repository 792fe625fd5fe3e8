"""GRIB edition 2 (WMO Manual on Codes I.2, FM 92), read with ecCodes."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats.nwp.layout import lay_out
from edged_drivers.samples import Forecast

EARTH_ROTATION_PER_S = 7.292e-5
_ISOBARIC, _ABOVE_GROUND = 100, 103  # code table 4.5
_ABSOLUTE_VORTICITY = (2, 10)
# Category and number in code table 4.2, kind of surface, and its hPa or metres.
_FIELDS = {
    (0, 0, _ABOVE_GROUND, 2): "temperature_2m_k",
    (1, 1, _ABOVE_GROUND, 2): "relative_humidity_2m_percent",
    (0, 6, _ABOVE_GROUND, 2): "dew_point_2m_k",
    (2, 1, _ABOVE_GROUND, 10): "wind_speed_10m_m_s",
    (2, 2, _ABOVE_GROUND, 10): "wind_u_10m_m_s",
    (2, 3, _ABOVE_GROUND, 10): "wind_v_10m_m_s",
    (6, 1, 1, 0): "cloud_cover_percent",
    (6, 1, 10, 0): "cloud_cover_percent",
    (0, 0, _ISOBARIC, 850): "temperature_850hpa_k",
    (1, 1, _ISOBARIC, 850): "relative_humidity_850hpa_percent",
    (1, 1, _ISOBARIC, 700): "relative_humidity_700hpa_percent",
    (2, 10, _ISOBARIC, 850): "vorticity_850hpa_per_s",
    (2, 10, _ISOBARIC, 700): "vorticity_700hpa_per_s",
    (2, 12, _ISOBARIC, 850): "vorticity_850hpa_per_s",
    (2, 12, _ISOBARIC, 700): "vorticity_700hpa_per_s",
}
_KEYS = ("parameterCategory", "parameterNumber", "typeOfFirstFixedSurface", "level")


@dataclass(frozen=True)
class PointValue:
    run_s: float
    valid_s: float
    field: str
    value: float


def point_values(data: bytes, position_deg: tuple[float, float] | None) -> list[PointValue]:
    """The file's known fields at a place, at any lead. With no place the values are NaN."""
    try:
        import eccodes
    except (ImportError, RuntimeError) as error:  # the latter if its C library is missing
        raise DriverError(
            "reading GRIB2 needs ecCodes: install edged with its `grib` extra, "
            "or run `pip install eccodes` in its environment"
        ) from error

    found = []
    try:
        for message in single_fields(data):
            handle = eccodes.codes_new_from_message(message)
            try:
                found.append(_point_value(eccodes, handle, _run_s(message), position_deg))
            finally:
                eccodes.codes_release(handle)
    except eccodes.OutOfAreaError:
        raise _outside(position_deg) from None
    except eccodes.CodesInternalError as error:
        raise DriverError(f"ecCodes cannot read it: {error}") from error
    return [value for value in found if value]


def single_fields(data: bytes) -> Iterator[bytes]:
    """A message for each field. NCEP packs u and v into one, and from memory ecCodes would give
    only the first (ecmwf/eccodes-python, issue 100).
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


def _point_value(
    eccodes: Any, handle: Any, run_s: float, position_deg: tuple[float, float] | None
) -> PointValue | None:
    def number(key: str) -> int:
        return int(eccodes.codes_get_long(handle, key))

    # Templates 4.0 and 4.1 are values at one moment, of a single run or an ensemble's member.
    template = number("productDefinitionTemplateNumber")
    if number("discipline") != 0 or template > 1 or (template and number("perturbationNumber")):
        return None
    category, parameter, surface, level = map(number, _KEYS)
    name = _FIELDS.get((category, parameter, surface, level))
    if name is None:
        return None
    eccodes.codes_set(handle, "stepUnits", "m")
    valid_s = run_s + 60 * number("endStep")
    if position_deg is None:
        return PointValue(run_s, valid_s, name, math.nan)
    value = _interpolate(eccodes, handle, position_deg)
    if (category, parameter) == _ABSOLUTE_VORTICITY:
        value -= 2 * EARTH_ROTATION_PER_S * math.sin(math.radians(position_deg[0]))
    return PointValue(run_s, valid_s, name, value)


def _interpolate(eccodes: Any, handle: Any, position_deg: tuple[float, float]) -> float:
    """The four nearest points, weighted by inverse squared distance, which suits any projection."""
    points = eccodes.codes_grib_find_nearest(handle, *position_deg, npoints=4)
    latitude, longitude, value, distance_km = np.array(
        [(point.lat, point.lon, point.value, point.distance) for point in points]
    ).T
    # On a projected grid ecCodes answers from the edge, however far away that is.
    east_deg = ((longitude - longitude[0] + 180) % 360 - 180) * np.cos(np.radians(latitude))
    if distance_km.min() > 111.2 * math.hypot(np.ptp(latitude), np.ptp(east_deg)) + 1:
        raise _outside(position_deg)
    present = value != eccodes.codes_get(handle, "missingValue")
    weight = 1 / np.maximum(distance_km[present], 1e-3) ** 2
    return float(np.average(value[present], weights=weight)) if present.any() else math.nan


def _outside(position_deg: tuple[float, float] | None) -> DriverError:
    return DriverError(f"its grid does not reach the station at {position_deg}")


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
