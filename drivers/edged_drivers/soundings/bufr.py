"""WMO BUFR TEMP reports (sequences 3 09 007, 3 09 052 and 3 09 057), decoded by ecCodes."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
from atmoslib.constants import G

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError
from edged_drivers.isolation import Stopped, run_isolated
from edged_drivers.soundings.sounding import (
    Ascent,
    Launch,
    Skipped,
    ascent,
    from_the_surface,
    humidity_percent,
    release_for,
)

_SURFACE_BITS = {"verticalSoundingSignificance": 64, "extendedVerticalSoundingSignificance": 131072}
_LAUNCH_TIME = 18  # code table 0 08 021
_MISSING = (-1e100, 2_147_483_647)
_BULLETIN_HEAD_BYTES = 100


def recognises(head: bytes) -> bool:
    start = head.find(b"BUFR", 0, _BULLETIN_HEAD_BYTES)
    return start >= 0 and head[start + 7 : start + 8] in (b"\3", b"\4")


def decode(data: bytes) -> Iterator[Ascent]:
    end = 0
    while (start := data.find(b"BUFR", end)) >= 0:
        end = start + max(int.from_bytes(data[start + 4 : start + 7]), 4)
        if data[end - 4 : end] != b"7777":
            yield Skipped(f"the report at byte {start} is cut off")
            continue
        try:
            yield run_isolated(_report, data[start:end])
        except (Stopped, ValueError) as error:
            yield Skipped(f"the report at byte {start} cannot be read ({error})")


def _report(message: bytes) -> Ascent:
    try:
        import eccodes
    except (ImportError, RuntimeError) as error:  # the latter if its C library is missing
        raise DriverError("BUFR needs ecCodes: `pip install eccodes` beside edged") from error
    try:
        handle = eccodes.codes_new_from_message(message)
        try:
            eccodes.codes_set(handle, "unpack", 1)
            return _ascent(partial(_values, eccodes, handle))
        finally:
            eccodes.codes_release(handle)
    except eccodes.CodesInternalError as error:
        raise ValueError(str(error)) from None


def _values(eccodes: Any, handle: Any, key: str, count: int = 1) -> Floats:
    """The first `count` values, or all for 0. NaN stands for those that are missing or absent."""
    defined = eccodes.codes_is_defined(handle, key)
    found = eccodes.codes_get_double_array(handle, key) if defined else np.empty(0)
    padded = np.append(found, np.full(count, np.nan))[: count or None]
    return np.where(np.isin(padded, _MISSING), np.nan, padded)


def _ascent(values: Callable[..., Floats]) -> Ascent:
    if values("numberOfSubsets")[0] != 1:
        raise ValueError("it holds several ascents; split it with ecCodes' bufr_filter")
    launch = _launch(values)
    kelvin = values("airTemperature", 0)
    count = len(kelvin)  # wind shear follows the levels, and has pressures too
    hpa = values("pressure", count) / 100
    marks = [np.nan_to_num(values(key, count)) // bit % 2 for key, bit in _SURFACE_BITS.items()]
    surfaces = np.flatnonzero(sum(marks) * np.isfinite(hpa + kelvin))
    if not len(surfaces):
        return launch.skipped("has no surface level")
    metres = np.fmax(
        values("nonCoordinateGeopotentialHeight", count),
        values("nonCoordinateGeopotential", count) / G,
    )
    percent = humidity_percent(kelvin, values("dewpointTemperature", count))
    order = from_the_surface(hpa, surfaces[0])
    return ascent(launch, hpa[order], kelvin[order], percent[order], metres[order])


def _launch(values: Callable[..., Floats]) -> Launch:
    year, month, day, hour = (int(values(key)[0]) for key in ("year", "month", "day", "hour"))
    time_s = datetime(year, month, day, hour, tzinfo=UTC).timestamp()
    time_s += float(np.nansum([60 * values("minute"), values("second")]))
    is_launch = values("timeSignificance")[0] == _LAUNCH_TIME
    release_s, estimated = (time_s, False) if is_launch else release_for(time_s)
    number = 1000 * values("blockNumber")[0] + values("stationNumber")[0]
    return Launch(
        station=f"{number:05.0f}" if np.isfinite(number) else "",
        release_s=release_s,
        release_is_estimated=estimated,
        latitude=float(values("latitude")[0]),
        longitude=float(values("longitude")[0]),
    )
