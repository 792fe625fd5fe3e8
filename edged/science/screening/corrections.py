"""Today's settings on steps that were screened before, as an archive's are."""

from dataclasses import replace

import numpy as np

from edged.science.flags import ChannelFlag, Flag
from edged.science.screening.radiometer import (
    RadiometerSettings,
    _channels,
    _maintained,
    _offsets_k,
)
from edged.science.steps import Steps


def as_configured(steps: Steps, settings: RadiometerSettings) -> Steps:
    """An offset replaces the one that is in the step. Where that is unknown, it is left alone.

    Nothing is unmasked: the steps no longer hold what was left out.
    """
    is_known = np.isfinite(steps.tb_offset_k)
    offset_k = np.where(is_known, _offsets_k(steps.frequency_ghz, steps.time_s, settings), np.nan)
    is_changed = is_known & (offset_k != steps.tb_offset_k)
    tb_k = np.where(is_changed, steps.tb_k - steps.tb_offset_k + offset_k, steps.tb_k)
    excluded = np.zeros(tb_k.shape, bool)
    excluded[:, _channels(steps.frequency_ghz, *settings.excluded_ghz)] = True
    excluded &= np.isfinite(tb_k)
    quality = steps.quality_flag.copy()
    quality[excluded] |= int(ChannelFlag.MISSING_TB | ChannelFlag.RECEIVER_SANITY_FAILED)
    flags = steps.flags.copy()
    flags[_maintained(steps.time_s, settings)] |= int(Flag.MAINTENANCE)
    return replace(
        steps,
        tb_k=np.where(excluded, np.nan, tb_k),
        tb_sd_k=np.where(excluded, np.nan, steps.tb_sd_k),
        tb_offset_k=offset_k,
        quality_flag=quality,
        flags=flags,
    )
