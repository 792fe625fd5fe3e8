"""The University of Wyoming's CSV: a row a level, with the balloon's time and position."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from edged_drivers.errors import DriverError
from edged_drivers.soundings.sounding import (
    Ascent,
    Launch,
    ascent,
    first_known,
    humidity_percent,
    release_for,
)
from edged_drivers.soundings.table import Table, has_heading
from edged_drivers.stamps import TableStampReader
from edged_drivers.units import ZERO_CELSIUS_K

_REQUIRED = ("time", "pressurehpa", "temperaturec")
_NEXT_ASCENT_HPA = 100  # in joined files, the pressure leaps back to the surface's


def recognises(head: bytes) -> bool:
    return has_heading(head, (*_REQUIRED, "geopotentialheightm"))


def decode(data: bytes) -> Iterator[Ascent]:
    table = Table(data, _REQUIRED)
    times = table.texts("time")
    hpa, metres = table.numbers("pressurehpa"), table.numbers("geopotentialheightm")
    kelvin = table.numbers("temperaturec") + ZERO_CELSIUS_K
    percent = humidity_percent(kelvin, table.numbers("dewpointtemperaturec") + ZERO_CELSIUS_K)
    percent = np.where(np.isnan(percent), table.numbers("relativehumidity"), percent)
    latitude, longitude = table.numbers("latitude"), table.numbers("longitude")
    rows = np.flatnonzero(np.isfinite(hpa + kelvin))
    if not len(rows):
        return
    for part in np.split(rows, np.flatnonzero(np.diff(hpa[rows]) > _NEXT_ASCENT_HPA) + 1):
        part = part[np.argsort(-hpa[part], kind="stable")]
        first_s = _time_s(times[part[0]])
        # Old ascents have the nominal hour on every row.
        timed = times[part[-1]] != times[part[0]]
        release_s, estimated = (first_s, False) if timed else release_for(first_s)
        launch = Launch(
            station="",
            release_s=release_s,
            release_is_estimated=estimated,
            latitude=first_known(latitude[part]),
            longitude=first_known(longitude[part]),
        )
        yield ascent(launch, hpa[part], kelvin[part], percent[part], metres[part])


def _time_s(text: str) -> float:
    with suppress(DriverError):  # the day and the month could be swapped
        wall_s, offset_s = TableStampReader(years=range(1900, 2200)).read_one(text)
        if np.isfinite(wall_s):
            return float(wall_s - np.nan_to_num(offset_s))
    raise DriverError(f"write the time {text[:40]!r} as 2026-07-21 11:17:10")
