"""The analysis, and the honesty of a station without a forecast, with the shipped models."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edged.models.library import Library
from edged.products import analysis_profile, humidity_profile
from edged.retrieval.faults import lasting_faults
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science.atmosphere import HEIGHT_M
from edged.science.flags import Flag, Input
from edged.science.screening.radiometer import RadiometerSettings
from tests.made_up_forecast import GHZ, SITE, START_S, air, fields_of, half_hour, run

NOON_S = START_S + 12 * 3600
TRUE_K = air().temperature_k[0, : len(HEIGHT_M)]
ALOFT = HEIGHT_M > 3000


@cache
def models():
    return Library(SITE).radiometer_models(GHZ)


def retrieved(runs=None, end_s=NOON_S, error_k=0.0, state=None, **settings):
    surroundings = Surroundings(SITE, RadiometerSettings(**settings), runs)
    steps = half_hour(air(), end_s, error_k)
    return retrieve(state or RetrievalState(), steps, models(), surroundings)


def analysed(runs, end_s=NOON_S):
    """The last step's values, flags and inputs, and its instruments' own outputs."""
    retrieval = retrieved(runs, end_s)
    results = analysis_profile.compute(retrieval)
    alone = {name: values[-1] for name, values in retrieval.profiles.outputs.items()}
    values = {name: values[-1] for name, values in results.values.items()}
    return values, Flag(int(results.flags[-1])), Input(int(results.inputs[-1])), alone


def test_a_good_forecast_gives_most_aloft_and_is_kept_out_of_the_other_profiles():
    values, flags, inputs, alone = analysed(run(fields_of(air())))
    assert not flags
    assert Input.FORECAST in inputs
    assert values["forecast_lead_h"] == 12
    errors = [np.std((each["temperature_k"] - TRUE_K)[ALOFT]) for each in (values, alone)]
    assert errors[0] < errors[1] / 2
    assert (values["temperature_sd_k"] <= alone["temperature_sd_k"]).all()
    share = values["temperature_instrument_share"]
    assert share[HEIGHT_M < 300].mean() > 0.6 > 0.3 > share[ALOFT].mean()
    departure_k = alone["temperature_k"] - TRUE_K
    assert values["temperature_departure_k"][:90] == pytest.approx(departure_k[:90], abs=0.06)
    assert np.array_equal(alone["temperature_k"], retrieved().profiles.outputs["temperature_k"][-1])


def test_a_wrong_forecast_has_less_weight_and_then_none():
    shares, verdicts = [], []
    for wrong_k in (0, 3.8, 9):
        values, flags, inputs, alone = analysed(run(fields_of(air(285 + wrong_k))))
        shares.append(values["temperature_instrument_share"][ALOFT].mean())
        verdicts.append(flags)
    assert verdicts == [0, Flag.FORECAST_DOUBTED, Flag.FORECAST_REJECTED]
    assert shares[0] < shares[1] < shares[2] == pytest.approx(1)
    assert Input.FORECAST not in inputs
    assert values["temperature_k"] == pytest.approx(alone["temperature_k"], abs=1e-3)


def test_a_run_that_has_ended_is_rejected_and_one_not_yet_published_is_unknown():
    runs = run(fields_of(air()), delay_h=13)
    assert analysis_profile.compute(retrieved(runs)) is None
    values, flags, _, _ = analysed(runs, NOON_S + 24 * 3600)
    assert flags == Flag.FORECAST_REJECTED
    assert np.isnan(values["temperature_departure_k"]).all()


def test_a_forecast_for_the_ground_alone_gives_no_analysis():
    runs = run({"temperature_2m_k": 285.0, "temperature_850hpa_k": 278.0})
    found = retrieved(runs)
    assert analysis_profile.compute(found) is None
    assert not found.calibrations


def test_the_analysis_does_not_depend_on_how_steps_are_split():
    runs, steps = run(fields_of(air(286), heights=False)), half_hour(air(), NOON_S)
    surroundings, state = Surroundings(SITE, forecasts=runs), RetrievalState()
    whole = analysis_profile.compute(retrieve(RetrievalState(), steps, models(), surroundings))
    for rows in (np.s_[:7], np.s_[7:19], np.s_[19:]):
        part = analysis_profile.compute(retrieve(state, steps[rows], models(), surroundings))
        for name, values in part.values.items():
            assert np.array_equal(values, whole.values[name][rows], equal_nan=True), name


def test_channels_that_are_kelvins_off_are_named_and_widen_the_deviations():
    error_k, state = np.array([2, 1.5, 0, -1.5, -1.5, *[0] * 9]), RetrievalState()
    retrieved(state=state)
    assert not lasting_faults(state, ())
    state = RetrievalState()
    found = retrieved(error_k=error_k, state=state)
    (fault,) = lasting_faults(state, ())
    assert fault.code == "channel_biased"
    assert "25.44 GHz by -" in fault.text
    widened, plain = (
        humidity_profile.PRODUCT.compute(each)
        for each in (found, replace(found, excess=0 * found.excess))
    )
    assert Flag.CHANNEL_BIASED in Flag(int(widened.flags[-1]))
    name = "relative_humidity_sd_percent"
    assert (widened.values[name][-1, ALOFT] > 1.2 * plain.values[name][-1, ALOFT]).all()

    retrieved(end_s=NOON_S + 7200, state=state, calibrated_s=(NOON_S + 3600,))
    assert not lasting_faults(state, ())
