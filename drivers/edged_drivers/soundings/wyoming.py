"""The University of Wyoming's text lists, as served, saved by a browser, or copied as text."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from edged_drivers.soundings.sounding import (
    Ascent,
    Launch,
    Skipped,
    ascent,
    humidity_percent,
    release_for,
)
from edged_drivers.units import ZERO_CELSIUS_K

_HEADING = re.compile(r"^ *PRES +HGHT +TEMP +DWPT\b.*", re.MULTILINE | re.IGNORECASE)
_ROW = re.compile(r" *\d+\.\d( +-?[\d.]+)* *")
_COLUMN = 7  # characters
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_TITLE = re.compile(
    r"(?:\b(\d{5})\b.{0,80}?)?\bat (\d\d) ?(?:Z|UTC) (\d\d?) ([a-z]{3}) (\d{4})", re.IGNORECASE
)


def recognises(head: bytes) -> bool:
    return _HEADING.search(_text(head)) is not None


def decode(data: bytes) -> Iterator[Ascent]:
    for before, table in pairwise(_HEADING.split(_text(data))):
        try:
            yield _ascent(_launch(before, table), table)
        except ValueError as error:
            yield Skipped(f"an ascent cannot be read ({error})")


def _text(data: bytes) -> str:
    """Without tags, and without the no-break spaces of text copied from a page."""
    text = "\n".join(data.decode("utf-8-sig", "replace").splitlines())
    return re.sub(r"<[^<>\n]{0,200}>", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _launch(before: str, table: str) -> Launch:
    """From the block below the table, or else from the title above it."""
    title = _TITLE.search(before[-1000:])
    below = _TITLE.split(table)[0]  # the next ascent's title ends it

    def fact(name: str) -> str | None:
        pattern = re.compile(rf"{name}: *(-?[\d./]+)", re.IGNORECASE)
        found = pattern.search(below) or (title and pattern.search(title.string, title.end()))
        return found[1] if found else None

    if observed := fact("Observation time"):
        moment = datetime.strptime(observed, "%y%m%d/%H%M").replace(tzinfo=UTC)
    elif title:
        month = _MONTHS.split().index(title[4].lower()) + 1
        moment = datetime(int(title[5]), month, int(title[3]), int(title[2]), tzinfo=UTC)
    else:
        raise ValueError("it has no time: keep its title or the station information with it")
    release_s, estimated = release_for(moment.timestamp())
    return Launch(
        station=(fact("Station number") or (title and title[1]) or "")
        .zfill(5)
        .replace("00000", ""),
        release_s=release_s,
        release_is_estimated=estimated,
        latitude=float(fact("latitude") or "nan"),
        longitude=float(fact("longitude") or "nan"),
    )


def _ascent(launch: Launch, table: str) -> Ascent:
    rows = [line for line in table.split("\n") if _ROW.fullmatch(line)]
    # Missing values are blanks, so only their place tells the columns apart.
    if any(cell.end() % _COLUMN for row in rows[:-1] for cell in re.finditer(r"\S+", row)):
        return launch.skipped(f"has lost its columns of {_COLUMN} characters")
    if rows and len(rows[-1].rstrip()) % _COLUMN:
        rows.pop()  # cut off inside a number
    starts = range(0, 4 * _COLUMN, _COLUMN)
    cells = [[float(row[at : at + _COLUMN].strip() or "nan") for at in starts] for row in rows]
    levels = np.reshape(cells, (-1, len(starts)))
    # Standard levels below the ground come first, without a temperature.
    hpa, metres, celsius, dew_celsius = levels[np.isfinite(levels[:, 2])].T
    kelvin = celsius + ZERO_CELSIUS_K
    percent = humidity_percent(kelvin, dew_celsius + ZERO_CELSIUS_K)
    return ascent(launch, hpa, kelvin, percent, metres)
