"""How a station names itself in what it gives out."""

from dataclasses import dataclass

from edged.science.site import Site


@dataclass(frozen=True)
class Identity:
    id: str
    site: Site
    name: str = ""
    institution: str = ""
    wigos_id: str = ""
