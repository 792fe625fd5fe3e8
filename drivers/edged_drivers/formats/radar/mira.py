"""METEK MIRA-35 cloud radar: .mmclx (netCDF-3) and .znc (netCDF-4) files."""

from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.driver import Driver
from edged_drivers.errors import Incomplete, OtherFormat
from edged_drivers.formats import radar_gates
from edged_drivers.samples import Radar

if TYPE_CHECKING:
    from netCDF4 import Dataset

# Both limits are those of CloudnetPy.
_LEAST_SNR = 10 ** (-17 / 10)
_LEAST_POWER_W = 5.0
_UNWRITTEN_GATES = bytes(32)


def _times(dataset: "Dataset") -> Floats:
    if not {"Zg", "SNRg", "range", "time"} <= dataset.variables.keys():
        raise OtherFormat("it is not a MIRA radar's file")
    time_s = netcdf.unix_times(dataset, units=netcdf.UNIX_TIME)  # its own units say only "Seconds"
    if "microsec" in dataset.variables:
        time_s += np.nan_to_num(netcdf.floats(dataset, "microsec", time_s.shape)).clip(0, 1e6) / 1e6
    return time_s


def _is_measured(dataset: "Dataset", count: int) -> Booleans:
    is_measured = np.ones(count, np.bool_)
    if "elv" in dataset.variables:
        elevation_deg = netcdf.floats(dataset, "elv", (count,))
        is_measured &= radar_gates.is_vertical(elevation_deg - 720 * (elevation_deg > 370))
    if "tpow" in dataset.variables:
        header = netcdf.text_attribute(dataset, "hrd")
        reads_a_hundredth = "SN:fzk" in header and "FZK100" not in header
        least_w = _LEAST_POWER_W / (100 if reads_a_hundredth else 1)
        is_measured &= netcdf.floats(dataset, "tpow", (count,)) >= least_w
    return is_measured


def _linear(dataset: "Dataset", name: str, shape: tuple[int, int]) -> Floats:
    values = netcdf.measured(dataset, name, shape)
    if not values.all() and _UNWRITTEN_GATES in values.tobytes():  # a copy can leave holes too
        raise Incomplete(netcdf.UNWRITTEN)
    return values


def _decibels(linear: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        np.log10(linear, out=linear)
    linear *= 10
    return linear


def _decode(data: bytes) -> list[Radar]:
    with netcdf.open_dataset(data) as dataset:
        time_s, range_m = _times(dataset), netcdf.axis(dataset, "range")
        shape = (len(time_s), len(range_m))
        # Only .mmclx has Ze, from which the radar has taken insects. All of these are linear.
        is_free_of_insects = {"Ze", "SNR"} <= dataset.variables.keys()
        z, snr = ("Ze", "SNR") if is_free_of_insects else ("Zg", "SNRg")
        dbz = _decibels(_linear(dataset, z, shape))
        np.copyto(dbz, -np.inf, where=_linear(dataset, snr, shape) < _LEAST_SNR)
        is_measured = _is_measured(dataset, len(time_s))
        ratio_db = None
        if "LDRg" in dataset.variables and not is_free_of_insects:
            ratio_db = _decibels(_linear(dataset, "LDRg", shape))
    return [radar_gates.profiles(time_s, range_m, dbz, is_measured, ratio_db)]


def encode(block: Radar) -> bytes:
    """An .mmclx file. A blank profile is written as one with the transmitter off."""
    z = 10 ** (radar_gates.stored_dbz(block, np.nan) / 10)
    echo = np.where(np.isnan(z), np.nan, 1).astype("f4")
    seconds, microseconds = np.divmod(np.rint(block.time_s * 1e6), 1e6)
    time, gates = ("time",), ("time", "range")
    variables: dict[str, netcdf.Variable] = {
        "range": (("range",), block.height_m.astype("f4"), "m"),
        "time": (time, seconds.astype("i4"), "Seconds"),
        "microsec": (time, microseconds.astype("i4"), "us"),
        "tpow": (time, np.float32(25) * radar_gates.was_measured(block), "W"),
        "elv": (time, np.full(len(block), 90, "f4"), "deg"),
        "SNRg": (gates, echo * 10, " "),
        "LDRg": (gates, echo * 10 ** (radar_gates.HYDROMETEOR_DEPOLARISATION_DB / 10), " "),
        "Zg": (gates, z, "Z"),
    }
    return netcdf.write(variables, {"title": "MIRA Cloud Radar Data"}, classic=True)


FORMAT = netcdf.file_format("mira", _times, _decode)
DRIVER = Driver(kinds=("radar",), formats=(FORMAT,), wait_s=radar_gates.FINISHED_HOUR_WAIT_S)
