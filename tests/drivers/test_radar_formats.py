"""Radar screening, and the radar formats from files built by their descriptions."""

import struct

import numpy as np
import pytest

from edged_drivers import netcdf
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats import radar_gates
from edged_drivers.formats.radar import kazr, mira, radar_dat, yccr
from tests.drivers.catalogue import CASE, IN_BEIJING, decode

MIDNIGHT_S = 1_562_025_600  # 2019-07-02 UTC
NO = np.nan


@pytest.mark.parametrize(
    ("base_m", "dbz", "depolarisation_db", "is_kept"),
    [
        pytest.param(600, [-25] * 8, [NO, -8, -5, NO, NO, -11, NO, NO], False, id="insects"),
        pytest.param(1500, [-35, -22, -33], [NO] * 3, False, id="one insect"),
        pytest.param(9000, [-28], [NO], False, id="noise"),
        pytest.param(600, [-30, -28, -26, -25, -25], [NO] * 5, True, id="thin stratus"),
        pytest.param(600, [-20], [-28], True, id="droplets in one gate"),
        pytest.param(600, [-25] * 8, [-14] + [-25] * 7, True, id="cloud with an insect"),
        pytest.param(2000, [5, 15, 8], [-12] * 3, True, id="melting snow"),
        pytest.param(6000, [-25] * 8, [-12] * 8, True, id="ice needles"),
    ],
)
def test_which_echoes_are_weather(base_m, dbz, depolarisation_db, is_kept):
    gates = slice(base_m // 30, base_m // 30 + len(dbz))
    profile, ratio_db = np.full((2, 1, 400), np.nan, np.float32)
    profile[0, gates], ratio_db[0, gates] = dbz, depolarisation_db
    block = radar_gates.profiles(
        np.ones(1), 30.0 * np.arange(400), profile, np.ones(1, bool), ratio_db
    )
    assert block.reflectivity_dbz[block.reflectivity_dbz > -np.inf].tolist() == dbz * is_kept


def test_a_profile_is_screened_alike_whatever_is_beside_it():
    rng = np.random.default_rng(0)
    dbz = np.where(rng.random((1100, 9)) < 0.7, rng.uniform(-40, 0, (1100, 9)), NO).astype("f4")
    ratio_db = np.where(rng.random(dbz.shape) < 0.3, rng.uniform(-30, -5, dbz.shape), NO)

    def screened(rows):
        times = np.ones(len(dbz[rows]))
        block = radar_gates.profiles(
            times, np.arange(9.0), dbz[rows].copy(), times > 0, ratio_db[rows]
        )
        return block.reflectivity_dbz

    alone = [screened(slice(at, at + 1))[0] for at in range(len(dbz))]
    np.testing.assert_array_equal(screened(slice(None)), alone)
    assert 0.2 < np.isfinite(alone).sum() / np.isfinite(dbz).sum() < 0.8


def test_mira_noise_tilt_and_power():
    time, gates = ("time",), ("time", "range")
    variables = {
        "time": (time, np.arange(4, dtype="i4") + MIDNIGHT_S, "Seconds"),
        "range": (("range",), np.float32([150, 180, 210]), "m"),
        "Zg": (gates, np.float32([[0.01, 0.01, NO]] * 4), "Z"),
        "SNRg": (gates, np.float32([[1, 0.01, NO]] * 4), ""),
        "elv": (time, np.float32([90, 810, 85, 90]), "deg"),
        "tpow": (time, np.float32([20, 1.5, 20, 0.1]), "W"),
    }
    [block], _ = decode(mira.FORMAT, netcdf.write(variables, {}, classic=True))
    expected_dbz = [[-20, -np.inf, -np.inf]] * 2 + [[NO] * 3] * 2
    np.testing.assert_allclose(block.reflectivity_dbz, expected_dbz, 1e-6)


def a_cloud(value, elsewhere=NO):
    """Two profiles with the value in four gates of six."""
    return ("time", "range"), np.float32([[elsewhere, *[value] * 4, elsewhere]] * 2), ""


def radar_file(attributes=(), **variables):
    axes = {
        "time": (("time",), np.arange(2.0) + MIDNIGHT_S, netcdf.UNIX_TIME),
        "range": (("range",), np.float32(300 + 30 * np.arange(6)), "m"),
    }
    return netcdf.write(axes | variables, dict(attributes))


@pytest.mark.parametrize(("ratio", "is_kept"), [(0.002, True), (0.2, False), (None, True)])
def test_a_mira_that_sends_both_polarisations_at_once(ratio, is_kept):
    variables = {"Zg": a_cloud(0.01), "SNRg": a_cloud(10), "LDRg": a_cloud(1.1)}
    if ratio:
        variables |= {"Zh2l": a_cloud(0.01), "SNRh2l": a_cloud(20), "LDRh2l": a_cloud(ratio)}
    [block], _ = decode(mira.FORMAT, radar_file(**variables))
    np.testing.assert_allclose(block.reflectivity_dbz[:, 1:5], -20 if is_kept else -np.inf, 1e-6)


@pytest.mark.parametrize(
    ("snr_db", "ratio_db", "is_kept"), [(20, -25, True), (20, -8, False), (-12, -8, True)]
)
def test_kazr_in_cfradial(snr_db, ratio_db, is_kept):
    variables = {
        "elevation": (("time",), np.float32([90, 45]), "degree"),
        "reflectivity": a_cloud(-15, -50),
        "signal_to_noise_ratio_copolar_h": a_cloud(snr_db, -23),
        "linear_depolarization_ratio": a_cloud(ratio_db, 0),
    }
    [block], _ = decode(kazr.FORMAT, radar_file({"datastream": "sgpkazrcfrgeC1.a1"}, **variables))
    cloud = [-15 if is_kept else -np.inf] * 4
    np.testing.assert_equal(block.reflectivity_dbz, [[-np.inf, *cloud, -np.inf], [NO] * 6])
    with pytest.raises(PassedOver, match="mode md"):
        decode(kazr.FORMAT, radar_file({"datastream": "sgpkazrcfrmdC1.a1"}, **variables))


@pytest.mark.parametrize("state", [5, 6])
def test_yccr_radials_that_start_or_end_a_vertical_cut(state):
    block = CASE["yccr"].sample(count=1)[0]
    header, radial = yccr.encode_parts(block)
    [found], damaged = decode(yccr.FORMAT, header + bytes([state]) + radial[1:])
    assert (found.time_s, damaged) == (block.time_s, 0)


def dat_file(start, *records):
    """Each record is its number of gates, their position, and its body."""
    parts = [bytearray(156) + body for _, _, body in records]
    for part, (gates, position, _) in zip(parts, records, strict=True):
        part[16:20], part[64:68] = struct.pack("<I", gates), struct.pack("<I", position)
    sizes = map(len, parts)
    return struct.pack(f"<{3 + len(parts)}I", len(parts), start, start, *sizes) + b"".join(parts)


def read_dat(name, data):
    assert radar_dat.FORMAT.recognises(data)
    return decode(radar_dat.FORMAT, data, Origin(name, IN_BEIJING.settings))


def test_dat_records_each_have_their_own_layout():
    data = dat_file(80_000, (3, 3, b"xx\x00\x02\x52"), (9, 1, b"\x52"), (2, 1, b"\x53\x00"))
    [block], damaged = read_dat("20190702_080000_060_01.dat", data)
    assert ((block.time_s - MIDNIGHT_S).tolist(), damaged) == ([0, 120], 1)
    np.testing.assert_array_equal(block.reflectivity_dbz, [[-np.inf, -40, 0], [0.5, -np.inf, NO]])


@pytest.mark.parametrize(
    ("name", "start", "after_midnight_s"),
    [
        ("20190701_235959_060_01.dat", 1, 1 - 8 * 3600),
        ("UTC20190702_000500_060_01.dat", 80_500, 300),
    ],
)
def test_dat_dates(name, start, after_midnight_s):
    [block], _ = read_dat(name, dat_file(start, (1, 1, b"\x52")))
    assert block.time_s[0] == MIDNIGHT_S + after_midnight_s


def test_dat_refusals():
    with pytest.raises(DriverError, match="only in its name"):
        read_dat("copy.dat", dat_file(0, (1, 1, b"\x52")))
    with pytest.raises(DriverError, match="claims 4,294,967,295 profiles"):
        decode(radar_dat.FORMAT, struct.pack("<3I", 2**32 - 1, 0, 0))


def placed(size, *fields):
    """A block of the description: zeros, and (offset, type, value) fields."""
    block = bytearray(size)
    for offset, kind, value in fields:
        struct.pack_into(f"<{kind}", block, offset, value)
    return bytes(block)


def yccr_header(file_type=1, radar_type=66, scan_type=7, cuts=1):
    generic = placed(32, (0, "i", 0x4D545352), (8, "i", file_type))
    task = placed(256, (114, "h", scan_type), (132, "Q", MIDNIGHT_S), (140, "i", cuts))
    cut = placed(256, (28, "f", 90), (48, "i", 30), (56, "i", 150))
    return generic + placed(72, (54, "h", radar_type)) + bytes(152) + task + cut


def moment(kind, scale, offset, stored, size=1):
    numbers = (kind, scale, offset, size, len(stored))
    fields = [(2 * at, "H", value) for at, value in enumerate(numbers)]
    header = placed(32, *fields, (12, "i", size * len(stored)))
    return header + np.array(stored, f"<u{size}").tobytes()


def radial(*moments, elevation_deg=90):
    fields = [(8, "H", len(moments)), (10, "H", 1), (16, "f", elevation_deg)]
    return placed(64, *fields, (20, "Q", MIDNIGHT_S + 1), (28, "I", 500_000)) + b"".join(moments)


def test_yccr_moments():
    z = moment(1, 2, 180, [0, 1, 200, 140, 140, 140])
    snr, echo_class = (
        moment(4, 100, 40_000, [0, 0, 0, 38_000, 0, 0], 2),
        moment(43, 1, 2, [2] * 5 + [4]),
    )
    data = radial(moment(63, 1, 0, [7]), bytes(32), z, snr, echo_class) + radial(
        z, elevation_deg=60
    )
    [block], damaged = decode(yccr.FORMAT, yccr_header() + data, Origin())
    assert (block.time_s[0], block.height_m[1], damaged) == (MIDNIGHT_S + 1.5, 180, 0)
    expected_dbz = [[-np.inf, -np.inf, 10, -np.inf, -20, -np.inf], [NO] * 6]
    np.testing.assert_array_equal(block.reflectivity_dbz, expected_dbz)


@pytest.mark.parametrize(
    ("header", "error", "message"),
    [
        ({"file_type": 3}, PassedOver, "spectra"),
        ({"scan_type": 1}, PassedOver, "scan"),
        ({"radar_type": 1}, DriverError, "radar type is 1"),
        ({"cuts": 2**31 - 1}, DriverError, "claims 2147483647 cuts"),
        ({"cuts": 2}, Incomplete, "cut off"),
    ],
)
def test_yccr_refusals(header, error, message):
    with pytest.raises(error, match=message):
        decode(yccr.FORMAT, yccr_header(**header))


def test_a_yccr_scale_of_zero_is_damage():
    assert decode(yccr.FORMAT, yccr_header() + radial(moment(1, 0, 0, [9]))) == ([], 1)
