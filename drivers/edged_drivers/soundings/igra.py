"""NOAA's Integrated Global Radiosonde Archive, version 2: fixed columns, a station to a file."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Floats
from edged_drivers.soundings.sounding import (
    RELEASE_BEFORE_NOMINAL_S,
    Ascent,
    Launch,
    Skipped,
    ascent,
    from_the_surface,
    humidity_percent,
)
from edged_drivers.units import ZERO_CELSIUS_K

_HEADER = re.compile(rb"#(\w{11}) (\d{4}) (\d\d) (\d\d) (\d\d) (\d\d)(\d\d) ([ \d]{4})([^\r\n]*)")
_DAY_S = 86_400
_UNKNOWN = 99
_MISSING = (-9999, -8888)
# MMMSS since release, Pa, m, and tenths of degC, % and K of dew-point depression.
_COLUMNS = [slice(*at) for at in ((3, 8), (9, 15), (16, 21), (22, 27), (28, 33), (34, 39))]
_AT_THE_SURFACE_S = 3  # where quality control took the surface level, one this early stands in
_WIDTH = _COLUMNS[-1].stop


def recognises(head: bytes) -> bool:
    return _HEADER.search(head) is not None


def decode(data: bytes) -> Iterator[Ascent]:
    for header, following in pairwise(chain(_HEADER.finditer(data), [None])):
        assert header
        body = data[header.end() : following.start() if following else None]
        try:
            yield _ascent(header, [line for line in body.splitlines() if line[:2].isdigit()])
        except ValueError as error:
            yield Skipped(f"the ascent {header[0][:26].decode()} is damaged ({error})")


def _ascent(header: re.Match[bytes], lines: list[bytes]) -> Ascent:
    launch = _launch(header)
    if len(lines) != int(header[8]) or any(len(line) < _WIDTH for line in lines):
        return launch.skipped(f"has {len(lines)} lines, or a cut one, for {int(header[8])} levels")
    text = np.array(lines, f"S{_WIDTH}").view("S1").reshape(len(lines), _WIDTH)
    elapsed, pascals, metres, celsius, percent, depression = (
        _numbers(text[:, at]) for at in _COLUMNS
    )
    lowest = (text[:, 1] == b"1") | (elapsed <= _AT_THE_SURFACE_S)
    surfaces = np.flatnonzero(lowest & np.isfinite(pascals + celsius))
    if not len(surfaces):
        return launch.skipped("has no surface level")
    kelvin = celsius / 10 + ZERO_CELSIUS_K
    from_dew_point = humidity_percent(kelvin, kelvin - depression / 10)
    levels = (pascals / 100, kelvin, np.where(np.isnan(percent), from_dew_point, percent / 10))
    order = from_the_surface(pascals, surfaces[0])
    return ascent(launch, *(values[order] for values in (*levels, metres)))


def _launch(header: re.Match[bytes]) -> Launch:
    year, month, day, nominal_hour, hour, minute = map(int, header.groups()[1:7])
    midnight_s = datetime(year, month, day, tzinfo=UTC).timestamp()
    nominal_s = midnight_s + 3600 * nominal_hour
    if hour == nominal_hour == _UNKNOWN:
        raise ValueError("it has no time")
    if hour == _UNKNOWN:
        release_s = nominal_s - RELEASE_BEFORE_NOMINAL_S
    else:
        release_s = midnight_s + 3600 * hour + 60 * (30 if minute == _UNKNOWN else minute)
        if nominal_hour != _UNKNOWN:  # the date is the nominal hour's
            release_s += _DAY_S * round((nominal_s - release_s) / _DAY_S)
    station = header[1].decode()
    return Launch(
        station=station[-5:] if station[2] == "M" else station,
        release_s=release_s,
        release_is_estimated=_UNKNOWN in (hour, minute),
        latitude=int(header[9][19:26]) / 1e4,
        longitude=int(header[9][27:35]) / 1e4,
    )


def _numbers(letters: NDArray[np.bytes_]) -> Floats:
    whole = np.ascontiguousarray(letters).view(f"S{letters.shape[1]}")[:, 0].astype(int)
    return np.where(np.isin(whole, _MISSING), np.nan, whole)
