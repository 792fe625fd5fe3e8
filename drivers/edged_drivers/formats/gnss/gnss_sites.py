"""GNSS files hold many sites, and a station uses one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from edged_drivers.driver import Decoded, Origin, Settings
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.samples import ZenithDelay

# Only precipitable water waits for delays, and never a step.
DAILY_WAIT_S, HOURLY_WAIT_S = 2 * 86_400.0, 4 * 3600.0  # by how the delays are processed
DELAY_RANGE_MM = (500.0, 3500.0)  # from the highest mountains to the tropics, with room to spare
_FARTHEST_KM = 50.0  # beyond, the delay is that of other air
_EARTH_RADIUS_KM = 6371.0

Record = tuple[float, float, float, float, float]  # as the fields of ZenithDelay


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


def as_block(records: list[Record]) -> ZenithDelay:
    time_s, delay_mm, sd_mm, pressure_hpa, temperature_k = np.array(records).reshape(-1, 5).T
    return ZenithDelay(
        time_s=time_s,
        delay_mm=delay_mm,
        delay_sd_mm=sd_mm,
        pressure_hpa=pressure_hpa,
        temperature_k=temperature_k,
    )


def is_wanted(site: str, origin: Origin) -> bool:
    """Whether the settings allow it. A site has a name of four letters, and one of nine."""
    wanted = origin.settings.site.upper() if isinstance(origin.settings, SiteSettings) else ""
    return not wanted or wanted in (site, site[:4]) or wanted[:4] == site


def choose(
    records: Mapping[str, list[Record]],
    positions_deg: Mapping[str, tuple[float, float]],
    origin: Origin,
    damaged: int,
) -> Decoded:
    """The configured site, else the nearest to the station, else the only one."""
    if damaged and not any(records.values()):
        raise DriverError("none of its delays can be read: their lines are damaged")
    sites = [site for site in records if is_wanted(site, origin)]
    if records and not sites:
        raise PassedOver(f"delays of {_listing(records)}, and not of the configured site")
    is_configured = isinstance(origin.settings, SiteSettings) and origin.settings.site
    if sites and origin.position_deg and not is_configured and positions_deg.keys() >= set(sites):
        distance_km, site = min(
            (_distance_km(origin.position_deg, positions_deg[site]), site) for site in sites
        )
        if not distance_km <= _FARTHEST_KM:
            raise DriverError(
                f"its nearest site, {site}, is {distance_km:.0f} km from the station: "
                "to use it all the same, set the instrument's site"
            )
        sites = [site]
    if len(sites) > 1:
        raise SeveralSites({site: as_block(records[site]) for site in sites})
    return Decoded((as_block(records[site]) for site in sites), damaged)


def _distance_km(here_deg: tuple[float, float], there_deg: tuple[float, float]) -> float:
    """By the spherical law of cosines."""
    (lat, lon), (other_lat, other_lon) = np.radians([here_deg, there_deg])
    cosine = np.sin(lat) * np.sin(other_lat) + np.cos(lat) * np.cos(other_lat) * np.cos(
        lon - other_lon
    )
    return float(_EARTH_RADIUS_KM * np.arccos(np.clip(cosine, -1, 1)))
