"""What `manifest.json` says of a model."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from edged.science.site import Site

FORMAT = 2

Range = tuple[float, float]


class Region(TypedDict):
    latitude: Range
    longitude: Range
    altitude_m: Range


class TestVector(TypedDict):
    """One case: nested lists, without the batch dimension."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]


class Manifest(TypedDict):
    format: Literal[2]
    name: str
    version: str
    feature_set: str  # which code builds its inputs and uses its outputs
    products: list[str]
    inputs: dict[str, str]  # graph input: its layout and units, in words
    outputs: dict[str, str]  # graph output: its unit
    takes: NotRequired[list[str]]  # of a radiometer's model: the fields of a step, in their order
    frequency_ghz: NotRequired[list[float]]
    height_m: NotRequired[list[float]]
    regions: list[Region]  # it does not run elsewhere
    input_ranges: dict[str, Range]  # outside these, a product has no values
    parameters: dict[str, Any]  # what else its product needs, such as a threshold
    training: dict[str, Any]
    scores: dict[str, Any]
    sha256: str
    test: TestVector


def migrated(manifest: Any) -> Any:
    """In the current format. Anything else is left as it is, for `verify` to refuse."""
    if isinstance(manifest, dict) and manifest.get("format") == 1:
        manifest = manifest | {"format": 2}
        if manifest.get("feature_set") in ("spectrum", "profile"):
            takes = ["tb_k", "pressure_hpa", "temperature_k", "relative_humidity_percent"]
            manifest["takes"] = takes + ["radar_dbz"] * (manifest["feature_set"] == "profile")
        parameters = manifest.get("parameters")
        if manifest.get("feature_set") == "heavy_rain" and isinstance(parameters, dict):
            manifest["parameters"] = {"threshold_mm": 20.0} | parameters
    return manifest


def covers(manifest: Manifest, site: Site) -> bool:
    return any(
        region["latitude"][0] <= site.latitude <= region["latitude"][1]
        and region["longitude"][0] <= site.longitude <= region["longitude"][1]
        and region["altitude_m"][0] <= site.altitude_m <= region["altitude_m"][1]
        for region in manifest["regions"]
    )
