"""E-PROFILE's level 1 netCDF files of microwave radiometers, and ACTRIS's variant of them."""

from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.driver import Driver
from edged_drivers.errors import DriverError, Incomplete, OtherFormat, PassedOver
from edged_drivers.formats.radiometer import radiometer_text, rpg_values
from edged_drivers.samples import Brightness, Housekeeping, Infrared, Surface
from edged_drivers.units import find_unit

if TYPE_CHECKING:
    from netCDF4 import Dataset

# By quantity: E-PROFILE's variable and unit, and ACTRIS's name where it differs.
_WEATHER = {
    "pressure_hpa": ("hPa", "air_pressure"),
    "temperature_k": ("K", "air_temperature"),
    "relative_humidity_percent": ("%", "relative_humidity"),
    "wind_speed_m_s": ("m/s", "wind_speed"),
    "wind_direction_deg": ("degree", "wind_direction"),
    "rain_rate_mm_h": ("mm/h", "rain_rate", "rainfall_rate"),
}
_NEVER_ZERO = ("pressure_hpa", "temperature_k", "relative_humidity_percent")
_LEVEL_2 = {"iwv", "lwp", "water_vapor_vmr", "absolute_humidity", "temperature_random_error"}
_RECEIVER_FAILED, _RAIN = 16, 32  # bits of quality_flag; the station runs the other tests itself
_BAND_CHANNELS = 7  # as Housekeeping has them
_UNWRITTEN_TAIL = bytes(4096)  # the library's own padding is shorter
_FILL = np.float32(9.96921e36)


def _times(dataset: "Dataset") -> Floats:
    names = dataset.variables.keys()
    if {"tb", "frequency", "time"} <= names:
        return netcdf.unix_times(dataset)
    if names & _LEVEL_2 and names & {"station_altitude", "altitude"}:
        raise PassedOver("a level 2 product")
    raise OtherFormat("an E-PROFILE radiometer file has tb, frequency and time")


def _first_of(dataset: "Dataset", *names: str) -> str:
    return next((name for name in names if name in dataset.variables), "")


def _weather(dataset: "Dataset", time_s: Floats, ends_in_zeros: bool) -> Surface:
    measured = {}
    for quantity, (usual_unit, *names) in _WEATHER.items():
        if name := _first_of(dataset, *names):
            spelled = netcdf.text_attribute(dataset[name], "units") or usual_unit
            if (unit := find_unit(quantity, spelled)) is None:
                raise DriverError(f"{name} is in {spelled[:20]!r}, which is no known unit of it")
            # In a whole file, a zero is a failed sensor.
            read = netcdf.measured if ends_in_zeros and quantity in _NEVER_ZERO else netcdf.floats
            values = read(dataset, name, time_s.shape).astype(np.float64)
            is_usable = (abs(values) < 1e9) & ((values != 0) | (quantity not in _NEVER_ZERO))
            measured[quantity] = unit.to_standard(np.where(is_usable, values, np.nan))
    return Surface.of(time_s, **measured)


def _infrared(dataset: "Dataset", spectra: Brightness) -> list[Infrared]:
    if "irt" not in dataset.variables:
        return []
    sky_k, wavelength_um = netcdf.floats(dataset, "irt"), np.array([np.nan])
    if "ir_wavelength" in dataset.variables:
        stated = netcdf.floats(dataset, "ir_wavelength").astype(np.float64).ravel()
        wavelength_um = np.where(stated < 1e-3, stated * 1e6, stated).round(4)  # ACTRIS has metres
    elevation_deg = spectra.elevation_deg
    if name := _first_of(dataset, "ir_ele", "ir_elevation_angle"):
        stated_deg = netcdf.floats(dataset, name, elevation_deg.shape)
        elevation_deg = rpg_values.infrared_elevation(stated_deg)
    block = Infrared.of(spectra.time_s, sky_k, wavelength_um, elevation_deg)
    return [block[np.asarray((block.sky_temperature_k > 0).any(axis=1))]]


def _housekeeping(spectra: Brightness, is_failed: Booleans) -> Housekeeping:
    bands = np.zeros((2, len(spectra), _BAND_CHANNELS), np.bool_)
    rising = np.argsort(spectra.frequency_ghz)
    is_oxygen = ((spectra.frequency_ghz >= 40) & (spectra.frequency_ghz < 70))[rising]
    for band, inside in zip(bands, (rising[~is_oxygen], rising[is_oxygen]), strict=True):
        if len(inside) <= _BAND_CHANNELS:
            band[:, : len(inside)] = is_failed[:, inside]
        else:  # a status has no place for so many channels, so the new spectra are masked
            spectra.tb_k[:, inside] = np.where(
                is_failed[:, inside], np.nan, spectra.tb_k[:, inside]
            )
    return Housekeeping(
        time_s=spectra.time_s,
        humidity_channel_failed=bands[0],
        temperature_channel_failed=bands[1],
        rain=spectra.rain,
    )


def _decode(data: bytes) -> list[Block]:
    ends_in_zeros = data.endswith(_UNWRITTEN_TAIL)
    with netcdf.open_dataset(data) as dataset:
        time_s, frequency_ghz = _times(dataset), netcdf.axis(dataset, "frequency")
        if not radiometer_text.are_channels(frequency_ghz.tolist()):
            raise DriverError("it is corrupt: a channel has an impossible frequency")
        shape = (len(time_s), len(frequency_ghz))
        tb_k = netcdf.floats(dataset, "tb", shape)
        if len(tb_k) and not tb_k[-1].any():
            raise Incomplete(netcdf.UNWRITTEN)
        elevation = _first_of(dataset, "elevation_angle") or "ele"
        azimuth = _first_of(dataset, "azi", "azimuth_angle")
        flags = np.zeros(shape, np.uint8)
        if "quality_flag" in dataset.variables:
            flags = np.nan_to_num(netcdf.floats(dataset, "quality_flag", shape)).astype(np.int64)
        weather = _weather(dataset, time_s, ends_in_zeros)
        spectra = Brightness(
            time_s=time_s,
            frequency_ghz=frequency_ghz.astype(np.float64).round(4),
            tb_k=tb_k.astype(np.float32, copy=False),
            elevation_deg=netcdf.measured(dataset, elevation, time_s.shape),
            azimuth_deg=netcdf.floats(dataset, azimuth, time_s.shape)
            if azimuth
            else time_s * np.nan,
            rain=(flags & _RAIN).any(axis=1) | (weather.rain_rate_mm_h > 0),
        )
        infrared = _infrared(dataset, spectra)
    is_failed = flags & _RECEIVER_FAILED != 0
    # Some processors set this bit on every channel of a sound instrument. That says nothing.
    is_failed &= ~is_failed.all(axis=1, keepdims=True)
    has_weather = ~np.isnan([getattr(weather, name) for name in _WEATHER]).all(axis=0)
    return [
        spectra,
        weather[np.asarray(has_weather)],
        _housekeeping(spectra, is_failed),
        *infrared,
    ]


def encode(block: Brightness, weather: Surface | None = None, sky_k: Floats | None = None) -> bytes:
    """A 1C01 file. Each spectrum has its weather and its infrared temperature."""

    def stored(values: Floats) -> Floats:
        return np.where(np.isnan(values), _FILL, values).astype(np.float32)

    time, channels = ("time",), ("time", "frequency")
    flags = np.broadcast_to(block.rain[:, None] * np.int16(_RAIN), block.tb_k.shape)
    variables: dict[str, netcdf.Variable] = {
        "time": (time, block.time_s, netcdf.UNIX_TIME),
        "frequency": (("frequency",), stored(block.frequency_ghz), "GHz"),
        "tb": (channels, stored(block.tb_k), "K"),
        "ele": (time, stored(block.elevation_deg), "degree"),
        "azi": (time, stored(block.azimuth_deg), "degree"),
        "quality_flag": (channels, flags, "1"),
    }
    if weather is not None:
        for quantity, (unit, name, *_) in _WEATHER.items():
            variables[name] = (time, stored(getattr(weather, quantity)), unit)
    if sky_k is not None:
        variables["irt"] = (("time", "ir_wavelength"), stored(sky_k[:, None]), "K")
    return netcdf.write(variables, {"Conventions": "CF-1.8", "title": "MWR level 1"})


FORMAT = netcdf.file_format("eprofile-l1", _times, _decode)
DRIVER = Driver(
    kinds=("radiometer", "housekeeping", "surface"),
    formats=(FORMAT,),
    wait_s=radiometer_text.WAIT_S,
)
