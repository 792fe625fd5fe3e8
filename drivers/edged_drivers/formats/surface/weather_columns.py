"""Which columns of a weather table hold what, and in which units."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from edged_drivers.driver import Settings
from edged_drivers.errors import DriverError
from edged_drivers.units import QUANTITIES, Unit, find_unit, unit, unit_names

# Names without case, spaces, punctuation, unit or a logger's "Avg". A name must match as a whole,
# which keeps out sea-level pressure, extremes, and the temperatures of soil and electronics.
_USUAL_NAMES = {
    "time": r"(date|local)?time(stamp)?(utc|gmt|local)?|(utc|gmt)(time)?|ts|tmstamp|validtime"
    r"|times|unixtime|epoch",
    "date": r"date(utc|gmt|local)?",
    "pressure_hpa": r"(bv)?bp|pa?|qfe|patm|baro(meter)?"
    r"|(air|station|surface|barometric|atmospheric|abs|absolute)?pres(s|sure)?",
    "temperature_k": r"ta?|tair|tamb|t2m|airt[cf]?|drybulb"
    r"|(air|outdoor|outside|ambient|surface)?temp(erature)?(2m)?",
    "relative_humidity_percent": r"(air)?rh(2m)?|rhum|(rel|relative|outdoor)?hum(idity)?(2m)?",
    "wind_speed_m_s": r"ws(ms)?|ff|wspd|wind(speed|spd)(10m)?",
    "wind_direction_deg": r"wd|dd|wdir|winddir(ection)?(10m)?",
    "rain_rate_mm_h": r"(rain|rainfall|precip|precipitation)(rate|intensity)?",
    "rain_mm": r"(rain|rainfall|precip|precipitation)(amount)?",
}
_UNIT_IF_NONE = {"relative_humidity_percent": "%", "wind_direction_deg": "deg"}
_UNIT_OF_NAME = {"airtc": "C", "airtf": "F"}
_PROCESSING = re.compile(
    r"[ _](avg|mean|smp|tot|sum|[sd]1?[ _]wvt)$"
)  # as Campbell's loggers add it
_BRACKETS = re.compile(r"(.*?)\s*[(\[](.*)[)\]]")
_SAYS_UTC = re.compile(r"(utc|gmt)(?! *[-+][0: ]*[1-9])", re.IGNORECASE)
_LONGEST_TITLE = 80


@dataclass(frozen=True, kw_only=True)
class TableSettings(Settings):
    # By quantity, or "time" and "date": its column's title, or "" to leave the quantity out.
    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # by quantity
    day_first: bool | None = None  # whether 01/02/2024 is in February
    rain_is_counter: bool = False  # whether rain_mm's column is a running total

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, known in (("columns", _USUAL_NAMES), ("units", QUANTITIES)):
            if unknown := getattr(self, key).keys() - set(known):
                raise ValueError(f"{key} has no key {min(unknown)!r}; use {', '.join(known)}")
        try:
            for quantity, spelling in self.units.items():
                unit(quantity, spelling)
        except DriverError as error:
            raise ValueError(f"units: {error}") from None


@dataclass(frozen=True)
class Columns:
    width: int
    stamp: list[int]  # the time's column, or the date's and the time's
    is_utc: bool  # by its title
    measured: dict[str, tuple[int, Unit]]  # by quantity


def _readings(title: str) -> list[tuple[str, str]]:
    """Each way to part a title into a name and a unit, the longest name first."""
    title = title[:_LONGEST_TITLE].lower()
    bracketed = _BRACKETS.fullmatch(title)
    words = re.findall(r"[a-z0-9%]+", _PROCESSING.sub("", bracketed[1] if bracketed else title))
    if bracketed:
        return [("".join(words), bracketed[2])]
    return [("".join(words[:cut]), " ".join(words[cut:])) for cut in range(len(words), 0, -1)]


def _unit_in_title(key: str, title: str) -> str | None:
    """The title's unit, "" if it has none, or None if it is no usual title for `key`."""
    for name, rest in _readings(title):
        if re.fullmatch(_USUAL_NAMES[key], name):
            rest = "" if rest.isdigit() else rest  # the number of a sensor, as in RH(1)
            if key not in QUANTITIES:
                return rest if not rest or title.endswith((")", "]")) else None
            if not rest or find_unit(key, rest) or title.endswith((")", "]")):
                return rest or _UNIT_OF_NAME.get(name, "")
    return None


def _fold(title: str) -> str:
    return " ".join(title.casefold().split())


def candidates(key: str, titles: list[str], chosen: Mapping[str, str]) -> list[int]:
    """The columns that may hold a quantity, or the time."""
    if key in chosen:
        return [at for at, t in enumerate(titles) if t and _fold(t) == _fold(chosen[key])]
    taken = {_fold(title) for title in chosen.values()}
    return [
        at
        for at, title in enumerate(titles)
        if _unit_in_title(key, title) is not None and _fold(title) not in taken
    ]


def is_title_row(titles: list[str], chosen: Mapping[str, str]) -> bool:
    return any(candidates(key, titles, chosen) for key in ("time", "date")) and any(
        candidates(quantity, titles, chosen) for quantity in QUANTITIES
    )


def find_columns(titles: list[str], units_row: list[str], settings: TableSettings) -> Columns:
    """What the settings name, and otherwise what has a usual title. Doubt is an error."""
    units_row = [cell.strip("-") for cell in units_row] + [""] * len(titles)
    found = {key: candidates(key, titles, settings.columns) for key in _USUAL_NAMES}
    for at in set(found["rain_mm"]) & set(
        found["rain_rate_mm_h"]
    ):  # only the unit tells them apart
        spelled = units_row[at] or _unit_in_title("rain_rate_mm_h", titles[at]) or ""
        found["rain_mm" if find_unit("rain_rate_mm_h", spelled) else "rain_rate_mm_h"].remove(at)
    for key, columns in found.items():
        if len(columns) > 1:
            raise DriverError(
                f"both {titles[columns[0]]!r} and {titles[columns[1]]!r} could be {key}: "
                f"set the instrument's columns.{key} to one of them"
            )
        if settings.columns.get(key) and not columns:
            raise DriverError(f"it has no column {settings.columns[key]!r}, only {listing(titles)}")
    stamp = found["date"] + found["time"]
    return Columns(
        width=len(titles),
        stamp=stamp,
        is_utc=any(_SAYS_UTC.search(f"{titles[at]} {units_row[at]}") for at in stamp),
        measured={
            quantity: (at, _unit(quantity, titles[at], units_row[at], settings))
            for quantity in QUANTITIES
            for at in found[quantity]
        },
    )


def _unit(quantity: str, title: str, below_title: str, settings: TableSettings) -> Unit:
    if quantity in settings.units:
        return unit(quantity, settings.units[quantity])
    bracketed = _BRACKETS.fullmatch(title[:_LONGEST_TITLE])
    if (in_title := _unit_in_title(quantity, title)) is None:
        in_title = bracketed[2] if bracketed else ""
    spelled = [text for text in (below_title, in_title) if text] or [
        _UNIT_IF_NONE.get(quantity, "?")
    ]
    if len(known := {found for text in spelled if (found := find_unit(quantity, text))}) != 1:
        given = " or ".join(repr(text[:20]) for text in spelled if text != "?") or "not given"
        raise DriverError(
            f"the unit of {title[:40]!r} is {given}: set the instrument's units.{quantity} "
            f"to one of {unit_names(quantity)}, or put it in brackets after the title"
        )
    return known.pop()


def listing(titles: list[str]) -> str:
    return ", ".join(repr(title[:30]) for title in titles[:20]) + ", ..." * (len(titles) > 20)
