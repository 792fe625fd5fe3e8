"""COST-716 files of GNSS zenith delays, as E-GVAP exchanges them (version 2.2a).

Each site has a block: nine lines of header, then two lines or more for each sample.
"""

import re
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from math import isinf, isnan, nan

from edged_drivers import rows, stamps
from edged_drivers.driver import Decoded, Driver, FileFormat, Origin
from edged_drivers.errors import Incomplete
from edged_drivers.formats.gnss import geodesy, gnss_sites
from edged_drivers.lines import lines_of
from edged_drivers.samples import ZenithDelay

_START = "COST-716"
_RULE = "-" * 100
_MISSING = -9.9
_POSITION = re.compile(r"(-?\d{1,2}\.\d+)\s+(-?\d{1,3}\.\d+)((?:\s+-?\d+\.\d+){0,2})", re.ASCII)
_FIRST_SAMPLE = re.compile(r"(\d\d?-[A-Z]{3}-\d{4})\s+(\d\d:\d\d:\d\d)", re.ASCII)
_SAMPLE = re.compile(r"(\d\d?)\s+(\d\d?)\s+(\d\d?)\s+([0-9A-F]{8})((?:\s+\S+){12})", re.ASCII)
_DAY_S = 86_400
_POOR, _NOT_GIVEN = 0x40, 0x8000_0000  # of a sample's confidence bits


def _samples(lines: list[str], first_s: float) -> list[gnss_sites.Record]:
    records, earliest_s = [], first_s
    for found in filter(None, map(_SAMPLE.fullmatch, lines)):
        hour, minute, second = map(int, found.groups()[:3])
        values = [nan if (x := rows.number(text)) == _MISSING else x for text in found[5].split()]
        delay_mm, sd_mm, _, _, pressure_hpa, temperature_k, *_ = values
        least_mm, most_mm = gnss_sites.DELAY_RANGE_MM
        is_delay = isnan(delay_mm) or least_mm < delay_mm < most_mm
        is_delay &= int(found[4], 16) & (_POOR | _NOT_GIVEN) != _POOR
        if hour < 24 and minute < 60 and second < 60 and is_delay and not any(map(isinf, values)):
            # A sample has no date, so it is the first such time of day that follows.
            time_s = earliest_s + (hour * 3600 + minute * 60 + second - earliest_s) % _DAY_S
            earliest_s = max(earliest_s, time_s - _DAY_S / 2)
            records.append((time_s, delay_mm, sd_mm, pressure_hpa, temperature_k))
    return records


def _decode(data: bytes, origin: Origin) -> Decoded:
    lines = [text for line in lines_of(data.upper()) if (text := line.strip())]
    starts = [at for at, line in enumerate(lines) if line.startswith(_START)]
    if not starts or not any(line.startswith(_RULE[:20]) for line in lines[starts[-1] :]):
        raise Incomplete("it is cut off: the line of dashes that ends it is missing")
    blocks, positions = defaultdict(list), {}
    for start, end in pairwise([*starts, len(lines)]):
        if block := lines[start + 1 : end]:
            blocks[site := block[0].split()[0]].append(block)
            # Found by their look, since the receiver's line and others may be empty.
            for place in filter(None, map(_POSITION.match, block[:3])):
                positions[site] = geodesy.position(*map(float, place[0].split()))
    readers = {site: partial(_records, own) for site, own in blocks.items()}
    return gnss_sites.choose(readers, positions, origin)


def _records(blocks: list[list[str]]) -> tuple[list[gnss_sites.Record], int]:
    records, damaged = [], 0
    for block in blocks:
        dated = [
            (at, found) for at, line in enumerate(block) if (found := _FIRST_SAMPLE.match(line))
        ]
        first_s = stamps.StampReader().read_one(" ".join(dated[0][1].groups()))[0] if dated else nan
        if isnan(first_s):
            damaged += 1
            continue
        # Were the next block's first line lost, its samples would pass for this site's.
        body = block[dated[0][0] : dated[1][0] if len(dated) > 1 else None]
        samples = _samples(body, first_s)
        counts = [int(line) for line in body if re.fullmatch(r"\d{1,4}", line, re.ASCII)]
        damaged += len(dated) - 1 + max(sum(counts[:1]) - len(samples), 0)
        records += samples
    return records, damaged


def _recognises(head: bytes) -> bool:
    return any(line.upper().startswith(_START) for line in lines_of(head[:512])[:4])


def encode(
    block: ZenithDelay, site: str = "EDGE", position_deg: tuple[float, float] | None = None
) -> bytes:
    """A file for one site, whose samples must be less than 12 hours apart."""
    start = datetime.fromtimestamp(round(block.time_s[0]) if len(block) else 1e9, UTC)
    first = f"{start:%d}-{stamps.MONTHS[start.month - 1].upper()}-{start:%Y %H:%M:%S}"
    place = (
        "{:12.6f}{:12.6f}".format(*position_deg) + f"{0:12.3f}" * 3 if position_deg else "UNKNOWN"
    )
    lines = [
        _RULE,
        f"{'COST-716 V2.2a':25}{'E-GVAP':25}TEST",
        f"{site:4} XXXXXXXXX{'':11}Simulated",
    ]
    lines += [f"{'UNKNOWN':25}UNKNOWN", place, f"{first:25}{first}", f"{'EDGD':25}edged"]
    lines += ["   15   60  360", "FFFFFFFF", f"{len(block):4d}"]
    for at, clock in enumerate(stamps.spell(block.time_s, "%H %M %S")):
        delay = [block.delay_mm[at], block.delay_sd_mm[at], nan, nan]
        weather = [block.pressure_hpa[at], block.temperature_k[at], nan]
        values = "".join(rows.spell(delay + weather, "7.1f", f"{_MISSING:7.1f}"))
        clock = "".join(f"{int(part):3d}" for part in clock.split())
        lines += [f"{clock} FFFFFFFF{values} 999.99 999.99  -9.99  -9.99 -99.999", "   0"]
    return rows.as_bytes([*lines, _RULE])


FORMAT = FileFormat(name="cost716", recognises=_recognises, decode=_decode)
DRIVER = Driver(
    kinds=("gnss",),
    formats=(FORMAT,),
    wait_s=gnss_sites.HOURLY_WAIT_S,
    settings=gnss_sites.SiteSettings,
)
