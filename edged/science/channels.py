"""Matches an instrument's channels to a model's, by frequency."""

from collections.abc import Iterable

import numpy as np

from edged.errors import EdgedError
from edged_drivers.blocks import Floats, Integers

# 50 MHz moves the steepest channel, 53.86 GHz, by about 3 K; the same channel is often written
# with a last digit that differs.
TOLERANCE_GHZ = 0.025
MAX_MISSING = 1


class ChannelMismatch(EdgedError):
    """The radiometer lacks channels that the model needs."""


def match_channels(have_ghz: Floats, want_ghz: Floats) -> Integers:
    """For each wanted channel, the index of ours, or -1."""
    distance_ghz = abs(want_ghz[:, None] - have_ghz[None, :])
    return np.where(distance_ghz.min(axis=1) <= TOLERANCE_GHZ, distance_ghz.argmin(axis=1), -1)


def fits(have_ghz: Floats, want_ghz: Floats) -> bool:
    return bool((match_channels(have_ghz, want_ghz) < 0).sum() <= MAX_MISSING)


def require_fit(have_ghz: Floats, want_ghz: Floats) -> None:
    if not fits(have_ghz, want_ghz):
        raise ChannelMismatch(
            f"the radiometer's channels ({listed(have_ghz)} GHz) do not fit the model's "
            f"({listed(want_ghz)} GHz); `edged-train train` makes a model for them"
        )


def listed(frequency_ghz: Iterable[float]) -> str:
    return ", ".join(f"{frequency:g}" for frequency in frequency_ghz)
