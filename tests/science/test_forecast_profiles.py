"""A run's levels at the station's own times and heights."""

import numpy as np
import pytest

from edged.science.atmosphere import HEIGHT_M
from edged.science.forecast_profiles import forecast_profiles
from edged.science.runs import merged_runs
from edged_drivers.driver import Origin
from edged_drivers.formats.nwp.cloudnet import CLOUDNET_MODEL
from edged_drivers.netcdf import open_dataset
from tests.made_up_forecast import SITE, START_S, SURFACE_HPA, air, fields_of, run
from tests.support import shared

TRUE_K = air().temperature_k[0, : len(HEIGHT_M)]


def at(runs, *hours, altitude_m=SITE.altitude_m):
    time_s = START_S + 3600 * np.array(hours, float)
    return forecast_profiles(runs, time_s, np.full(len(hours), SURFACE_HPA), altitude_m, HEIGHT_M)


@pytest.mark.parametrize("heights", [True, False])
def test_levels_are_placed_by_geopotential_or_pressure_and_none_is_under_the_ground(heights):
    found = at(run(fields_of(air(), heights=heights)), 1)
    assert found.temperature_k[0, :90] == pytest.approx(TRUE_K[:90], abs=0.06)
    assert found.relative_humidity_percent[0, :90] == pytest.approx(50)
    assert found.surface_hpa == pytest.approx(SURFACE_HPA if heights else np.nan, 1e-3, nan_ok=True)


def test_a_valley_under_the_models_ground_has_no_forecast_and_a_summit_has_the_free_air():
    runs = run(fields_of(air()))
    valley = at(runs, 1, altitude_m=SITE.altitude_m - 400).temperature_k[0]
    assert HEIGHT_M[np.isnan(valley)].max() == 370
    assert valley[HEIGHT_M == 1000] == pytest.approx(285 - 0.0065 * 600, abs=0.05)
    summit = at(runs, 1, altitude_m=SITE.altitude_m + 1000).temperature_k[0]
    assert summit[0] == pytest.approx(278.5, abs=0.05)


def test_humidity_over_ice_is_turned_into_humidity_over_water():
    found = at(run(fields_of(air(percent=100)), is_over_ice=True), 1)
    percent = np.interp([233.15, 275], TRUE_K[::-1], found.relative_humidity_percent[0, ::-1])
    assert percent == pytest.approx([67.9, 100], abs=0.5)  # Goff-Gratch: 12.83 and 18.89 Pa


def test_a_run_serves_only_once_a_station_can_have_it_and_while_it_lasts():
    early = run(fields_of(air(280)), leads_h=range(0, 25, 3), delay_h=6)
    late = run(fields_of(air(290)), START_S + 12 * 3600, delay_h=6)
    found = at(merged_runs([late, early]), 6, 6.1, 18, 18.1, 37, 37.1, 85)
    nan = np.nan
    expected = [nan, 280, 280, 290, 290, nan, nan]
    assert found.temperature_k[:, 0] == pytest.approx(expected, abs=0.02, nan_ok=True)
    hours = (found.run_s - START_S) / 3600
    assert hours == pytest.approx([nan, 0, 0, 12, 12, 12, nan], nan_ok=True)


def test_a_run_in_many_files_is_interpolated_between_its_leads():
    parts = [
        run({name: value}, leads_h=[lead_h])
        for lead_h, ground_k in ((3, 280), (6, 286), (18, 300))
        for name, value in fields_of(air(ground_k)).items()
    ]
    found = at(merged_runs(parts), 2, 4, 12).temperature_k[:, 40]
    assert found == pytest.approx([np.nan, 282 - 9.36, np.nan], abs=0.05, nan_ok=True)


def test_cloudnets_own_levels_are_given_back():
    data = shared("formats/samples/cloudnet_model/ecmwf_model.nc").read_bytes()
    (runs,) = CLOUDNET_MODEL.decode(data, Origin())
    with open_dataset(data) as dataset:
        height_m, true_k = (np.array(dataset[name][6]) for name in ("height", "temperature"))
    time_s = runs.time_s[:1] + 18 * 3600
    found = forecast_profiles(runs, time_s, np.array([np.nan]), 535, HEIGHT_M)
    assert np.std(found.temperature_k[0] - np.interp(HEIGHT_M, height_m, true_k)) < 0.3
    assert found.surface_hpa == pytest.approx(965, abs=2)
