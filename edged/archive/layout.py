"""What an archive file holds, and under which names. Stored files rely on these names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edged.identity import Identity
from edged.products.product import Product, Results, Variable
from edged.science.steps import Steps

FORMAT = 2
FORMAT_ATTRIBUTE = "edged_archive_format"
MISSING_FLAG = -999  # as in E-PROFILE


@dataclass(frozen=True)
class Day:
    """Of two pieces with the same time, the later one in its list counts."""

    identity: Identity
    start_s: float
    results: Mapping[str, Sequence[Results]]
    steps: Sequence[Steps]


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
