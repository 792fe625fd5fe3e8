"""Stamps in local time, turned into UTC."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.errors import MissingZone

_QUARTER_HOUR_S = 900  # every zone changes its offset on a quarter of an hour
_LATEST_S = 1e10  # well within what `datetime` can hold


def required_zone(zone: ZoneInfo | None) -> ZoneInfo:
    if zone is None:
        raise MissingZone(
            "its times are local and it does not say of which zone: set the instrument's timezone "
            '(such as timezone = "Asia/Shanghai"), or give --timezone'
        )
    return zone


def utc_from_local(local_s: Floats, zone: ZoneInfo) -> Floats:
    """Unix times from wall-clock readings that were counted as if they were UTC.

    The hour that summer time repeats or skips gives NaN, since either guess could be wrong.
    """
    quarters, index = np.unique(local_s // _QUARTER_HOUR_S, return_inverse=True)
    offsets_s = np.array([_offset_s(quarter * _QUARTER_HOUR_S, zone) for quarter in quarters])
    utc_s: Floats = local_s - offsets_s[index]
    return utc_s


def _offset_s(local_s: float, zone: ZoneInfo) -> float:
    if not abs(local_s) < _LATEST_S:
        return np.nan
    wall = datetime.fromtimestamp(local_s, UTC).replace(tzinfo=zone)
    if wall.utcoffset() != wall.replace(fold=1).utcoffset():
        return np.nan
    return local_s - wall.timestamp()
