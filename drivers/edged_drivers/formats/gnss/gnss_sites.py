"""GNSS files hold many sites, and a station uses one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import nan

import numpy as np

from edged_drivers.driver import Decoded, Origin, Settings
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.formats.gnss.geodesy import Position
from edged_drivers.samples import ZenithDelay

# Only precipitable water waits for delays, and never a step.
DAILY_WAIT_S, HOURLY_WAIT_S = 2 * 86_400.0, 4 * 3600.0  # by how the delays are processed
DELAY_RANGE_MM = (500.0, 3500.0)  # from the highest mountains to the tropics, with room to spare
_FARTHEST_KM = 50.0  # beyond, the delay is that of other air
# The vapour between the antenna's height and the station's is estimated, and not measured.
_HIGHEST_M, _HIGHEST_NAMED_M = 150, 500

Record = tuple[float, float, float, float, float]  # as the fields of ZenithDelay
Reader = Callable[[], tuple[list[Record], int]]  # gives a site's records, and its count of damage


@dataclass(frozen=True, kw_only=True)
class SiteSettings(Settings):
    site: str = ""  # such as "ZIMM" or "ZIMM00CHE"


class SeveralSites(DriverError):
    """Nothing says which site to take. `blocks` has them all."""

    def __init__(self, blocks: Mapping[str, ZenithDelay]) -> None:
        super().__init__(f"it holds the sites {_listing(blocks)}: set the instrument's site")
        self.blocks = blocks


def _listing(sites: Mapping[str, object]) -> str:
    names = [site[:12] for site in sorted(sites)]
    return ", ".join(names[:12]) + f" and {len(names) - 12} more" * (len(names) > 12)


def as_block(records: list[Record], above_station_m: float = nan) -> ZenithDelay:
    time_s, delay_mm, sd_mm, pressure_hpa, temperature_k = np.array(records).reshape(-1, 5).T
    return ZenithDelay(
        time_s=time_s,
        delay_mm=delay_mm,
        delay_sd_mm=np.where(sd_mm >= 0, sd_mm, nan),
        pressure_hpa=pressure_hpa,
        temperature_k=temperature_k,
        above_station_m=np.full(len(time_s), above_station_m),
    )


def is_wanted(site: str, origin: Origin) -> bool:
    """Whether the settings allow it. A site has a name of four letters, and one of nine."""
    wanted = origin.settings.site.upper() if isinstance(origin.settings, SiteSettings) else ""
    return not wanted or wanted in (site, site[:4]) or wanted[:4] == site


def choose(
    readers: Mapping[str, Reader], positions: Mapping[str, Position | None], origin: Origin
) -> Decoded:
    """The configured site, else the nearest to the station, else the only one.

    A network's file has hundreds, so no other's lines are read.
    """
    sites = [site for site in readers if is_wanted(site, origin)]
    if readers and not sites:
        raise PassedOver(f"delays of {_listing(readers)}, and not of the configured site")
    is_named = isinstance(origin.settings, SiteSettings) and bool(origin.settings.site)
    placed = {site: at for site in sites if (at := positions.get(site))}
    station_m = nan if origin.altitude_m is None else origin.altitude_m
    above_m = {site: at.altitude_m - station_m for site, at in placed.items()}
    if placed and origin.position_deg and not is_named:
        distances_km = {site: at.distance_km(origin.position_deg) for site, at in placed.items()}
        sites = [_nearest(distances_km, above_m)]
    found = {site: readers[site]() for site in sites}
    records = {site: own for site, (own, _) in found.items() if own}
    damaged = sum(count for _, count in found.values())
    if damaged and not records:
        raise DriverError("none of its delays can be read: they are damaged, or marked as poor")
    if len(records) > 1:
        raise SeveralSites({site: as_block(own) for site, own in records.items()})
    for site in records:
        if abs(above_m.get(site, 0)) > _HIGHEST_NAMED_M:
            raise DriverError(f"{_height(site, above_m)}, so it has another column of air")
    return Decoded((as_block(records[site], above_m.get(site, nan)) for site in records), damaged)


def _nearest(distances_km: Mapping[str, float], above_m: Mapping[str, float]) -> str:
    by_distance = sorted(distances_km, key=distances_km.__getitem__)
    for site in by_distance:
        if distances_km[site] <= _FARTHEST_KM and not abs(above_m[site]) > _HIGHEST_M:
            return site
    site, advice = by_distance[0], ": to use it all the same, set the instrument's site"
    if distances_km[site] > _FARTHEST_KM:
        raise DriverError(
            f"its nearest site, {site}, is {distances_km[site]:.0f} km from the station{advice}"
        )
    raise DriverError(_height(site, above_m) + advice * (abs(above_m[site]) <= _HIGHEST_NAMED_M))


def _height(site: str, above_m: Mapping[str, float]) -> str:
    side = "above" if above_m[site] > 0 else "below"
    return f"the antenna of its site {site} is {abs(above_m[site]):.0f} m {side} the station"
