"""A forecast for another place is never used."""

import math
from collections.abc import Sequence

from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError

FARTHEST_KM = 60  # a file names the middle of a grid cell, and the coarsest are 0.5 degrees
Place = tuple[float, float]  # latitude and longitude


def stations_place(places_deg: Sequence[Place], origin: Origin) -> int:
    """Which of a file's places is the station's. It is the first if the station's is not known."""
    away_km = [_distance_km(place, origin.position_deg or place) for place in places_deg]
    nearest = min(range(len(away_km)), key=lambda at: (math.isnan(away_km[at]), away_km[at]))
    if not away_km[nearest] <= FARTHEST_KM:
        latitude, longitude = places_deg[nearest]
        raise DriverError(
            f"it is a forecast for {latitude:g}, {longitude:g}, {away_km[nearest]:.0f} km from the "
            "station; request the station's own latitude and longitude"
        )
    return nearest


def _distance_km(place_deg: Place, station_deg: Place) -> float:
    if not math.isfinite(sum(place_deg)):
        return math.nan
    latitude, longitude = station_deg
    east_deg = ((place_deg[1] - longitude + 180) % 360 - 180) * math.cos(math.radians(latitude))
    return 111.2 * math.hypot(place_deg[0] - latitude, east_deg)
