"""The station's recent past, from which the hourly and daily products are made."""

from dataclasses import dataclass

from edged.models.runner import Model
from edged.science.site import Site
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Forecast, Surface, ZenithDelay

RECENT_S = 10 * 86_400


@dataclass(frozen=True, kw_only=True, eq=False)
class VapourColumns(Block):
    """The radiometer's usable columns, to set beside those from GNSS."""

    kind = "vapour_columns"

    iwv_kg_m2: Floats


@dataclass(frozen=True, kw_only=True)
class RecentWeather:
    """Each block is in time order, and None until the station has had such data.

    A product gives its results for after_s < time <= until_s. The result for a time may rest only
    on records up to that time and less than RECENT_S before it: then live equals replay.
    """

    site: Site
    model: Model | None  # the one whose feature set has the product's name, if it is valid here
    after_s: float  # the time of this product's last result
    until_s: float  # every input that it waits for has come this far, or is overdue
    # Ten-minute means of the preferred sensors, stamped with the end of (end - 600 s, end].
    # `rain_mm` is the amount in the period, and wind direction a vector mean. A period without
    # records has no row: an hourly logger gives one row an hour, with that hour's rain.
    surface: Surface | None
    delays: ZenithDelay | None
    forecasts: Forecast | None
    columns: VapourColumns | None  # from 12 hours before `until_s`, if the station has GNSS
