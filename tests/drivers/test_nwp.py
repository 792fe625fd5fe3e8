import importlib.util
import json
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, Incomplete, PassedOver
from edged_drivers.formats.nwp import grib, levels, open_meteo
from edged_drivers.formats.nwp.cloudnet import CLOUDNET_MODEL
from edged_drivers.formats.nwp.layout import NwpSettings, field
from edged_drivers.registry import all_formats
from tests.support import shared

PLACE = (39.81, 116.47)
HERE = Origin(position_deg=PLACE)
START_S = datetime(2026, 7, 15, 6, tzinfo=UTC).timestamp()
VALID_S = START_S + 3600 * np.arange(25)
AIR_K = 290.15 + np.arange(25) / 2


def decode(data, origin=HERE):
    """Through every driver's formats, since exactly one must claim the file."""
    (found,) = [each for each in all_formats() if each.recognises(data[:8192])]
    (runs,) = found.decode(data, origin)
    return runs


def reply(**changes):
    data = open_meteo.encode(PLACE, VALID_S, {"temperature_2m_k": AIR_K})
    return json.loads(data) | changes


@given(st.lists(st.floats(230, 320), min_size=25, max_size=25))
def test_a_reply_reads_back_as_it_was_written(air_k):
    fields = {"temperature_2m_k": np.array(air_k), "vorticity_700hpa_per_s": np.full(25, -3e-5)}
    runs = decode(data := open_meteo.encode(PLACE, VALID_S, fields))
    assert runs.time_s.tolist() == [START_S] == [open_meteo.OPEN_METEO.first_time_s(data, HERE)]
    assert field(runs, "temperature_2m_k")[0] == pytest.approx(air_k, abs=0.051)
    assert field(runs, "vorticity_700hpa_per_s")[0] == pytest.approx(-3e-5)


def test_local_half_hours_and_fahrenheit_are_put_on_utc_hours_in_kelvin():
    local = reply(utc_offset_seconds=19_800)  # 06:00 in India is 00:30 UTC
    local["hourly_units"]["temperature_2m"] = "°F"
    local["hourly"]["temperature_2m"] = [32 + 18 * hour / 10 for hour in range(25)]
    runs = decode(json.dumps(local).encode())
    assert runs.time_s.tolist() == [START_S - 5 * 3600]
    assert field(runs, "temperature_2m_k")[0, :2] == pytest.approx([273.65, 274.65])


def test_of_several_places_the_stations_is_taken_and_a_far_one_is_refused():
    far = reply(latitude=31.2, hourly={"time": [START_S], "temperature_2m": [0]})
    assert field(decode(json.dumps([far, reply()]).encode()), "temperature_2m_k")[0, 0] > 290
    with pytest.raises(DriverError, match="957 km from the station"):
        decode(json.dumps(far).encode())


def test_a_refused_request_says_why():
    with pytest.raises(DriverError, match="limit exceeded"):
        decode(b'{"error": true, "reason": "Daily API request limit exceeded"}')


def test_a_reply_cut_anywhere_is_incomplete():
    data = json.dumps(reply()).encode()
    for size in range(len(data)):
        with pytest.raises(Incomplete):
            open_meteo.OPEN_METEO.decode(data[:size], HERE)


JUNK = st.recursive(
    st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@given(st.sampled_from([*reply(), "time", "temperature_2m"]), JUNK)
def test_any_value_in_a_reply_gives_a_run_or_a_plain_error(key, junk):
    damaged = reply()
    (damaged if key in damaged else damaged["hourly"])[key] = junk
    try:
        (runs,) = open_meteo.OPEN_METEO.decode(json.dumps(damaged).encode(), HERE)
    except DriverError as error:
        assert "\n" not in str(error)
    else:
        assert runs.time_s[0] % 3600 == 0


def test_real_replies():
    data = shared("surface/nwp_formats/open_meteo_multi_model.json").read_bytes()
    first = decode(data, Origin())
    assert field(first, "temperature_2m_k")[0, 0] == pytest.approx(275.15)
    assert field(first, "wind_speed_10m_m_s")[0, 0] == pytest.approx(5.7 / 3.6)
    chosen = decode(data, Origin(settings=NwpSettings(model="gfs_global")))
    assert field(chosen, "temperature_2m_k")[0, 0] == pytest.approx(275.55)
    with pytest.raises(DriverError, match="gfs"):
        decode(data, Origin(settings=NwpSettings(model="other")))
    levels = shared("surface/nwp_formats/open_meteo_pressure_levels.json").read_bytes()
    assert field(decode(levels, Origin()), "relative_humidity_850hpa_percent")[0, 0] == 63


OPEN_METEO_CSV = """latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation
39.8,116.5,32.0,28800,Asia/Shanghai,GMT+8

time,temperature_2m (°C),cloud_cover_low (%)
2026-07-15T14:00,17.0,5
2026-07-15T17:00,18.5,5

time,temperature_2m_max (°C)
2026-07-15,30.0
"""


@pytest.mark.parametrize(
    "text",
    [
        "run_utc,lead_h,temperature_2m_c\n2026-07-15 06:00,0,17\n2026-07-15 06:00,3,18.5\n",
        "run_utc,lead_h,temperature_2m_k\n2026071506,0,290.15\n2026071506,3,291.65",
        "\ufeffMy model\r\n\r\nRun UTC;Valid UTC;Temperature_2m (°C)\r\n"
        "15.07.2026 06:00;15.07.2026 09:00;18,5\r\n;;\r\n15.07.2026 06:00;15.07.2026 06:00;17\r\n",
        "valid\tlead_h\ttemperature_2m [F]\n2026-07-15T14:00+08:00\t0\t62.6\n"
        "2026-07-15T17:00+08:00\t3\t65.3\n2026-07-15T18:00+08:00\t4\tNA\n",
        OPEN_METEO_CSV,
        OPEN_METEO_CSV.replace("28800", '"28,800"'),
    ],
)
def test_tables_as_people_save_them(text):
    runs = decode(text.encode())
    assert runs.time_s.tolist() == [START_S]
    expected = [290.15, np.nan, np.nan, 291.65, np.nan]
    assert field(runs, "temperature_2m_k")[0, :5] == pytest.approx(expected, nan_ok=True)
    assert np.isnan(field(runs, "cloud_cover_percent")).all()
    assert field(runs, "final")[0, :4].tolist() == [1] * 4
    assert np.isnan(field(runs, "final")[0, 5:]).all()


def test_a_tables_local_times_need_their_zone():
    data = b"run,lead_h,temperature_2m_c\n2026-07-15 14:00,0,17\n"
    with pytest.raises(DriverError, match="timezone"):
        decode(data)
    in_beijing = Origin(settings=NwpSettings(timezone=ZoneInfo("Asia/Shanghai")))
    assert decode(data, in_beijing).time_s.tolist() == [START_S]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run_utc,lead_h,temperature_2m\n2026071506,0,17\n", "no unit"),
        ("run_utc,lead_h,temperature_2m_c\n01/02/2026 06:00,0,17\n", "day or the month"),
        ("run_utc,lead_h,temperature_2m_c\n2026071506,0,17\n2026071506,0,19\n", "two rows differ"),
        ("run_utc,lead_h,temperature_2m_c\n2026071506,0,17,5\n", "more cells"),
        ("run_utc,lead_h,temperature_2m_c\n2026071506,0,290\n", "check its unit"),
        ("run_utc,lead_h,temperature_2m_c\n2026-07-15 06:30,0,17\n", "full UTC hour"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(DriverError, match=cause):
        decode(text.encode())


def grib_message(name, lead_h, value, **others):
    """Two degrees square about the station, rising by 1 for each degree north."""
    eccodes = pytest.importorskip("eccodes")
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    keys = others | {"shortName": name, "dataDate": 20260715, "dataTime": 600, "step": lead_h}
    keys |= {"Ni": 9, "Nj": 9, "bitsPerValue": 16}
    for axis, first, last in ("latitude", 41, 39), ("longitude", 115, 117):
        keys |= {f"{axis}OfFirstGridPointInDegrees": first, f"{axis}OfLastGridPointInDegrees": last}
    keys |= {f"{axis}DirectionIncrementInDegrees": 0.25 for axis in "ij"}
    for key, setting in keys.items():
        eccodes.codes_set(handle, key, setting)
    eccodes.codes_set_values(handle, np.repeat(value + np.linspace(41, 39, 9) - PLACE[0], 9))
    return eccodes.codes_get_message(handle)


def test_grib_is_interpolated_to_the_station_and_waits_for_other_files():
    data = grib_message("2t", 3, 300) + grib_message("2d", 6, 290) + grib_message("2t", 48, 280)
    runs = decode(data)
    assert runs.time_s.tolist() == [START_S] == [grib.GRIB2.first_time_s(data, HERE)]
    assert field(runs, "temperature_2m_k")[0, 3] == pytest.approx(300, abs=0.05)
    assert field(runs, "dew_point_2m_k")[0, 6] == pytest.approx(290, abs=0.05)
    assert np.isfinite(runs.values).sum() == 2
    with pytest.raises(DriverError, match="does not reach the station"):
        decode(data, Origin(position_deg=(31.2, 121.4)))
    with pytest.raises(Incomplete):
        decode(data[:-5])


def test_real_gfs_with_u_and_v_in_one_message():
    data = shared("surface/nwp_formats/gfs_2011011012_f120_2p5deg_subset.grib2").read_bytes()
    assert len(list(grib.single_fields(data))) == 25
    found = {one.field: one for _, one in grib.point_values(data, (35, 107.5))}
    assert found["temperature_2m_k"].value == pytest.approx(257.84)
    assert found["temperature_2m_k"].lead_s == 120 * 3600
    assert found["relative_humidity_850hpa_percent"].value == pytest.approx(50)
    assert found["wind_v_10m_m_s"].value != found["wind_u_10m_m_s"].value
    assert found["vorticity_850hpa_per_s"].value == pytest.approx(5.8e-5 - 8.365e-5, rel=1e-3)
    with pytest.raises(PassedOver):  # the ground's temperature, not the air's
        decode(
            shared("surface/nwp_formats/gfs_2023031800_f000_0p25deg_surface_t.grib2").read_bytes()
        )


def test_a_message_that_crashes_eccodes_is_only_an_error():
    data = shared("surface/nwp_formats/gfs_2011011012_f120_2p5deg_subset.grib2").read_bytes()
    message = bytearray(list(grib.single_fields(data))[8])
    message[143 + 31] = 127  # the number of groups in its packing
    with pytest.raises(DriverError, match=r"library crashed|ecCodes cannot use it"):
        decode(bytes(message))


def test_without_eccodes_the_error_names_the_extra(monkeypatch):
    data = grib_message("2t", 3, 300)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(DriverError, match="`grib` extra"):
        grib.GRIB2.decode(data, HERE)


def level(runs, hpa, lead_h=0):
    """Degrees Celsius, % and metres."""
    return runs.profiles[0, lead_h, [0, *levels.LEVELS_HPA].index(hpa)].astype(float).tolist()


PREAMBLE = OPEN_METEO_CSV.partition("time,")[0]


@pytest.mark.parametrize("heading", ["temperature_2m_max (°C)", "temperature_2m_mean_c"])
def test_a_reply_with_only_days_is_passed_over(heading):
    with pytest.raises(PassedOver, match="no hourly field"):
        decode(f"{PREAMBLE}time,{heading}\n2026-07-15,30\n2026-07-16,31\n".encode())


def test_the_present_weather_above_the_hours_is_not_taken_for_them():
    now = "time,temperature_2m (°C)\n2026-07-15T14:15,25\n\n"
    runs = decode(OPEN_METEO_CSV.replace(PREAMBLE, PREAMBLE + now).encode())
    assert runs.time_s.tolist() == [START_S]
    assert field(runs, "temperature_2m_k")[0, 0] == pytest.approx(290.15)


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon,run_utc,lead_h,temperature_2m_c\n"
        "31.2,121.4,2026071506,0,30\n39.8,116.5,2026071506,0,17\n",
        "location_id,latitude,longitude,elevation,utc_offset_seconds\n"
        "0,31.2,121.4,4,0\n1,39.8,116.5,32,0\n\nlocation_id,time,temperature_2m (°C)\n"
        "0,2026-07-15T06:00,30\n1,2026-07-15T06:00,17\n",
    ],
)
def test_of_a_tables_places_only_the_stations_is_used(text):
    assert field(decode(text.encode()), "temperature_2m_k")[0, 0] == pytest.approx(290.15)
    with pytest.raises(DriverError, match="km from the station"):
        decode(text.encode(), Origin(position_deg=(47, 8)))


@pytest.mark.parametrize(
    ("text", "delay_h"),
    [
        (
            PREAMBLE + "time,temperature_500hPa (°F),dew_point_500hPa (°F),"
            "geopotential_height_500hPa (m)\n2026-07-15T14:00,14,-0.94,5800\n",
            0,
        ),
        (
            "run_utc,lead_h,temperature_500hPa_c,relative_humidity_500hPa_percent,"
            "geopotential_height_500hPa_m\n2026071506,0,-10,50.5,5800\n",
            6,
        ),
        (
            "Run UTC;Lead h;Pressure (Pa);Temperature (K);Relative humidity (%);"
            "Geopotential height (gpm)\n2026071506;0;85000;290;70;1500\n"
            "2026071506;0;50000;263,15;50,5;5800\n2026071506;3;50000;260;40;5790\n",
            6,
        ),
    ],
)
def test_profiles_in_tables(text, delay_h):
    runs = decode(text.encode())
    assert level(runs, 500) == pytest.approx([-10, 50.5, 5800], abs=0.3)
    assert np.isnan(level(runs, 700)).all()
    assert runs.delay_s.tolist() == [3600 * delay_h]
    sooner = Origin(settings=NwpSettings(delay_h=2))
    assert decode(text.encode(), sooner).delay_s.tolist() == [7200]


def test_a_loggers_table_is_no_forecast():
    head = b"time,step,temperature_c,pressure_hpa\n2026-07-15 06:00,1,17,1000\n"
    assert "nwp-csv" not in [each.name for each in all_formats() if each.recognises(head)]


@pytest.mark.parametrize(
    ("model", "cold_percent", "is_over_ice"),
    [("gfs_global", 60, 1), ("icon_d2", 100, 0), (None, 60, 0), (None, 100, 1)],
)
def test_humidity_is_over_ice_if_the_model_or_else_the_values_say_so(
    model, cold_percent, is_over_ice
):
    fields = {"temperature_300hpa_k": 230, "relative_humidity_300hpa_percent": cold_percent}
    data = open_meteo.encode(PLACE, VALID_S, {n: np.full(25, v) for n, v in fields.items()})
    assert decode(data, Origin(settings=NwpSettings(model=model))).is_over_ice == is_over_ice


def test_ecmwfs_grib_has_geopotential_a_fraction_of_cloud_and_a_longer_delay():
    aloft = {"centre": 98, "typeOfLevel": "isobaricInhPa", "level": 500}
    data = (
        grib_message("t", 30, 263.15, **aloft)
        + grib_message("r", 30, 50, **aloft)
        + grib_message("z", 30, 5800 * 9.80665, **aloft)
        + grib_message("z", 0, 300 * 9.80665, centre=98)
        + grib_message("tcc", 3, 0.5, centre=98)
    )
    runs = decode(data, Origin(position_deg=(PLACE[0], 116.5)))
    assert level(runs, 500, 30) == pytest.approx([-10, 50, 5800], abs=0.1)
    assert level(runs, 0)[2] == 300
    assert field(runs, "cloud_cover_percent")[0, 3] == pytest.approx(50, abs=5)
    assert (runs.is_over_ice, runs.delay_s) == (1, 8 * 3600)


def test_a_real_model_file_of_cloudnet():
    data = shared("formats/samples/cloudnet_model/ecmwf_model.nc").read_bytes()
    (runs,) = CLOUDNET_MODEL.decode(data, Origin(position_deg=(48.15, 11.57)))
    noons_s = [datetime(2021, 11, day, 12, tzinfo=UTC).timestamp() for day in (19, 20)]
    assert runs.time_s.tolist() == noons_s
    has_levels = np.isfinite(runs.profiles[0, :, -1]).all(axis=1)
    assert np.flatnonzero(has_levels).tolist() == list(range(12, 36))
    assert level(runs, 0, 12) == pytest.approx([3.86, 92, 535.3], abs=0.5)
    assert np.isnan(level(runs, 975, 12)).all()  # the ground is at 967 hPa
    with pytest.raises(DriverError, match="km from the station"):
        CLOUDNET_MODEL.decode(data, HERE)


def test_the_manuals_table_is_read():
    page = (Path(__file__).parents[2] / "docs/analysis.md").read_text()
    runs = decode(page.partition("```csv\n")[2].partition("```")[0].encode())
    assert level(runs, 700, 6) == [-17, 24, 2970]
