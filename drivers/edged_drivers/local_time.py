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
    first_s, second_s = _both_meanings_s(local_s, zone)
    return np.where(first_s == second_s, first_s, np.nan)


class WallClock:
    """As `utc_from_local`, for the records of one file or port in their order.

    In the hour that summer time repeats, a record continues the pace of the two before it.
    """

    def __init__(self, zone: ZoneInfo | None) -> None:
        self._zone = zone
        self._before_s = [np.nan, np.nan]  # the two latest times

    def utc_s(self, local_s: Floats) -> Floats:
        first_s, second_s = _both_meanings_s(local_s, required_zone(self._zone))
        utc_s = np.append(self._before_s, np.where(first_s == second_s, first_s, np.nan))
        for at in np.flatnonzero(first_s < second_s):
            before_s, last_s = utc_s[at : at + 2]
            next_s = last_s + np.nan_to_num(last_s - before_s)
            meant_s = min(first_s[at], second_s[at], key=lambda time_s: abs(time_s - next_s))
            utc_s[at + 2] = meant_s if abs(meant_s - next_s) <= _QUARTER_HOUR_S else np.nan
        self._before_s = utc_s[-2:].tolist()
        return utc_s[2:]


def _both_meanings_s(local_s: Floats, zone: ZoneInfo) -> tuple[Floats, Floats]:
    """By the offset before a change of the clocks and after it. Mostly they are the same."""
    quarters, index = np.unique(local_s // _QUARTER_HOUR_S, return_inverse=True)
    offsets_s = [_offsets_s(quarter * _QUARTER_HOUR_S, zone) for quarter in quarters]
    before_s, after_s = np.reshape(offsets_s, (-1, 2)).T
    return local_s - before_s[index], local_s - after_s[index]


def _offsets_s(local_s: float, zone: ZoneInfo) -> list[float]:
    if not abs(local_s) < _LATEST_S:
        return [np.nan, np.nan]
    wall = datetime.fromtimestamp(local_s, UTC)
    return [local_s - wall.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]
