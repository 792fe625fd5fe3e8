"""Self-calibration, on half an hour of sky twice a day."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edged.models.library import Library
from edged.products import calibration
from edged.retrieval.calibration import MEMORY_S, CalibrationState, calibrate
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science import precipitable_water as water
from edged.science.days import DAY_S
from edged.science.flags import Flag
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.steps import Steps
from edged.store.packing import pack, unpack
from edged_drivers.samples import Forecast, ZenithDelay
from tests.made_up_forecast import GHZ, SITE, START_S, SURFACE_HPA, air, fields_of, half_hour, run

ERROR_K = np.array([2, 1.5, 0, -1, -1, 0, 0, -1.5, -2, -1.5, -1, 0, 0, 0])
NONE_K = np.zeros(len(GHZ))
END_S = START_S + 6 * 3600 + DAY_S / 2 * np.arange(70)


@cache
def weather(case):
    return air(*np.random.default_rng(case).uniform((270, 30), (292, 70)))


def forecasts(count, warmer_k=0.0, moister=1.0):
    columns = [weather(case) for case in range(count)]
    columns = [
        replace(
            each,
            temperature_k=each.temperature_k + warmer_k,
            relative_humidity_percent=each.relative_humidity_percent * moister,
        )
        for each in columns
    ]
    return Forecast.join(
        [run(fields_of(c), end_s - 6 * 3600) for c, end_s in zip(columns, END_S, strict=False)]
    )


def measured(count, error_k=lambda _: ERROR_K, liquid_g_m2=lambda _: 0):
    cases = range(count)
    return Steps.join([half_hour(weather(c), END_S[c], error_k(c), liquid_g_m2(c)) for c in cases])


def calibrated(steps, runs=None, state=None, tuned_k=NONE_K, delays=None, **settings):
    return calibrate(
        state or CalibrationState(),
        steps,
        tuned_k=tuned_k,
        site=SITE,
        settings=RadiometerSettings(**settings),
        runs=runs or forecasts(len(steps) // 20),
        delays=delays,
    )


def test_errors_come_off_though_half_the_calm_skies_have_cloud():
    correction_k, days = calibrated(measured(21, liquid_g_m2=lambda case: 60 * (case % 2)))
    assert not correction_k[: 4 * 20].any()  # the third clear sky is on the second day
    assert correction_k[-1] == pytest.approx(ERROR_K, abs=0.5)
    assert (abs(days[-1].bias.bias_k - ERROR_K) < 2 * days[-1].bias.sd_k).all()
    assert [day.time_s for day in days] == list(START_S + 90 + DAY_S * np.arange(11))


def test_a_moist_and_warm_forecast_is_not_taken_for_a_bias():
    correction_k, _ = calibrated(measured(21, lambda _: 0), forecasts(21, 0.5, 1.05))
    assert abs(correction_k[-1]).max() < 0.25  # the departure at 22 GHz is 2 K


def test_gnss_tells_a_receivers_error_from_the_forecasts():
    like_vapour_k = np.array([1.75, 1.65, 1.35, 0.9, 0.77, 0.62, 0.52, *[0] * 7])
    columns = [weather(case) for case in range(21)]
    wet_mm = [
        each.iwv_kg_m2[0] / water.water_per_delay(70.2 + 0.72 * each.temperature_k[0, 0])
        for each in columns
    ]
    delay_mm = water.hydrostatic_delay_mm(SITE, SURFACE_HPA) + np.array(wet_mm)
    unknown = np.nan * delay_mm
    delays = ZenithDelay(
        time_s=END_S[:21] - 1800,
        delay_mm=delay_mm,
        delay_sd_mm=unknown,
        pressure_hpa=unknown,
        temperature_k=unknown,
    )
    steps = measured(21, lambda _: like_vapour_k)
    (without_k, _), (with_k, days) = calibrated(steps), calibrated(steps, delays=delays)
    assert days[-1].bias.has_gnss
    assert without_k[-1, 0] + 0.4 < with_k[-1, 0] < like_vapour_k[0]
    astray = replace(delays, delay_mm=delay_mm + 30)  # 5 kg/m²
    assert abs(calibrated(measured(21, lambda _: 0), delays=astray)[0][-1]).max() < 0.15


def test_rain_and_unsteady_skies_give_no_evidence():
    steps = measured(9)
    steps.flags[:80:20] = Flag.RAIN
    steps.tb_k[80::2] += 1
    correction_k, days = calibrated(steps)
    assert not correction_k.any()
    assert [day.bias for day in days] == [None] * 5


def test_it_starts_afresh_after_a_marked_calibration_or_a_step():
    steps = measured(21, lambda case: ERROR_K * (case < 13))
    marked_k, _ = calibrated(steps, calibrated_s=(END_S[13] - 7200,))
    assert abs(marked_k[13 * 20 - 1]).max() > 1.5
    assert abs(marked_k[13 * 20 :]).max() < 0.2
    unmarked_k, days = calibrated(steps)
    assert abs(unmarked_k[16 * 20 :]).max() < 0.2
    assert END_S[12] < days[-1].bias.since_s < END_S[13]


def test_nothing_is_taken_off_twice_or_when_it_is_switched_off():
    steps = measured(11)
    assert abs(calibrated(steps, tuned_k=ERROR_K)[0]).max() < 0.15
    correction_k, days = calibrated(steps, self_calibration=False)
    assert not correction_k.any()
    assert days[-1].bias.bias_k[0] > 1

    offset_k = (steps.time_s > END_S[8])[:, None] * -ERROR_K.astype(np.float32)
    correction_k, _ = calibrated(replace(steps, tb_k=steps.tb_k + offset_k, tb_offset_k=offset_k))
    assert correction_k[9 * 20 - 1].any()
    assert not correction_k[9 * 20 :].any()


def test_restarts_and_splits_change_nothing_and_its_memory_is_bounded():
    steps, runs = measured(70), forecasts(70)
    whole_k, _ = calibrated(steps, runs)
    state, parts = CalibrationState(), []
    for first in range(0, 300, 7):
        parts.append(calibrated(steps[first : first + 7], runs, state)[0])
        state = unpack(CalibrationState, pack(state))
    assert np.array_equal(np.vstack(parts), whole_k[:301])
    late = steps.between(END_S[-1] // DAY_S * DAY_S - MEMORY_S, np.inf)
    assert np.array_equal(calibrated(late, runs)[0][-40:], whole_k[-40:])


def test_the_models_get_corrected_steps_and_the_archive_the_raw_ones():
    steps, models = measured(7), Library(SITE).radiometer_models(GHZ)
    found = retrieve(RetrievalState(), steps, models, Surroundings(SITE, forecasts=forecasts(7)))
    assert np.array_equal(found.measured.tb_k, steps.tb_k)
    assert not found.measured.tb_offset_k.any()
    assert np.array_equal(found.steps.tb_k, steps.tb_k - found.correction_k)
    results = calibration.compute(found)
    assert results.usable.tolist() == [False, False, True, True]
    assert results.values["correction_k"][-1] == pytest.approx(found.correction_k[-1])
    assert results.values["clear_cases"][-1] == 6
