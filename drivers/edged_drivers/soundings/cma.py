"""The China Meteorological Administration's upper-air export, UPAR_GLB_MUL_FTM."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from edged_drivers.errors import DriverError
from edged_drivers.soundings.sounding import (
    RELEASE_BEFORE_NOMINAL_S,
    Ascent,
    Launch,
    ascent,
    from_the_surface,
    humidity_percent,
)
from edged_drivers.soundings.table import Table, has_heading
from edged_drivers.units import ZERO_CELSIUS_K

_REQUIRED = ("stationidc", "prshwc", "tem")
_NOMINAL = ("yeardata", "mondata", "daydata", "hourdata")
_SURFACE = 131_072
_FARTHEST_RELEASE_S = 6 * 3600  # beyond this from the nominal hour, a spreadsheet has rounded it


def recognises(head: bytes) -> bool:
    return has_heading(head, _REQUIRED)


def decode(data: bytes) -> Iterator[Ascent]:
    table = Table(data, _REQUIRED)
    if not all(name in table for name in _NOMINAL):
        raise DriverError("it needs the columns Year_Data, Mon_Data, Day_Data and Hour_Data")
    column = table.numbers
    kelvin = column("tem") + ZERO_CELSIUS_K
    dew_k = column("dpt") + ZERO_CELSIUS_K
    percent = humidity_percent(kelvin, np.where(np.isnan(dew_k), kelvin - column("dtd"), dew_k))
    levels = np.column_stack([column("prshwc"), kelvin, percent, column("gph")])
    surface = np.nan_to_num(column("evss")) // _SURFACE % 2 == 1
    releases, latitude, longitude = column("v03099"), column("lat"), column("lon")

    ascents = defaultdict(list)
    keys = zip(table.texts("stationidc"), *(column(name) for name in _NOMINAL), strict=True)
    for row, key in enumerate(keys):
        if np.isfinite(levels[row, :2]).all():
            ascents[key].append(row)
    for (station, *nominal), rows in ascents.items():
        # Levels repeat, so of equals the most complete goes first.
        rows.sort(key=lambda row: (not surface[row], -levels[row, 0], np.isnan(levels[row]).sum()))
        release_s, estimated = _release(nominal, np.fmax.reduce(releases[rows]))
        launch = Launch(
            station=station,
            release_s=release_s,
            release_is_estimated=estimated,
            latitude=float(latitude[rows[0]]),
            longitude=float(longitude[rows[0]]),
        )
        if "evss" in table and not surface[rows[0]]:
            yield launch.skipped("has no surface level")
        else:
            yield ascent(launch, *levels[rows][from_the_surface(levels[rows, 0], 0)].T)


def _release(nominal: list[float], stamp: float) -> tuple[float, bool]:
    """The release, and whether it is estimated."""
    try:
        year, month, day, hour = map(int, nominal)
        nominal_s = datetime(year, month, day, hour, tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        raise DriverError(f"{' '.join(f'{n:g}' for n in nominal)} is no date and hour") from None
    with suppress(ValueError):
        release_s = datetime.strptime(f"{stamp:.0f}Z", "%Y%m%d%H%M%S%z").timestamp()
        if abs(release_s - nominal_s) < _FARTHEST_RELEASE_S:
            return release_s, False
    return nominal_s - RELEASE_BEFORE_NOMINAL_S, True
