"""Variables that the radiometer's products share."""

import numpy as np

from edged.products.product import Variable
from edged_drivers.blocks import Booleans, Floats

HEIGHT = Variable("height_m", "m", 0, "Height above the instrument", "height_m", "height")

_CHANNELS = Variable(
    "excluded_channels_ghz",
    "GHz",
    3,
    "Channels that were missing or faulty, and left out",
    "excluded_channel",
    ragged=True,
    always=True,
)
_SURFACE = Variable(
    "excluded_surface",
    "1",
    0,
    "Surface values that were missing, stuck or implausible, and left out",
    "excluded_sensor",
    ragged=True,
    categories=("pressure", "temperature", "relative_humidity"),
    always=True,
)
EXCLUSIONS = (_CHANNELS, _SURFACE)


def estimate(value: Variable, sd_name: str) -> tuple[Variable, Variable]:
    """A variable and its standard deviation."""
    standard_name = value.standard_name and f"{value.standard_name} standard_error"
    meaning = f"One standard deviation of the error of {value.name}"
    return value, Variable(
        sd_name,
        value.unit,
        value.decimals,
        meaning,
        value.dimension,
        standard_name,
        sd_of=value.name,
    )


def exclusions(left_out: Booleans, frequency_ghz: Floats) -> dict[str, Floats]:
    """The values of EXCLUSIONS, from a mask of the channels and then the surface values."""
    channels, surface = np.split(left_out, [len(frequency_ghz)], axis=1)
    return {  # sorting moves the padding to the end
        _CHANNELS.name: np.sort(np.where(channels, frequency_ghz, np.nan)),
        _SURFACE.name: np.sort(np.where(surface, np.arange(surface.shape[1]), np.nan)),
    }
