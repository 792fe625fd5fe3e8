"""netCDF files of ARM and of GRUAN: one ascent, a sample every second or two."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Floats
from edged_drivers.errors import OtherFormat
from edged_drivers.isolation import run_isolated
from edged_drivers.soundings.sounding import Ascent, Launch, Skipped, ascent, first_known
from edged_drivers.units import unit

if TYPE_CHECKING:
    from netCDF4 import Dataset

_QUANTITIES = ("pressure_hpa", "temperature_k", "relative_humidity_percent")
_ARM, _GRUAN = ("pres", "tdry", "rh"), ("press", "temp", "rh")
_ARM_RANGE_TESTS = 0b111  # missing, too low, too high; the next bit only marks a fast change
_LATEST_FIRST_LEVEL_S = 30

recognises = netcdf.is_netcdf


def decode(data: bytes) -> Iterator[Ascent]:
    yield run_isolated(_read, data)


def _read(data: bytes) -> Ascent:
    with netcdf.open_dataset(data) as dataset:
        return _ascent(dataset)


def _ascent(dataset: "Dataset") -> Ascent:
    names = next((names for names in (_ARM, _GRUAN) if {*names} <= {*dataset.variables}), None)
    if names is None:
        raise OtherFormat("it is netCDF, but no ARM or GRUAN sounding")
    time_s = netcdf.unix_times(dataset, "time" if "time" in dataset.variables else "time_offset")
    hpa, kelvin, percent = (
        unit(quantity, netcdf.text_attribute(dataset[name], "units")).to_standard(
            _checked(dataset, name, time_s.shape)
        )
        for quantity, name in zip(_QUANTITIES, names, strict=True)
    )
    release_s = first_known(time_s)
    early = np.isfinite(hpa + kelvin) & (time_s <= release_s + _LATEST_FIRST_LEVEL_S)
    if not early.any():
        return Skipped("its ascent has no level near the surface")
    launch = Launch(
        station=netcdf.text_attribute(dataset, "g.General.SiteWmoId")
        or netcdf.text_attribute(dataset, "site_id"),
        release_s=release_s,
        latitude=_position(dataset, "lat", time_s.shape),
        longitude=_position(dataset, "lon", time_s.shape),
    )
    levels = (hpa, kelvin, percent, netcdf.floats(dataset, "alt", time_s.shape))
    return ascent(launch, *(values[early.argmax() :] for values in levels))


def _checked(dataset: "Dataset", name: str, shape: tuple[int, ...]) -> Floats:
    values = netcdf.floats(dataset, name, shape)
    if f"qc_{name}" not in dataset.variables:
        return values
    failed = np.nan_to_num(netcdf.floats(dataset, f"qc_{name}", shape)).astype(int)
    return np.where(failed & _ARM_RANGE_TESTS, np.nan, values)


def _position(dataset: "Dataset", name: str, shape: tuple[int, ...]) -> float:
    """The first fix: a receiver may take some seconds to find one."""
    degrees = netcdf.floats(dataset, name, shape) if name in dataset.variables else np.empty(0)
    return first_known(degrees[np.abs(degrees) <= 360])
