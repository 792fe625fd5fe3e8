"""ARM's Ka-band zenith radar, KAZR: the netCDF files of its general mode (kazrge, a1)."""

from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Floats
from edged_drivers.driver import Driver
from edged_drivers.errors import OtherFormat
from edged_drivers.formats import radar_gates
from edged_drivers.samples import Radar

if TYPE_CHECKING:
    from netCDF4 import Dataset

# No gate is masked. Noise has an SNR near -23 dB, and high up it reads like cloud.
_LEAST_SNR_DB, _NOISE_SNR_DB = -15.0, -23.0
_Z, _SNR = "reflectivity_copol", "signal_to_noise_ratio_copol"
_CROSS_Z, _CROSS_SNR = "reflectivity_xpol", "signal_to_noise_ratio_xpol"


def _times(dataset: "Dataset") -> Floats:
    if not {_Z, _SNR, "range"} <= dataset.variables.keys():
        raise OtherFormat("it is not a KAZR radar's file")
    # ARM's time_offset names base_time in its units, so either variable is enough.
    return netcdf.unix_times(dataset, "time" if "time" in dataset.variables else "time_offset")


def _decode(data: bytes) -> list[Radar]:
    with netcdf.open_dataset(data) as dataset:
        time_s, range_m = _times(dataset), netcdf.axis(dataset, "range")
        shape = (len(time_s), len(range_m))
        dbz, snr_db = (netcdf.measured(dataset, name, shape) for name in (_Z, _SNR))
        # A working receiver gives noise at least.
        is_measured = np.asarray(~np.isnan(dbz + snr_db).all(axis=1))
        np.copyto(dbz, np.nan, where=~(snr_db >= _LEAST_SNR_DB))
        ratio_db = None
        if {_CROSS_Z, _CROSS_SNR} <= dataset.variables.keys():
            ratio_db = netcdf.measured(dataset, _CROSS_Z, shape) - dbz
            snr_db = netcdf.measured(dataset, _CROSS_SNR, shape)
            np.copyto(ratio_db, np.nan, where=~(snr_db >= _LEAST_SNR_DB))
    return [radar_gates.profiles(time_s, range_m, dbz, is_measured, ratio_db)]


def encode(block: Radar) -> bytes:
    """As the radar does, it writes noise where there is no echo. A blank profile is missing."""
    is_echo = block.reflectivity_dbz > -np.inf
    noise_dbz = _NOISE_SNR_DB + 20 * np.log10(np.maximum(block.height_m, 1) / 1000) - 24.79
    dbz = np.where(is_echo, radar_gates.stored_dbz(block, np.nan), noise_dbz).astype("f4")
    snr_db = np.where(is_echo, 20, _NOISE_SNR_DB).astype("f4")
    dbz[~radar_gates.was_measured(block)] = np.nan
    cross_dbz = -(-dbz - radar_gates.HYDROMETEOR_DEPOLARISATION_DB)  # so that 0 is -0
    gates = ("time", "range")
    variables: dict[str, netcdf.Variable] = {
        "time": (("time",), block.time_s, netcdf.UNIX_TIME),
        "range": (("range",), block.height_m.astype("f4"), "m"),
        _Z: (gates, dbz, "dBZ"),
        _SNR: (gates, snr_db, "dB"),
        _CROSS_Z: (gates, cross_dbz, "dBZ"),
        _CROSS_SNR: (gates, snr_db, "dB"),
    }
    return netcdf.write(variables, {"dod_version": "kazrge-a1"})


FORMAT = netcdf.file_format("kazr", _times, _decode)
DRIVER = Driver(kinds=("radar",), formats=(FORMAT,), wait_s=radar_gates.FINISHED_HOUR_WAIT_S)
