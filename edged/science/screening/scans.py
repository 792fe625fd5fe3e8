"""A radiometer's views at other elevations than the zenith, to steps."""

from dataclasses import dataclass

import numpy as np

from edged.science.flags import Flag
from edged.science.periods import Periods
from edged.science.screening.radiometer import MAX_TB_K, MIN_TB_K, ZENITH_TOLERANCE_DEG
from edged.science.steps import SCAN_SLOTS, STEP_S
from edged_drivers.blocks import Block, Floats, Integers
from edged_drivers.samples import Brightness, Scan

LOWEST_DEG = 3.0  # below it, the beam's edge is on the ground


@dataclass(frozen=True, kw_only=True, eq=False)
class ScanSteps(Block):
    kind = "scan_steps"
    axes = ("frequency_ghz",)

    frequency_ghz: Floats
    scan_elevation_deg: Floats  # (step, slot)
    scan_tb_k: Floats  # (step, slot, channel)
    flags: Integers  # RAIN


def scan_views(block: Block) -> Brightness | None:
    """The records off the zenith, and the zenith view that a `Scan` has of its own."""
    if not isinstance(block, Brightness):
        return None
    tilt_deg = abs(block.elevation_deg - 90)
    wanted = (tilt_deg > ZENITH_TOLERANCE_DEG) | isinstance(block, Scan)
    wanted &= tilt_deg <= 90 - LOWEST_DEG
    return block[wanted] if wanted.any() else None


def scan_steps(views: Brightness) -> ScanSteps:
    """The mean at each elevation, over all azimuths. Of too many elevations, a spread is kept."""
    steps = Periods(views.time_s, STEP_S)
    is_zenith = abs(views.elevation_deg - 90) <= ZENITH_TOLERANCE_DEG
    tenths = np.rint(10 * np.where(is_zenith, 90, views.elevation_deg))
    keys = 1800 * np.repeat(np.arange(len(steps.count)), steps.count) + tenths
    order = np.argsort(keys, kind="stable")
    angles = Periods(keys[order], 1)
    row, tenths = np.divmod(keys[order][angles.first].astype(int), 1800)
    rank, count = np.arange(len(row)) - np.searchsorted(row, row), np.bincount(row)[row]
    slot = rank * SCAN_SLOTS // np.maximum(count, SCAN_SLOTS)
    kept = np.unique(row * SCAN_SLOTS + slot, return_index=True)[1]

    measured_k = np.where((views.tb_k >= MIN_TB_K) & (views.tb_k <= MAX_TB_K), views.tb_k, np.nan)
    elevation_deg = np.full((len(steps.count), SCAN_SLOTS), np.nan, np.float32)
    tb_k = np.full((*elevation_deg.shape, len(views.frequency_ghz)), np.nan, np.float32)
    elevation_deg[row[kept], slot[kept]] = tenths[kept] / 10
    tb_k[row[kept], slot[kept]] = angles.mean(measured_k[order])[kept]
    return ScanSteps(
        time_s=steps.end_s,
        frequency_ghz=views.frequency_ghz,
        scan_elevation_deg=elevation_deg,
        scan_tb_k=tb_k,
        flags=steps.any(views.rain) * np.int32(Flag.RAIN),
    )
