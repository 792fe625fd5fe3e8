"""What RPG's angles, flags and axes mean, in each form of its files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError
from edged_drivers.samples import Scan

MAX_CHANNELS = 128


def checked_axis(values: Floats) -> Floats:
    """Frequencies in GHz, or wavelengths in micrometres."""
    if not (0 < len(values) <= MAX_CHANNELS and ((values > 0) & (values < 1000)).all()):
        raise DriverError("its header is corrupt: a channel has an impossible frequency")
    return values.astype(np.float64).round(4)


def decode_angles(coded: NDArray[Any]) -> tuple[Floats, Floats]:
    """Elevation and azimuth in degrees, from RPG's integer or its older float packing."""
    value = coded.astype(np.float64)
    if coded.dtype.kind == "i":
        return np.sign(value) * (abs(value) // 100_000) / 100, abs(value) % 100_000 / 100
    past_100 = value >= 1e6
    value -= 1e6 * past_100
    azimuth_deg = np.floor(abs(value) / 100) / 10
    return value - np.sign(value) * 1000 * azimuth_deg + 100 * past_100, azimuth_deg


def scan_angles(coded: Floats) -> tuple[Floats, Floats]:
    """Elevation and azimuth from a scan's list of angles, which seldom holds an azimuth."""
    with np.errstate(invalid="ignore"):
        elevation_deg, azimuth_deg = decode_angles(coded.astype(np.float64))
    if not ((elevation_deg > -90) & (elevation_deg <= 180)).all():
        raise DriverError("its header is corrupt: a scan has an impossible elevation")
    # Some versions add 100,000 to every angle, which reads as an azimuth of 100.
    return elevation_deg.round(1), np.where(np.isin(azimuth_deg, (0, 100)), np.nan, azimuth_deg)


def whole_scans(
    time_s: Floats, flag: NDArray[Any], frequency_ghz: Floats, tb_k: Floats, angles: Floats
) -> Scan:
    """From BLB records: `tb_k` is (scan, channel, angle), with the air's temperature last."""
    elevation_deg, azimuth_deg = scan_angles(angles)
    is_far_side = (flag >> 1 & 3 == 1)[:, None]  # 2 is the mean of both sides
    return Scan.of_whole_scans(
        time_s,
        frequency_ghz,
        tb_k[:, :, : len(angles)].swapaxes(1, 2),
        np.where(is_far_side, 180 - elevation_deg, elevation_deg),
        azimuth_deg,
        flag & 1 == 1,
    )


def infrared_elevation(stated_deg: Floats) -> Floats:
    """A thermometer whose angle is not kept says 0 or a little less, and looks at the zenith."""
    return np.where((stated_deg > -15) & (stated_deg <= 0), 90, stated_deg)
