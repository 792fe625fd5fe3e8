"""What an archive file holds, and under which names. Stored files rely on these names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from edged.identity import Identity
from edged.pipeline.series import Series
from edged.products.product import Product, Results, Variable
from edged.science.site import Site
from edged.science.steps import Steps
from edged_drivers.blocks import Block
from edged_drivers.errors import DriverError
from edged_drivers.samples import Forecast, ZenithDelay

FORMAT = 2
FORMAT_ATTRIBUTE = "edged_archive_format"
MISSING_FLAG = -999  # as in E-PROFILE
SAME_SITE_DEG = 0.05  # allows for a position that was corrected
# What the hourly and daily products are made from. Each column is `<kind>_<column>`.
RECORD_KINDS: dict[type[Block], str] = {
    Series: "Ten-minute surface weather",
    ZenithDelay: "GNSS zenith delays",
    Forecast: "Runs of a weather model",
}


@dataclass(frozen=True)
class Day:
    """Of two pieces with the same time, the later one in its list counts."""

    identity: Identity
    start_s: float
    results: Mapping[str, Sequence[Results]]
    steps: Sequence[Steps]
    records: Sequence[Block] = ()  # of RECORD_KINDS

    @classmethod
    def of(
        cls,
        identity: Identity,
        start_s: float,
        results: Mapping[str, Sequence[Results]],
        inputs: Sequence[Block],
    ) -> Self:
        steps = [block for block in inputs if isinstance(block, Steps)]
        return cls(
            identity, start_s, results, steps, [b for b in inputs if type(b) in RECORD_KINDS]
        )

    @property
    def inputs(self) -> list[Block]:
        return [*self.steps, *self.records]


def prefix(product: Product) -> str:
    """The step products share `time`, `height` and plain names. Each other has its own."""
    return "" if product.is_every_step else f"{product.name}_"


def variable_name(product: Product, variable: Variable) -> str:
    """The name in the message, less its unit: `iwv_kg_m2` is `iwv`."""
    unit = variable.unit.lower().replace("%", "percent").replace("-1", "").replace("-", "")
    # Several products can have the same diagnosis.
    is_own = variable.always or (product.shares_names and variable not in product.axes)
    start = f"{product.name}_" if is_own else prefix(product)
    return start + variable.name.removesuffix("_" + unit.replace(" ", "_"))


def require_same_site(site: Site, latitude: float, longitude: float) -> None:
    if max(abs(site.latitude - latitude), abs(site.longitude - longitude)) > SAME_SITE_DEG:
        raise DriverError(f"it is from another site, at {site.latitude:g}, {site.longitude:g}")
