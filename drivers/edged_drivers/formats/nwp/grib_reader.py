"""Reads single-field GRIB2 messages with ecCodes, as a process of its own.

A damaged message can make ecCodes abort, and it must not take the daemon with it. The arguments are
the latitude and longitude, or none; the messages come on standard input, and the answer is JSON.
"""

import json
import math
import sys
from typing import Any

import eccodes
import numpy as np

MAX_MEMORY_BYTES = 4 << 30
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


def main() -> None:
    if sys.platform != "win32":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        if not 0 <= ceiling <= MAX_MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, ceiling))
    position_deg = [float(argument) for argument in sys.argv[1:]]
    found = []
    try:
        while head := sys.stdin.buffer.read(16):
            rest = sys.stdin.buffer.read(int.from_bytes(head[8:]) - len(head))
            handle = eccodes.codes_new_from_message(head + rest)
            found.append(_point_value(handle, position_deg))
            eccodes.codes_release(handle)
    except eccodes.OutOfAreaError:
        sys.exit(f"its grid does not reach the station at {position_deg}")
    print(json.dumps(found))


def _point_value(handle: Any, position_deg: list[float]) -> tuple[float, str, float] | None:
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
    lead_s = 60 * number("endStep")
    if not position_deg:
        return lead_s, name, math.nan
    value = _interpolate(handle, position_deg)
    if (category, parameter) == _ABSOLUTE_VORTICITY:
        value -= 2 * EARTH_ROTATION_PER_S * math.sin(math.radians(position_deg[0]))
    return lead_s, name, value


def _interpolate(handle: Any, position_deg: list[float]) -> float:
    """The four nearest points, weighted by inverse squared distance, which suits any projection."""
    points = eccodes.codes_grib_find_nearest(handle, *position_deg, npoints=4)
    latitude, longitude, value, distance_km = np.array(
        [(point.lat, point.lon, point.value, point.distance) for point in points]
    ).T
    # On a projected grid ecCodes answers from the edge, however far away that is.
    east_deg = ((longitude - longitude[0] + 180) % 360 - 180) * np.cos(np.radians(latitude))
    if distance_km.min() > 111.2 * math.hypot(np.ptp(latitude), np.ptp(east_deg)) + 1:
        raise eccodes.OutOfAreaError("")
    present = value != eccodes.codes_get(handle, "missingValue")
    weight = 1 / np.maximum(distance_km[present], 1e-3) ** 2
    return float(np.average(value[present], weights=weight)) if present.any() else math.nan


if __name__ == "__main__":
    main()
