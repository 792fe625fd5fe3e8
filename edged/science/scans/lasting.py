"""What the views say of the station over hours: a blocked elevation, a thermometer's offset."""

from dataclasses import dataclass, field
from math import exp, inf

import numpy as np

from edged.science.atmosphere import LAPSE_K_M
from edged.science.days import DAY_S
from edged.science.scans.views import Views
from edged_drivers.blocks import Booleans, Floats

LOW_DEG = 12  # a view this low sees the lowest tens of metres
_DEPTH_M = 330  # how far the most opaque channels see
_FORGOTTEN_S = 6 * 3600


@dataclass
class Run:
    """Evidence that has come without a long break, and its mean over about the last day."""

    first_s: float = -inf
    last_s: float = -inf
    weight: float = 0.0
    mean: float = 0.0

    def add(self, time_s: float, value: float = 0.0) -> None:
        if time_s - self.last_s > _FORGOTTEN_S:
            self.first_s, self.weight = time_s, 0.0
        self.weight = self.weight * exp((self.last_s - time_s) / DAY_S) + 1
        self.mean += (value - self.mean) / self.weight
        self.last_s = time_s

    def has_lasted(self, hours: float, now_s: float) -> bool:
        return now_s - self.last_s <= _FORGOTTEN_S and self.last_s - self.first_s >= 3600 * hours


@dataclass
class ScanHistory:
    time_s: float = -inf
    blocked: dict[str, Run] = field(default_factory=dict)  # by elevation, since it last saw sky
    # The thermometer less the air beside it, in K, by a low view and by the zenith:
    offset_by_scan: Run = field(default_factory=Run)
    offset_by_zenith: Run = field(default_factory=Run)

    def follow(self, found: Views, thermometer_k: Floats) -> None:
        """Takes in the last steps of the views, one for each reading of the thermometer."""
        new = slice(-len(thermometer_k), None)
        time_s, rise_k, blocked = found.time_s[new], found.rise_k[new], found.blocked[new]
        self.time_s = float(time_s[-1])
        is_sky = np.asarray(np.isfinite(rise_k).any(axis=2))
        self._follow_blocked(time_s, found.elevation_deg, blocked, is_sky)
        if not found.opaque.any():
            return
        excess_k = thermometer_k - found.zenith_k[new, -1]
        _add(self.offset_by_zenith, time_s, excess_k - LAPSE_K_M * _DEPTH_M)
        row, column = np.nonzero(is_sky & (abs(found.elevation_deg - 90) >= 90 - LOW_DEG))
        height_m = _DEPTH_M * np.sin(np.radians(found.elevation_deg[column]))
        offset_k = excess_k[row] - rise_k[row, column, -1] - LAPSE_K_M * height_m
        _add(self.offset_by_scan, time_s[row], offset_k)

    def _follow_blocked(
        self, time_s: Floats, elevation_deg: Floats, blocked: Booleans, is_sky: Booleans
    ) -> None:
        for column, degrees in enumerate(elevation_deg.tolist()):
            name, after_s = f"{degrees:.1f}", time_s[is_sky[:, column]].max(initial=-inf)
            if after_s > -inf:
                self.blocked.pop(name, None)
            for blocked_s in time_s[blocked[:, column] & (time_s > after_s)].tolist():
                self.blocked.setdefault(name, Run()).add(blocked_s)


def _add(run: Run, time_s: Floats, values: Floats) -> None:
    known = np.isfinite(values)
    for each in zip(time_s[known].tolist(), values[known].tolist(), strict=True):
        run.add(*each)
