from importlib.resources import files

import numpy as np
import pytest
from pyrtlib.tb_spectrum import TbCloudRTE

from edged.science.atmosphere import COLUMN_M, HEIGHT_M, thickness_m
from edged.science.radiance import brightness_k
from edged.science.steps import NO_ECHO_DBZ
from edged_drivers.humidity import saturation_hpa
from edged_train.profile.randomness import Randomness
from edged_train.profile.simulation.absorption import (
    HATPRO_GHZ,
    TEST_MODEL,
    TRAINING_MODELS,
    tabulate,
    uncertain_absorption,
)
from edged_train.profile.simulation.instruments import (
    calibration_sd_k,
    in_the_field,
    on_a_housing,
    well_kept,
)
from edged_train.profile.simulation.scenes import simulate
from edged_train.profile.weather.air import Air
from edged_train.profile.weather.ascents import read_ascents
from edged_train.profile.weather.clouds import LAYER_HEIGHT_M, draw_clouds
from edged_train.profile.weather.variation import moved, varied

OTHER_GHZ = 22.235, 30.0, 52.8, 58.8, 89.0, 183.91, 190.81


def random(cases):
    return Randomness(np.random.default_rng(0), cases)


def column(ground_k, ground_percent, hpa, cases=1):
    return Air(
        altitude_m=np.zeros(cases),
        surface_pressure_hpa=np.full(cases, hpa),
        temperature_k=np.tile(np.maximum(ground_k - 0.0065 * COLUMN_M, 208), (cases, 1)),
        relative_humidity_percent=np.tile(ground_percent * np.exp(-COLUMN_M / 12e3), (cases, 1)),
    )


@pytest.fixture(scope="module")
def air(soundings):
    ascents = read_ascents([soundings], print)
    return ascents[np.tile(np.arange(len(ascents)), 10)]


@pytest.mark.filterwarnings("ignore:Number of levels", "ignore:Model R98")
@pytest.mark.parametrize(("model", "channels"), [(TEST_MODEL, HATPRO_GHZ), ("R98", OTHER_GHZ)])
@pytest.mark.parametrize("weather", [(303, 90, 1010), (250, 70, 1040), (280, 40, 700)])
def test_within_half_a_kelvin_of_pyrtlib(model, channels, weather):
    air, absorption = column(*weather), tabulate(model, channels)
    liquid_g_m3 = 0.3 * ((COLUMN_M >= 1000) & (COLUMN_M <= 1500))
    # pyrtlib's cloud ends at its last level, and ours halfway to the next: give both 150 g/m2.
    ours_g_m3 = liquid_g_m3 * 150 / (liquid_g_m3 @ thickness_m(COLUMN_M))
    total_np_km = absorption.gas_np_km(air) + absorption.liquid_np_km(air.temperature_k, ours_g_m3)
    humidity = air.vapour_hpa / saturation_hpa(air.temperature_k)
    state = COLUMN_M / 1000, air.pressure_hpa[0], air.temperature_k[0], humidity[0]
    state = [values.astype(float) for values in state]
    peer = TbCloudRTE(*state, np.array(channels), from_sat=False, cloudy=True)
    peer.init_absmdl(model)
    peer.init_cloudy(np.array([[1.0], [1.5]]), 0 * liquid_g_m3, liquid_g_m3)
    expected_k = peer.execute().tbtotal.to_numpy()
    assert brightness_k(air, total_np_km, absorption.frequency_ghz)[0] == pytest.approx(
        expected_k, abs=0.5
    )


def test_the_heights_are_the_instruments_own():
    assert len(HEIGHT_M) == 93
    assert HEIGHT_M[[19, 36, 48, 49, 70, 71, 92]].tolist() == [
        520,
        1200,
        1980,
        2170,
        4550,
        4600,
        1e4,
    ]


def test_pressure_is_that_of_the_standard_atmosphere():
    air = column(288.15, 0, 1013.25)
    assert np.interp([1000, 5000], COLUMN_M, air.pressure_hpa[0]) == pytest.approx(
        [898.7, 540.2], abs=0.1
    )


@pytest.mark.parametrize(("channels", "limit_k"), [(HATPRO_GHZ, 0.3), (OTHER_GHZ, 0.6)])
def test_each_step_is_as_if_it_were_integrated_alone(air, channels, limit_k):
    absorption = tabulate(TEST_MODEL, channels)
    scenes, clouds = simulate(air, absorption, random(len(air))), draw_clouds(air, random(len(air)))
    liquid_np_km = absorption.liquid_np_km(
        air.temperature_k, clouds.liquid_g_m3 * clouds.amount[:, -1:]
    )
    direct_k = brightness_k(air, absorption.gas_np_km(air) + liquid_np_km, absorption.frequency_ghz)
    retrievable = scenes.lwp_g_m2.max(axis=1) < 1000
    assert scenes.lwp_g_m2[retrievable, -1].max() > 200
    assert abs(scenes.tb_k[:, -1] - direct_k)[retrievable].max() < limit_k


def test_training_spans_the_absorption_models_but_never_uses_the_test_one():
    air = column(288, 70, 1000, cases=500)
    blended, test = uncertain_absorption(HATPRO_GHZ, random(500)), tabulate(TEST_MODEL, HATPRO_GHZ)
    blended_k, test_k = (
        brightness_k(air, each.gas_np_km(air), each.frequency_ghz) for each in (blended, test)
    )
    assert TEST_MODEL not in TRAINING_MODELS
    assert np.ptp(blended_k[:, HATPRO_GHZ.index(52.28)]) > 6
    assert ((blended_k.min(axis=0) < test_k[0]) & (test_k[0] < blended_k.max(axis=0))).all()


def test_echoes_follow_humidity_only_loosely(air):
    scenes = simulate(air, tabulate(TEST_MODEL, HATPRO_GHZ), random(len(air)))
    percent = np.array(
        [np.interp(LAYER_HEIGHT_M, HEIGHT_M, row) for row in scenes.relative_humidity_percent]
    )
    echo = scenes.radar_dbz[:, -1] > NO_ECHO_DBZ
    assert 0.3 < echo[percent > 85].mean() < 0.8
    assert 0.01 < echo[percent < 50].mean() < 0.15


def test_scores_are_taken_with_the_stated_errors_and_training_with_worse(air):
    scenes = simulate(air, tabulate(TEST_MODEL, HATPRO_GHZ), random(len(air)))
    stated_k = [0.3] * 7 + [0.7, 0.7, 0.4] + [0.2] * 4
    assert calibration_sd_k(HATPRO_GHZ) == pytest.approx(stated_k)
    kept, field = (each(scenes, HATPRO_GHZ, random(len(air))) for each in (well_kept, in_the_field))
    assert (kept.tb_k - scenes.tb_k).mean(axis=1).std(axis=0) == pytest.approx(stated_k, rel=0.1)
    assert (kept.surface - scenes.surface).std(axis=(0, 1)) == pytest.approx([0.3, 0.5, 3], rel=0.1)
    assert (np.nanstd(field.tb_k - scenes.tb_k, axis=(0, 1)) > 1.5 * np.array(stated_k)).all()
    assert np.isfinite(field.tb_k).any(axis=2).sum(axis=1).min() <= 5


def test_a_housing_warms_the_air_at_the_sensors_and_adds_no_vapour(air):
    scenes = simulate(air, tabulate(TEST_MODEL, HATPRO_GHZ), random(len(air)))
    warm = on_a_housing(scenes, np.float32([4]), random(len(air)))
    assert warm.surface[..., 1] == pytest.approx(scenes.surface[..., 1] + 4)
    before, after = (
        (each.surface[..., 2] * saturation_hpa(each.surface[..., 1]))[:, -1]
        for each in (scenes, warm)
    )
    assert np.isclose(before, after, rtol=1e-4).mean() == pytest.approx(0.7, abs=0.05)


def test_air_moved_up_a_mountain_is_thinner_colder_and_drier(air):
    high = varied(moved(air, air.altitude_m * 0 + 3000, random(len(air))), random(len(air)))
    assert high.surface_pressure_hpa.mean() == pytest.approx(701, abs=10)
    assert 10 < (air.temperature_k - high.temperature_k)[:, 0].mean() < 19
    assert high.iwv_kg_m2.mean() < 0.5 * air.iwv_kg_m2.mean()


def test_the_shipped_demo_day_is_what_the_command_writes(edged_train, tmp_path):
    assert edged_train("simulate", "--out", tmp_path / "day.npz").exit_code == 0
    written = np.load(tmp_path / "day.npz")
    shipped = np.load(files("edged_drivers.simulation") / "demo_day.npz")
    assert set(written) == set(shipped)
    for name in shipped:
        assert np.isclose(written[name], shipped[name], atol=0.02).mean() > 0.999, name
