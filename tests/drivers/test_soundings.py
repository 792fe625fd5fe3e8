import gzip
import io
import re
import zipfile
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.errors import DriverError
from edged_drivers.soundings import decode_soundings, files, read_soundings
from edged_drivers.soundings.table import Table
from tests.support import shared

# One made-up ascent in each text format: 1000 hPa, 20 degC and a dew point of 10 degC at 100 m.
IGRA = """\
#XXM00012345 2024 03 01 00 2320    4 ncdc-gts           470000    80000
10 -9999 101000 -9999 -9999 -9999 -9999 -9999 -9999
21 -9999 100000B-9999   200B-9999   100    20    31
10 -9999  85000  1480B  100B  400 -9999    30    67
10 -9999  70000  3060B    0B-9999 -8888    30    67
"""
WYOMING = """\
<H2>12345 Nowhere Observations at 00Z 01 Mar 2024</H2>
<PRE>
   PRES   HGHT   TEMP   DWPT   RELH
    hPa     m      C      C      %
 1010.0     14
 1000.0    100   20.0   10.0     53
  850.0   1480   10.0   -3.0     40
  700.0   3060    0.0
</PRE>
"""
CSV = """\
time,longitude,latitude,pressure_hPa,geopotential height_m,temperature_C,dew point temperature_C
2024-02-29 23:20:00,8.0,47.0,1000.0,  100, 20.0, 10.0
2024-02-29 23:25:00,8.0,47.0, 850.0, 1480, 10.0, -3.0
2024-02-29 23:30:00,8.0,47.0, 700.0, 3060,  0.0,
"""
CMA = """\
Station_Id_C Year_Data Mon_Data Day_Data Hour_Data EVSS V03099 PRS_HWC GPH TEM DPT DTD
12345 2024 3 1 0 65536.0000 20240229232000 850.0000 1480.0000 10.0000 999999.0000 13.0000
12345 2024 3 1 0 65536.0000 20240229232000 700.0000 3060.0000 0.0000 null 999998.0000
12345 2024 3 1 0 8192.0000 20240229232000 1000.4000 999999.0000 20.0000 10.0000 10.0000
12345 2024 3 1 0 131072.0000 20240229232000 1000.0000 100.0000 20.0000 10.0000 10.0000
"""
L_BAND = """\
ZCZC SECOND
0000 020.0 1000.0 053 000.00 000.00 000.000 0.000 0.000 090 002 00100
0300 010.0 0850.0 040 000.00 000.00 000.000 0.000 0.000 090 002 01480
0600 000.0 0700.0 /// 000.00 000.00 000.000 0.000 0.000 /// /// 03060
NNNN
ZCZC MINUTE
"""
L_BAND_NAME = "Z_UPAR_I_12345_20240229232000_O_TEMP-L.txt"
TEXTS = [IGRA, WYOMING, CSV, CMA, L_BAND]


def utc(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def decoded(text):
    return decode_soundings(text.encode(), L_BAND_NAME)[0]


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        *TEXTS,
        *("\ufeff" + text.replace("\n", "\r\n\r\n") for text in TEXTS),
        "Ascent of 29 February\n" + CSV.replace(",", ";").replace(".", ",").upper(),
        CSV.replace("2024-02-29", "29.02.2024"),
        CSV.replace("2024-02-29", "2/29/2024") + ",,,,,,\n",
        CMA.replace(" ", "\t"),
        WYOMING.replace(" ", "\N{NO-BREAK SPACE}"),
    ],
)
def test_every_text_format_gives_the_same_ascent(text):
    (found,) = decoded(text)
    nominal_only = "Nowhere" in text
    assert found.release_s == utc("2024-02-29T23:15" if nominal_only else "2024-02-29T23:20")
    assert found.release_is_estimated == nominal_only
    assert found.pressure_hpa.tolist() == [1000, 850, 700]
    assert found.temperature_k == pytest.approx([293.15, 283.15, 273.15])
    assert found.relative_humidity_percent == pytest.approx(
        [52.6, 40, np.nan], abs=0.5, nan_ok=True
    )
    assert found.altitude_m + found.height_m == pytest.approx([100, 1480, 3060], abs=6)


def test_values_between_levels_are_interpolated_but_never_extrapolated():
    (found,) = decoded(CSV)
    heights_m = np.array([-10, found.height_m[1] / 2, 2000, 4000])
    assert found.at(found.temperature_k, heights_m)[1] == pytest.approx(288.15)
    assert np.isfinite(found.at(found.relative_humidity_percent, heights_m)).tolist() == [
        0,
        1,
        0,
        0,
    ]


def test_joined_files_hold_several_ascents():
    assert len(decoded(CSV + CSV.replace("02-29", "03-01"))) == 2


def test_a_damaged_ascent_is_named_and_the_others_are_kept(tmp_path, caplog):
    later = IGRA.replace("03 01", "03 02")
    (tmp_path / "a.zip").write_bytes(zipped(a=IGRA.replace("85000", "8x000") + later + later[:-40]))
    assert [found.release_s for found in read_soundings(tmp_path / "a.zip")] == [
        utc("2024-03-01T23:20")
    ]
    assert re.search("a.zip: 2 of 3 ascents left out.*2024 03 01 00 is damaged", caplog.text)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"hello", "it is not IGRA2"),
        (zipped(a=IGRA)[:-30], "zip file is cut off"),
        (CSV.replace("2024-02-29", "01/02/2024").encode(), "write the time '01/02/2024"),
        (CSV.replace(" 850.0", "abc").encode(), "'abc', which is no plain number"),
        (WYOMING.replace("Observations at", "").encode(), "it has no time"),
        (WYOMING.replace("   20.0", " 20.0").encode(), "lost its columns"),
        (L_BAND.encode(), "release is in its name"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, data, cause):
    (tmp_path / "bad").write_bytes(data)
    with pytest.raises(DriverError, match=f"bad: .*{cause}"):
        read_soundings(tmp_path / "bad")


def test_hidden_files_and_folders_are_passed_over(tmp_path):
    for name in ("2024/a.txt", "2024/.a.txt", ".git/a.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert files.sounding_files([tmp_path]) == [tmp_path / "2024/a.txt"]


def test_a_zip_is_limited_by_its_unzipped_size(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with pytest.raises(DriverError, match="the limit is 10,000"):
        decode_soundings(zipped(a=IGRA * 100))


def test_a_gzipped_file_is_read(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(IGRA.encode()))
    assert read_soundings(tmp_path / "a.gz")[0].pressure_hpa.tolist() == [1000, 850, 700]


def test_a_file_that_is_packed_as_no_sounding_can_be_is_refused_at_once(tmp_path):
    text = IGRA + "\n" * 11_000_000
    for data in (zipped(a=text), gzip.compress(text.encode())):
        (tmp_path / "a").write_bytes(data)
        with pytest.raises(DriverError, match="the limit is 10,000,000"):
            read_soundings(tmp_path / "a")


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace("8.0,47.0", "-99.9900,-99.9900"),
        CSV.replace("8.0,47.0", "0,0"),
        IGRA.replace(" 470000    80000", "-988888 -9988888"),
        WYOMING + "Station latitude: -99.99\nStation longitude: -99.99\n",
    ],
)
def test_a_code_is_not_taken_for_a_position(text):
    (found,) = decoded(text)
    assert np.isnan([found.latitude, found.longitude]).all()


def test_a_code_is_not_taken_for_a_height_or_a_dew_point():
    (found,) = decoded(CSV.replace("  100, 20.0, 10.0", "-9999, 20.0,-99.9"))
    assert found.altitude_m == pytest.approx(100, abs=10)
    assert np.isnan(found.relative_humidity_percent[0])


@given(
    st.sampled_from(TEXTS),
    st.integers(0, 450),
    st.integers(0, 60),
    st.text("0159 -.,/\n\0eé", max_size=6),
)
def test_damage_gives_a_sound_ascent_or_a_driver_error(text, at, cut, added):
    try:
        soundings = decoded(text[:at] + added + text[at + cut :])
    except DriverError:
        return
    for found in soundings:
        assert (np.diff(found.height_m) > 0).all()
        assert np.isfinite(found.temperature_k).all()


@pytest.mark.parametrize(
    ("name", "count", "release", "hpa", "celsius", "altitude_m"),
    [
        ("igra2/CAM00071701-data.txt", 237, "2021-01-26T10:11", 1008, -5.7, 51),
        ("igra2/USM00072403-data-beg2016.txt.zip", 596, "2015-12-31T23:02", 1009.82, 9.4, 88),
        ("wyoming/27713_2021_12.html", 41, "2021-12-10T11:15", 1008, -11.9, 187),
        ("wyoming/raw94578_2013_12_03_00_data.txt", 1, "2013-12-02T23:15", 1016, 23.2, 5),
        ("arm/sgpsondewnpnC1.b1.20190101.053200.cdf", 1, "2019-01-01T05:32", 986.99, -3.3, 315),
        ("arm/twp*", 1, "2006-01-23T17:16", 995.9, 26.6, 30),
        ("gruan/LIN*", 1, "2011-01-01T10:45:10", 995.7, 2.42, 115),
        ("cma/S202005311110174154204.txt", 3, "2020-05-29T23:20", 1003.5, 25.3, 66),
        ("bufr/temp_hires.bufr", 1, "2025-02-23T10:45:04", 940.51, 7.5, 760),
    ],
)
def test_real_files(name, count, release, hpa, celsius, altitude_m):
    soundings = read_soundings(next(shared("soundings/raw").glob(name)))
    first = soundings[0]
    assert (len(soundings), first.release_s) == (count, utc(release))
    assert (first.pressure_hpa[0], first.temperature_k[0] - 273.15) == pytest.approx(
        (hpa, celsius), abs=0.01
    )
    assert first.altitude_m == pytest.approx(altitude_m, abs=5)
    assert 40 < first.relative_humidity_percent[0] <= 100


def test_the_vapour_column_is_the_one_that_wyoming_states():
    path = shared("soundings/raw/wyoming/60096_2015_05.html")
    stated_mm = re.findall(r"entire sounding: ([\d.]+)", path.read_text())
    for found, millimetres in zip(read_soundings(path), stated_mm, strict=True):
        g_m3 = absolute_humidity_g_m3(found.temperature_k, found.relative_humidity_percent)
        column = np.trapezoid(np.nan_to_num(g_m3), found.height_m) / 1000
        assert column == pytest.approx(float(millimetres), rel=0.03)


def test_one_ascent_in_two_formats():
    igra = read_soundings(shared("soundings/raw/igra2/UKM00003808-data-trimmed.txt"))[1]
    (csv,) = read_soundings(shared("soundings/raw/wyoming/wyoming-03808-2026-07-21-12Z.csv"))
    heights_m = csv.height_m[csv.height_m < 10_000]
    assert abs(igra.release_s - csv.release_s) < 60
    assert igra.at(igra.temperature_k, heights_m) == pytest.approx(
        csv.at(csv.temperature_k, heights_m), abs=1
    )


def test_titles_that_only_look_right_give_an_error_that_names_them():
    with pytest.raises(DriverError, match="titles lack one of pressure"):
        Table("²pressure,height\n1,2\n".encode(), ["pressure"])
