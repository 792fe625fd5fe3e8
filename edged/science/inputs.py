"""The inputs of a step: for each, how it is screened, stepped, masked and archived.

A new input is its fields in `Steps` and a row here. A model takes a field by naming it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from edged.science.channels import match_channels
from edged.science.flags import ChannelFlag, Flag, Input
from edged.science.periods import Periods
from edged.science.screening.infrared import infrared_steps, on_one_wavelength
from edged.science.screening.radar import on_common_gates, radar_layers, radar_steps
from edged.science.screening.scans import scan_steps, scan_views
from edged.science.screening.surface import surface_means
from edged.science.steps import (
    NO_ECHO_DBZ,
    RADAR_LAYER_M,
    RADAR_LAYERS,
    SCAN_SLOTS,
    STEP_S,
    SURFACE,
    Steps,
)
from edged_drivers.blocks import Block, Booleans, Floats, Integers
from edged_drivers.samples import Infrared, Radar, Scan, Surface

B = TypeVar("B", bound=Block)
Columns = dict[str, NDArray[Any]]

CHANNEL = "frequency"  # the axis of the channels. It is a field's last
_NO_NUMBER = np.float32("nan")


@dataclass(frozen=True)
class Axis:
    points: Floats
    meaning: str
    is_height: bool = False


@dataclass(frozen=True)
class Field:
    archive_name: str
    axes: tuple[str, ...]  # after time
    meaning: str
    unit: str | None = None
    standard_name: str | None = None
    missing: Any = _NO_NUMBER  # what masks it


@dataclass(frozen=True, kw_only=True)
class StepInput:
    flag: Input  # a product names it in `inputs` if it used a number of one of its fields
    fields: Mapping[str, Field]  # of `Steps`


@dataclass(frozen=True, kw_only=True)
class Follower(StepInput):
    """An input that is joined to the radiometer's steps. The first instrument with a value wins."""

    kind: str
    screen: Callable[[Block], Block | None]  # from any block, the samples that are this input's
    step: Callable[[Any], Block]  # from those of whole steps, in time order
    columns: Callable[[Any], Columns]  # from its steps, its fields and any `flags`
    is_awaited: bool = True  # for the instrument's `wait_s`


AXES = {
    "radar_height": Axis(
        (np.arange(RADAR_LAYERS) + 0.5) * RADAR_LAYER_M, "Middle of the radar layer", is_height=True
    ),
    "scan_view": Axis(np.arange(1.0, SCAN_SLOTS + 1), "Place among the step's elevations"),
}

# It leads: its samples say which steps there are. See `screening.radiometer`.
RADIOMETER = StepInput(
    flag=Input.RADIOMETER,
    fields={
        "tb_k": Field(
            "tb", (CHANNEL,), "Mean zenith brightness temperature", "K", "brightness_temperature"
        ),
        "tb_offset_k": Field("tb_offset", (CHANNEL,), "The configured offset that is in tb", "K"),
        "tb_sd_k": Field("tb_sd", (CHANNEL,), "Spread of the step's brightness temperatures", "K"),
        "quality_flag": Field(
            "quality_flag",
            (CHANNEL,),
            "Tests that the channel failed",
            missing=int(ChannelFlag.MISSING_TB),
        ),
        "quality_flag_status": Field(
            "quality_flag_status", (CHANNEL,), "Tests that were not run", missing=255
        ),
        "samples": Field("step_samples", (), "Zenith samples before screening", "1", missing=0),
        "flags": Field("step_flags", (), "What screening found in the step", missing=0),
    },
)

FOLLOWERS = (
    Follower(
        flag=Input.SURFACE,
        kind=Surface.kind,
        screen=lambda block: block if type(block) is Surface else None,
        step=lambda records: surface_means(records, Periods(records.time_s, STEP_S)),
        columns=lambda steps: {
            **{name: getattr(steps, name) for name in SURFACE},
            "flags": ((steps.rain_mm > 0) | (steps.rain_rate_mm_h > 0)) * int(Flag.RAIN),
        },
        fields={
            "pressure_hpa": Field(
                "surface_pressure", (), "Pressure at the station", "hPa", "surface_air_pressure"
            ),
            "temperature_k": Field(
                "surface_temperature", (), "Air temperature at the station", "K"
            ),
            "relative_humidity_percent": Field(
                "surface_relative_humidity", (), "Relative humidity at the station", "%"
            ),
        },
    ),
    Follower(
        flag=Input.RADAR,
        kind=Radar.kind,
        screen=lambda block: on_common_gates(block) if isinstance(block, Radar) else None,
        step=radar_steps,
        columns=lambda steps: {
            "radar_dbz": radar_layers(steps.reflectivity_dbz),
            "flags": steps.flags,
        },
        fields={
            "radar_dbz": Field(
                "radar_reflectivity",
                ("radar_height",),
                f"Mean reflectivity of the layer, {NO_ECHO_DBZ:g} without echo",
                "dBZ",
                "equivalent_reflectivity_factor",
            ),
        },
    ),
    Follower(
        flag=Input.INFRARED,
        kind=Infrared.kind,
        screen=lambda block: on_one_wavelength(block) if isinstance(block, Infrared) else None,
        step=infrared_steps,
        columns=lambda steps: {
            "infrared_k": steps.infrared_k,
            "infrared_sd_k": steps.infrared_sd_k,
        },
        fields={
            "infrared_k": Field("sky_infrared", (), "Mean infrared temperature of the sky", "K"),
            "infrared_sd_k": Field("sky_infrared_sd", (), "Spread of its samples", "K"),
        },
    ),
    Follower(
        flag=Input.SCAN,
        kind=Scan.kind,
        screen=scan_views,
        step=scan_steps,
        columns=lambda steps: {
            name: getattr(steps, name) for name in ("scan_elevation_deg", "scan_tb_k", "flags")
        },
        is_awaited=False,
        fields={
            "scan_elevation_deg": Field(
                "scan_elevation", ("scan_view",), "Elevation; past 90 is the other side", "degree"
            ),
            "scan_tb_k": Field(
                "scan_tb",
                ("scan_view", CHANNEL),
                "Mean brightness temperature at that elevation",
                "K",
                "brightness_temperature",
            ),
        },
    ),
)

INPUTS = (RADIOMETER, *FOLLOWERS)
FIELDS = {name: field for each in INPUTS for name, field in each.fields.items()}


def masked(name: str, count: int, channels: int) -> NDArray[Any]:
    """A field for steps that do not have it."""
    field = FIELDS[name]
    sizes = (channels if axis == CHANNEL else len(AXES[axis].points) for axis in field.axes)
    return np.full((count, *sizes), field.missing)


def steps_of(time_s: Floats, frequency_ghz: Floats, **columns: NDArray[Any]) -> Steps:
    """Steps with the given fields, and the others masked."""
    lacking = {
        name: masked(name, len(time_s), len(frequency_ghz)) for name in FIELDS - columns.keys()
    }
    return Steps(time_s=time_s, frequency_ghz=frequency_ghz, **columns, **lacking)


def on_channels(block: B, want_ghz: Floats) -> B:
    """A block of spectra with the wanted channels in their order. One that it lacks is masked."""
    have_ghz = block.arrays()["frequency_ghz"]
    if np.array_equal(have_ghz, want_ghz):
        return block
    index = match_channels(have_ghz, want_ghz)
    changes: dict[str, Any] = {
        name: np.where(index >= 0, values[..., index], FIELDS[name].missing)
        for name, values in block.columns().items()
        if name in FIELDS and CHANNEL in FIELDS[name].axes
    }
    return replace(block, **changes | {"frequency_ghz": want_ghz})


def has_number(values: Floats) -> Booleans:
    """For each row."""
    return np.asarray(np.isfinite(values).any(axis=tuple(range(1, values.ndim))))


def sources(used: Mapping[str, Floats]) -> Integers:
    """For each row, the Input bits of the fields that have a number there."""
    bits = [
        has_number(used[name]) * int(each.flag)
        for each in INPUTS
        for name in used.keys() & each.fields.keys()
    ]
    return np.asarray(np.bitwise_or.reduce(bits))


def holds_more(old: Steps, pieces: Iterable[Steps]) -> Booleans:
    """Which of the old steps the pieces lack, or have with less of some input."""
    more, had = np.ones(len(old), np.bool_), _amounts(old)
    for new in pieces:
        _, was, now = np.intersect1d(old.time_s, new.time_s, return_indices=True)
        more[was] = (had[was] > _amounts(new)[now]).any(axis=1)
    return more


def _amounts(steps: Steps) -> Integers:
    counts = (sum(has_number(getattr(steps, name)) for name in each.fields) for each in FOLLOWERS)
    return np.column_stack([steps.samples, *counts])
