"""How a station names itself in what it gives out."""

from dataclasses import dataclass

from edged.science.site import Site
from edged_drivers.driver import Origin, Settings


@dataclass(frozen=True)
class Identity:
    id: str
    site: Site
    name: str = ""
    institution: str = ""
    wigos_id: str = ""


def origin_at(site: Site, settings: Settings) -> Origin:
    """What the decoders of a station's files are told of it."""
    position_deg = site.latitude, site.longitude
    return Origin(settings=settings, position_deg=position_deg, altitude_m=site.altitude_m)
