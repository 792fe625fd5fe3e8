"""What the station's engineer has said about the radiometer, and how it changes steps."""

from dataclasses import dataclass, replace

import numpy as np

from edged.science.channels import match_channels
from edged.science.flags import ChannelFlag, Flag
from edged.science.steps import STEP_S, Steps
from edged_drivers.blocks import Booleans, Floats, Integers


@dataclass(frozen=True)
class RadiometerSettings:
    excluded_ghz: tuple[float, ...] = ()
    offsets: tuple[tuple[float, float, float], ...] = ()  # since (Unix time), GHz, K to add
    maintenance_s: tuple[tuple[float, float], ...] = ()  # start and end
    calibrated_s: tuple[float, ...] = ()  # the starts of those that were calibrations
    self_calibration: bool = True

    def excluded(self, have_ghz: Floats) -> Integers:
        return _channels(have_ghz, *self.excluded_ghz)

    def offsets_k(self, have_ghz: Floats, end_s: Floats) -> Floats:
        """(step, channel)"""
        offsets_k = np.zeros((len(end_s), len(have_ghz)), np.float32)
        for since_s, frequency_ghz, add_k in sorted(self.offsets):
            offsets_k[np.ix_(end_s > since_s, _channels(have_ghz, frequency_ghz))] = add_k
        return offsets_k

    def maintained(self, end_s: Floats) -> Booleans:
        maintained = np.zeros(len(end_s), bool)
        for start_s, stop_s in self.maintenance_s:
            maintained |= (end_s > start_s) & (end_s - STEP_S < stop_s)
        return maintained


def as_configured(steps: Steps, settings: RadiometerSettings) -> Steps:
    """Today's settings on steps that were screened before, as an archive's are.

    An offset replaces the one that is in the step. Where that is unknown, it is left alone.
    Nothing is unmasked: the steps no longer hold what was left out.
    """
    is_known = np.isfinite(steps.tb_offset_k)
    offset_k = np.where(is_known, settings.offsets_k(steps.frequency_ghz, steps.time_s), np.nan)
    is_changed = is_known & (offset_k != steps.tb_offset_k)
    tb_k = np.where(is_changed, steps.tb_k - steps.tb_offset_k + offset_k, steps.tb_k)
    excluded = np.zeros(tb_k.shape, bool)
    excluded[:, settings.excluded(steps.frequency_ghz)] = True
    excluded &= np.isfinite(tb_k)
    quality = steps.quality_flag.copy()
    quality[excluded] |= int(ChannelFlag.MISSING_TB | ChannelFlag.RECEIVER_SANITY_FAILED)
    flags = steps.flags.copy()
    flags[settings.maintained(steps.time_s)] |= int(Flag.MAINTENANCE)
    return replace(
        steps,
        tb_k=np.where(excluded, np.nan, tb_k),
        tb_sd_k=np.where(excluded, np.nan, steps.tb_sd_k),
        tb_offset_k=offset_k,
        quality_flag=quality,
        flags=flags,
    )


def _channels(have_ghz: Floats, *named_ghz: float) -> Integers:
    index = match_channels(have_ghz, np.array(named_ghz))
    return index[index >= 0]
