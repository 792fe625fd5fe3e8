"""The netCDF copies that RPG's program makes of its BRT, BLB, MET and IRT files."""

from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Decoded, FileFormat, Origin
from edged_drivers.errors import DriverError, OtherFormat, PassedOver
from edged_drivers.formats.radiometer import rpg_values
from edged_drivers.local_time import WallClock
from edged_drivers.samples import Brightness, Infrared, Surface
from edged_drivers.units import ZERO_CELSIUS_K, find_unit

if TYPE_CHECKING:
    from netCDF4 import Dataset

_TIME_UNITS = "seconds since 2001-01-01"  # which the files spell "1.1.2001, 00:00:00"
_WEATHER = {
    "pressure_hpa": ("env_pressure", "hPa"),
    "temperature_k": ("env_temperature", "K"),
    "relative_humidity_percent": ("env_relative_humidity", "%"),
    "wind_speed_m_s": ("wind_speed", "km/h"),
    "wind_direction_deg": ("wind_direction", "degree"),
    "rain_rate_mm_h": ("rain_rate", "mm/h"),
}


def _times(dataset: "Dataset", origin: Origin) -> Floats:
    time_s = netcdf.unix_times(dataset, units=_TIME_UNITS)
    if netcdf.floats(dataset, "time_reference", ()) == 0:
        return WallClock(origin.settings.timezone).utc_s(time_s)
    return time_s


def _flags(dataset: "Dataset", time_s: Floats) -> np.ndarray:
    return np.nan_to_num(netcdf.floats(dataset, "rain_flag", time_s.shape)).astype(np.int64)


def _channels(dataset: "Dataset") -> Floats:
    return rpg_values.checked_axis(netcdf.axis(dataset, "frequencies"))


def _spectra(dataset: "Dataset", time_s: Floats) -> Block:
    frequency_ghz = _channels(dataset)
    return Brightness(
        time_s=time_s,
        frequency_ghz=frequency_ghz,
        tb_k=netcdf.measured(dataset, "TBs", (len(time_s), len(frequency_ghz))).astype("f4"),
        elevation_deg=netcdf.floats(dataset, "elevation_angle", time_s.shape),
        azimuth_deg=netcdf.floats(dataset, "azimuth_angle", time_s.shape),
        rain=_flags(dataset, time_s) & 1 == 1,
    )


def _scans(dataset: "Dataset", time_s: Floats) -> Block:
    frequency_ghz, angles = _channels(dataset), netcdf.floats(dataset, "elevation_scan_angles")
    tb_k = netcdf.measured(dataset, "TBs", (len(time_s), len(frequency_ghz), len(angles)))
    views = angles[:-1] if angles[-1] == 0 else angles  # the air's temperature has the angle 0
    return rpg_values.whole_scans(time_s, _flags(dataset, time_s), frequency_ghz, tb_k, views)


def _infrared(dataset: "Dataset", time_s: Floats) -> Block:
    has_axis = "frequencies" in dataset.variables
    wavelength_um = _channels(dataset) if has_axis else np.array([np.nan])
    sky_k = netcdf.floats(dataset, "IRR_data") + ZERO_CELSIUS_K
    if "elevation_angle" not in dataset.variables:
        return Infrared.of(time_s, sky_k, wavelength_um)
    stated_deg = netcdf.floats(dataset, "elevation_angle", time_s.shape)
    return Infrared.of(time_s, sky_k, wavelength_um, rpg_values.infrared_elevation(stated_deg))


def _weather(dataset: "Dataset", time_s: Floats) -> Block:
    measured = {}
    for quantity, (name, usual_unit) in _WEATHER.items():
        if name in dataset.variables:
            spelled = netcdf.text_attribute(dataset[name], "units")
            if unit := find_unit(quantity, spelled or usual_unit):
                measured[quantity] = unit.to_standard(netcdf.floats(dataset, name, time_s.shape))
            elif name.startswith("env_"):
                raise DriverError(f"{name} is in {spelled[:20]!r}, which is no known unit of it")
    return Surface.of(time_s, **measured)


# Each kind of file, by a variable that the kinds before it do not have.
_READERS = {
    "elevation_scan_angles": _scans,
    "TBs": _spectra,
    "IRR_data": _infrared,
    "env_pressure": _weather,
}


def _decode(data: bytes, origin: Origin) -> Decoded:
    with netcdf.open_dataset(data) as dataset:
        if not {"time", "time_reference"} <= dataset.variables.keys():
            raise OtherFormat("an RPG radiometer's file has time_reference")
        name = next((name for name in _READERS if name in dataset.variables), None)
        if name is None or ".SPC." in origin.file_name.upper():
            raise PassedOver("a vendor's product")
        time_s = _times(dataset, origin)
        block = _READERS[name](dataset, time_s)
    return Decoded([block[~np.isnan(block.time_s)]], int(np.isnan(time_s).sum()))


FORMAT = FileFormat(
    name="rpg-netcdf", recognises=netcdf.is_netcdf, decode=_decode, is_isolated=True
)
