"""What the radiometer's products share."""

from collections.abc import Callable, Mapping

import numpy as np

from edged.products.product import ModelStamp, Product, Results, Variable
from edged.retrieval.profiles import Profiles
from edged.science.steps import WINDOW_S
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
_ELEVATIONS = Variable(
    "excluded_elevations_deg",
    "degree",
    1,
    "Scan elevations that saw an obstacle, the sun or a shower, and were left out",
    "excluded_elevation",
    ragged=True,
    always=True,
)
EXCLUSIONS = (_CHANNELS, _SURFACE)
WINDOW_EXCLUSIONS = (*EXCLUSIONS, _ELEVATIONS)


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


def window_results(
    product: Product, profiles: Profiles, values_of: Callable[[Profiles], Mapping[str, Floats]]
) -> Results:
    """A result for each window. `values_of` gives a row for each usable one, if there are any."""
    usable_values = values_of(profiles) if profiles.usable.any() else {}
    axes = {axis.name: profiles.height_m for axis in product.axes}
    values = exclusions(profiles.left_out, profiles.frequency_ghz)
    values[_ELEVATIONS.name] = profiles.left_out_deg
    for variable in product.variables:
        if variable.name not in values:
            heights = profiles.height_m.shape if variable.dimension else ()
            values[variable.name] = np.full((len(profiles.time_s), *heights), np.nan, np.float32)
            values[variable.name][profiles.usable] = usable_values.get(variable.name, np.nan)
    return Results(
        time_s=profiles.time_s,
        window_start_s=profiles.time_s - WINDOW_S,
        usable=profiles.usable,
        flags=profiles.flags,
        inputs=profiles.inputs,
        values=values,
        axes=axes,
        model=ModelStamp.of(profiles.model),
    )


def humid_results(
    product: Product, profiles: Profiles, values_of: Callable[[Profiles], Mapping[str, Floats]]
) -> Results | None:
    """The same for a product that rests on humidity, which not every radiometer measures."""
    return window_results(product, profiles, values_of) if profiles.has_humidity else None
