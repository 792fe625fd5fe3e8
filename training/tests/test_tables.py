from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.errors import EdgedError
from edged_train.tables import read_stations, read_table
from edged_train.tables.columns import LATITUDE, PRESSURE, RAIN, TEMPERATURE, WIND_DIRECTION

NOON_S = 1706702400  # 2024-01-31 12:00 UTC


@pytest.fixture
def read(tmp_path):
    def read(*contents, required=(TEMPERATURE,), optional=(PRESSURE, RAIN), **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(paths, required, optional, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "time_utc,temperature_c,pressure_hpa\n2024-01-31 12:00,-2.5,1024.9\n",
        "\ufeffMy station\r\n\r\nTime UTC;Temp (°C);Pressure [hPa]\r\n"
        "31.01.2024 12:00;-2,5;1.024,9\r\n;;\r\n",
        'time,T,p\n"2024-01-31T20:00:00+08:00", -2.5 °C,"1,024.9"\nMean,-2.5,1024.9\n',
        "Date\tHour UTC\tTemperature (F)\tPressure (Pa)\n1/31/24\t1200\t27.5\t102490\n".encode(
            "utf-16"
        ),
        "time,temp,pressure\nUTC,K,kPa\n1706702400,270.65,102.49",
        "年,月,日,time_utc,气温,本站气压\n2024,1,31,12,-2.5,1024.9\n",
        "time_utc,temperature_c,pressure_hpa\n45322.5,\u22122.5,1 024.9\n",
    ],
)
def test_one_record_as_people_save_it(read, content):
    table = read(content)
    assert table["time_s"].tolist() == [NOON_S]
    assert table[["temperature_c", "pressure_hpa"]].iloc[0].tolist() == pytest.approx(
        [-2.5, 1024.9]
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,temp\n2024-01-31 12:00,3\n", "line 2.*give --timezone"),
        ("time_utc,temp\n01/02/2024 12:00,3\n", "line 2.*day or its month first"),
        ("time_utc,temp\n12:00,3\n", "line 2.*not a date"),
        ("time_utc,temp\n2024-01-31 12:00,3\n2024-01-31 13:00,4x\n", "line 3: '4x'"),
        ("time_utc,temp\n2024-01-31 12:00,3,5\n", "line 2 has more cells"),
        ("time_utc,temp\n2024-01-31 12:00,280\n", "check the unit"),
        ("time_utc,temp\n2024-01-31 12:00,3\n2024-01-31 12:00,4\n", "two values of temperature_c"),
        ("time_utc,temp,temp\n2024-01-31 12:00,3,4\n", "both .* could be temperature_c"),
        ("time_utc,warmth,p\n2024-01-31 12:00,3,990\n", "no values of temperature_c"),
        ("time_utc,warmth\n2024-01-31 12:00,3\n", "no values of temperature_c"),
        ("time_utc,temp,p\n2024-01-31 12:00,3,990\ntime_utc,p,temp\n", "changes at line 3"),
        ("temp\n3\n", "headed time or date"),
        ("time_utc,temp\n", "no rows"),
        ("", "known heading"),
        (b"PK\x03\x04", "save the table as CSV"),
        (b"PAR1 and no more", "0.csv"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, content, message):
    with pytest.raises(EdgedError, match=message):
        read(content)


def test_local_hours_run_to_24_and_markers_are_understood(read):
    rows = ["20,T,NE", "21,&,V", "22,31.5,...", "23,-9999,90", "24,0.5,X"]
    text = "Date,ObsTime,Precp,WD\n" + "".join(f"2024-01-31,{row}\n" for row in rows)
    table = read(text, required=[RAIN], optional=[WIND_DIRECTION], timezone=ZoneInfo("Asia/Taipei"))
    assert (table["time_s"] - NOON_S).tolist() == [0, 3 * 3600, 4 * 3600]
    np.testing.assert_equal(table["rain_mm"].to_numpy(), [0, np.nan, 0.5])
    np.testing.assert_equal(table["wind_direction_deg"].to_numpy(), [45, 90, np.nan])


def test_facts_above_a_latin_1_header_hold_for_every_row(read):
    text = (
        "ESTACAO:;VILA\nLATITUDE:;-8,5\nData;Hora UTC;PRECIPITAÇÃO TOTAL, HORÁRIO (mm);\n"
        "2024/01/31;1200 UTC;,4;\n"
    )
    table = read(text.encode("latin-1"), required=[RAIN], optional=[LATITUDE])
    assert table.iloc[0].tolist() == ["VILA", NOON_S, 0.4, -8.5]


def test_files_share_out_the_quantities(read):
    rain = "Daily Total Rainfall (mm) at the port\n"
    rain += "Year,Month,Day,Value\n1900,2,29,***\n1951,1,2,Trace\n"
    table = read(
        rain, "date,TM (F)\n1951-01-02,50\n", dates=True, headings={"temperature_c": "TM (F)"}
    )
    assert table[["temperature_c", "rain_mm"]].to_numpy().tolist() == [pytest.approx([10, 0])]


def test_ghcn_daily_is_in_tenths_and_its_failed_values_are_left_out(read):
    days = "  123  s  -15 Gs" + "-9999   " * 29
    table = read(f"XXM00000001195102TAVG{days}\nXXM00000001195102PRCP{days}\n", dates=True)
    assert table[["station", "temperature_c", "rain_mm"]].to_numpy().tolist() == [
        ["XXM00000001", 12.3, 12.3]
    ]


def test_parquet_keeps_its_zone(read):
    index = pd.DatetimeIndex(["2024-01-31 20:00"], tz="Asia/Shanghai", name="time")
    assert read(pd.DataFrame({"temp": [1.0]}, index).to_parquet())["time_s"].tolist() == [NOON_S]


def test_a_list_of_stations(tmp_path):
    (tmp_path / "list.csv").write_text("Station;Lat;Lon;Elevation (ft)\n007;23,5;113;100\n")
    assert read_stations(tmp_path / "list.csv").loc["007"].tolist() == [23.5, 113, 30.48]
    (tmp_path / "list.csv").write_text('station,lat,lon,alt\na,23.5,1.125,"2,300"\nTotal\n')
    assert read_stations(tmp_path / "list.csv").to_numpy().tolist() == [[23.5, 1.125, 2300]]
    (tmp_path / "list.csv").write_text("station,lat,lon\na,23.5-,113\n")
    with pytest.raises(EdgedError, match="is not a number"):
        read_stations(tmp_path / "list.csv")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text('0123456789-/:., "TZ;\n', max_size=18), min_size=2, max_size=6))
def test_any_cells_give_a_table_or_a_message(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [f"{time},{value}" for time, value in pairwise(cells)]
    path.write_text("\n".join(["time_utc,temp", "2024-01-31 12:00,3", *rows]))
    try:
        table = read_table([path], [TEMPERATURE])
    except EdgedError:
        return
    assert table["temperature_c"].between(-90, 60).all()
    assert table["time_s"].is_monotonic_increasing


def test_a_loggers_own_file_with_a_running_total(read, caplog):
    head = '"TOA5","x"\n"TIMESTAMP","AirT_Avg","BP_Avg","Rain_mm"\n"TS","Deg F","mmHg","mm"\n'
    totals = [0, 1, 2, *[3] * 12]
    text = head + "".join(f'"2024-01-31 {h:02}:00",50,750,{mm}\n' for h, mm in enumerate(totals))
    table = read(text, timezone=ZoneInfo("UTC"), headings={"rain_total_mm": "Rain_mm"})
    assert table[["temperature_c", "pressure_hpa"]].iloc[0].tolist() == pytest.approx([10, 999.918])
    np.testing.assert_equal(table["rain_mm"].to_numpy(), [np.nan, 1, 1, 1, *[0] * 11])
    assert np.isnan(read(text, timezone=ZoneInfo("UTC"))["rain_mm"].iloc[-1])
    assert "--column rain_total_mm" in caplog.text
