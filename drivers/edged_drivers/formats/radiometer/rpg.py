"""RPG HATPRO and Airda-HTG3 binary files: BRT, BLB, BLS, MET, IRT and HKD.

A file is a little-endian header and then records of one size. The header's record count may lag
while the file grows, so records are counted from the bytes.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.driver import Driver, Origin, StreamFormat
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats.radiometer import rpg_netcdf, rpg_values
from edged_drivers.formats.radiometer.rpg_records import RecordFinder, Records
from edged_drivers.formats.radiometer.rpg_values import MAX_CHANNELS
from edged_drivers.local_time import WallClock
from edged_drivers.samples import Brightness, Housekeeping, Infrared, Scan, Surface
from edged_drivers.units import ZERO_CELSIUS_K

EPOCH_S = 978_307_200  # 2001-01-01
BRT_CODE, MET_CODE, IRT_CODE, HKD_CODE = 666000, 599658944, 671112000, 837854832
BLB_CODE, BLS_CODE = 567845848, 567846000
RAIN_BIT = 16  # of the status word
KM_H_PER_M_S = 3.6

_BRT_FLOAT_ANGLE_CODE, _MET_PLAIN_CODE = 666666, 599658943
_IRT_PLAIN_CODE, _IRT_FLOAT_ANGLE_CODE = 671112495, 671112496
_BLB_OLD_CODE = 567845847
_SCAN_PAUSE_S = 7200
_PASSED_OVER = {
    "a computed spectrum": (666667, 667000),
    "a vendor's product": (
        *(934501978, 934501000, 594811068, 594811000, 780798065, 780798066, 459769847),
        *(117343672, 117343673, 117343674, 117343675, 4567, 7757564, 67777499, 1777786, 454532),
    ),
}


@dataclass(frozen=True)
class _Layout:
    header_bytes: int
    time_reference: int  # 0 is local time. UTC is mostly 1, but 7 has been seen
    fields: list[Any]  # of a record, after its time and flag
    block: Callable[[Floats, Records], Block]
    longest_pause_s: int = 600
    counted_together: int = 1  # records that the header counts as one

    @property
    def record(self) -> np.dtype[np.void]:
        return np.dtype([("time", "<i4"), ("flag", "u1"), *self.fields])


def _count(header: bytes, offset: int, what: str = "channels") -> int:
    (count,) = struct.unpack_from("<i", header, offset)
    if not 1 <= count <= MAX_CHANNELS:
        raise DriverError(f"its header claims {count} {what}; 1 to {MAX_CHANNELS} are possible")
    return int(count)


def _axis(header: bytes, offset: int, count: int | None = None) -> Floats:
    """The frequencies or wavelengths after the word at `offset`, which by default counts them."""
    count = count or _count(header, offset)
    return rpg_values.checked_axis(np.array(struct.unpack_from(f"<{count}f", header, offset + 4)))


def _brt(header: bytes) -> _Layout:
    code, _, time_reference = struct.unpack_from("<3i", header)
    frequency_ghz = _axis(header, 12)

    def block(time_s: Floats, records: Records) -> Block:
        elevation_deg, azimuth_deg = rpg_values.decode_angles(records["angle"])
        return Brightness(
            time_s=time_s,
            frequency_ghz=frequency_ghz,
            tb_k=records["tb"].copy(),
            elevation_deg=elevation_deg,
            azimuth_deg=azimuth_deg,
            rain=records["flag"] & 1 == 1,
        )

    channels = len(frequency_ghz)
    fields = [("tb", "<f4", (channels,)), ("angle", "<i4" if code == BRT_CODE else "<f4")]
    return _Layout(16 + 12 * channels, time_reference, fields, block)


def _scan_header(header: bytes) -> tuple[int, int, Floats, Floats]:
    """Its size, the time reference, the frequencies and the coded angles."""
    is_old = struct.unpack_from("<i", header)[0] == _BLB_OLD_CODE
    channels = None if is_old else _count(header, 8)
    offset = 12 + 8 * channels if channels else 8 + 8 * 14  # past the extremes
    (time_reference,) = struct.unpack_from("<i", header, offset)
    offset += 4 * is_old
    frequency_ghz = _axis(header, offset, channels)
    offset += 4 + 4 * len(frequency_ghz)
    count = _count(header, offset, "angles")
    angles = np.array(struct.unpack_from(f"<{count}f", header, offset + 4))
    rpg_values.scan_angles(angles)
    return offset + 4 + 4 * count, time_reference, frequency_ghz, angles


def _blb(header: bytes) -> _Layout:
    size, time_reference, frequency_ghz, angles = _scan_header(header)

    def block(time_s: Floats, records: Records) -> Block:
        return rpg_values.whole_scans(time_s, records["flag"], frequency_ghz, records["tb"], angles)

    fields = [("tb", "<f4", (len(frequency_ghz), len(angles) + 1))]
    return _Layout(size, time_reference, fields, block, _SCAN_PAUSE_S)


def _bls(header: bytes) -> _Layout:
    size, time_reference, frequency_ghz, angles = _scan_header(header)
    listed_deg, _ = rpg_values.scan_angles(angles)
    # The views come in the header's order, but the vendor labels them in the reverse order. The
    # labels still give each view's place in its scan, which a count would not after damage.
    (first_label,) = struct.unpack_from("<i", header, size + 9 + 4 * len(frequency_ghz))
    first_deg = rpg_values.decode_angles(np.array([first_label]))[0][0]
    is_reversed = abs(first_deg - listed_deg[0]) > abs(first_deg - listed_deg[-1])
    labels_deg = listed_deg[::-1] if is_reversed else listed_deg

    def block(time_s: Floats, records: Records) -> Block:
        label_deg, azimuth_deg = rpg_values.decode_angles(records["angle"])
        off_deg = abs(label_deg[:, None] - labels_deg)
        return Scan(
            time_s=time_s,
            frequency_ghz=frequency_ghz,
            tb_k=records["tb"].copy(),
            elevation_deg=np.where(off_deg.min(1) < 0.5, listed_deg[off_deg.argmin(1)], np.nan),
            azimuth_deg=azimuth_deg,
            rain=records["flag"] & 1 == 1,
        )

    fields = [("air", "<f4"), ("tb", "<f4", (len(frequency_ghz),)), ("angle", "<i4")]
    return _Layout(size, time_reference, fields, block, _SCAN_PAUSE_S, len(angles))


def _met(header: bytes) -> _Layout:
    code, _, sensors = struct.unpack_from("<2iB", header)
    sensors = sensors if code == MET_CODE else 0
    if sensors > 0b111:
        raise DriverError(f"its header is corrupt: the sensor byte is {sensors}")
    extras = ("wind_speed_m_s", "wind_direction_deg", "rain_rate_mm_h")
    names = ["pressure_hpa", "temperature_k", "relative_humidity_percent"]
    names += [name for bit, name in enumerate(extras) if sensors >> bit & 1]
    offset = 8 + (code == MET_CODE) + 8 * len(names)
    (time_reference,) = struct.unpack_from("<i", header, offset)

    def block(time_s: Floats, records: Records) -> Block:
        measured = {name: records[name].copy() for name in names}
        if "wind_speed_m_s" in measured:
            measured["wind_speed_m_s"] /= KM_H_PER_M_S
        return Surface.of(time_s, **measured)

    return _Layout(offset + 4, time_reference, [(name, "<f4") for name in names], block)


def _irt(header: bytes) -> _Layout:
    code, _, _, _, time_reference = struct.unpack_from("<2i2fi", header)
    plain = code == _IRT_PLAIN_CODE
    wavelength_um = np.array([np.nan]) if plain else _axis(header, 20)

    def block(time_s: Floats, records: Records) -> Block:
        sky_k = records["celsius"] + ZERO_CELSIUS_K
        if plain:
            return Infrared.of(time_s, sky_k)
        stated_deg, _ = rpg_values.decode_angles(records["angle"])
        return Infrared.of(time_s, sky_k, wavelength_um, rpg_values.infrared_elevation(stated_deg))

    count = len(wavelength_um)
    angle = ("angle", "<i4" if code == IRT_CODE else "<f4")
    fields = [("celsius", "<f4", (count,))] + [angle] * (not plain)
    return _Layout(20 if plain else 24 + 4 * count, time_reference, fields, block)


def housekeeping(time_s: Floats, status: NDArray[Any]) -> Housekeeping:
    words = status.astype("<u4")
    is_filled = words >> 31 == 0  # the unused bit is set in words that were never filled in
    words = words[is_filled]

    def failed(first_bit: int, diode_bit: int, unstable_bit: int) -> Booleans:
        # A receiver fails with its noise diode, or when its thermal stability reads "bad". Both
        # are calibrated on the ambient target, so both fail when its two thermometers disagree.
        is_down = (~words >> diode_bit | words >> unstable_bit | words >> 29) & 1
        channels = (~words >> first_bit | is_down * 0x7F).astype(np.uint8)
        return np.unpackbits(channels, bitorder="little").reshape(-1, 8)[:, :7].view(np.bool_)

    return Housekeeping(
        time_s=time_s[is_filled],
        humidity_channel_failed=failed(0, 22, 25),
        temperature_channel_failed=failed(8, 23, 27),
        rain=words >> RAIN_BIT & 1 == 1,
    )


def _hkd(header: bytes) -> _Layout:
    _, _, time_reference, selection = struct.unpack_from("<4i", header)
    if not selection & 0x20:
        raise PassedOver("housekeeping without the status word")
    unused_bytes = sum(size for bit, size in enumerate((8, 16, 8, 4, 4)) if selection >> bit & 1)

    def block(time_s: Floats, records: Records) -> Block:
        return housekeeping(time_s, records["status"])

    fields = [("unused", "u1", (unused_bytes,)), ("status", "<u4")]
    return _Layout(16, time_reference, fields, block)


class _Decoder:
    def __init__(self, read_header: Callable[[bytes], _Layout], origin: Origin) -> None:
        self._read_header = read_header
        self._clock = WallClock(origin.settings.timezone)
        self._header = b""
        self._layout: _Layout | None = None
        self._finder: RecordFinder
        self._records_claimed = 0
        self.damaged = 0

    def feed(self, data: bytes) -> list[Block]:
        if self._layout is None:
            self._header += data
            try:
                layout = self._read_header(self._header)
            except struct.error:
                return []
            if len(self._header) < layout.header_bytes:
                return []
            (count,) = struct.unpack_from("<i", self._header, 4)
            self._records_claimed = count * layout.counted_together
            self._finder = RecordFinder(layout.record, layout.longest_pause_s)
            self._layout, data, self._header = layout, self._header[layout.header_bytes :], b""
        return self._blocks(self._layout, data)

    def finish(self) -> list[Block]:
        if self._layout is None:
            if self._header[4:8] == bytes(4):  # it claims no record
                return []
            raise Incomplete("it is cut off inside its header")
        blocks = self._blocks(self._layout, b"", has_ended=True)
        missing = self._records_claimed - self._finder.found
        if missing > 0 and not self.damaged:
            raise Incomplete(f"it is cut off: {missing} of its records are missing")
        if self._finder.pending and not self.damaged:
            raise Incomplete("it is cut off inside its last record")
        return blocks

    def _blocks(self, layout: _Layout, data: bytes, *, has_ended: bool = False) -> list[Block]:
        records, damaged = self._finder.take(data, has_ended=has_ended)
        self.damaged += damaged
        if not len(records):
            return []
        time_s: Floats = records["time"] + np.float64(EPOCH_S)
        if layout.time_reference == 0:
            time_s = self._clock.utc_s(time_s)
            self.damaged += int(np.isnan(time_s).sum())
            time_s, records = time_s[~np.isnan(time_s)], records[~np.isnan(time_s)]
        with np.errstate(invalid="ignore", over="ignore"):  # damage can be any bit pattern
            return [layout.block(time_s, records)]


def _has_code(*codes: int) -> Callable[[bytes], bool]:
    starts = tuple(struct.pack("<i", code) for code in codes)
    return lambda head: head.startswith(starts)


def _format(name: str, read_header: Callable[[bytes], _Layout], *codes: int) -> StreamFormat:
    return StreamFormat(
        name=name,
        recognises=_has_code(*codes),
        decoder=lambda origin: _Decoder(read_header, origin),
    )


def _passed_over(what: str) -> StreamFormat:
    def read_header(_header: bytes) -> _Layout:
        raise PassedOver(what)

    return _format("rpg-other", read_header, *_PASSED_OVER[what])


BRT = _format("rpg-brt", _brt, BRT_CODE, _BRT_FLOAT_ANGLE_CODE)
BLB = _format("rpg-blb", _blb, BLB_CODE, _BLB_OLD_CODE)
BLS = _format("rpg-bls", _bls, BLS_CODE)
MET = _format("rpg-met", _met, MET_CODE, _MET_PLAIN_CODE)
IRT = _format("rpg-irt", _irt, IRT_CODE, _IRT_FLOAT_ANGLE_CODE, _IRT_PLAIN_CODE)
HKD = _format("rpg-hkd", _hkd, HKD_CODE)

DRIVER = Driver(
    kinds=("radiometer", "housekeeping", "surface"),
    formats=(BRT, BLB, BLS, MET, IRT, HKD, rpg_netcdf.FORMAT, *map(_passed_over, _PASSED_OVER)),
    wait_s=180,  # its own weather records pause for up to 86 s
)
