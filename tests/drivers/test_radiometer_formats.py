"""The radiometers' formats, from files typed by their descriptions rather than encoded."""

import struct
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edged_drivers import netcdf
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, Incomplete, MissingZone, PassedOver
from edged_drivers.formats.radiometer import (
    cma_radiometer,
    eprofile,
    radiometrics,
    rpg,
    rpg_ascii,
    rpg_netcdf,
    rpg_values,
    rpg_writer,
)
from edged_drivers.formats.radiometer.radiometer_text import ChannelSettings
from edged_drivers.registry import all_formats
from edged_drivers.samples import Brightness, Housekeeping, Infrared, Scan, Surface
from edged_drivers.transports.files import decode_file
from tests.drivers.catalogue import (
    BEIJING,
    CASE,
    CHANNELS_GHZ,
    IN_BEIJING,
    assert_same,
    decode,
    joined,
    surface,
)

MIDNIGHT_S = 1_562_025_600  # 2019-07-02 UTC
ASC_ROW = "19, 07, 02, 00, 00, 05, 33, 58.87, 57.70, 50.1, 40.2, 36.3, 90.00, 180.00\r\n"
CMA = (
    "MWR,01.00\r\n54511,116.4694,39.8061,+31.3,HTG3A,2\r\n"
    "Record,DateTime,SurTem(℃),SurHum(%),SurPre(hPa),Tir(℃),Rain,QCFlag,Az(deg),El(deg),"
    "Ch 22.240,23.040,Maker,QCFlag_BT\r\n"
    "1,2019-07-02  08:00:00,27.70,72.00,996.90,-,0,0,10.000,90.000,58.870,-,x,00000\r\n"
    "2,2019-07-02 08:00:01,27.70,72.00,996.90,-,0,2,10.000,90.000,58.870,57.700,x,00000\r\n"
    "3,2019-07-02 08:00:02,27.70,72.00,996.90,-,0,0,10.000,90.000,58.870,57.700,x,00920\r\n"
    "4,2019-07-02 08:00:03,27.70,72.00,996.90,-,0,0,10.000,90.000,58.870,57.700,x,200\r\n"
)


def on_a_port(frequency_ghz=()):
    return Origin(settings=ChannelSettings(timezone=BEIJING, frequency_ghz=tuple(frequency_ghz)))


@pytest.mark.parametrize(
    "channels",
    [
        "5 # Number of Frequencies\n22.24, 23.04, 23.84, 25.44, 26.24 # Frequencies [GHz]\n",
        "# Frequencies:\n22.24, 23.04, 23.84, 25.44, 26.24\n# Minima:\n31, 32, 33, 34, 35\n",
        "#Ye,Mo,Da,Ho,Mi,Se,Rain,TB 22.24,TB 23.04,TB 23.84,TB 25.44,TB 26.24,El,Az\n",
    ],
)
def test_asc_headers_of_several_wordings(channels):
    data = f"# BRT File\n1 # Time Reference (1=UTC, 0=Local)\n{channels}{ASC_ROW}".encode()
    [block], damaged = decode(rpg_ascii.FORMAT, data, Origin())
    assert (block.time_s[0], block.rain[0], damaged) == (MIDNIGHT_S + 5, True, 0)
    assert block.frequency_ghz.tolist() == [22.24, 23.04, 23.84, 25.44, 26.24]
    assert (block.tb_k[0, 4], block.elevation_deg[0], block.azimuth_deg[0]) == (
        np.float32(36.3),
        90,
        180,
    )


def test_asc_weather_with_only_some_sensors():
    row = "19, 07, 02, 08, 00, 00, 0, 996.9, 300.85, 72.0, 1.5\n"
    titles = "# Ye, Mo, Da, Ho, Mi, Se, Rain Flag, P, T, H, Rain Rate\n"
    [titled], _ = decode(rpg_ascii.FORMAT, f"# MET File\n{titles}{row}".encode())
    [untitled], _ = decode(rpg_ascii.FORMAT, f"# MET File\n{row}".encode())
    air = {"pressure_hpa": [996.9], "temperature_k": [300.85], "relative_humidity_percent": [72]}
    assert_same(titled, Surface.of([MIDNIGHT_S], **air, rain_rate_mm_h=[1.5]))
    assert_same(untitled, Surface.of([MIDNIGHT_S], **air))


@pytest.mark.parametrize(("title", "name"), [("# TPC File\n", "a"), ("", "190702.IWV.ASC")])
def test_asc_products_are_passed_over(title, name):
    with pytest.raises(PassedOver):
        decode(rpg_ascii.FORMAT, (title + ASC_ROW).encode(), Origin(file_name=name))


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_cma_values_that_are_flagged_wrong_are_not_used(encoding):
    (spectra, weather), damaged = decode(cma_radiometer.FORMAT, CMA.encode(encoding))
    assert (spectra.time_s[0], spectra.azimuth_deg[0], damaged) == (MIDNIGHT_S, 10, 0)
    assert spectra.frequency_ghz.tolist() == [22.24, 23.04]
    expected_k = [[58.87, np.nan], [np.nan] * 2, [np.nan] * 2, [58.87, 57.7]]
    np.testing.assert_allclose(spectra.tb_k, expected_k)
    assert spectra.rain.tolist() == [False, False, False, True]
    assert (weather.time_s - MIDNIGHT_S).tolist() == [0, 2, 3]
    assert weather.temperature_k[0] == pytest.approx(300.85)


def test_cma_products_are_passed_over():
    data = b"MWR,01.00\nRecord,DateTime,10,SurTem(C),CloudBase(km),Vint(mm),0.00(km)\n"
    with pytest.raises(PassedOver):
        decode(cma_radiometer.FORMAT, data)


@pytest.mark.parametrize("name", ["cma", "met-asc", "toa5", "radar-dat"])
def test_local_time_is_never_taken_for_utc(name):
    _, data, origin = CASE[name].sample()
    with pytest.raises(MissingZone, match="timezone"):
        decode(CASE[name].format, data, Origin(file_name=origin.file_name))


@pytest.mark.parametrize("module", [rpg_ascii, cma_radiometer, radiometrics])
def test_a_port_that_is_joined_in_mid_line(module):
    block = replace(CASE["cma"].sample()[0], rain=np.zeros(12, bool))
    block = replace(block, tb_k=np.nan_to_num(block.tb_k, nan=50))
    zone = {} if module is radiometrics else {"zone": BEIJING}
    _, records = module.encode_parts(block, **zone)
    for start in range(1, 130):
        blocks, _ = decode(module.FORMAT, records[start:], on_a_port(CHANNELS_GHZ))
        found = joined(blocks, Brightness)
        assert len(found) >= len(block) - 2
        assert_same(found, block[-len(found) :], 0.006)
    with pytest.raises(DriverError, match="frequency_ghz"):
        decode(module.FORMAT, records, on_a_port())


def test_one_port_carries_asc_rows_of_both_kinds():
    blocks = [CASE[name].sample()[0] for name in ("brt-asc", "met-asc")]
    data = b"".join(
        rpg_ascii.encode_parts(b[i : i + 1], zone=BEIJING)[1] for i in range(12) for b in blocks
    )
    found, damaged = decode(rpg_ascii.FORMAT, data, on_a_port(CHANNELS_GHZ))
    assert damaged == 0
    for block in blocks:
        assert_same(joined(found, type(block)), block, 0.006)


@pytest.mark.parametrize("configured", [[22.0, 22.234, 22.5, 23.0], [22.234, 23.0]])
def test_radiometrics_without_titles_takes_all_channels_or_those_measured(configured):
    data = b"2,07/02/19 00:00:00,51, 0.00, 90.00,283.893,, 6.220,, 10.767,0\n"
    [block], _ = decode(radiometrics.FORMAT, data, on_a_port(configured))
    assert block.frequency_ghz.tolist() == [22.234, 23.0]
    np.testing.assert_allclose(block.tb_k, [[6.22, 10.767]])


def test_older_radiometrics_software_has_everything_in_one_row():
    data = (
        b"Record,Date/Time,10,Tamb(K),Rh(%),Pres(mb),Tir(K),Rain,Az(deg),El(deg),TkBB, Ch 22.235\n"
        b"1,07/02/2019 00:00:00,99,free text, with commas\n"
        b"2,07/02/2019 00:00:00,11,290.0,50.0,990.0,250.0,Y,0.0,90.0,300.0,31.5,\n"
    )
    (spectra, weather, sky), damaged = decode(radiometrics.FORMAT, data)
    assert (spectra.time_s[0], spectra.tb_k[0, 0], spectra.rain[0]) == (MIDNIGHT_S, 31.5, True)
    assert (weather.pressure_hpa[0], sky.sky_temperature_k[0, 0], damaged) == (990, 250, 0)


@pytest.mark.parametrize("module", [cma_radiometer, radiometrics, eprofile])
def test_weather_travels_with_the_spectra(module):
    block = CASE["cma"].sample()[0]
    weather = replace(surface(np.random.default_rng(0), len(block)), time_s=block.time_s)
    zone = {"zone": BEIJING} if module is cma_radiometer else {}
    blocks, _ = decode(module.FORMAT, module.encode(block, weather, **zone))
    for name in ("time_s", "pressure_hpa", "temperature_k", "relative_humidity_percent"):
        found = getattr(joined(blocks, Surface), name)
        np.testing.assert_allclose(found, getattr(weather, name), rtol=0, atol=0.006)


@pytest.mark.parametrize("module", [cma_radiometer, radiometrics, eprofile])
def test_infrared_travels_with_the_spectra(module):
    block = replace(CASE["cma"].sample(count=2)[0], elevation_deg=np.array([90.0, 30.0]))
    zone = {"zone": BEIJING} if module is cma_radiometer else {}
    blocks, _ = decode(module.FORMAT, module.encode(block, None, np.array([230, 280.0]), **zone))
    # An MP-3000A's thermometer has a row of its own, and does not follow the mirror.
    expected_k = [[230], [280]] if module is radiometrics else [[230]]
    np.testing.assert_allclose(joined(blocks, Infrared).sky_temperature_k, expected_k, atol=0.01)


SETTINGS = "".join(f"{at:5},03/01/2024 00:04:08,99,# setting {at}\n" for at in range(300))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_lv0.csv", SETTINGS),
        ("renamed.csv", SETTINGS + "Record,Date/Time,15,Az(deg),El(deg),Vsky Ch 22.234\n"),
        ("a_healthstatus.csv", "Date/Time,System,MCM,RCV0\n03/01/2024 00:05:00,1,1,1\n"),
    ],
    ids=["named", "renamed", "status"],
)
def test_the_other_files_of_an_mp_3000a_are_passed_over(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(PassedOver):
        decode_file(tmp_path / name, all_formats(), Origin())


def rpg_netcdf_file(reference, **variables):
    stamp = np.int32([MIDNIGHT_S - rpg.EPOCH_S])
    common = {
        "time_reference": ((), np.int32(reference), "unitless"),
        "time": (("time",), stamp, "seconds since 1.1.2001, 00:00:00"),
        "rain_flag": (("time",), np.int32([1]), ""),
        "frequencies": (("channel",), np.float32([22.24, 58]), "GHz"),
    }
    return netcdf.write(common | variables, {}, classic=True)


@pytest.mark.parametrize(("reference", "behind_s"), [(1, 0), (0, 8 * 3600)])
def test_a_scan_in_rpg_netcdf(reference, behind_s):
    tb_k = np.float32([[[30, 200, 291], [285, 289, 291]]])
    data = rpg_netcdf_file(
        reference,
        elevation_scan_angles=(("angle",), np.float32([90_090, 90_005.4, 0]), "degree"),
        TBs=(("time", "channel", "angle"), tb_k, "K"),
    )
    [scan], _ = decode(rpg_netcdf.FORMAT, data)
    assert (scan.kind, scan.time_s[-1]) == ("scan", MIDNIGHT_S - behind_s)
    assert (scan.elevation_deg.tolist(), scan.azimuth_deg.tolist()) == ([90, 5.4], [90, 90])
    assert (scan.tb_k.tolist(), scan.rain.all()) == ([[30, 285], [200, 289]], True)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(("flag", "low_deg"), [(0, 19.2), (2, 160.8), (4, 19.2)])
def test_each_header_and_side_of_a_blb_file(is_old, flag, low_deg):
    start = struct.pack("<2i112x2i", 567845847, 1, 1, 1)
    start = start if is_old else struct.pack("<3i8xi", rpg.BLB_CODE, 1, 1, 1)
    rest = struct.pack("<fi2fiB3f", 58, 2, 100_090, 100_019.2, 600_000_000, flag, 280, 285, 290)
    [scan], _ = decode(rpg.BLB, start + rest)
    np.testing.assert_allclose(scan.elevation_deg, [90, low_deg])
    assert scan.tb_k.tolist() == [[280], [285]]
    assert np.isnan(scan.azimuth_deg).all()


@pytest.mark.parametrize("labels", [(90, 30, 10), (10, 30, 90)])
def test_bls_views_keep_their_angles_after_one_is_lost(labels):
    data = struct.pack("<3i8xifi3f", rpg.BLS_CODE, 2, 1, 1, 22.24, 3, 90, 30, 10)
    for at in range(6):
        view = (600_000_000 + 10 * at, 0, 290, (30, 60, 150)[at % 3], labels[at % 3] * 10**7)
        data += bytes(17) if at == 3 else struct.pack("<iB2fi", *view)
    scan = joined(decode(rpg.BLS, data)[0], Scan)
    assert scan.elevation_deg.tolist() == [90, 30, 10, 30, 10]
    assert scan.tb_k[:, 0].tolist() == [30, 60, 150, 60, 150]


def actris_file(count=3, flags=((0, 0), (16, 16), (32, 16))):
    time, channels = ("time",), ("time", "frequency")
    variables = {
        "time": (
            time,
            np.arange(count, dtype="f4") / 3600,
            "hours since 2019-07-02 00:00:00 +00:00",
        ),
        "frequency": (("frequency",), np.float32([58, 22.24]), "GHz"),
        "tb": (channels, np.full((count, 2), 100, "f4"), "K"),
        "elevation_angle": (time, np.full(count, 90, "f4"), "degree"),
        "air_pressure": (time, np.full(count, 99_000, "f4"), "Pa"),
        "relative_humidity": (time, np.full(count, 0.5, "f4"), "1"),
        "quality_flag": (channels, np.resize(np.int16(flags), (count, 2)), "1"),
    }
    return netcdf.write(variables, {"cloudnet_file_type": "mwr-l1c"}, classic=True)


def test_the_actris_variant_of_eprofile():
    blocks, _ = decode(eprofile.FORMAT, actris_file())
    spectra, weather, status = (joined(blocks, k) for k in (Brightness, Surface, Housekeeping))
    assert (spectra.time_s - MIDNIGHT_S).tolist() == [0, 1, 2]
    assert (weather.pressure_hpa[0], weather.relative_humidity_percent[0]) == (990, 50)
    assert spectra.rain.tolist() == [False, False, True]
    assert status.humidity_channel_failed[:, 0].tolist() == [False, False, True]
    assert not status.temperature_channel_failed.any()


def test_a_failed_channel_of_a_receiver_with_more_than_seven():
    channels = ("time", "frequency")
    variables = {
        "time": (("time",), [float(MIDNIGHT_S)], netcdf.UNIX_TIME),
        "frequency": (("frequency",), np.linspace(51, 59, 9), "GHz"),
        "tb": (channels, np.full((1, 9), 280.0), "K"),
        "ele": (("time",), [90.0], "degree"),
        "quality_flag": (channels, np.int16([[0] * 8 + [16]]), "1"),
    }
    spectra = decode(eprofile.FORMAT, netcdf.write(variables, {}))[0][0]
    np.testing.assert_equal(spectra.tb_k, [[280] * 8 + [np.nan]])


@pytest.mark.parametrize("module", [rpg_ascii, cma_radiometer])
@pytest.mark.parametrize("step_s", [300, 3600])
def test_the_hour_that_summer_time_repeats_is_kept(module, step_s):
    zone, back_s = ZoneInfo("Europe/Berlin"), 1_729_990_800  # 2024-10-27 01:00 UTC
    block = replace(CASE["cma"].sample(count=40)[0], time_s=back_s + step_s * np.arange(-20.0, 20))
    origin, data = Origin(settings=ChannelSettings(timezone=zone)), module.encode(block, zone=zone)
    for cuts in ((), range(0, len(data), 50)):
        blocks, damaged = decode(module.FORMAT, data, origin, cuts)
        assert (joined(blocks, Brightness).time_s.tolist(), damaged) == (block.time_s.tolist(), 0)
    # Nothing tells which of the two hours a file starts in.
    blocks, damaged = decode(module.FORMAT, module.encode(block[20:], zone=zone), origin)
    assert (joined(blocks, Brightness).time_s[0], damaged) == (back_s + 3600, 3600 // step_s)


def test_an_eprofile_file_in_netcdf_3_that_is_being_copied():
    whole = actris_file(1000)
    for length in range(100, len(whole) - 40, 997):
        with pytest.raises(Incomplete):
            decode(eprofile.FORMAT, whole[:length].ljust(len(whole), b"\0"))


@pytest.mark.parametrize(
    ("coded", "angles_deg"),
    [
        (np.float32(1_267_438.5), (138.5, 267.4)),
        (np.float32(90), (90, 0)),
        (np.int32(900_036_002), (90, 360.02)),
        (np.int32(-900_001_232), (-90, 12.32)),
    ],
)
def test_rpg_angles(coded, angles_deg):
    np.testing.assert_allclose(np.ravel(rpg_values.decode_angles(np.array([coded]))), angles_deg)


@pytest.mark.parametrize("channels", [-1, 0, 2**31 - 1])
def test_an_rpg_header_with_an_absurd_size_is_refused_at_once(channels):
    with pytest.raises(DriverError, match="channels"):
        rpg.BRT.decoder(Origin()).feed(struct.pack("<4i", rpg.BRT_CODE, 1, 1, channels))


def test_an_rpg_count_that_lags_loses_no_record():
    block, _, _ = CASE["rpg-brt"].sample()
    data = rpg_writer.encode_parts(block[:2])[0] + rpg_writer.encode_parts(block)[1]
    assert_same(decode(rpg.BRT, data)[0][0], block, 0.006)


@pytest.mark.parametrize(
    ("status", "failed"), [(0x05C07F7F, [0]), (0x25C07F7F, [14]), (0xFFFFFFFF, [])]
)
def test_rpg_status_words(status, failed):
    data = struct.pack("<5iBI", rpg.HKD_CODE, 1, 1, 0x20, 600_000_000, 0, status)
    blocks, _ = decode(rpg.HKD, data)
    found = [b.humidity_channel_failed.sum() + b.temperature_channel_failed.sum() for b in blocks]
    assert found == failed


@pytest.mark.parametrize(
    ("angle", "is_zenith"),
    [(900_000_000, True), (-87_900_000, True), (300_000_000, False), (-900_000_000, False)],
)
def test_rpg_infrared_off_the_zenith_has_no_value(angle, is_zenith):
    _, data, _ = CASE["rpg-irt"].sample(count=1)
    [block], _ = decode(rpg.IRT, data[:-4] + struct.pack("<i", angle))
    assert np.isfinite(block.sky_temperature_k).tolist() == [[is_zenith] * 2]


def test_rpg_local_time():
    block, _, _ = CASE["rpg-brt"].sample()
    data = rpg_writer.encode(block, is_utc=False)
    assert decode(rpg.BRT, data, IN_BEIJING)[0][0].time_s[0] == block.time_s[0] - 8 * 3600
    with pytest.raises(MissingZone):
        decode(rpg.BRT, data, Origin())


@pytest.mark.parametrize("name", ["rpg-brt", "rpg-met"])
def test_a_torn_rpg_record_does_not_take_the_values_of_the_next(name):
    block, data, _ = CASE[name].sample()
    start, end = (len(rpg_writer.encode(block[:count])) for count in (5, 6))
    for cut in range(start + 1, end - 3):
        torn = data[:cut] + data[end:]
        for cuts in ((), range(len(torn))):
            blocks, damaged = decode(CASE[name].format, torn, cuts=cuts)
            assert_same(joined(blocks, type(block)), block[np.arange(12) != 5], 0.006)
            assert damaged == 1


def test_a_whole_rpg_record_that_looks_torn_is_kept():
    block, data, _ = CASE["rpg-met"].sample(count=2)
    data = data[:-4] + struct.pack("<i", int(block.time_s[-1]) - rpg.EPOCH_S + 1)
    blocks, damaged = decode(rpg.MET, data)
    assert (len(joined(blocks, Surface)), damaged) == (2, 0)


def test_a_wild_first_stamp_does_not_cost_the_rest_of_an_rpg_file():
    block, _, _ = CASE["rpg-brt"].sample()
    header, records = rpg_writer.encode_parts(block)
    blocks, _ = decode(rpg.BRT, header + b"\x70" * 4 + records[4:])
    assert_same(joined(blocks, Brightness)[-11:], block[1:], 0.006)
