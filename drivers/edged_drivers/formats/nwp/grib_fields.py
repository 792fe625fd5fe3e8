"""The value at the station of single-field GRIB2 messages, read with ecCodes.

A damaged message can make ecCodes abort, so `grib` runs this in a process that can be ended.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError
from edged_drivers.formats.nwp import levels
from edged_drivers.formats.nwp.place import Place

ECMWF, NCEP = 98, 7  # common code table C-11
EARTH_ROTATION_PER_S = 7.292e-5
_GFS = 81, 96  # NCEP's generating processes: the analysis and the forecast
_GROUND, _WHOLE_COLUMN, _ISOBARIC, _ABOVE_GROUND = 1, 10, 100, 103  # code table 4.5
_ABSOLUTE_VORTICITY, _GEOPOTENTIAL, _ECMWF_CLOUD_COVER = (2, 10), (3, 4), (6, 192)
_SCALES = {_GEOPOTENTIAL: 1 / 9.80665, _ECMWF_CLOUD_COVER: 100}
_ON_LEVELS = {
    (0, 0): "temperature_{}hpa_k",
    (1, 1): "relative_humidity_{}hpa_percent",
    (1, 0): "specific_humidity_{}hpa_kg_kg",
    (3, 5): "geopotential_height_{}hpa_m",
    _GEOPOTENTIAL: "geopotential_height_{}hpa_m",
}
# Category and number in code table 4.2, kind of surface, and its hPa or metres.
_FIELDS = {
    (0, 0, _ABOVE_GROUND, 2): "temperature_2m_k",
    (1, 1, _ABOVE_GROUND, 2): "relative_humidity_2m_percent",
    (0, 6, _ABOVE_GROUND, 2): "dew_point_2m_k",
    (2, 1, _ABOVE_GROUND, 10): "wind_speed_10m_m_s",
    (2, 2, _ABOVE_GROUND, 10): "wind_u_10m_m_s",
    (2, 3, _ABOVE_GROUND, 10): "wind_v_10m_m_s",
    (6, 1, _GROUND, 0): "cloud_cover_percent",
    (6, 1, _WHOLE_COLUMN, 0): "cloud_cover_percent",
    (*_ECMWF_CLOUD_COVER, _GROUND, 0): "cloud_cover_percent",
    **{(3, number, _GROUND, 0): levels.TERRAIN for number in (4, 5, 6)},
    **{
        (2, number, _ISOBARIC, hpa): f"vorticity_{hpa}hpa_per_s"
        for number in (10, 12)
        for hpa in (850, 700)
    },
    **{
        (*parameter, _ISOBARIC, hpa): name.format(hpa)
        for parameter, name in _ON_LEVELS.items()
        for hpa in levels.LEVELS_HPA
    },
}
_KEYS = ("parameterCategory", "parameterNumber", "typeOfFirstFixedSurface", "level")


class PointValue(NamedTuple):
    lead_s: float
    field: str
    value: float
    centre: int
    is_over_ice: bool  # the model's relative humidity in cold air, as in the IFS and the GFS


def point_values(messages: list[bytes], place_deg: Place | None) -> list[PointValue | None]:
    """None for a message that edged has no use for. With no place the values are NaN."""
    import eccodes

    found, grids = [], dict[str, tuple[list[int], Floats]]()
    for message in messages:
        try:
            handle = eccodes.codes_new_from_message(message)
            try:
                found.append(_point_value(eccodes, handle, place_deg, grids))
            finally:
                eccodes.codes_release(handle)
        except eccodes.OutOfAreaError:
            raise DriverError(f"its grid does not reach the station at {place_deg}") from None
        except eccodes.CodesInternalError as error:
            raise DriverError(f"ecCodes cannot use it: {error}") from None
    return found


def _point_value(
    eccodes: Any, handle: Any, place_deg: Place | None, grids: dict[str, tuple[list[int], Floats]]
) -> PointValue | None:
    def number(key: str) -> int:
        return int(eccodes.codes_get_long(handle, key))

    # Templates 4.0 and 4.1 are values at one moment, of a single run or an ensemble's member.
    template = number("productDefinitionTemplateNumber")
    if number("discipline") != 0 or template > 1 or (template and number("perturbationNumber")):
        return None
    category, parameter, surface, level = map(number, _KEYS)
    name, centre = _FIELDS.get((category, parameter, surface, level)), number("centre")
    if name is None or ((category, parameter) == _ECMWF_CLOUD_COVER and centre != ECMWF):
        return None
    eccodes.codes_set(handle, "stepUnits", "m")
    value = math.nan
    if place_deg:
        if (grid := eccodes.codes_get(handle, "md5GridSection")) not in grids:
            grids[grid] = _neighbours(eccodes, handle, place_deg)
        points, weights = grids[grid]
        values = np.array(eccodes.codes_get_double_elements(handle, "values", points))
        if (present := values != eccodes.codes_get(handle, "missingValue")).any():
            value = float(np.average(values[present], weights=weights[present]))
        value *= _SCALES.get((category, parameter), 1)
        if (category, parameter) == _ABSOLUTE_VORTICITY:
            value -= 2 * EARTH_ROTATION_PER_S * math.sin(math.radians(place_deg[0]))
    is_gfs = centre == NCEP and number("generatingProcessIdentifier") in _GFS
    return PointValue(60 * number("endStep"), name, value, centre, is_gfs or centre == ECMWF)


def _neighbours(eccodes: Any, handle: Any, place_deg: Place) -> tuple[list[int], Floats]:
    """The four nearest points, weighted by inverse squared distance, which suits any projection."""
    points = eccodes.codes_grib_find_nearest(handle, *place_deg, npoints=4)
    latitude, longitude, distance_km = np.array([(p.lat, p.lon, p.distance) for p in points]).T
    # On a projected grid ecCodes answers from the edge, however far away that is.
    east_deg = ((longitude - longitude[0] + 180) % 360 - 180) * np.cos(np.radians(latitude))
    if distance_km.min() > 111.2 * math.hypot(np.ptp(latitude), np.ptp(east_deg)) + 1:
        raise eccodes.OutOfAreaError("")
    return [point["index"] for point in points], 1 / np.maximum(distance_km, 1e-3) ** 2
