"""SINEX_TRO files of GNSS zenith delays, versions 0.01 and 2.00.

Epochs are taken as written: GPS time is 18 s ahead of UTC, and a delay holds for many minutes.
"""

import re
from calendar import isleap
from collections import defaultdict
from functools import partial
from math import copysign, isinf, isnan, nan

from edged_drivers import rows, stamps
from edged_drivers.driver import Decoded, Driver, FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.formats.gnss import geodesy, gnss_sites
from edged_drivers.lines import lines_of
from edged_drivers.samples import ZenithDelay

_EPOCH = re.compile(r"(\d\d|\d{4}):(\d{3}):(\d{5}(?:\.\d*)?)", re.ASCII)
_COLUMN_LIST = re.compile(r"(?:TROPO PARAMETER NAMES|SOLUTION_FIELDS_\d)\s+(.*)")
_COORDINATE = re.compile(r"(?<!\S)-?\d{1,7}\.\d{3,}", re.ASCII)
_DEGREES = r"\s(-?\d{1,3}) +(\d\d?) +(\d\d?\.\d+) *"
_OLD_POSITION = re.compile(rf"{_DEGREES}{_DEGREES}\s(-?\d+\.\d+)$", re.ASCII)
_POSITION = re.compile(r"(\s+-?\d{1,3}\.\d{3,}){2}(\s+-?\d+\.\d+){1,2}$", re.ASCII)


def _sections(data: bytes) -> dict[str, list[str]]:
    """The lines of each block, comments included."""
    sections: dict[str, list[str]] = defaultdict(list)
    name = ""
    for line in lines_of(data.upper()):
        if (line := line.strip()).startswith("%=ENDTRO"):
            return sections
        if line.startswith(("-", "+")) and re.match(r".[A-Z]+/", line):
            name = line[1:].split()[0] if line[0] == "+" else ""
        elif line:
            sections[name].append(line)
    raise Incomplete("it is cut off: its last line, %=ENDTRO, is missing")


def _column_names(sections: dict[str, list[str]]) -> list[str]:
    """Of the values after the site and the epoch. Writers differ in where they give them."""
    comments = [line.lstrip("* ") for line in sections["TROP/SOLUTION"] if line[0] == "*"]
    choices = [[name.strip("_") for name in comment.split()[2:]] for comment in comments]
    lists = filter(None, map(_COLUMN_LIST.match, sections["TROP/DESCRIPTION"]))
    for names in [*choices, [name for found in lists for name in found[1].split()]]:
        if "TROTOT" in names:
            return names
    raise DriverError("it names no column TROTOT, the total delay")


def _epoch_s(text: str) -> float:
    if not (found := _EPOCH.fullmatch(text)):
        return nan
    year, day, second = int(found[1]), int(found[2]), float(found[3])
    year += 0 if len(found[1]) == 4 else 1900 if year > 50 else 2000
    if not (1 <= day <= 365 + isleap(year) and second <= 86_400):
        return nan
    return stamps.wall_s(year, 1, 1, 0, 0, 0) + (day - 1) * 86_400 + second


def _record(fields: list[str], names: list[str]) -> gnss_sites.Record | None:
    if len(fields) != 2 + len(names):
        return None
    at = names.index("TROTOT")
    texts = dict(zip(names, fields[2:], strict=True))
    # Each deviation belongs to the column before it. The Nevada Geodetic Laboratory writes _SIG.
    has_sd = "".join(names[at + 1 : at + 2]).strip("_") in ("STDDEV", "SIG", "SIGMA")
    sd_text = fields[3 + at] if has_sd else ""
    wanted = (texts["TROTOT"], sd_text, texts.get("PRESS", ""), texts.get("TEMDRY", ""))
    delay, sd, pressure_hpa, temperature_k = values = [rows.number(text) for text in wanted]
    # Writers fill in the units unreliably, and metres cannot be mistaken for millimetres.
    mm = 1000 if delay < 10 else 1
    least_mm, most_mm = gnss_sites.DELAY_RANGE_MM
    time_s = _epoch_s(fields[1])
    if isnan(time_s) or any(map(isinf, values)) or not least_mm < delay * mm < most_mm:
        return None
    return time_s, delay * mm, sd * mm, pressure_hpa, temperature_k


def _positions(sections: dict[str, list[str]]) -> dict[str, geodesy.Position | None]:
    """SITE/ID may have the height above sea level, and so goes before the coordinates."""
    positions = {}
    for line in sections["SITE/COORDINATES"] + sections["TROP/STA_COORDINATES"]:
        if len(found := _COORDINATE.findall(line)) >= 3:
            positions[line.split()[0]] = geodesy.from_cartesian(*map(float, found[:3]))
    for line in sections["SITE/ID"]:
        if place := _POSITION.search(line := line[:200]):
            longitude, latitude, *heights_m = map(float, place[0].split())
        elif place := _OLD_POSITION.search(line):
            parts = list(map(float, place.groups()))
            longitude, latitude, heights_m = _degrees(*parts[:3]), _degrees(*parts[3:6]), parts[6:]
        else:
            continue
        site, given = line.split()[0], geodesy.position(latitude, longitude, *heights_m)
        if not positions.get(site) or (given and not isnan(given.altitude_m)):
            positions[site] = given
    return positions


def _degrees(degrees: float, minutes: float, seconds: float) -> float:
    return degrees + copysign(minutes / 60 + seconds / 3600, degrees)


def _decode(data: bytes, origin: Origin) -> Decoded:
    sections = _sections(data)
    if "TROP/SOLUTION" not in sections:
        raise DriverError("it has no block +TROP/SOLUTION")
    by_site = defaultdict(list)
    for line in sections["TROP/SOLUTION"]:
        if line[0] != "*":
            by_site[line.split(maxsplit=1)[0]].append(line)
    names = _column_names(sections) if by_site else []
    readers = {site: partial(_records, lines, names) for site, lines in by_site.items()}
    return gnss_sites.choose(readers, _positions(sections), origin)


def _records(lines: list[str], names: list[str]) -> tuple[list[gnss_sites.Record], int]:
    records = [record for line in lines if (record := _record(line.split(), names))]
    return records, len(lines) - len(records)


def _recognises(head: bytes) -> bool:
    return any(line.upper().startswith("%=TRO") for line in lines_of(head[:256])[:3])


def encode(block: ZenithDelay, site: str = "EDGE00XXX") -> bytes:
    """A file of version 2.00 for one site."""
    days = stamps.spell(block.time_s, "%Y:%j")
    epochs = [f"{day}:{round(at) % 86_400:05d}" for day, at in zip(days, block.time_s, strict=True)]
    first, last = (epochs[0], epochs[-1]) if epochs else ("0000:000:00000",) * 2
    columns = (block.delay_mm, block.delay_sd_mm, block.pressure_hpa, block.temperature_k)
    table = [[f" {site} {epoch}" for epoch in epochs]]
    table += [rows.spell(values, "7.2f", "    NaN") for values in columns]
    return rows.as_bytes(
        [
            f"%=TRO 2.00 EDG {last} EDG {first} {last} P  MIX",
            "+TROP/SOLUTION",
            "*STATION__ _____EPOCH____  TROTOT  STDDEV   PRESS  TEMDRY",
            *map(" ".join, zip(*table, strict=True)),
            "-TROP/SOLUTION",
            "%=ENDTRO",
        ]
    )


FORMAT = FileFormat(name="sinex-tro", recognises=_recognises, decode=_decode)
DRIVER = Driver(
    kinds=("gnss",),
    formats=(FORMAT,),
    wait_s=gnss_sites.DAILY_WAIT_S,
    settings=gnss_sites.SiteSettings,
)
