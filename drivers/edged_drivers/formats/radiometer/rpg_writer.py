"""Blocks as RPG binary files, for simulated instruments and tests."""

import struct
from typing import Any

import numpy as np

from edged_drivers.blocks import Block, Floats
from edged_drivers.formats.radiometer import rpg
from edged_drivers.samples import Brightness, Housekeeping, Infrared, Scan, Surface
from edged_drivers.units import ZERO_CELSIUS_K

_HEALTHY_STATUS = 0x05C07F7F
_ZENITH_ANGLE = 900_000_000


def encode(block: Block, *, is_utc: bool = True) -> bytes:
    """A whole BRT, BLB, MET, IRT or HKD file, as the block's kind decides."""
    return b"".join(encode_parts(block, is_utc=is_utc))


def encode_parts(block: Block, *, is_utc: bool = True) -> tuple[bytes, bytes]:
    """The header and the records apart, so that records can be appended to a growing file."""
    count, reference = len(block), int(is_utc)
    match block:
        case Scan():
            return _whole_scans(block, reference)
        case Brightness():
            header = struct.pack("<4i", rpg.BRT_CODE, count, reference, len(block.frequency_ghz))
            header += _floats(block.frequency_ghz, *_extremes(block.tb_k))
            elevation, azimuth = (
                np.rint(100 * block.elevation_deg),
                np.rint(100 * block.azimuth_deg),
            )
            angle = np.where(elevation < 0, -1, 1) * (abs(elevation) * 100_000 + azimuth)
            return header, _records(
                block, block.rain, block.tb_k.astype("<f4"), angle.astype("<i4")
            )
        case Surface():
            values = np.column_stack(
                [
                    *(block.pressure_hpa, block.temperature_k, block.relative_humidity_percent),
                    block.wind_speed_m_s * rpg.KM_H_PER_M_S,
                    *(block.wind_direction_deg, block.rain_rate_mm_h),
                ]
            ).astype("<f4")
            header = struct.pack("<2iB", rpg.MET_CODE, count, 0b111)
            header += _floats(np.column_stack(_extremes(values))) + struct.pack("<i", reference)
            return header, _records(block, block.rain_rate_mm_h > 0, values)
        case Infrared():
            celsius = (block.sky_temperature_k - ZERO_CELSIUS_K).astype("<f4")
            header = struct.pack("<2i", rpg.IRT_CODE, count) + _floats(*_extremes(celsius.ravel()))
            header += struct.pack("<2i", reference, celsius.shape[1]) + _floats(block.wavelength_um)
            angle = np.full(count, _ZENITH_ANGLE, "<i4")
            return header, _records(block, np.zeros(count), celsius, angle)
        case Housekeeping():
            failed = block.humidity_channel_failed @ (1 << np.arange(7))
            failed |= block.temperature_channel_failed @ (1 << np.arange(8, 15))
            status = _HEALTHY_STATUS & ~failed | block.rain.astype(np.int64) << rpg.RAIN_BIT
            header = struct.pack("<4i", rpg.HKD_CODE, count, reference, 0x20)
            return header, _records(block, np.zeros(count), status.astype("<u4"))
    raise TypeError(f"RPG files do not hold {block.kind} records")


def _whole_scans(block: Scan, reference: int) -> tuple[bytes, bytes]:
    """A file has one list of angles, so a scan with other angles than the last is left out."""
    scans = np.split(np.arange(len(block)), block.last_views()[:-1] + 1)
    angles = block.elevation_deg[scans[-1]] if len(block) else np.array([90.0])
    alike = [scan for scan in scans if np.array_equal(block.elevation_deg[scan], angles)]
    rows = np.array(alike, np.int64).reshape(-1, len(angles))
    views, channels = len(angles), len(block.frequency_ghz)
    last, tb_k = block[rows[:, -1]], block.tb_k[rows].swapaxes(1, 2)
    header = struct.pack("<3i", rpg.BLB_CODE, len(last), channels) + _floats(*_extremes(block.tb_k))
    header += struct.pack("<i", reference) + _floats(block.frequency_ghz)
    header += struct.pack("<i", views) + _floats(angles)
    with_air_k = np.pad(tb_k, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    return header, _records(last, last.rain, with_air_k.astype("<f4"))


def _extremes(values: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)


def _floats(*arrays: Floats) -> bytes:
    return b"".join(np.asarray(values, "<f4").tobytes() for values in arrays)


def _records(block: Block, flag: Any, *columns: Any) -> bytes:
    columns = ((block.time_s - rpg.EPOCH_S).astype("<i4"), flag.astype("u1"), *columns)
    record = np.dtype([("", column.dtype, column.shape[1:]) for column in columns])
    return np.rec.fromarrays(columns, dtype=record).tobytes()
