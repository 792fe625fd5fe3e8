"""The quantities that a table may hold: their titles, units and cells, for station and training."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from math import inf, isfinite, nan

import numpy as np

from edged_drivers import rows
from edged_drivers.blocks import Floats
from edged_drivers.units import UNITS, Unit, Units, spelled_unit

TEXT, IMPOSSIBLE = inf, -inf  # what `Column.values` gives for such cells
MISSING_CODES = (-9999, -7999, 7999, -6999, 6999, -999, -999.9, -99.9, 9999)

_LONGEST_TITLE = 80
_BRACKETS = re.compile(r"(.*?)\s*[(\[](.*)[)\]]")
# What a logger adds to a name: its processing, and the number of the sensor.
_ADDED = re.compile(r"_(avg|mean|smp|tot|sum|[sd]1?_wvt)(?=_|$)")
_SENSOR_NUMBER = re.compile(r"_?\d")
_WITH_UNIT = re.compile(r"([-+]?[\d.]+) *([a-zA-Z%°].*)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[. '\u2019]\d{3}")
_NINES = re.compile(r"-?99+(\.[09]*)?")
_COMPASS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"


def plain(title: str) -> str:
    """Lower-case words without accents, joined by underscores. Undecodable letters are dropped."""
    letters = unicodedata.normalize("NFKD", title).casefold()
    return "_".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f\ufffd]", "", letters)))


@lru_cache(4096)
def _parted(title: str) -> tuple[str, str]:
    """The plain name, and what stands in brackets after it."""
    found = _BRACKETS.fullmatch(title := title[:_LONGEST_TITLE])
    name, bracketed = found.groups() if found else (title, "")
    return plain(name), "" if bracketed.isdigit() else bracketed


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to part it into a name and a unit: `temp_avg_c`, and `AirTempK` too."""
    for cut in range(len(name), 0, -1):
        rest = name[cut:]
        if not rest or rest[0] == "_":
            rest = _ADDED.sub("", rest)
            yield name[:cut], "" if _SENSOR_NUMBER.fullmatch(rest) else rest[1:]
        elif cut >= 4 and rest[0].isalpha():
            yield name[:cut], _ADDED.sub("", rest)


@dataclass(frozen=True, eq=False)
class Column:
    """An alias must match a whole name, which keeps out sea-level pressure and extremes."""

    name: str  # with its unit; always accepted as a title
    aliases: str = ""  # a regular expression over `plain` names, with or without their underscores
    limits: tuple[float, float] = (-1e30, 1e30)  # wider than any weather on record
    units: Units = field(default_factory=dict)
    words: dict[str, float] = field(default_factory=dict)  # that stand for numbers
    missing_codes: tuple[float, ...] = MISSING_CODES

    @lru_cache(4096)  # noqa: B019  (columns live as long as the program)
    def units_in(self, title: str) -> list[str] | None:
        """The units that a title spells out, or None if it is no usual title of this column."""
        name, bracketed = _parted(title)
        if plain(title) == self.name:
            return [spellings.split("|")[0] for spellings, u in self.units.items() if u == Unit()]
        for stem, rest in _splits(name):
            if self._is_called(stem) and (not rest or spelled_unit(self.units, rest)):
                return [text for text in (rest, bracketed) if text]
        return None

    def units_at_end(self, title: str) -> list[str]:
        """The same, for any title that the user has said is this column's."""
        name, bracketed = _parted(title)
        ends = [rest for stem, rest in _splits(name) if name[len(stem) :].startswith("_")]
        known = [rest for rest in ends if rest and spelled_unit(self.units, rest)]
        return [bracketed] if bracketed else known[-1:]

    def values(self, cells: Sequence[str], unit: Unit) -> Floats:
        """In the column's own unit: NaN where missing, or else TEXT or IMPOSSIBLE."""
        numbers = np.full(len(cells), nan)
        if (text := "".join(cells)).isascii() and "_" not in text:  # as `rows.number` asks
            with suppress(ValueError):
                numbers = np.fromiter(map(float, cells), float, len(cells))
        values, (low, high) = unit.to_standard(numbers.clip(-1e31, 1e31)), self.limits
        is_plain = (values > low) & (values < high) & ~np.isin(numbers, self.missing_codes)
        others = list(compress(cells, (~is_plain).tolist()))
        known = {cell: self._value(cell, unit) for cell in set(others)}
        values[~is_plain] = list(map(known.__getitem__, others))
        return values

    def _is_called(self, stem: str) -> bool:
        joined = stem.replace("_", "")
        return stem == self.name or any(re.fullmatch(self.aliases, s) for s in {stem, joined})

    def _value(self, cell: str, unit: Unit) -> float:
        if (number := rows.number(cell := cell.strip())) == inf:
            if cell.lower() in self.words:
                return self.words[cell.lower()]
            if (found := _WITH_UNIT.fullmatch(cell)) and spelled_unit(self.units, found[2]) == unit:
                cell = found[1]
            number = rows.number(re.sub(r"(?<=\d)[ '\u2019](?=\d{3}\b)", "", cell))
        if not isfinite(number) or number in self.missing_codes:
            return TEXT if number == inf else nan
        low, high = self.limits
        if low <= (value := unit.to_standard(number)) <= high:
            return value
        # Only the quantity tells whether the mark in 1,002 parts thousands or decimals.
        if _THOUSANDS.fullmatch(cell) and 0 < low <= unit.to_standard(1000 * number) <= high:
            return unit.to_standard(round(1000 * number))
        return nan if _NINES.fullmatch(cell) else IMPOSSIBLE


_ZONE = r"((utc|gmt)\d*|local)?"
STATION = Column("station", "(station|site|stn)(id|name|code)?|stid|estacao|站号|站名|区站号")
TIME = Column(
    "time",
    rf"((valid|obs|date|local)?time(stamp)?|valid|uhrzeit|时间){_ZONE}"
    "|(utc|gmt)(time)?|ts|tmstamp|times|unixtime|epoch",
)
DATE = Column("date", f"(date|data|datum|fecha|日期|yyyymmdd){_ZONE}")
YEAR = Column("year", "年?year|yr|yyyy|年")
MONTH = Column("month", "月?month|mon|mo|月")
DAY = Column("day", "日?day|dy|dd|日")
HOUR = Column("hour", f"(hour|hora|hr|hh|hhmm|时){_ZONE}")
MINUTE = Column("minute", "min|分")
_METRES: Units = {"m|masl": Unit(), "ft": Unit(0.3048)}
ALTITUDE = Column("altitude_m", "altitude|alt|elevation|elev|height|海拔", (-500, 9000), _METRES)
STAMP = (TIME, DATE, YEAR, MONTH, DAY, HOUR, MINUTE)


def _weather(name: str, aliases: str, limits: tuple[float, float], **words: float) -> Column:
    return Column(name, aliases, limits, UNITS[name], words)


PRESSURE = _weather(
    "pressure_hpa",
    "(air|station|stn|surface|barometric|atmospheric|abs|absolute)?pres(s|sure)?|(bv)?bp|pa?|qfe"
    "|patm|prs|baro(meter)?|(本站)?气压|pressaoatmosfericaaoniveldaestacaohoraria",
    (300, 1100),
)
TEMPERATURE = _weather(
    "temperature_k",
    "(daily)?(mean|avg)?(air|outdoor|outside|ambient|surface)?temp(erature)?(2m)?|t(mean|avg)"
    "|ta?|tem|tair|tamb|t2m|airt|drybulb|(平均)?气温|temperaturadoarbulbosecohoraria",
    (183, 333.15),
)
HUMIDITY = _weather(
    "relative_humidity_percent",
    "(rel|relative|outdoor)?hum(id|idity)?(2m)?|(air)?rh(2m)?|rhum?|相对湿度"
    "|umidaderelativadoarhoraria",
    (0, 105),  # a wet sensor reads a little over 100
)
WIND_SPEED = _weather(
    "wind_speed_m_s", "w(ind)?(speed|spd)(10m)?|ws(ms)?|ff|风速|ventovelocidadehoraria", (0, 90)
)
WIND_DIRECTION = _weather(
    "wind_direction_deg",
    "w(ind)?dir(ection)?(10m)?|wd|dd|风向|ventodire(ca)?ohoraria",
    (0, 360),
    **{point: 22.5 * number for number, point in enumerate(_COMPASS.split())},
)
_RAIN = "(rain|rainfall|precipitation|precip|precp|prcp)"
_TRACE = dict.fromkeys(("t", "tr", "trace", "微量"), 0.0)  # too slight to measure
RAIN_RATE = _weather("rain_rate_mm_h", f"{_RAIN}(rate|intensity)?", (0, 990), **_TRACE)
RAIN = _weather(
    "rain_mm",
    f"(total)?{_RAIN}(amount|total)?|pre|降水量?|precipita(ca)?ototalhora?rio",
    (0, 990),
    **_TRACE,
)
_RUNNING = "(cum|cumulative|running|counter|daily|today)(total)?"
RAIN_TOTAL = _weather("rain_total_mm", f"{_RUNNING}{_RAIN}|{_RAIN}{_RUNNING}", (0, 1e6))
READINGS = (PRESSURE, TEMPERATURE, HUMIDITY, WIND_SPEED, WIND_DIRECTION)
WEATHER = (*READINGS, RAIN_RATE, RAIN, RAIN_TOTAL)
