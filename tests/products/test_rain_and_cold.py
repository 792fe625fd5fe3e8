"""The shipped heavy-rain and cold-wet models, on made-up weather."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edged.models.library import Library
from edged.models.runner import Model
from edged.products import all_products
from edged.products.recent_weather import RECENT_S, RecentWeather
from edged.science import cold_wet
from edged.science.flags import Flag
from edged.science.rain_features import rain_features
from edged.science.site import Site
from edged_drivers.samples import Surface
from tests.made_up_weather import (
    BEIJING,
    GUANGZHOU,
    cold_surge,
    fair_weather,
    seconds,
    summer_storm,
)

SITES = {"heavy_rain": BEIJING, "cold_wet_outlook": GUANGZHOU}


def compute(name, surface, after_s=-np.inf, until_s=None, model=None):
    recent = RecentWeather(
        model=model or Library(SITES[name]).get(name),
        site=SITES[name],
        after_s=after_s,
        until_s=until_s or surface.time_s[-1],
        surface=surface,
        delays=None,
        forecasts=None,
        columns=None,
    )
    return all_products()[name].compute(recent)


def without(surface, *names):
    return replace(surface, **dict.fromkeys(names, np.full(len(surface), np.nan, np.float32)))


def test_a_storm_raises_the_alarm_and_fair_weather_does_not():
    results = compute("heavy_rain", summer_storm())
    storm = results.time_s.tolist().index(seconds("2024-07-21T11:00"))
    assert results.usable.tolist() == [False] * 2 + [True] * 46
    assert results.values["rain_mm"][storm] == pytest.approx(30)
    for hour in ("this_hour", "next_hour"):
        assert results.values[f"probability_{hour}"][2:storm].max() < 0.01
        assert not results.values[f"alarm_{hour}"][:storm].any()
        assert results.values[f"alarm_{hour}"][storm : storm + 2].any()
    assert np.flatnonzero(results.values["next_hour_foreseeable"]).tolist() == [storm, storm + 1]
    assert (results.values["threshold_mm"] == 20).all()


def test_heavy_rain_goes_on_without_gauge_and_wind_and_says_so():
    bare = without(summer_storm(), "rain_mm", "wind_speed_m_s", "wind_direction_deg")
    results = compute("heavy_rain", bare)
    assert results.usable[2:].all()
    assert (results.flags[2:] == Flag.MISSING_INPUT).all()
    assert not results.values["next_hour_foreseeable"].any()
    storm_s = results.time_s[np.nanargmax(results.values["probability_this_hour"])]
    assert storm_s == seconds("2024-07-21T11:00")


def test_a_pressure_that_the_model_never_saw_gives_no_values():
    results = compute("heavy_rain", fair_weather("2024-07-20T00:00", 6, 300, 500))
    assert not results.usable.any()
    assert (results.flags & Flag.OUTSIDE_MODEL_RANGE).all()


def test_an_outage_gives_no_results():
    storm = summer_storm()
    results = compute("heavy_rain", storm[np.r_[0:36, 216:288]])
    assert len(results.time_s) == 6 + 12


def test_the_papers_inputs_against_worked_values():
    hours = Surface.of(
        [0, 3600, 7200],
        pressure_hpa=[900] * 3,
        temperature_k=[293.15] * 3,
        relative_humidity_percent=[50] * 3,
    )
    features = rain_features(hours, Site(40, 116, 1000), np.array([7200.0]))
    assert list(features).index("column_from_dew_point_2h") == 59 - 1
    expected = {  # from MetPy
        "dew_point": 282.41,
        "specific_humidity": 8.10,
        "potential_temperature": 302.11,
        "virtual_temperature": 294.59,
    }
    for name, value in expected.items():
        assert features[f"{name}_0h"] == pytest.approx([value], abs=0.03)


def test_the_index_is_wetness_less_warmth():
    normals = {"temperature_k": 287, "temperature_k_sd": 4, "rain_mm": 1, "rain_mm_sd": 5}
    days = pd.DataFrame(
        {"temperature_k": [279.0], "rain_mm": [11.0]}, [seconds("2024-12-31T00:00")]
    )
    found = cold_wet.anomalies(days, {name: [value] * 365 for name, value in normals.items()})
    assert found["index"].tolist() == [4]


def test_a_cold_surge_raises_the_index_and_its_forecast():
    results = compute("cold_wet_outlook", cold_surge())
    assert (results.time_s % 86_400 == 12 * 3600).all()
    assert results.usable.tolist() == [False] * 3 + [True] * 5
    assert results.values["rain_mm"][-1] == pytest.approx(14.4)
    for name in ("index_today", "index_tomorrow"):
        assert results.values[name][-3] < 0
        assert results.values[name][-1] > 1
    assert results.values["probability_tomorrow"][-3] < 0.03
    assert results.values["probability_tomorrow"][-1] > 0.2
    assert results.values["alarm_tomorrow"][[-3, -1]].tolist() == [0, 1]


def test_a_model_without_a_probability_gives_no_alarm_either():
    model = Model(Library(GUANGZHOU).get("cold_wet_outlook").folder)
    del model.manifest["outputs"]["probability_tomorrow"]
    del model.manifest["parameters"]["alarm_probability"]
    values = compute("cold_wet_outlook", cold_surge(), model=model).values
    assert values["index_tomorrow"][-1] > 1
    assert np.isnan([values["probability_tomorrow"], values["alarm_tomorrow"]]).all()


def test_the_outlook_runs_from_the_eve_of_winter_to_its_end():
    start = compute("cold_wet_outlook", fair_weather("2023-11-20T00:00", 14 * 24, 290, 1012))
    end = compute("cold_wet_outlook", fair_weather("2024-02-20T00:00", 14 * 24, 290, 1012))
    assert start.time_s[0] == seconds("2023-11-30T12:00")
    assert end.time_s[-1] == seconds("2024-02-29T12:00")
    assert np.isnan(end.values["index_tomorrow"][-2:]).tolist() == [False, True]
    assert cold_wet.in_winter(np.array([seconds("2024-07-01T00:00")]), Site(-30, 0, 0)).all()


def test_the_outlook_is_silent_without_a_gauge():
    assert compute("cold_wet_outlook", without(cold_surge(), "rain_mm")) is None


def test_heavy_rain_answers_for_europe_but_another_stations_normals_do_not():
    payerne = Library(Site(46.8, 6.9, 491))
    assert payerne.get("heavy_rain")
    assert payerne.get("cold_wet_outlook") is None


def test_heavy_rain_favours_no_regions_wind():
    storm = summer_storm()
    turned = replace(storm, wind_direction_deg=storm.wind_direction_deg - 90)
    here, there = (compute("heavy_rain", each).values for each in (storm, turned))
    assert here["probability_next_hour"][2:] == pytest.approx(
        there["probability_next_hour"][2:], 1e-3
    )


@pytest.mark.parametrize(
    ("name", "weather"), [("heavy_rain", summer_storm()), ("cold_wet_outlook", cold_surge())]
)
@settings(max_examples=12)
@given(data=st.data())
def test_results_do_not_depend_on_when_they_are_asked_for(name, weather, data):
    rows = st.integers(0, len(weather) - 2)
    surface = weather[np.delete(np.arange(len(weather)), data.draw(st.lists(rows, max_size=40)))]
    whole = compute(name, surface)
    parts, after_s = [], -np.inf
    for until_s in [*weather.time_s[sorted(data.draw(st.lists(rows)))], weather.time_s[-1]]:
        if part := compute(name, surface.between(after_s - RECENT_S, until_s), after_s, until_s):
            parts.append(part)
            after_s = part.time_s[-1]
    np.testing.assert_equal(np.concatenate([part.flags for part in parts]), whole.flags)
    for key, values in whole.values.items():
        np.testing.assert_equal(np.concatenate([part.values[key] for part in parts]), values)
