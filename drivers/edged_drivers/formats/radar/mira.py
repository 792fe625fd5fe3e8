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

_LEAST_SNR = 10 ** (-17 / 10)  # as in CloudnetPy
_LEAST_POWER_W = 0.5  # a MIRA-35C sends 1.5 to 2 W, and the others about 25
# Reflectivity, SNR and depolarisation, all linear. The first set that a file has is used.
_MOMENTS = (
    ("Zh2l", "SNRh2l", "LDRh2l"),  # in STSR mode, where LDRg is no depolarisation
    ("Ze", "SNR", ""),  # only in .mmclx: the radar has taken the insects out
    ("Zg", "SNRg", "LDRg"),
)
_UNWRITTEN_GATES = bytes(32)


def _moments(dataset: "Dataset") -> tuple[str, str, str]:
    for names in _MOMENTS:
        if {*names[:2], "range", "time"} <= dataset.variables.keys():
            return names
    raise OtherFormat("a MIRA radar's file has Zg, SNRg, range and time")


def _times(dataset: "Dataset") -> Floats:
    _moments(dataset)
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


def _linear(dataset: "Dataset", name: str, shape: tuple[int, int], rows: slice) -> Floats:
    values = netcdf.measured(dataset, name, shape, rows)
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
        (z, snr, ratio), is_measured = _moments(dataset), _is_measured(dataset, len(time_s))

        def piece(rows: slice) -> Radar:
            dbz = _decibels(_linear(dataset, z, shape, rows))
            np.copyto(dbz, -np.inf, where=_linear(dataset, snr, shape, rows) < _LEAST_SNR)
            has_ratio = ratio in dataset.variables
            ratio_db = _decibels(_linear(dataset, ratio, shape, rows)) if has_ratio else None
            return radar_gates.profiles(time_s[rows], range_m, dbz, is_measured[rows], ratio_db)

        return [piece(rows) for rows in netcdf.pieces(dataset, z)]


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
