"""What the station's scans say is wrong, for the status."""

from edged.problems import Problem
from edged.science.guards import CheckedSteps
from edged.science.scans.lasting import ScanHistory
from edged.science.scans.views import views

_BLOCKED_HOURS = 2  # longer than the sun or a shower stays
# Inversions and sunshine make real differences, more so the higher the radiometer looks.
_BY_SCAN_HOURS, _BY_SCAN_K = 6, (-3.0, 1.8)
_BY_ZENITH_HOURS, _BY_ZENITH_K = 20, 2.5


def follow_scans(history: ScanHistory, recent: CheckedSteps, count: int) -> None:
    """Takes in the last `count` steps."""
    thermometer_k = recent.trusted(["temperature_k"])["temperature_k"]
    history.follow(views(recent), thermometer_k[-count:])


def scan_faults(history: ScanHistory) -> list[Problem]:
    blocked = [
        name
        for name, run in history.blocked.items()
        if run.has_lasted(_BLOCKED_HOURS, history.time_s)
    ]
    faults = []
    if blocked:
        angles = ", ".join(sorted(blocked, key=float))
        text = f"these scan elevations do not see the sky, and are left out: {angles} degrees"
        faults.append(Problem("scan_angle_blocked", text))
    if offset_k := _thermometer_offset_k(history):
        side = "warmer" if offset_k > 0 else "colder"
        text = f"the thermometer reads {abs(offset_k):.1f} K {side} than the air"
        faults.append(Problem("thermometer_offset", text))
    return faults


def _thermometer_offset_k(history: ScanHistory) -> float:
    """0 if it is within bounds. The zenith cannot tell a cold thermometer from an inversion."""
    by_scan, by_zenith = history.offset_by_scan, history.offset_by_zenith
    if by_scan.has_lasted(_BY_SCAN_HOURS, history.time_s):
        return by_scan.mean * (not _BY_SCAN_K[0] < by_scan.mean < _BY_SCAN_K[1])
    if by_zenith.has_lasted(_BY_ZENITH_HOURS, history.time_s):
        return by_zenith.mean * (by_zenith.mean > _BY_ZENITH_K)
    return 0
