"""Reads an archive file: whole, or as the inputs over which `edged replay` runs the models.

Each format has only added variables, so an older file is read by masking those that it lacks.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import datetime
from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edged.archive.layout import (
    FORMAT,
    FORMAT_ATTRIBUTE,
    MISSING_FLAG,
    RECORD_KINDS,
    Day,
    prefix,
    require_same_site,
    variable_name,
)
from edged.identity import Identity
from edged.products import all_products
from edged.products.product import ModelStamp, Product, Results, Variable, rows_of
from edged.science.inputs import CHANNEL, FIELDS, steps_of
from edged.science.site import Site
from edged.science.steps import Steps
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import FileFormat, Origin
from edged_drivers.errors import DriverError, OtherFormat, PassedOver
from edged_drivers.netcdf import is_netcdf, open_dataset

if TYPE_CHECKING:
    from netCDF4 import Dataset

MAX_VALUES = 5_000_000  # in one variable; a day of profiles has 90,000


class ArchiveFile:
    """An open file, which reads only what it is asked for."""

    def __init__(self, dataset: "Dataset") -> None:
        self.dataset = dataset
        self.unread = {name for name in dataset.variables if name not in dataset.dimensions}
        dataset.set_auto_maskandscale(False)

    def __contains__(self, name: str) -> bool:
        return name in self.dataset.variables

    def site(self) -> Site:
        return Site(*(float(self.read(name)) for name in ("latitude", "longitude", "altitude")))

    def day(self) -> Day:
        site = self.site()
        names = ("site_location", "institution", "wigos_station_id")
        texts = (getattr(self.dataset, name, "") for name in names)
        return Day(
            Identity(self.dataset.station_id, site, *texts),
            datetime.fromisoformat(self.dataset.time_coverage_start).timestamp(),
            {name: found for name, one in all_products().items() if (found := self.results(one))},
            _steps(self),
            _records(self),
        )

    def times_s(self, product: Product) -> Floats:
        if (usable := f"{product.name}_usable") not in self:
            return np.empty(0)
        return self.read(f"{prefix(product)}time")[self.read(usable) >= 0]

    def results(self, product: Product) -> list[Results]:
        return _results(self, product) if f"{product.name}_usable" in self else []

    def read(self, name: str, time: str = "time") -> NDArray[Any]:
        """As stored, but with time first."""
        variable = self.dataset[name]
        if prod(variable.shape) > MAX_VALUES:
            raise DriverError(f"{name} is over the limit of {MAX_VALUES:,} values")
        self.unread.discard(name)
        if variable.ndim > 1 and variable.chunking():
            variable.set_var_chunk_cache(size=0)  # it is read once
        values: NDArray[Any] = np.asarray(variable[...])
        dimensions = variable.dimensions
        return np.moveaxis(values, dimensions.index(time), 0) if time in dimensions else values


@contextmanager
def open_archive(data: bytes) -> Iterator[ArchiveFile]:
    """Holds the netCDF lock, and raises DriverError."""
    if FORMAT_ATTRIBUTE.encode() not in data:
        raise OtherFormat(
            f"not an archive file of edged, which has the attribute {FORMAT_ATTRIBUTE}"
        )
    with open_dataset(data) as dataset:
        if (found := dataset.getncattr(FORMAT_ATTRIBUTE)) > FORMAT:
            raise DriverError(f"it has archive format {found}, which needs a newer edged")
        yield ArchiveFile(dataset)


def whole_day(data: bytes) -> tuple[Day, set[str]]:
    """With the names of the variables that this release does not know."""
    with open_archive(data) as file:
        return file.day(), file.unread


def times_by_product(data: bytes) -> dict[str, Floats]:
    with open_archive(data) as file:
        return {name: file.times_s(product) for name, product in all_products().items()}


def one_product(data: bytes, name: str) -> list[Results]:
    with open_archive(data) as file:
        return file.results(all_products()[name])


def _results(file: ArchiveFile, product: Product) -> list[Results]:
    time = f"{prefix(product)}time"
    usable = file.read(f"{product.name}_usable")
    axes = {axis.name: file.read(variable_name(product, axis)) for axis in product.axes}
    whole = Results(
        time_s=file.read(time),
        window_start_s=file.read(f"{product.name}_window_start"),
        usable=usable == 1,
        flags=file.read(f"{product.name}_flags"),
        inputs=file.read(f"{product.name}_inputs"),
        revision=file.read(name) if (name := f"{product.name}_revision") in file else None,
        values={
            variable.name: _values(file, product, variable, len(usable), axes)
            for variable in product.variables
        },
        axes=axes,
    )
    present = slice(None) if (usable >= 0).all() else usable >= 0  # a slice copies nothing
    whole = rows_of(whole, present)
    if (name := f"{product.name}_model") not in file:
        return [whole]
    lines = (file.dataset[name].getncattr(f"model_{key}") for key in ("name", "version", "sha256"))
    stamps = [ModelStamp(*row) for row in zip(*(text.split("\n") for text in lines), strict=True)]
    index = file.read(name)[present]
    return [
        replace(rows_of(whole, rows), model=stamps[at] if (at := index[rows.start]) >= 0 else None)
        for rows in _runs(index[:, None])
    ]


def _values(
    file: ArchiveFile, product: Product, variable: Variable, rows: int, axes: dict[str, Floats]
) -> Floats:
    if (name := variable_name(product, variable)) not in file:  # it is newer than the file
        width = len(axes.get(str(variable.dimension), [0]))
        return np.full((rows, width) if variable.dimension else rows, np.nan)
    stored = file.read(name, f"{prefix(product)}time")
    attributes = file.dataset[name].__dict__
    # Dividing gives the very number that rounding gave; multiplying by 0.1 does not.
    values = stored / round(1 / attributes.get("scale_factor", 1))
    return np.where(stored == attributes["_FillValue"], np.nan, values)


def _steps(file: ArchiveFile) -> list[Steps]:
    if "frequency" not in file:
        return []

    def as_measured(name: str, values: NDArray[Any]) -> NDArray[Any]:
        return values.astype(file.dataset[name].measured_as, order="C")

    # A field that is newer than the file is masked.
    present = {name: field for name, field in FIELDS.items() if field.archive_name in file}
    stored = {name: file.read(field.archive_name) for name, field in present.items()}
    time_s, frequency_ghz = file.read("time"), file.read(CHANNEL)
    has_channel = stored["quality_flag"] != MISSING_FLAG
    pieces = []
    for rows in _runs(has_channel):
        if (channels := has_channel[rows.start]).any():
            columns = {
                name: as_measured(
                    field.archive_name,
                    stored[name][rows][..., channels if CHANNEL in field.axes else slice(None)],
                )
                for name, field in present.items()
            }
            used_ghz = as_measured(CHANNEL, frequency_ghz[channels])
            pieces.append(steps_of(time_s[rows], used_ghz, **columns))
    return pieces


def _records(file: ArchiveFile) -> list[Block]:
    blocks = []
    for kind in RECORD_KINDS:
        if (time := f"{kind.kind}_time") in file:
            time_s = file.read(time)
            columns = {each.name: np.full(len(time_s), np.nan, np.float32) for each in fields(kind)}
            for column in columns:
                if (name := f"{kind.kind}_{column}") in file:
                    columns[column] = file.read(name, time).astype(
                        file.dataset[name].measured_as, order="C"
                    )
            blocks.append(kind(**columns | {"time_s": time_s}))
    return blocks


def _runs(keys: NDArray[Any]) -> Iterator[slice]:
    """The stretches of equal rows."""
    changes = np.flatnonzero((keys[1:] != keys[:-1]).any(axis=1)) + 1
    return (slice(*ends) for ends in pairwise([0, *changes.tolist(), len(keys)]))


def _decode(data: bytes, origin: Origin) -> Sequence[Block]:
    with open_archive(data) as file:
        if origin.position_deg:
            require_same_site(file.site(), *origin.position_deg)
        if inputs := [*_steps(file), *_records(file)]:
            return inputs
    raise PassedOver("it is an archive file with products alone")


ARCHIVE = FileFormat(name="edged-archive", recognises=is_netcdf, decode=_decode, is_isolated=True)
