"""Matches an instrument's channels to a model's, by frequency."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from edged.errors import EdgedError
from edged.science.flags import ChannelFlag
from edged.science.steps import RadiometerSteps
from edged_drivers.blocks import Floats, Integers
from edged_drivers.samples import Brightness

# 50 MHz moves the steepest channel, 53.86 GHz, by about 3 K; the same channel is often written
# with a last digit that differs.
TOLERANCE_GHZ = 0.025
MAX_MISSING = 1

Spectra = TypeVar("Spectra", bound=Brightness | RadiometerSteps)


class ChannelMismatch(EdgedError):
    """The radiometer lacks channels that the model needs."""


def match_channels(have_ghz: Floats, want_ghz: Floats) -> Integers:
    """For each wanted channel, the index of ours, or -1."""
    distance_ghz = abs(want_ghz[:, None] - have_ghz[None, :])
    return np.where(distance_ghz.min(axis=1) <= TOLERANCE_GHZ, distance_ghz.argmin(axis=1), -1)


def require_fit(have_ghz: Floats, want_ghz: Floats) -> None:
    if (match_channels(have_ghz, want_ghz) < 0).sum() > MAX_MISSING:
        raise ChannelMismatch(
            f"the radiometer's channels ({listed(have_ghz)} GHz) do not fit the model's "
            f"({listed(want_ghz)} GHz); `edged-train train` makes a model for them"
        )


def on_channels(block: Spectra, want_ghz: Floats) -> Spectra:
    """The block with the wanted channels in their order. One that it lacks is missing."""
    if np.array_equal(block.frequency_ghz, want_ghz):
        return block
    index = match_channels(block.frequency_ghz, want_ghz)
    fills: dict[str, Any] = {
        "tb_k": np.float32("nan"),
        "tb_sd_k": np.float32("nan"),
        "quality_flag": int(ChannelFlag.MISSING_TB),
        "quality_flag_status": 255,
    }
    columns: dict[str, Any] = {
        name: np.where(index >= 0, values[:, index], fills[name])
        for name, values in block.columns().items()
        if name in fills
    }
    return replace(block, frequency_ghz=want_ghz, **columns)


def listed(frequency_ghz: Iterable[float]) -> str:
    return ", ".join(f"{frequency:g}" for frequency in frequency_ghz)
