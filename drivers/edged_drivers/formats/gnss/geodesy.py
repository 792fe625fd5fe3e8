"""Where an antenna stands."""

from functools import cache
from importlib.resources import files
from math import atan2, cos, degrees, hypot, nan, sin, sqrt
from typing import NamedTuple

import numpy as np

from edged_drivers.blocks import Integers

_EARTH_RADIUS_KM = 6371.0
_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669438  # of WGS 84
_GRID_DEG = 2
_ALTITUDE_M = (-500, 9000)  # anything else is a code for "not known"


class Position(NamedTuple):
    latitude: float
    longitude: float
    altitude_m: float  # above sea level; NaN if not known

    def distance_km(self, other_deg: tuple[float, float]) -> float:
        """By the spherical law of cosines."""
        (lat, lon), (other_lat, other_lon) = np.radians([self[:2], other_deg])
        cosine = sin(lat) * sin(other_lat) + cos(lat) * cos(other_lat) * cos(lon - other_lon)
        return float(_EARTH_RADIUS_KM * np.arccos(np.clip(cosine, -1, 1)))


def position(
    latitude: float, longitude: float, above_ellipsoid_m: float = nan, above_sea_m: float = nan
) -> Position | None:
    """None if a file's numbers stand for no place. Writers put 0 for what they do not know."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 360) or latitude == longitude == 0:
        return None
    low_m, high_m = _ALTITUDE_M
    if not (above_sea_m and low_m < above_sea_m < high_m):
        is_known = above_ellipsoid_m and low_m < above_ellipsoid_m < high_m
        above_sea_m = above_ellipsoid_m - geoid_m(latitude, longitude) if is_known else nan
    return Position(latitude, longitude, above_sea_m)


def from_cartesian(x_m: float, y_m: float, z_m: float) -> Position | None:
    """The latitude is exact on the ellipsoid, and within 20 m of it up to the highest stations."""
    latitude = atan2(z_m, hypot(x_m, y_m) * (1 - _ECCENTRICITY_SQUARED))
    surface_m = _EQUATOR_M * sqrt(1 - _ECCENTRICITY_SQUARED * sin(latitude) ** 2)
    height_m = hypot(x_m, y_m) * cos(latitude) + z_m * sin(latitude) - surface_m
    return position(degrees(latitude), degrees(atan2(y_m, x_m)), height_m)


def geoid_m(latitude: float, longitude: float) -> float:
    """Sea level above the ellipsoid, which is from -107 to +86 m."""
    grid_m = _geoid_grid_m()
    row, north = divmod(min(latitude + 90, 179.999) / _GRID_DEG, 1)
    column, east = divmod((longitude + 180) % 360 / _GRID_DEG, 1)
    corners_m = grid_m[int(row) : int(row) + 2, int(column) : int(column) + 2]
    return float(np.array([1 - north, north]) @ corners_m @ np.array([1 - east, east]))


@cache
def _geoid_grid_m() -> Integers:
    """EGM96 (NASA and NIMA, Lemoine et al. 1998; public domain), from 90 S and 180 W.

    Whole metres every 2 degrees: 1.1 m rms from the 15-minute grid, and at most 17 m.
    """
    with (files(__package__) / "geoid.npz").open("rb") as file:
        return np.asarray(np.load(file)["height_m"])
