"""CSV and TOA5 files as people and spreadsheets save them."""

import re
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from edged_drivers import columns
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError, Incomplete, MissingZone, PassedOver
from edged_drivers.formats.surface import surface_csv, toa5
from edged_drivers.formats.surface.table_layout import TableSettings
from edged_drivers.registry import all_formats
from edged_drivers.samples import Surface
from edged_drivers.transports.files import decode_file
from edged_drivers.units import unit_names
from tests.drivers.catalogue import assert_same, decode, joined

TITLES = "time,pressure (hPa),temperature (C),rh\n"
CLEAN = TITLES + "2024-01-31 13:00,1002.5,-1.5,80\n2024-02-01 00:00,999.0,2.0,81.5\n"
EXPECTED = Surface.of(
    [1_706_702_400, 1_706_742_000],  # an hour before the stamps
    pressure_hpa=[1002.5, 999],
    temperature_k=[271.65, 275.15],
    relative_humidity_percent=[80, 81.5],
)


def read(text, damaged=0, encoding="utf-8", **settings):
    settings = {"timezone": ZoneInfo("Europe/Berlin")} | settings
    data, origin = text.encode(encoding), Origin(settings=TableSettings(**settings))
    assert surface_csv.FORMAT.recognises(data) != toa5.FORMAT.recognises(data)
    blocks, found_damaged = decode(surface_csv.FORMAT, data, origin)
    assert found_damaged == damaged
    return joined(blocks, Surface)


def stamped(first, second):
    return CLEAN.replace("2024-01-31 13:00", first).replace("2024-02-01 00:00", second)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1002", "1.002"),
    "thousands": CLEAN.replace("1002.5", '"1,002.5"'),
    "typographic minus": CLEAN.replace("-1.5", "\N{MINUS SIGN}1.5"),
    "percent signs": CLEAN.replace(",80", ",80%").replace("81.5", "81.5 % "),
    "capitals and blanks": CLEAN.upper().replace(",", " , "),
    "padding": CLEAN.replace("\n", ",,\n,,,,,\n"),
    "title": "sep=,\nRoof station\nExported,2024-02-01 09:00\n\n" + CLEAN,
    "titles again": CLEAN.replace("\n2024-02", f"\n{TITLES}2024-02"),
    "units in a row": CLEAN.replace(TITLES, "Timestamp,BP,T,RH\n,mbar,°C,-\n"),
    "units after a name": CLEAN.replace(TITLES, "Date/Time,p_hpa,Air Temp ℃,RH_1\n"),
    "two columns": stamped("2024-01-31,13:00", "2024-02-01,0:00").replace("time", "date,time"),
    "dots": stamped("31.01.2024 13:00", "01.02.24 00:00:00"),
    "day first": stamped("31/01/2024 13:00", "01/02/2024 00:00"),
    "month first": stamped("1/31/2024 1:00 PM", "2/1/2024 12:00 AM"),
    "month names": stamped("31 Jan 2024 13:00", "01-Feb-24 00:00"),
    "hour 24": stamped("2024/01/31 13:00", "2024-01-31 24:00:00"),
    "offsets": stamped("2024-01-31T12:00:00Z", "2024-02-01T07:00+08:00"),
    "a spreadsheet's days": stamped("45322.5416666667", "45323"),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "  "),
    "titles in notes": "# Col. 1 : Date Time\n# Col. 2 : Pressure (hPa)\n"
    "# Col. 3 : Air temperature (C)\n# Col. 4 : RH (%)\n# 01 02 03 04\n"
    + CLEAN.removeprefix(TITLES).replace(",", " "),
    "whole thousands": CLEAN.replace("(hPa)", "(Pa)")
    .replace("1002.5", '"100,250"')
    .replace("999.0", "99 900"),
    "Chinese": stamped("2024,1,31,13", "2024,2,1,0").replace(
        TITLES, "年,月,日,时,本站气压(hPa),气温(℃),相对湿度\n"
    ),
    "date and hour": stamped("20240131,13", "20240131,24").replace("time", "date,hour"),
    "midnight as a date": stamped("2024-01-31 13:00", "2024-02-01"),
    "written out": stamped('"Jan 31, 2024 1:00 PM"', "2024年2月1日 00:00"),
    "Unix time": stamped("1706702400", "1706742000.0"),
    "UTC by title": stamped("2024-01-31 12:00", "2024-01-31 23:00").replace("time", "time_utc"),
    "not UTC by title": CLEAN.replace("time", "time (UTC+1)"),
    "logger": '"TOA5","x"\n'
    + CLEAN.replace(TITLES, "TIMESTAMP,BP_Avg,AirTC,RH\nTS,hPa,,%\n,Avg\n"),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_other_spellings_give_the_same_samples(text):
    assert_same(read(text), EXPECTED, 1e-4)


def test_a_degree_sign_in_a_windows_code_page():
    assert_same(read(CLEAN.replace("(C)", "(°C)"), encoding="cp1252"), EXPECTED, 1e-4)


def test_a_percent_sign_is_damage_in_any_other_unit():
    assert np.isnan(read(CLEAN.replace("-1.5", "-1.5%"), damaged=1).temperature_k[0])
    fractions = CLEAN.replace("rh", "rh (fraction)").replace(",80", ",1%").replace("81.5", "0.5")
    np.testing.assert_equal(read(fractions, damaged=1).relative_humidity_percent, [np.nan, 50])


REFUSED = {
    "has no usable date and time of day": stamped("2024-01-31", "2024-02-01"),
    "set day_first": stamped("01/02/2024 13:00", "02/02/2024 00:00"),
    "'temperature' is not given: set .*units.temperature_k": CLEAN.replace(" (C)", ""),
    "both 'pressure .*' and 'qfe_hpa'": CLEAN.replace("rh", "qfe_hpa"),
    "is 'mmHg' or 'hPa'": CLEAN.replace(TITLES, TITLES + ",mmHg\n"),
    "no row titles .*'Zeit', 'Luftdruck'": CLEAN.replace(TITLES, "Zeit,Luftdruck,Wärme,Feuchte\n"),
    "'13:00,.* has no usable date and time": stamped("13:00", "14:00"),
}


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=range(len(REFUSED)))
def test_doubt_is_an_error_that_names_it(message, text):
    with pytest.raises(DriverError, match=message):
        read(text)


def test_local_stamps_need_a_zone():
    with pytest.raises(MissingZone, match="timezone"):
        read(CLEAN, timezone=None)


def test_the_hour_that_summer_time_repeats_goes_by_the_rows_before():
    text = "time,RH\n" + "".join(f"2024-10-27 0{hour}:00,80\n" for hour in (0, 1, 2, 2, 3))
    assert set(np.diff(read(text).time_s)) == {3600}
    assert len(read(stamped("2024-10-27 02:30", "2024-10-27 03:30"), damaged=1)) == 1


@pytest.mark.parametrize("title", ["pressure_msl", "QNH", "BP_SL_Avg", "Sea level pressure (hPa)"])
def test_sea_level_pressure_is_never_taken(title):
    assert np.isnan(read(CLEAN.replace("pressure (hPa)", title)).pressure_hpa).all()


def test_settings_name_columns_and_units():
    block = read(
        "Zeit,Luftdruck,T,Regen\n01/02/2024 01:00,29.53,3,7\n",
        columns={"time": "zeit", "pressure_hpa": "Luftdruck", "temperature_k": ""},
        units={"pressure_hpa": "inHg"},
        day_first=True,
    )
    assert_same(block, Surface.of([1_706_745_600], pressure_hpa=[1000]), 0.01)
    with pytest.raises(DriverError, match="no column 'Druck'"):
        read(CLEAN, columns={"pressure_hpa": "Druck"})
    with pytest.raises(ValueError, match="no key 'pressure'"):
        TableSettings(columns={"pressure": "p"})
    with pytest.raises(ValueError, match="use one of hPa"):
        TableSettings(units={"pressure_hpa": "psi"})


def test_rain_is_an_amount_or_a_rate_by_its_unit():
    assert read("time,Rain (in)\n2024-01-31 13:00,1\n").rain_mm == pytest.approx([25.4])
    assert read("time,Rain (mm/h)\n2024-01-31 13:00,1\n").rain_rate_mm_h == [1]


@pytest.mark.parametrize(
    ("title", "settings"),
    [
        ("rain_mm", {"rain_is_counter": True}),
        ("Rain", {"rain_is_counter": True, "units": {"rain_mm": "mm"}}),
        ("Daily Rain (mm)", {}),
        ("precip_cum_mm", {}),
        ("Regen (mm)", {"columns": {"rain_total_mm": "Regen (mm)"}}),
    ],
)
def test_a_running_total_is_kept_apart_from_amounts(title, settings):
    block = read(f"time,{title}\n2024-01-31 13:00,5.5\n", **settings)
    np.testing.assert_equal([block.rain_total_mm, block.rain_mm], [[5.5], [np.nan]])


def test_the_rows_of_a_minute_that_lost_their_seconds_are_all_kept():
    rows = [f"2024-01-31 13:0{minute},0.1\n" for minute in range(3) for _ in range(6)]
    data = ("time_utc,rain_mm\n" + "".join(rows)).encode()
    for cuts in ((), range(len(data))):
        block = joined(decode(surface_csv.FORMAT, data, Origin(), cuts)[0], Surface).in_time_order()
        assert block.between(1_706_706_060, 1_706_706_120).rain_mm.sum() == pytest.approx(0.6)


def test_a_copy_of_a_row_counts_once_and_one_that_contradicts_it_is_damage():
    rows = ["13:00,1", "13:01,2", "13:01,2", "13:11,3", "13:11,4"]
    text = "time,rain_mm\n" + "".join(f"2024-01-31 {row}\n" for row in rows)
    assert read(text, damaged=1).in_time_order().rain_mm.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("stamps", "times_s"),
    [
        (["2018091500", "2018091501"], [1_536_969_600, 1_536_973_200]),
        (["201809150000", "20180915001030"], [1_536_969_600, 1_536_970_230]),
        (["2018091499", "2018091500", "2018091501", "2018091599"], None),
        (["2018091380", "2018091440", "2018091500"], [2_018_091_380, 2_018_091_440, 2_018_091_500]),
        (["1536969600000"], [1_536_969_600]),
        (["31.12.99 23:00"], [946_681_200]),
    ],
)
def test_stamps_of_digits(stamps, times_s):
    text = "station;time_utc;RH\n" + "".join(f"1;{stamp};80\n" for stamp in stamps)
    if times_s:
        assert read(text).time_s.tolist() == times_s
    else:  # a damaged hour does not turn the others into Unix seconds
        assert read(text, damaged=1).time_s[1:].tolist() == [1_536_969_600, 1_536_973_200]


def test_units_that_look_like_titles_stay_units():
    head = "TIMESTAMP,RECORD,BP,BP_Change,AirTC\nTS,RN,hPa,Pa,Deg C\n,,Smp,Smp,Smp\n"
    for logger in ("", "TOA5,x\n"):
        block = read(f"{logger}{head}2024-01-31 13:00,0,960.25,12,5\n")
        assert_same(
            block,
            Surface.of(EXPECTED.time_s[:1], pressure_hpa=[960.25], temperature_k=[278.15]),
            1e-4,
        )
    with pytest.raises(DriverError, match=r"no row titles .*'Druck'"):
        read("TOA5,x\nTIMESTAMP,Druck,Tendenz\nTS,hPa,Pa\n2024-01-31 13:00,960,12\n")


@pytest.mark.parametrize("mark", [" ", ",", "\t"])
def test_columns_by_position(mark):
    text = CLEAN.removeprefix(TITLES).replace(" ", "T").replace(",", mark)
    places = {"time": 1, "pressure_hpa": 2, "temperature_k": "3", "relative_humidity_percent": 4}
    units = {"pressure_hpa": "hPa", "temperature_k": "C"}
    for above in ("", "# Roof\n", mark.join(["Zeit", "Druck", "Wärme", "Feuchte\n"])):
        assert_same(read(above + text, columns=places, units=units), EXPECTED, 1e-4)
    with pytest.raises(DriverError, match="by position"):
        read(text)


def test_the_columns_that_are_not_used_are_listed():
    text = "time,RECORD,p (Pa),AirTempK,WSpeed (m/s),RelHumid_Avg(3),Batt\n"
    text += "2024-01-31 13:00,1,960,278,3,80,12\n"
    block = read(text, damaged=1)
    assert [block.temperature_k, block.wind_speed_m_s, block.relative_humidity_percent] == [
        278,
        3,
        80,
    ]
    unused = surface_csv.FORMAT.unused_columns(text.encode(), Origin())
    assert unused == ["RECORD", "p (Pa) (its values do not fit its unit)", "Batt"]


def test_another_stations_rows_are_never_mixed_in():
    text = "station,time,RH\n7,2024-01-31 13:00,80\n9,2024-01-31 13:00,50\n"
    assert read(text, station=9).relative_humidity_percent.tolist() == [50]
    with pytest.raises(DriverError, match="'7' and '9': set the instrument's station"):
        read(text)
    with pytest.raises(PassedOver):
        read(text, station="8")


def test_weather_from_another_height_is_refused():
    text = "time,RH,altitude (m)\n2024-01-31 13:00,80,30\n2024-01-31 13:01,50,330\n"
    with pytest.raises(DriverError, match="is 330 m, not the station's 30 m"):
        read(text)
    assert len(read(text, columns={"altitude_m": ""})) == 2


def test_words_that_stand_for_numbers():
    block = read("time,rain_mm,WD\n2024-01-31 13:00,T,NNE\n2024-01-31 14:00,999.9,999\n")
    np.testing.assert_equal(
        [block.rain_mm, block.wind_direction_deg], [[0, np.nan], [22.5, np.nan]]
    )


@pytest.mark.parametrize(
    ("cell", "damaged"),
    [("", 0), ('"NAN"', 0), ("n/a", 0), ("-9999", 0), ("#DIV/0!", 1), ("(1.5)", 1), ("1e99", 1)],
)
def test_a_bad_cell_costs_only_its_value(cell, damaged):
    block = read(CLEAN.replace("-1.5", cell), damaged)
    assert np.isnan(block.temperature_k[0])
    assert block.pressure_hpa[0] == 1002.5


def test_a_cut_inside_the_last_number_is_noticed():
    with pytest.raises(Incomplete):
        read("time,p_hpa\n2024-01-31 13:00,999.5\n2024-01-31 13:01,99")


@pytest.mark.parametrize(
    "titles", ["time,pressure_hPa,geopotential height_m", "time,run_utc,temperature_2m"]
)
def test_soundings_and_forecasts_are_not_taken_for_the_ground(titles):
    assert not surface_csv.FORMAT.recognises(f"{titles}\n2024-01-31 13:00,1,2\n".encode())


def test_utf_16_is_named(tmp_path):
    (path := tmp_path / "a.csv").write_text(CLEAN, "utf-16")
    with pytest.raises(DriverError, match="save it as UTF-8"):
        decode_file(path, all_formats(), Origin())


def test_the_manual_lists_the_titles_and_units_that_are_read():
    text = (Path(__file__).parents[2] / "docs/sensors.md").read_text()
    for column in (columns.TIME, columns.DATE, columns.STATION, columns.ALTITUDE, *columns.WEATHER):
        titles, units = re.search(rf"^\| `{column.name}` \| (`.*`) \|(.*)\|$", text, re.M).groups()
        assert all(column.units_in(title) is not None for title in titles.split("`")[1::2])
        assert units.strip() == unit_names(column.units)
