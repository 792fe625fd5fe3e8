"""What an archive file holds, and under which names. Stored files rely on these names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edged.outputs.identity import Identity
from edged.products.product import Product, Results, ScheduledProduct, Variable
from edged.science.steps import NO_ECHO_DBZ, Steps

FORMAT = 1
FORMAT_ATTRIBUTE = "edged_archive_format"
MISSING_FLAG = -999  # as in E-PROFILE


@dataclass(frozen=True)
class Day:
    """Of two pieces with the same time, the later one in its list counts."""

    identity: Identity
    start_s: float
    results: Mapping[str, Sequence[Results]]
    steps: Sequence[Steps]


@dataclass(frozen=True)
class StepField:
    name: str
    dimension: str | None
    meaning: str
    unit: str | None = None
    standard_name: str | None = None


STEP_FIELDS = {
    "tb_k": StepField(
        "tb", "frequency", "Mean zenith brightness temperature", "K", "brightness_temperature"
    ),
    "tb_sd_k": StepField("tb_sd", "frequency", "Spread of the step's brightness temperatures", "K"),
    "quality_flag": StepField("quality_flag", "frequency", "Tests that the channel failed"),
    "quality_flag_status": StepField("quality_flag_status", "frequency", "Tests that were not run"),
    "samples": StepField("step_samples", None, "Zenith samples before screening", "1"),
    "flags": StepField("step_flags", None, "What screening found in the step"),
    "pressure_hpa": StepField(
        "surface_pressure", None, "Pressure at the station", "hPa", "surface_air_pressure"
    ),
    "temperature_k": StepField("surface_temperature", None, "Air temperature at the station", "K"),
    "relative_humidity_percent": StepField(
        "surface_relative_humidity", None, "Relative humidity at the station", "%"
    ),
    "radar_dbz": StepField(
        "radar_reflectivity",
        "radar_height",
        f"Mean reflectivity of the layer, {NO_ECHO_DBZ:g} without echo",
        "dBZ",
        "equivalent_reflectivity_factor",
    ),
}


def prefix(product: Product) -> str:
    """The step products share `time`, `height` and plain names. Each other has its own."""
    return f"{product.name}_" if isinstance(product, ScheduledProduct) else ""


def variable_name(product: Product, variable: Variable) -> str:
    """The name in the message, less its unit: `iwv_kg_m2` is `iwv`."""
    unit = variable.unit.lower().replace("%", "percent").replace("-1", "").replace("-", "")
    # Several products can have the same diagnosis.
    start = f"{product.name}_" if variable.always else prefix(product)
    return start + variable.name.removesuffix("_" + unit.replace(" ", "_"))
