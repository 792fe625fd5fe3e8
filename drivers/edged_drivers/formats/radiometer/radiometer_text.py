"""What the radiometers' line formats share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edged_drivers.blocks import Floats
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError
from edged_drivers.formats.radiometer.rpg_values import MAX_CHANNELS
from edged_drivers.transports.links import PortSettings

FREQUENCY = r"([0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"  # in a lower-case title
WAIT_S = 180.0  # a scan or a calibration, and the weather records that follow it


def are_channels(frequency_ghz: Sequence[float]) -> bool:
    return 0 < len(frequency_ghz) <= MAX_CHANNELS and all(1 < f < 1000 for f in frequency_ghz)


@dataclass(frozen=True, kw_only=True)
class ChannelSettings(PortSettings):
    frequency_ghz: tuple[float, ...] = ()  # in the rows' order, for rows that come with no header

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frequency_ghz and not are_channels(self.frequency_ghz):
            raise ValueError(f"frequency_ghz must be up to {MAX_CHANNELS} values from 1 to 1000")


def configured_channels(origin: Origin) -> Floats:
    """The channels of rows whose header was not seen, as on a port that was joined late."""
    if not (isinstance(origin.settings, ChannelSettings) and origin.settings.frequency_ghz):
        raise DriverError(
            "its rows come without a header that names the channels: "
            "set the instrument's frequency_ghz, such as [22.24, 23.04, ...]"
        )
    return np.array(origin.settings.frequency_ghz, np.float64)
