"""Where a station stands, and where the sun is from there."""

from dataclasses import dataclass

import ephem
import numpy as np

from edged_drivers.blocks import Floats

_UNIX_EPOCH_EPHEM_DAYS = 25567.5  # ephem counts days from noon on 1899-12-31


@dataclass(frozen=True)
class Site:
    latitude: float
    longitude: float
    altitude_m: float


def sun_position_deg(site: Site, time_s: Floats) -> tuple[Floats, Floats]:
    """The sun's geometric elevation, and its azimuth clockwise from north."""
    observer = ephem.Observer()
    observer.lat, observer.lon = np.radians([site.latitude, site.longitude])
    observer.elevation = site.altitude_m
    observer.pressure = 0  # no optical refraction
    sun = ephem.Sun()
    angles = np.empty((2, len(time_s)))
    for index, days in enumerate((time_s / 86_400 + _UNIX_EPOCH_EPHEM_DAYS).tolist()):
        observer.date = days
        sun.compute(observer)
        angles[:, index] = sun.alt, sun.az
    return np.degrees(angles[0]), np.degrees(angles[1])
