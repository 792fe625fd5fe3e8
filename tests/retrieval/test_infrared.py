"""The infrared thermometer and the radar as witnesses of cloud, on the made-up radiometer."""

import numpy as np
import pytest

from edged.models.library import RadiometerModels
from edged.products.column import compute
from edged.retrieval.faults import lasting_faults
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science.flags import Flag
from edged.science.infrared import cloud_base
from edged.science.screening.infrared import on_one_wavelength
from edged_drivers.samples import Infrared
from tests import toy_radiometer
from tests.retrieval.toy_messages import HOUR, flagged, published, rows, scanning, unusable
from tests.toy_radiometer import HEIGHT_M, SITE, retrieved, steps

CLEAR_K, CLOUD_K = 220, 278


def sky(lwp_g_m2, infrared_k, count=None):
    block = steps(count or len(lwp_g_m2), lwp_g_m2=lwp_g_m2)
    block.infrared_k[:] = infrared_k + np.random.default_rng(2).normal(0, 0.1, len(block))
    return block


def cloud_g_m2(count):
    return 300 + 60 * (-1) ** np.arange(count)


def problems(block):
    state = RetrievalState()
    retrieved(block, toy_radiometer.models(), SITE, state)
    return {problem.code: problem.text for problem in lasting_faults(state, ())}


def test_liquid_under_a_cold_sky_is_dew_until_it_has_gone():
    block = sky(np.repeat([0, 300, 0], [10, 60, 10]), CLEAR_K)
    for product in ("column", "humidity_profile"):
        assert flagged(published(block, product), "wet_radome") == rows((10, 70))
    assert published(block, "column")[-1]["lwp_g_m2"] == pytest.approx(0, abs=3)
    assert list(problems(block[:70])) == ["radome_wet"]
    assert problems(block) == {}


def test_cloud_hides_dew_but_does_not_dry_it():
    block = sky(np.r_[[200] * 10, 200 + cloud_g_m2(100)], np.repeat([CLEAR_K, CLOUD_K], [10, 100]))
    assert unusable(published(block, "column")) == rows((0, 10 + 2 * HOUR))


def test_single_samples_must_agree_three_times():
    block = scanning(sky(np.repeat([0, 300, 0, 300], [20, 4, 16, 40]), CLEAR_K))
    found = published(block, "column")
    assert unusable(found) == rows((14, len(found)))


def test_supercooled_cloud_is_no_dew():
    assert unusable(published(sky(100, 255, 20), "column")) == []


def test_much_liquid_without_an_echo_is_dew_but_thin_cloud_may_escape_the_radar():
    block = steps(30, lwp_g_m2=np.repeat([120, 300, 0], 10))
    assert unusable(published(block, "column")) == []
    block.radar_dbz[:] = -41
    assert unusable(published(block, "column")) == rows((10, 20))


def test_a_blind_radar_is_named_and_costs_no_data():
    block = steps(2 * HOUR, lwp_g_m2=cloud_g_m2(2 * HOUR))
    block.radar_dbz[:] = -41
    assert unusable(published(block, "column")) == [0, 1]
    assert "radar" not in published(block)[-1]["inputs"]
    assert list(problems(block)) == ["radar_not_believed"]
    block.radar_dbz[-1, 4] = -20
    assert "radar" in published(block)[-1]["inputs"]


@pytest.mark.parametrize(
    ("infrared_k", "lwp_g_m2", "reason"),
    [
        (124, 200, "reads 124 K"),
        (330, 200, "reads 330 K"),
        (CLEAR_K, cloud_g_m2(5 * HOUR), "does not see the cloud"),
        (285, 0, "dirty"),
    ],
)
def test_a_bad_thermometer_is_named_and_costs_no_data(infrared_k, lwp_g_m2, reason):
    block = sky(lwp_g_m2, infrared_k, 5 * HOUR)
    block.tb_sd_k[:] = 1 if reason.endswith("cloud") else 0.1
    found = published(block, "column")
    assert unusable(found) == []
    assert found[-1]["quality"]["flags"] == ["infrared_excluded"]
    assert found[-1]["cloud_base_m"] is None
    assert "infrared" not in found[-1]["inputs"]
    assert published(block)[-1]["quality"]["flags"] == []
    assert reason in problems(block)["infrared_not_believed"]


@pytest.mark.parametrize(("infrared_k", "reason"), [(260, "stuck"), (np.nan, "no readings")])
def test_a_thermometer_that_stops_is_named_until_it_goes_on(infrared_k, reason):
    block = sky(0, CLEAR_K, 3 * HOUR)
    block.infrared_k[10:-1] = infrared_k
    assert reason in problems(block[:-1])["infrared_not_believed"]
    assert problems(block) == {}


def test_a_sky_that_stays_cool_in_pouring_rain_is_not_believed_until_it_jumps():
    block = sky(np.repeat([2000, 200], [5, 25]), np.repeat([268, 280], [20, 10]))
    block.flags[:5] = Flag.RAIN
    assert flagged(published(block, "column"), "infrared_excluded") == rows((2, 20))


def test_a_clear_sky_may_hold_a_thermometer_at_the_end_of_its_range():
    block = steps(3 * HOUR)
    block.infrared_k[:] = 223.65
    assert published(block, "column")[-1]["inputs"] == ["radiometer", "surface", "infrared"]


def test_a_blind_thermometer_is_believed_once_it_sees_cloud():
    block = sky(cloud_g_m2(30), np.repeat([CLEAR_K, CLOUD_K], [20, 10]))
    assert flagged(published(block, "column"), "infrared_excluded") == rows((4, 20))


def test_of_two_thermometers_the_working_one_is_used():
    block = Infrared(
        time_s=np.arange(3.0),
        wavelength_um=np.array([12.0, 11.1]),
        sky_temperature_k=np.array([[250, 240], [250, 124], [np.nan, 124]], np.float32),
    )
    assert on_one_wavelength(block).sky_temperature_k[:, 0].tolist() == [240, 250, 124]


def test_a_cold_sky_gives_the_offset_however_noisy_the_path():
    noisy_g_m2 = 30 + 8 * (-1) ** np.arange(HOUR)
    last = published(sky(noisy_g_m2, CLEAR_K), "column")[-1]
    assert last["lwp_offset_g_m2"] == pytest.approx(30, abs=1)


def test_still_stratus_that_the_infrared_sees_is_no_offset():
    assert published(sky(40, 282, HOUR), "column")[-1]["lwp_g_m2"] == pytest.approx(40, abs=2)


def test_a_large_offset_is_no_dew_in_dry_air_or_after_sixteen_hours():
    block = sky(90, CLEAR_K, 17 * HOUR)
    assert unusable(published(block, "column")) == rows((0, 16 * HOUR))
    block.relative_humidity_percent[:] -= 20
    assert unusable(published(block[:HOUR], "column")) == []


def test_the_cloud_base_is_where_the_air_has_the_cloud_s_temperature():
    block = sky(np.repeat([0, 200], 10), np.repeat([CLEAR_K, CLOUD_K], 10))
    found = published(block, "column")
    assert found[9]["cloud_base_m"] is found[10]["cloud_base_m"] is None  # clear, then its edge
    # The air cools by 6.5 K/km from 288 K, and the vapour under the cloud adds about 0.5 K.
    assert found[-1]["cloud_base_m"] == pytest.approx(1620, abs=80)
    assert found[-1]["cloud_base_sd_m"] == pytest.approx(np.hypot(2, 1) / 0.0065, rel=0.15)
    assert found[-1]["cloud_base_temperature_k"] == pytest.approx(277.5, abs=0.4)
    block.infrared_sd_k[-1] = 12
    assert published(block, "column")[-1]["cloud_base_m"] is None


def test_an_inversion_with_two_fitting_heights_is_decided_by_humidity_or_widens_the_deviation():
    ones = np.ones((3, len(HEIGHT_M)))
    percent = [50 + 50 * (HEIGHT_M < 300), 50 + 50 * (HEIGHT_M > 1500), 80 * ones[0]]
    profile = {
        "temperature_k": ones * np.interp(HEIGHT_M, [0, 500, 10_000], [270, 282, 220]),
        "temperature_sd_k": ones,
        "relative_humidity_percent": np.array(percent),
        "relative_humidity_sd_percent": 5 * ones,
    }
    found = cloud_base(np.full(3, 270.0), np.zeros(3), HEIGHT_M, profile)
    fog_m, high_m, _ = found["cloud_base_m"]
    assert fog_m < 1000 < 2000 < high_m
    assert found["cloud_base_sd_m"][2] > 600
    assert np.isnan(
        cloud_base(np.full(3, 300.0), np.zeros(3), HEIGHT_M, profile)["cloud_base_m"]
    ).all()


def test_a_profile_that_raises_costs_the_column_only_its_cloud_base():
    models = toy_radiometer.models()
    models["profile"].run = None
    block, pair = sky(200, CLOUD_K, 10), RadiometerModels(**models)
    found = compute(retrieve(RetrievalState(), block, pair, Surroundings(SITE)))
    assert found.usable.all()
    assert found.values["lwp_g_m2"] == pytest.approx(200, abs=3)
    assert np.isnan(found.values["cloud_base_m"]).all()


def test_observations_keep_their_values_in_rain():
    block = sky(0, CLOUD_K, 3)
    block.tb_k[:, 3] += 2
    block.flags[2] = Flag.RAIN
    dry, _, wet = published(block, "observations")
    assert dry["residual_k"][3] == pytest.approx(2, abs=0.2)
    assert wet["quality"] == {"usable": True, "flags": ["rain"]}
    assert wet["inputs"] == ["radiometer", "surface", "infrared"]
    assert wet["brightness_temperature_k"] == pytest.approx(block.tb_k[2], abs=0.006)
    assert wet["temperature_k"] == pytest.approx(288, abs=0.2)
    assert wet["infrared_k"] == pytest.approx(CLOUD_K, abs=0.4)
    assert wet["residual_k"] == [None] * len(wet["frequency_ghz"])
