from dataclasses import replace
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.models.library import Library
from edged.products.precipitable_water import compute
from edged.products.recent_weather import RecentWeather, VapourColumns
from edged.science.flags import Flag, Input
from edged.science.precipitable_water import hydrostatic_delay_mm, water_per_delay
from edged.science.site import Site
from edged_drivers.samples import Surface, ZenithDelay
from tests.support import shared

TUCSON = Site(32.2298, -110.9539, 732.7)
NOON_S = 1_418_904_000.0  # 2014-12-18
MODEL = Library(TUCSON).get("precipitable_water")


def water(site=TUCSON, after_s=-inf, until_s=inf, **known):
    known = dict.fromkeys(["surface", "delays", "forecasts", "columns"]) | known
    return compute(RecentWeather(model=MODEL, site=site, after_s=after_s, until_s=until_s, **known))


def delays(minutes, delay_mm=2195.8, pressure_hpa=930.8, temperature_k=285.85):
    time_s = NOON_S + 60.0 * np.array(minutes)
    given = np.broadcast_arrays(time_s, delay_mm, np.nan, pressure_hpa, temperature_k)
    names = "time_s", "delay_mm", "delay_sd_mm", "pressure_hpa", "temperature_k"
    return ZenithDelay(**dict(zip(names, given, strict=True)))


def weather(minutes, pressure_hpa=930.8, temperature_k=285.85, humidity_percent=50):
    ones = np.ones(len(minutes))
    return Surface.of(
        NOON_S + 60.0 * np.array(minutes),
        pressure_hpa=pressure_hpa * ones,
        temperature_k=temperature_k * ones,
        relative_humidity_percent=humidity_percent * ones,
    )


def test_the_chain_on_a_worked_case():
    assert hydrostatic_delay_mm(TUCSON, 930.8) == pytest.approx(2122.1, abs=0.05)
    assert water_per_delay(275.0) == pytest.approx(0.1568, abs=5e-5)
    results = water(delays=delays([45]))
    assert results.values["pwv_gnss_kg_m2"] == pytest.approx([11.60], abs=0.01)
    assert results.values["pwv_gnss_sd_kg_m2"] == pytest.approx([0.7], abs=0.1)
    assert results.flags.tolist() == [0]


def test_the_chain_agrees_with_suominet():
    import pandas as pd

    table = pd.read_parquet(shared("surface/gnss/suominet.parquet"))
    table = table[table["station"] == "SA46"].dropna(subset="pwv_mm")
    minutes = (table["time_utc"] - pd.Timestamp(NOON_S, unit="s", tz="UTC")).dt.total_seconds() / 60
    given = table["ztd_mm"], table["pressure_hpa"], table["temperature_c"] + 273.15
    error = water(delays=delays(minutes, *given)).values["pwv_gnss_kg_m2"] - table["pwv_mm"]
    assert np.sqrt((error[~table["suspect"]] ** 2).mean(skipna=False)) < 0.35
    assert error[table["suspect"]].isna().all()  # its barometer's faults


@pytest.mark.parametrize("own_hpa", [np.nan, 1015, 860])
def test_the_stations_barometer_stands_in_for_the_antennas(own_hpa):
    given = delays([45], pressure_hpa=own_hpa)
    results = water(delays=given, surface=weather([0]), after_s=NOON_S)
    assert results.values["pwv_gnss_kg_m2"] == pytest.approx([11.60], abs=0.01)
    assert results.flags.tolist() == [0 if np.isnan(own_hpa) else Flag.SURFACE_EXCLUDED]
    alone = water(delays=given)
    assert not alone.usable[0]
    assert alone.flags[0] & Flag.MISSING_INPUT


def test_a_typhoons_pressure_is_believed():
    storm = {"pressure_hpa": 940, "temperature_k": 299}
    results = water(
        Site(22.3, 114.2, 20),
        NOON_S,
        delays=delays([5], 2600, **storm),
        surface=weather([0], **storm, humidity_percent=95),
    )
    assert results.values["pwv_gnss_kg_m2"] == pytest.approx([74], abs=1)


def test_an_impossible_delay_gives_no_value_and_no_thermometer_a_wider_one():
    results = water(
        delays=delays([0, 5, 10, 15], [1900, 3200, 2400, 2400], 930.8, [286] * 3 + [np.nan])
    )
    assert results.usable.tolist() == [False, False, True, True]
    assert results.flags.tolist() == [Flag.OUTSIDE_MODEL_RANGE] * 2 + [0, Flag.MISSING_INPUT]
    assert results.values["pwv_gnss_sd_kg_m2"][3] > 2 * results.values["pwv_gnss_sd_kg_m2"][2]


def test_it_is_due_at_each_delay_and_at_hours_that_have_weather():
    surface = weather([*range(10, 190, 10), 6000])
    results = water(surface=surface, delays=delays([75, 105]))
    assert ((results.time_s - NOON_S) / 60).tolist() == [60, 75, 105, 120, 180, 6000]
    assert np.isfinite(results.values["pwv_gnss_kg_m2"]).tolist() == [0, 1, 1, 1, 0, 0]
    assert results.inputs[:2].tolist() == [Input.SURFACE, Input.SURFACE | Input.GNSS]
    assert water(surface=surface, after_s=NOON_S + 3600, until_s=NOON_S + 7199) is None
    assert water() is None


@pytest.mark.parametrize(
    ("site", "temperature_k", "humidity_percent", "low", "high"),
    [(Site(13, -59, 50), 300, 80, 35, 55), (Site(56, 38, 190), 255, 80, 1.5, 6)],
)
def test_the_surface_estimate_suits_the_climate(site, temperature_k, humidity_percent, low, high):
    values = water(site, surface=weather([0], np.nan, temperature_k, humidity_percent)).values
    assert low < values["pwv_surface_kg_m2"][0] < high
    assert 0.1 < values["pwv_surface_sd_kg_m2"][0] / values["pwv_surface_kg_m2"][0] < 1


def test_a_mountain_station_has_an_estimate():
    izana = water(Site(28.309, -16.499, 2400), surface=weather([0], 770, 283, 20))
    assert 2 < izana.values["pwv_surface_kg_m2"][0] < 8
    assert water(Site(46.5, 8, 3000), surface=weather([0], 700, 270, 60)).usable[0]


@pytest.mark.parametrize("above_m", [-300, 150])
@pytest.mark.parametrize(("has_barometer", "has_height"), [(1, 1), (1, 0), (0, 1)])
def test_an_antenna_at_another_height_gives_the_stations_column(above_m, has_barometer, has_height):
    results = from_antenna(above_m, has_barometer, has_height)
    error = abs(results.values["pwv_gnss_kg_m2"][0] - 11.6)
    assert error < 0.7 < results.values["pwv_gnss_sd_kg_m2"][0]
    assert results.flags.tolist() == [0]


def test_an_antenna_far_below_that_only_its_pressure_betrays_gives_no_value():
    results = from_antenna(-700, has_barometer=True, has_height=False)
    assert np.isnan([results.values[f"pwv_gnss{part}_kg_m2"] for part in ("", "_sd")]).all()
    assert results.flags.tolist() == [Flag.SURFACE_EXCLUDED]


def test_a_measured_antenna_335_m_higher_gives_tucsons_column():
    import pandas as pd

    table = pd.read_parquet(shared("surface/gnss/suominet.parquet")).query("~suspect")
    table["minutes"] = (
        table["time_utc"] - pd.Timestamp(NOON_S, unit="s", tz="UTC")
    ).dt.total_seconds() / 60
    own, other = (
        table[table["station"] == name].dropna(subset="pwv_mm") for name in ("SA46", "P014")
    )
    both = own.merge(other, on="minutes", suffixes=("", "_other"))
    given = delays(both["minutes"], both["ztd_mm_other"], np.nan, np.nan)
    surface = weather(both["minutes"], both["pressure_hpa"], both["temperature_c"] + 273.15)
    results = water(
        delays=replace(given, above_station_m=np.full(len(both), 335.3)), surface=surface
    )
    rows = results.time_s.searchsorted(given.time_s)
    error = abs(results.values["pwv_gnss_kg_m2"][rows] - both["pwv_mm"])
    assert np.sqrt((error**2).mean()) == pytest.approx(2.2, abs=0.05)
    assert (error <= results.values["pwv_gnss_sd_kg_m2"][rows]).mean() == pytest.approx(
        0.64, abs=0.01
    )


def from_antenna(above_m, has_barometer, has_height):
    """In air at 285.85 K whose vapour thins out faster than is assumed."""
    antenna_hpa = 930.8 * np.exp(-9.80665 * above_m / (287.05 * 285.85))
    wet_mm = 11.6 * np.exp(-above_m / 1600) / water_per_delay(276.0)
    delay_mm = hydrostatic_delay_mm(TUCSON, antenna_hpa) + wet_mm
    given = delays([5], delay_mm, antenna_hpa if has_barometer else np.nan)
    given = replace(given, above_station_m=np.array([above_m if has_height else np.nan]))
    return water(after_s=NOON_S, delays=given, surface=weather([0]))


def test_above_every_training_site_only_the_chain_answers():
    plateau = Site(31.5, 92.1, 4500)
    assert Library(plateau).get("precipitable_water")
    results = water(plateau, NOON_S, delays=delays([5], 1370, 585), surface=weather([0], 585))
    assert results.flags.tolist() == [Flag.OUTSIDE_MODEL_RANGE]
    assert results.usable[0]
    assert np.isnan(results.values["pwv_surface_kg_m2"][0])


def test_the_radiometer_is_compared_over_the_quarter_hour_before():
    time_s = NOON_S + np.arange(90, 3600, 90.0)
    columns = VapourColumns(time_s=time_s, iwv_kg_m2=np.where(time_s <= NOON_S + 900, 13.6, 40))
    results = water(delays=delays([15, 120]), columns=columns)
    difference = results.values["radiometer_minus_gnss_kg_m2"]
    assert difference == pytest.approx([2, np.nan], abs=0.01, nan_ok=True)
    assert [bool(bits & Input.RADIOMETER) for bits in results.inputs] == [True, False]


MINUTES = st.lists(st.integers(1, 600), unique=True).map(sorted)


@given(MINUTES, MINUTES, MINUTES)
def test_asking_at_any_times_gives_the_same_results(weather_at, delays_at, asked_at):
    weather_at = np.unique(np.array([1, *weather_at]) // 10 * 10)
    known = {
        "surface": weather(weather_at, temperature_k=280 + weather_at / 50),
        "delays": delays(delays_at, pressure_hpa=np.nan),
    }
    whole, parts, after_s = water(**known), [], -inf
    for until_s in NOON_S + 60 * np.array([*asked_at, 700]):
        so_far = {kind: block.between(-inf, until_s) for kind, block in known.items()}
        if part := water(after_s=after_s, until_s=until_s, **so_far):
            parts.append(part)
            after_s = part.time_s[-1]
    assert np.array_equal(np.concatenate([part.flags for part in parts]), whole.flags)
    for name, values in whole.values.items():
        joined = np.concatenate([part.values[name] for part in parts])
        assert np.array_equal(joined, values, equal_nan=True)
