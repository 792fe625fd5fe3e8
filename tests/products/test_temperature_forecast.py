from dataclasses import replace
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.models.library import Library
from edged.products.recent_weather import RECENT_S, RecentWeather
from edged.products.temperature_forecast import OVERDUE_S, RECENT_ERRORS, compute
from edged.science.flags import Flag, Input
from edged.science.site import Site
from edged.science.temperature_forecast import STEPS_H, fill_gaps, nwp_fields
from edged_drivers.formats.nwp.layout import FIELDS, LEADS_H, lay_out
from edged_drivers.samples import Surface

SITE = Site(38.05, 114.95, 60)
DAY_S = 86_400
START_S = 20_600.0 * DAY_S  # late May 2026
END_S = START_S + 12 * DAY_S
NWP_BIAS_K = 4


def air_k(time_s):
    day = time_s / DAY_S
    return 295 + 6 * np.cos(2 * np.pi * (day - 0.3)) + 3 * np.sin(day)


def made_runs(starts_s):
    run_s = np.repeat(starts_s, len(LEADS_H))
    valid_s = run_s + np.tile(LEADS_H, len(starts_s)) * 3600
    fields = {
        "temperature_2m_k": air_k(valid_s) + NWP_BIAS_K,
        "relative_humidity_2m_percent": np.full(len(run_s), 45),
        "wind_speed_10m_m_s": np.full(len(run_s), 3.5),
    }
    return lay_out(run_s, valid_s, fields)


def without(runs, leads, name="temperature_2m_k", final=np.nan):
    """The last run lacks these leads."""
    values = runs.values.copy()
    values[-1, leads, FIELDS.index(name)] = np.nan
    values[-1, :, FIELDS.index("final")] = final
    return replace(runs, values=values)


RUNS = made_runs(np.arange(START_S, END_S + 1, DAY_S / 2))
_TIMES_S = np.arange(START_S, END_S + DAY_S, 600)
SURFACE = Surface.of(_TIMES_S, temperature_k=air_k(_TIMES_S))


@pytest.fixture(scope="module", params=["shipped model", "recent errors"])
def forecast(request):
    model = Library(SITE).get("temperature_forecast") if request.param == "shipped model" else None

    def forecast(runs=RUNS, surface=SURFACE, after_s=END_S - 1, until_s=END_S):
        known = {"surface": surface, "forecasts": runs, "delays": None, "columns": None}
        return compute(
            RecentWeather(model=model, site=SITE, after_s=after_s, until_s=until_s, **known)
        )

    return forecast


def test_it_learns_the_nwps_bias_and_grows_surer(forecast):
    results = forecast(after_s=-inf)
    truth_k = air_k(results.time_s[:, None] + STEPS_H * 3600)
    error_k = results.values["temperature_k"] - truth_k
    assert results.usable.all()
    assert abs(error_k[-1]).max() < 2
    assert abs(error_k[-1]).mean() < abs(error_k[0]).mean() < NWP_BIAS_K
    assert results.flags[[0, -1]].tolist() == [Flag.MISSING_INPUT, 0]
    sd_k = results.values["temperature_sd_k"].mean(axis=1)
    assert sd_k[-1] < sd_k[0]
    assert results.values["nwp_temperature_k"] == pytest.approx(truth_k + NWP_BIAS_K)
    assert results.values["minimum_temperature_k"][-1] == results.values["temperature_k"][-1].min()
    assert results.values["maximum_temperature_k"][-1] == results.values["temperature_k"][-1].max()


@given(st.integers(0, len(RUNS) - 1))
def test_a_run_alone_equals_the_same_among_many(forecast, number):
    """And so rests neither on later data nor on any that the record has forgotten."""
    now_s = RUNS.time_s[number]
    kept = [block.between(now_s - RECENT_S, now_s) for block in (RUNS, SURFACE)]
    alone, together = forecast(*kept, now_s - 1, now_s), forecast(after_s=-inf)
    for name, values in alone.values.items():
        assert np.array_equal(values[0], together.values[name][number])


def test_nothing_is_due_twice_or_early(forecast):
    assert forecast(after_s=END_S) is None
    assert forecast(after_s=END_S - 600, until_s=END_S - 1) is None
    assert forecast(runs=None) is None


def test_a_run_in_many_files_is_waited_for_but_not_for_ever(forecast):
    partial = without(RUNS, slice(13, None))
    assert forecast(partial, until_s=END_S + OVERDUE_S - 600) is None
    overdue = forecast(partial, until_s=END_S + OVERDUE_S)
    assert (overdue.usable.tolist(), overdue.flags.tolist()) == ([False], [Flag.MISSING_INPUT])
    overtaken = partial.join([partial, made_runs(np.array([END_S + 3600]))])
    assert forecast(overtaken, until_s=END_S + 3600).usable.tolist() == [False, True]


@pytest.mark.parametrize(
    ("leads", "name"),
    [
        (slice(10, 15), "temperature_2m_k"),
        (24, "temperature_2m_k"),
        (slice(None), "wind_speed_10m_m_s"),
    ],
)
def test_a_whole_file_with_a_gap_is_used_at_once(forecast, leads, name):
    results = forecast(without(RUNS, leads, name, final=1))
    is_used = name == "temperature_2m_k" or results.model != RECENT_ERRORS
    assert (results.usable.tolist(), results.flags.tolist()) == (
        [True],
        [Flag.MISSING_INPUT * is_used],
    )
    assert abs(results.values["temperature_k"] - forecast().values["temperature_k"]).max() < 2


def test_a_failed_thermometer_counts_as_none(forecast):
    failed = forecast(surface=Surface.of(_TIMES_S, temperature_k=np.full(len(_TIMES_S), 233.15)))
    assert failed.inputs.tolist() == [Input.NWP]
    assert np.array_equal(
        failed.values["temperature_k"], forecast(surface=None).values["temperature_k"]
    )


@pytest.mark.parametrize("forecast", ["shipped model"], indirect=True)
def test_air_unlike_any_in_training_gives_no_values(forecast):
    values = RUNS.values.copy()
    values[:, :, FIELDS.index("temperature_2m_k")] -= 70
    results = forecast(replace(RUNS, values=values))
    assert not results.usable[0]
    assert results.flags[0] & Flag.OUTSIDE_MODEL_RANGE


def test_a_run_with_no_temperature_at_the_ground_is_passed_over(forecast):
    assert forecast(without(RUNS, slice(None), final=1)) is None


def with_errors(error_k):
    values = RUNS.values.copy()
    values[:, :, FIELDS.index("temperature_2m_k")] += error_k
    return replace(RUNS, values=values)


def test_an_offset_of_the_analysis_alone_is_not_carried_into_the_forecast(forecast):
    offset, plain = forecast(with_errors(4 * (LEADS_H == 0))), forecast()
    assert abs(offset.values["temperature_k"] - plain.values["temperature_k"]).max() < 0.8


@pytest.mark.parametrize("forecast", ["recent errors"], indirect=True)
def test_the_deviation_follows_the_errors_of_long_leads(forecast):
    """The newest run of each past hour is nearly right, and would promise too much."""
    error_k = np.random.default_rng(0).normal(0, 4, (len(RUNS), 25)) * (LEADS_H > 12)
    sd_k = forecast(with_errors(error_k)).values["temperature_sd_k"]
    assert sd_k[0, -1] > 1.3 * forecast().values["temperature_sd_k"][0, -1]


def test_the_shipped_model_answers_for_its_region_alone():
    assert Library(Site(39.81, 116.47, 32)).get("temperature_forecast")
    assert Library(Site(46.81, 6.94, 491)).get("temperature_forecast") is None


def test_gaps_take_the_mean_of_their_neighbours_and_long_ones_stay():
    hours = np.full((1, 25), np.nan)
    hours[0, [0, 6, 15, 22, 23]] = 10, 14, 30, 20, 21
    filled = fill_gaps(hours)[0]
    assert (filled[3], filled[24]) == (12, 22)
    assert np.isnan(filled[[9, 12]]).all()


def test_humidity_and_wind_are_made_from_their_parts():
    parts = {"temperature_2m_k": 293.15, "dew_point_2m_k": 283.15}
    parts |= {"wind_u_10m_m_s": 3, "wind_v_10m_m_s": -4}
    now_s = np.array([START_S])
    fields = nwp_fields(lay_out(now_s, now_s, {name: np.array([x]) for name, x in parts.items()}))
    assert fields["relative_humidity_2m_percent"][0, 0] == pytest.approx(52.5, abs=0.1)
    assert fields["wind_speed_10m_m_s"][0, 0] == 5
