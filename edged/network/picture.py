"""The last hours of a station's humidity, small enough to send for hundreds of stations."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np

from edged.messages.status import seconds
from edged.reports.colours import GAP_COLOURS, HUMIDITY_COLOURS

PRODUCT = "humidity_profile"
COLUMN_S = 900
COLUMNS = 24
LEVELS_M = np.linspace(7750, 250, 16)
COLOURS = (*HUMIDITY_COLOURS, GAP_COLOURS["heavy_cloud"])  # named by the letters from "a"
_NO_VALUES = chr(ord("a") + len(HUMIDITY_COLOURS)) * len(LEVELS_M)


class Picture:
    """A column shows the last profile of its quarter of an hour, as letters from the top down."""

    def __init__(self) -> None:
        self._columns: dict[int, tuple[tuple[float, int], str]] = {}

    def add(self, profile: Mapping[str, Any]) -> None:
        rank = seconds(profile["time"]), profile.get("revision", 0)
        number = ceil(rank[0] / COLUMN_S)
        if number not in self._columns or rank >= self._columns[number][0]:
            self._columns[number] = rank, _letters(profile)
        if len(self._columns) > COLUMNS:
            del self._columns[min(self._columns)]

    def until(self, end_s: float) -> list[str]:
        """Oldest first. A column is empty where no message came."""
        last, columns = ceil(end_s / COLUMN_S), self._columns.copy()
        numbers = range(last - COLUMNS + 1, last + 1)
        return [columns[number][1] if number in columns else "" for number in numbers]


def _letters(profile: Mapping[str, Any]) -> str:
    percent = np.array(profile.get("relative_humidity_percent") or np.nan, float)
    if not (known := np.isfinite(percent)).any():
        return _NO_VALUES
    at_levels = np.interp(LEVELS_M, np.array(profile["height_m"])[known], percent[known])
    shades = np.rint(at_levels.clip(0, 100) / 100 * (len(HUMIDITY_COLOURS) - 1))
    return bytes((shades + ord("a")).astype(np.uint8)).decode()
