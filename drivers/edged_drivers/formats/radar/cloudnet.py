"""Cloudnet's radar files, which are the same for every make of radar and are free of noise."""

from datetime import UTC, datetime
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

_FILL = 9.96921e36


def _times(dataset: "Dataset") -> Floats:
    names = dataset.variables.keys()
    if {"Zh", "range", "time"} <= names:
        return netcdf.unix_times(dataset)
    file_type = netcdf.text_attribute(dataset, "cloudnet_file_type")
    # Its brightness temperatures and its forecasts have formats of their own.
    if (
        "tb" not in names
        and file_type != "model"
        and (file_type or "target_classification" in names)
    ):
        raise PassedOver(f"a Cloudnet {file_type[:40] or 'classification'} product")
    raise OtherFormat("a Cloudnet radar file has Zh, range and time")


def _decode(data: bytes) -> list[Radar]:
    with netcdf.open_dataset(data) as dataset:
        time_s, range_m = _times(dataset), netcdf.axis(dataset, "range")
        shape = (len(time_s), len(range_m))
        is_measured = np.ones(len(time_s), np.bool_)
        if "zenith_angle" in dataset.variables:
            tilt_deg = netcdf.floats(dataset, "zenith_angle", time_s.shape)
            # Radars that cannot be steered leave it missing.
            is_measured = radar_gates.is_vertical(90 - tilt_deg) | np.isnan(tilt_deg).all()

        def piece(rows: slice) -> Radar:
            dbz = netcdf.measured(dataset, "Zh", shape, rows)
            has_ratio = "ldr" in dataset.variables
            ratio_db = netcdf.measured(dataset, "ldr", shape, rows) if has_ratio else None
            return radar_gates.profiles(time_s[rows], range_m, dbz, is_measured[rows], ratio_db)

        return [piece(rows) for rows in netcdf.pieces(dataset, "Zh")]


def encode(block: Radar) -> bytes:
    """A radar file. A blank profile is written as one that was taken off the zenith."""
    midnight_s = block.time_s[0] // 86_400 * 86_400 if len(block) else 0
    units = f"hours since {datetime.fromtimestamp(midnight_s, UTC):%Y-%m-%d} 00:00:00 +00:00"
    is_echo = block.reflectivity_dbz > -np.inf
    ratio_db = np.where(is_echo, radar_gates.HYDROMETEOR_DEPOLARISATION_DB, _FILL)
    variables: dict[str, netcdf.Variable] = {
        "time": (("time",), (block.time_s - midnight_s) / 3600, units),
        "range": (("range",), block.height_m.astype("f4"), "m"),
        "zenith_angle": (("time",), np.float32(45) * ~radar_gates.was_measured(block), "degree"),
        "Zh": (("time", "range"), radar_gates.stored_dbz(block, _FILL), "dBZ"),
        "ldr": (("time", "range"), ratio_db.astype("f4"), "dB"),
    }
    return netcdf.write(variables, {"Conventions": "CF-1.8", "cloudnet_file_type": "radar"})


FORMAT = netcdf.file_format("cloudnet", _times, _decode)
DRIVER = Driver(kinds=("radar",), formats=(FORMAT,), wait_s=radar_gates.FINISHED_HOUR_WAIT_S)
