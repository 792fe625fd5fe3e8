"""The simulated twin of each driver: what it writes, and over which links."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from edged_drivers.blocks import Block, Floats
from edged_drivers.formats.gnss import cost716, sinex_tro, suominet
from edged_drivers.formats.radar import cloudnet, kazr, mira, radar_dat, yccr
from edged_drivers.formats.radiometer import (
    cma_radiometer,
    eprofile,
    radiometrics,
    rpg_ascii,
    rpg_writer,
)
from edged_drivers.formats.surface import surface_csv, toa5
from edged_drivers.samples import Brightness, Infrared, Scan
from edged_drivers.simulation.weather import Weather

GROWING = ("growing", "rewritten", "finished")
WHOLE = ("finished", "rewritten")
PORT_LINKS = ("pty", "tcp", "socket")
_FRESH_S = 600  # weather that is older is not written beside a spectrum
_LONGEST_SCAN_S = 300


@dataclass(frozen=True)
class Output:
    """One series of files, an hour each. A format with no `parts` can only be written whole."""

    kind: str
    name: str | Callable[[Any], str]  # for strftime, or from the block
    parts: Callable[..., tuple[bytes, bytes]] | None = None
    whole: Callable[..., bytes] | None = None
    # Other kinds that are in these files: surface and infrared beside each spectrum, and scans.
    also: frozenset[str] = frozenset()
    counts: bool = False  # the header holds the count of records, and is patched
    evenly_spaced: bool = False  # the format has no stamps, so a gap starts a new file

    def file_name(self, block: Block, hour_s: float) -> str:
        if isinstance(self.name, str):
            return time.strftime(self.name, time.gmtime(hour_s))
        return self.name(block)

    def records(self, weather: Weather, start_s: float, end_s: float) -> Block | None:
        block = weather.records(self.kind, start_s, end_s)
        if "scan" in self.also and isinstance(block, Brightness):
            scans = weather.records("scan", start_s, end_s + _LONGEST_SCAN_S)
            if isinstance(scans, Scan) and np.array_equal(scans.frequency_ghz, block.frequency_ghz):
                views = _as_spectra(scans).between(start_s, end_s)
                return Brightness.join([views, block]).in_time_order()
        return block

    def encode(self, block: Block, weather: Weather) -> tuple[bytes, bytes]:
        """The header and the records."""
        beside: dict[str, Block | Floats] = {}
        if "surface" in self.also and (surface := _latest("surface", block, weather)):
            beside["weather"] = surface
        if "infrared" in self.also and isinstance(
            sky := _latest("infrared", block, weather), Infrared
        ):
            beside["sky_k"] = sky.sky_temperature_k[:, 0]
        if self.whole:
            return b"", self.whole(block, **beside)
        assert self.parts
        return self.parts(block, **beside)

    def pieces(self, block: Block) -> Iterator[Block]:
        """An hour's records, as the files that hold them."""
        steps_s = np.diff(block.time_s).round()
        gaps = np.flatnonzero(steps_s != steps_s.min(initial=np.inf)) + 1
        edges = [0, *(gaps.tolist() if self.evenly_spaced else []), len(block)]
        return (block[first:last] for first, last in pairwise(edges) if last > first)


def _latest(kind: str, spectra: Block, weather: Weather) -> Block | None:
    """For each spectrum, the newest record of another kind."""
    found = weather.records(kind, spectra.time_s[0] - _FRESH_S, spectra.time_s[-1])
    if not found:
        return None
    rows = (np.searchsorted(found.time_s, spectra.time_s, side="right") - 1).clip(0)
    return replace(found[rows], time_s=spectra.time_s)


def _as_spectra(scans: Scan) -> Brightness:
    """The views off the zenith, at whole seconds that the synthetic day's spectra leave free."""
    last = scans.last_views()
    own_last = np.repeat(last, np.diff(last, prepend=-1))
    before = own_last - np.arange(len(scans))
    time_s = scans.time_s[own_last] - 1 - before - before // 4
    return Brightness(**scans.arrays() | {"time_s": time_s})[scans.elevation_deg != 90]


@dataclass(frozen=True)
class Twin:
    links: tuple[str, ...]  # the first is the default
    outputs: tuple[Output, ...] = ()
    keys: dict[str, Any] = field(default_factory=dict)  # that its configuration needs
    variants: tuple[str, ...] = ()


_UTC = {"timezone": "UTC"}
# A radiometer's variants, with the kind of record that each leaves out.
WITHOUT = {"no-weather": "surface", "no-infrared": "infrared", "no-scans": "scan"}
_BARE, _ALL = tuple(WITHOUT), frozenset(WITHOUT.values())
_HOURLY = "%Y%m%d_%H0000"
_RPG_ENDINGS = {"surface": "MET", "housekeeping": "HKD", "infrared": "IRT", "scan": "BLB"}
_RPG_ENDINGS |= {"radiometer": "BRT"}  # last, as a step closes with its spectra
_RPG = tuple(
    Output(kind, f"Y%Y/M%m/D%d/%y%m%d%H.{ending}", rpg_writer.encode_parts, counts=True)
    for kind, ending in _RPG_ENDINGS.items()
)
_RPG_ASCII = (
    Output("surface", "%y%m%d%H.MET.ASC", rpg_ascii.encode_parts),
    Output("infrared", "%y%m%d%H.IRT.ASC", rpg_ascii.encode_parts),
    Output("radiometer", "%y%m%d%H.BRT.ASC", rpg_ascii.encode_parts, also=frozenset({"scan"})),
)
_CMA = Output("radiometer", f"YMWR_{_HOURLY}.txt", cma_radiometer.encode_parts, also=_ALL)
_LV1 = Output("radiometer", f"{_HOURLY}_lv1.csv", radiometrics.encode_parts, also=_ALL)
_EPROFILE = Output("radiometer", f"MWR_{_HOURLY}.nc", whole=eprofile.encode, also=_ALL)
_DAT = Output("radar", radar_dat.file_name, whole=radar_dat.encode, evenly_spaced=True)

TWINS = {
    "rpg": Twin(GROWING, _RPG, variants=_BARE),
    "rpg-ascii": Twin(GROWING + PORT_LINKS, _RPG_ASCII, _UTC, _BARE),
    "cma-radiometer": Twin(GROWING + PORT_LINKS, (_CMA,), _UTC, _BARE),
    "radiometrics": Twin(GROWING + PORT_LINKS, (_LV1,), variants=_BARE),
    "eprofile": Twin(WHOLE, (_EPROFILE,), variants=_BARE),
    "yccr": Twin(GROWING, (Output("radar", f"YCCR_{_HOURLY}.BIN", yccr.encode_parts),)),
    "radar-dat": Twin(WHOLE, (_DAT,)),
    "mira": Twin(WHOLE, (Output("radar", f"{_HOURLY}.mmclx", whole=mira.encode),)),
    "kazr": Twin(WHOLE, (Output("radar", f"kazr_{_HOURLY}.nc", whole=kazr.encode),)),
    "cloudnet": Twin(WHOLE, (Output("radar", f"radar_{_HOURLY}.nc", whole=cloudnet.encode),)),
    "wxt": Twin(PORT_LINKS, variants=("polled", "no-crc")),
    "nmea": Twin(PORT_LINKS, variants=("mda",)),
    "modbus": Twin(PORT_LINKS),
    "toa5": Twin(GROWING, (Output("surface", f"TOA5_{_HOURLY}.dat", toa5.encode_parts),), _UTC),
    "csv": Twin(GROWING, (Output("surface", f"{_HOURLY}.csv", surface_csv.encode_parts),)),
    "sinex-tro": Twin(WHOLE, (Output("gnss", f"{_HOURLY}.tro", whole=sinex_tro.encode),)),
    "cost716": Twin(WHOLE, (Output("gnss", f"cost_{_HOURLY}.dat", whole=cost716.encode),)),
    "suominet": Twin(("growing",), (Output("gnss", suominet.file_name, suominet.encode_parts),)),
    "nwp": Twin(("finished",)),
}
