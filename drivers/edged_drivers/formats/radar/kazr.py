"""ARM's Ka-band zenith radar, KAZR: the netCDF files of its general mode (kazrge, kazrcfrge)."""

import re
from typing import TYPE_CHECKING

import numpy as np

from edged_drivers import netcdf
from edged_drivers.blocks import Floats
from edged_drivers.driver import Driver
from edged_drivers.errors import OtherFormat, PassedOver
from edged_drivers.formats import radar_gates
from edged_drivers.samples import Radar

if TYPE_CHECKING:
    from netCDF4 import Dataset

# No gate is masked. Noise has an SNR near -23 dB, and high up it reads like cloud.
_LEAST_SNR_DB, _NOISE_SNR_DB = -15.0, -23.0
_Z, _SNR = "reflectivity_copol", "signal_to_noise_ratio_copol"
_CROSS_Z, _CROSS_SNR = "reflectivity_xpol", "signal_to_noise_ratio_xpol"
_CFRADIAL_Z, _CFRADIAL_SNR = "reflectivity", "signal_to_noise_ratio_copolar_h"
_CFRADIAL_RATIO = "linear_depolarization_ratio"
_CFRADIAL_CROSS_SNR = "signal_to_noise_ratio_crosspolar_v"
# These have the same variables, but are blind near the ground or to thin cloud.
_OTHER_MODE = re.compile(r"kazr(?:cfr)?(?:cor)?(md|pr|bl|ci|hi)")


def _times(dataset: "Dataset") -> Floats:
    names = dataset.variables.keys()
    if not ({_Z, _SNR, "range"} <= names or {_CFRADIAL_Z, _CFRADIAL_SNR, "range"} <= names):
        raise OtherFormat(f"a KAZR radar's file has {_SNR} or {_CFRADIAL_SNR}")
    stream = " ".join(netcdf.text_attribute(dataset, key) for key in ("datastream", "dod_version"))
    if mode := _OTHER_MODE.search(stream):
        raise PassedOver(f"KAZR's mode {mode[1]}, where its general mode (ge) is used")
    # ARM's time_offset names base_time in its units, so either variable is enough.
    return netcdf.unix_times(dataset, "time" if "time" in names else "time_offset")


def _decode(data: bytes) -> list[Radar]:
    with netcdf.open_dataset(data) as dataset:
        time_s, range_m = _times(dataset), netcdf.axis(dataset, "range")
        z = _Z if _Z in dataset.variables else _CFRADIAL_Z
        return [_piece(dataset, time_s, range_m, rows) for rows in netcdf.pieces(dataset, z)]


def _piece(dataset: "Dataset", time_s: Floats, range_m: Floats, rows: slice) -> Radar:
    names, shape = dataset.variables.keys(), (len(time_s), len(range_m))
    dbz, snr_db = (
        netcdf.measured(dataset, name, shape, rows)
        for name in ((_Z, _SNR) if _Z in names else (_CFRADIAL_Z, _CFRADIAL_SNR))
    )
    # A working receiver gives noise at least.
    is_measured = np.asarray(~np.isnan(dbz + snr_db).all(axis=1))
    if "elevation" in names:
        elevation_deg = netcdf.floats(dataset, "elevation", time_s.shape, rows)
        is_measured &= radar_gates.is_vertical(elevation_deg)
    np.copyto(dbz, np.nan, where=~(snr_db >= _LEAST_SNR_DB))
    if {_CROSS_Z, _CROSS_SNR} <= names:
        ratio_db: Floats = netcdf.measured(dataset, _CROSS_Z, shape, rows) - dbz
        cross_snr_db = netcdf.measured(dataset, _CROSS_SNR, shape, rows)
    elif _CFRADIAL_RATIO in names:
        ratio_db = netcdf.floats(dataset, _CFRADIAL_RATIO, shape, rows)
        cross_snr_db = snr_db + ratio_db  # the two receivers have about the same noise
        if _CFRADIAL_CROSS_SNR in names:
            cross_snr_db = netcdf.floats(dataset, _CFRADIAL_CROSS_SNR, shape, rows)
    else:
        return radar_gates.profiles(time_s[rows], range_m, dbz, is_measured)
    np.copyto(ratio_db, np.nan, where=~(cross_snr_db >= _LEAST_SNR_DB))
    return radar_gates.profiles(time_s[rows], range_m, dbz, is_measured, ratio_db)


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
