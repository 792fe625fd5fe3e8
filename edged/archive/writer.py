"""A day as the bytes of a CF-1.8 netCDF file."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntFlag
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from edged.archive.layout import (
    FORMAT,
    FORMAT_ATTRIBUTE,
    MISSING_FLAG,
    RECORD_KINDS,
    Day,
    prefix,
    variable_name,
)
from edged.messages.encoding import iso_time
from edged.products import all_products
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.science.flags import ChannelFlag, Flag, Input, words
from edged.science.inputs import AXES, CHANNEL, FIELDS
from edged.science.screening.radiometer import MAX_TB_K, MIN_TB_K, SUN_DISTANCE_DEG
from edged.science.screening.spikes import SMALLEST_SPIKE_K
from edged.science.steps import STEP_S, SURFACE, Steps
from edged_drivers.blocks import Block, Floats
from edged_drivers.netcdf import LOCK, UNIX_TIME

if TYPE_CHECKING:
    from netCDF4 import Dataset

_MISSING_NUMBER = -(2**31) + 1
_ALWAYS_WRITTEN = ("tb_k", "tb_sd_k", *SURFACE, "radar_dbz")
_UNITS = {  # by the ending of a name; the first that fits
    **{"_hpa": "hPa", "_k": "K", "_percent": "%", "_m_s": "m s-1", "_deg": "degree"},
    **{"_mm_h": "mm h-1", "_mm": "mm", "_m": "m", "_s": "s"},
}
_SECONDS = {"units": UNIX_TIME, "calendar": "standard"}
_UP = {"standard_name": "height", "units": "m", "positive": "up", "axis": "Z"}
_THRESHOLDS = (
    f"Limits: {MIN_TB_K:g} to {MAX_TB_K:g} K, {SUN_DISTANCE_DEG:g} degrees from the sun, "
    f"spikes from {SMALLEST_SPIKE_K:g} K"
)

_version = cache(version)  # it searches the disk

# Some times, the points of the last dimension if there is one, and the values on them.
Piece = tuple[Floats, Floats | None, Any]


def encode_day(day: Day) -> bytes:
    """Made in memory, because HDF5 does not recover from a full disk."""
    import netCDF4

    found = [
        (product, pieces)
        for name, product in all_products().items()
        if (pieces := [piece for piece in day.results.get(name, ()) if len(piece.time_s)])
    ]
    steps = [piece for piece in day.steps if len(piece)]
    with LOCK:
        dataset = netCDF4.Dataset("day.nc", "w", memory=0)
        try:
            file = _File(dataset)
            _add_station(file, day, {piece.model for _, pieces in found for piece in pieces})
            _add_axes(file, found, steps)
            for product, pieces in found:
                _add_product(file, product, pieces)
            if steps:
                _add_steps(file, steps)
            for kind in RECORD_KINDS:
                if blocks := [block for block in day.records if type(block) is kind and len(block)]:
                    _add_records(file, kind.join(blocks[::-1]).in_time_order())
            file.fill()
        finally:
            image = dataset.close()
        return bytes(image)


class _File:
    """Defines every variable before it writes any: each switch between the two is slow."""

    def __init__(self, dataset: "Dataset") -> None:
        self.dataset = dataset
        self._axes: dict[str, Floats] = {}
        self._heights: set[str] = set()
        self._waiting: list[tuple[Any, Callable[[], NDArray[Any]], bool]] = []

    def add(
        self, name: str, dimensions: tuple[str, ...], values: Any, fill: Any, **attributes: Any
    ) -> None:
        self.add_later(name, dimensions, values.dtype, lambda: values, fill, **attributes)

    def add_later(
        self,
        name: str,
        dimensions: tuple[str, ...],
        dtype: DTypeLike,
        values: Callable[[], NDArray[Any]],
        fill: Any,
        **attributes: Any,
    ) -> None:
        """The values are made when they are written, so that they do not all wait in memory."""
        # CF wants a height to the right of time, and any other dimension to its left.
        is_turned = len(dimensions) > 1 and dimensions[-1] not in self._heights
        if is_turned:
            dimensions = (*dimensions[1:], dimensions[0])
        sizes = [len(self.dataset.dimensions[each]) for each in dimensions]
        chunk = [1] * (len(sizes) - 2) + sizes[-2:] if len(sizes) > 1 else None
        variable = self.dataset.createVariable(
            name,
            np.dtype(dtype).name,
            dimensions,
            zlib=bool(chunk),
            complevel=1,
            chunksizes=chunk,
            fill_value=fill,
        )
        variable.setncatts({key: value for key, value in attributes.items() if value is not None})
        if chunk:
            variable.set_var_chunk_cache(size=1)  # so that it is packed at once, and not kept
        self._waiting.append((variable, values, is_turned))

    def add_axis(self, name: str, parts: Iterable[Floats], **attributes: Any) -> None:
        """With every point of any part, since grids and channels can change within a day."""
        points = np.unique(np.concatenate(list(parts)).astype(np.float64))
        self._axes[name] = points
        if attributes.get("axis") == "Z":
            self._heights.add(name)
        self.dataset.createDimension(name, len(points))
        self.add(name, (name,), points, None, **attributes)

    def spread(
        self, dimensions: tuple[str, ...], pieces: Iterable[Piece], dtype: DTypeLike, fill: float
    ) -> NDArray[Any]:
        """The pieces at their places on the axes."""
        axes = [self._axes[name] for name in dimensions]
        whole = np.full([len(axis) for axis in axes], fill, dtype)
        for time_s, points, values in pieces:
            rows = np.searchsorted(axes[0], time_s)
            if points is None or np.array_equal(points, axes[-1]):
                whole[rows] = values
            else:
                whole[rows] = fill
                between = (np.arange(len(axis)) for axis in axes[1:-1])
                whole[np.ix_(rows, *between, np.searchsorted(axes[-1], points))] = values
        return whole

    def fill(self) -> None:
        self.dataset.set_auto_maskandscale(False)
        while self._waiting:
            variable, values, is_turned = self._waiting.pop()
            variable[...] = np.moveaxis(values(), 0, -1) if is_turned else values()


def _add_station(file: _File, day: Day, stamps: set[ModelStamp | None]) -> None:
    identity, site = day.identity, day.identity.site
    models = sorted(
        f"{stamp.name} {stamp.version} sha256:{stamp.sha256}" for stamp in stamps if stamp
    )
    program = f"edged {_version('edged')}"
    attributes = {
        "Conventions": "CF-1.8",
        "title": f"Profiles at {identity.name or identity.id} on {iso_time(day.start_s)[:10]}",
        "institution": identity.institution,
        "source": "Retrieved from a ground-based microwave radiometer and the station's sensors",
        "history": f"Written by {program}",
        "references": "docs/archive.md and docs/products.md of edged",
        "station_id": identity.id,
        "site_location": identity.name,
        "wigos_station_id": identity.wigos_id,
        "time_coverage_start": iso_time(day.start_s),
        "models": "\n".join(models),
    }
    file.dataset.setncatts({key: text for key, text in attributes.items() if text})
    file.dataset.setncattr(FORMAT_ATTRIBUTE, np.int32(FORMAT))
    for name, value, unit in (
        ("latitude", site.latitude, "degrees_north"),
        ("longitude", site.longitude, "degrees_east"),
    ):
        file.add(name, (), np.float64(value), None, standard_name=name, units=unit)
    meaning = "Altitude of the instrument above sea level"
    file.add("altitude", (), np.float64(site.altitude_m), None, long_name=meaning, units="m")


def _add_axes(
    file: _File, found: Sequence[tuple[Product, Sequence[Results]]], steps: Sequence[Steps]
) -> None:
    parts: dict[str, list[Floats]] = {"time": [piece.time_s for piece in steps]}
    attributes: dict[str, dict[str, Any]] = {}
    for product, pieces in found:
        parts.setdefault(f"{prefix(product)}time", []).extend(piece.time_s for piece in pieces)
        for axis in product.axes:
            name = variable_name(product, axis)
            parts.setdefault(name, []).extend(piece.axes[axis.name] for piece in pieces)
            attributes[name] = _described(axis) | (_UP if axis.standard_name == "height" else {})
        for variable in (variable for variable in product.variables if variable.ragged):
            name = _dimension(product, variable)
            parts.setdefault(name, [np.ones(1)]).extend(
                _points(variable, piece) for piece in pieces
            )
            attributes[name] = {"long_name": "Place in the list", "units": "1"}
    if parts["time"]:  # a silence gets empty rows, so that no plot draws across it
        stamps_s = np.concatenate(parts["time"])
        parts["time"].append(np.arange(stamps_s.min(), stamps_s.max(), STEP_S))
    time = {"standard_name": "time", "long_name": "End of the period", "axis": "T", **_SECONDS}
    for name, points in parts.items():
        if points:
            file.add_axis(name, points, **attributes.get(name, time))


def _add_product(file: _File, product: Product, pieces: Sequence[Results]) -> None:
    time = (f"{prefix(product)}time",)

    def add(name: str, rows: Iterable[Any], dtype: str, fill: float, **attributes: Any) -> None:
        parts = [(piece.time_s, None, values) for piece, values in zip(pieces, rows, strict=True)]
        values = file.spread(time, parts, dtype, fill)
        attributes["long_name"] += f" ({product.name})"
        file.add(f"{product.name}_{name}", time, values, fill, **attributes)

    for variable in product.variables:
        _add_values(file, product, variable, pieces)
    for name, dtype, fill, meaning, attributes in (
        ("usable", "i1", -1, "Whether there are values", _choices(("no", "yes"), "i1")),
        ("flags", "i4", MISSING_FLAG, "Why not, or what was done without", _bits(Flag, "i4")),
        ("inputs", "i4", MISSING_FLAG, "What the values were made from", _bits(Input, "i4")),
    ):
        rows = (getattr(piece, name) for piece in pieces)
        add(name, rows, dtype, fill, long_name=meaning, **attributes)
    if any(piece.revisions().any() for piece in pieces):
        revisions = (piece.revisions() for piece in pieces)
        add("revision", revisions, "i4", -1, long_name="How often it was revised", units="1")
    starts_s = (piece.window_start_s for piece in pieces)
    add("window_start", starts_s, "f8", np.nan, long_name="Start of the period", **_SECONDS)
    if models := list(dict.fromkeys(piece.model for piece in pieces if piece.model)):
        add(
            "model",
            (models.index(piece.model) if piece.model else -1 for piece in pieces),
            "i2",
            -1,
            long_name="The model, as a line of this variable's attributes, from 0",
            model_name="\n".join(model.name for model in models),
            model_version="\n".join(model.version for model in models),
            model_sha256="\n".join(model.sha256 for model in models),
        )


def _add_values(
    file: _File, product: Product, variable: Variable, pieces: Sequence[Results]
) -> None:
    dimensions: tuple[str, ...] = (f"{prefix(product)}time",)
    if variable.dimension:
        dimensions += (_dimension(product, variable),)
    parts = [
        (
            piece.time_s,
            _points(variable, piece) if variable.dimension else None,
            piece.values[variable.name],
        )
        for piece in pieces
    ]
    spreads = [other for other in product.variables if other.sd_of == variable.name]
    linked = [variable_name(product, other) for other in spreads] + [f"{product.name}_flags"]
    attributes = _described(variable) | {"ancillary_variables": " ".join(linked)}
    if variable.categories:
        attributes |= _choices(variable.categories, "i4") | {"units": None}
    # Whole numbers of the last decimal are exact, and a third the size once compressed.
    factor, dtype, fill = 10.0**variable.decimals, "f8", np.nan
    largest = max(np.fmax.reduce(abs(values), None, initial=0) for *_, values in parts)
    pieces_stored: Iterable[Piece] = parts
    if np.rint(largest * factor) < -_MISSING_NUMBER:
        dtype, fill = "i4", _MISSING_NUMBER
        attributes["scale_factor"] = 10.0**-variable.decimals if variable.decimals else None
        pieces_stored = (
            (time_s, points, np.fmax(np.rint(values * np.float64(factor)), fill))
            for time_s, points, values in parts
        )
    stored = partial(file.spread, dimensions, pieces_stored, dtype, fill)
    file.add_later(variable_name(product, variable), dimensions, dtype, stored, fill, **attributes)


def _add_steps(file: _File, steps: Sequence[Steps]) -> None:
    # An input that the station does not have takes no room.
    fields = {
        name: field
        for name, field in FIELDS.items()
        if name in _ALWAYS_WRITTEN or any(np.isfinite(getattr(s, name)).any() for s in steps)
    }
    for name, axis in AXES.items():
        if any(name in field.axes for field in fields.values()):
            more_attributes = _UP if axis.is_height else {"units": "1"}
            file.add_axis(name, [axis.points], long_name=axis.meaning, **more_attributes)
    file.add_axis(
        "frequency",
        (piece.frequency_ghz for piece in steps),
        standard_name="radiation_frequency",
        units="GHz",
        measured_as=steps[-1].frequency_ghz.dtype.name,
    )
    channel_flags = _bits(ChannelFlag, "i2")
    not_run = " ".join(f"{word}_not_checked" for word in words(ChannelFlag, -1))
    more: dict[str, dict[str, Any]] = {
        "tb_k": {"ancillary_variables": "quality_flag quality_flag_status step_flags"},
        "quality_flag": channel_flags | {"comment": _THRESHOLDS},
        "quality_flag_status": channel_flags | {"flag_meanings": not_run},
        "flags": _bits(Flag, "i4"),
    }
    for key, field in fields.items():
        dimensions, by_channel = ("time", *field.axes), CHANNEL in field.axes
        parts = [
            (piece.time_s, piece.frequency_ghz if by_channel else None, getattr(piece, key))
            for piece in steps
        ]
        measured_as = np.result_type(*{values.dtype for *_, values in parts})
        whole_numbers = "i2" if by_channel else "i4"
        dtype, fill = (
            (measured_as, np.nan) if measured_as.kind == "f" else (whole_numbers, MISSING_FLAG)
        )
        file.add_later(
            field.archive_name,
            dimensions,
            dtype,
            partial(file.spread, dimensions, parts, dtype, fill),
            fill,
            long_name=field.meaning,
            units=field.unit,
            standard_name=field.standard_name,
            measured_as=measured_as.name,
            **more.get(key, {}),
        )


def _add_records(file: _File, block: Block) -> None:
    time, meaning = f"{block.kind}_time", RECORD_KINDS[type(block)]
    file.add_axis(time, [block.time_s], standard_name="time", long_name=meaning, **_SECONDS)
    for column, values in block.columns().items():
        if column == "time_s" or (values.ndim == 1 and np.isnan(values).all()):
            continue
        name = f"{block.kind}_{column}"
        others = [f"{name}_axis_{number}" for number in range(1, values.ndim)]
        for other, size in zip(others, values.shape[1:], strict=True):
            file.dataset.createDimension(other, size)
        file.add(
            name,
            (time, *others),
            values.astype(np.result_type(values.dtype, np.float32)),
            np.nan,
            long_name=f"{meaning}: {column}",
            units=next((unit for ending, unit in _UNITS.items() if column.endswith(ending)), "1"),
            measured_as=values.dtype.name,
        )


def _dimension(product: Product, variable: Variable) -> str:
    if variable.ragged:
        return f"{prefix(product)}{variable.dimension}"
    (axis,) = (axis for axis in product.axes if axis.name == variable.dimension)
    return variable_name(product, axis)


def _points(variable: Variable, piece: Results) -> Floats:
    if variable.ragged:
        return np.arange(1.0, piece.values[variable.name].shape[1] + 1)
    return piece.axes[str(variable.dimension)]


def _described(variable: Variable) -> dict[str, Any]:
    return {
        "long_name": variable.meaning,
        "units": variable.unit,
        "standard_name": variable.standard_name,
    }


def _bits(kind: type[IntFlag], dtype: str) -> dict[str, Any]:
    return {"flag_masks": np.array(list(kind), dtype), "flag_meanings": " ".join(words(kind, -1))}


def _choices(names: Sequence[str], dtype: str) -> dict[str, Any]:
    return {"flag_values": np.arange(len(names), dtype=dtype), "flag_meanings": " ".join(names)}
