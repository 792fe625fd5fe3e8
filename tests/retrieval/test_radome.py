"""Water on the radome, the rain sensor and the liquid offset, on the made-up radiometer."""

import numpy as np
import pytest

from edged.science.flags import Flag
from tests.retrieval.toy_messages import HOUR, flagged, published, rows, unusable
from tests.toy_radiometer import steps


@pytest.mark.parametrize("flag", [Flag.RAIN, Flag.RADAR_PRECIPITATION])
def test_the_radome_is_wet_until_the_spectrum_shows_it_dry(flag):
    block = steps(2 * HOUR)
    block.flags[20:25] = flag
    block.tb_k[20:50] += 0.02 * (288 - block.tb_k[20:50])
    found = published(block, "column")
    assert flagged(found, "rain") == rows((20, 25))
    assert flagged(found, "wet_radome")[0] == 25
    assert unusable(found) in (rows((20, 52)), rows((20, 53)))


def test_a_film_that_looks_like_cloud_is_waited_out_while_it_thins():
    lwp_g_m2 = np.concatenate([np.zeros(20), np.linspace(400, 0, 21), np.zeros(10)])
    block = steps(51, lwp_g_m2=lwp_g_m2)
    block.flags[20] = Flag.RAIN
    assert unusable(published(block, "column")) == rows((20, 43))


def test_after_rain_still_liquid_is_a_film_and_changing_liquid_is_cloud():
    still, changing = (
        steps(HOUR, lwp_g_m2=200),
        steps(HOUR, lwp_g_m2=200 + 20 * (np.arange(HOUR) % 6)),
    )
    still.flags[0] = changing.flags[0] = Flag.RAIN
    assert unusable(published(still, "column")) == rows((0, HOUR))
    assert unusable(published(changing, "column")) == rows((0, 11))


def test_wet_snow_that_lies_still_for_hours_is_no_cloud():
    block = steps(6 * HOUR, lwp_g_m2=np.repeat([200, 0], [5 * HOUR, HOUR]))
    block.flags[0] = Flag.RAIN
    assert unusable(published(block, "column")) == rows((0, 5 * HOUR))


def test_thinning_cloud_that_the_radar_sees_holds_values_back_for_half_an_hour():
    block = steps(HOUR, lwp_g_m2=np.linspace(600, 100, HOUR))
    block.flags[0] = Flag.RAIN
    assert unusable(published(block, "column")) == rows((0, HOUR))
    block.radar_dbz[:, 4] = -20
    assert unusable(published(block, "column")) == rows((0, 23))


def test_a_channel_that_fails_in_the_rain_does_not_keep_the_radome_wet():
    block = steps(3 * HOUR)
    block.flags[10] = Flag.RAIN
    block.tb_k[10:, 3] += 15
    assert published(block)[-1]["quality"] == {"usable": True, "flags": ["channel_excluded"]}


def test_a_stuck_rain_sensor_is_reported_and_then_believed_only_under_thick_cloud():
    lwp_g_m2 = np.zeros(5 * HOUR)
    lwp_g_m2[4 * HOUR] = 600
    block = steps(5 * HOUR, lwp_g_m2=lwp_g_m2)
    block.flags[:-5] = Flag.RAIN
    found = published(block, "column")
    assert flagged(found, "rain_sensor_stuck") == rows((3 * HOUR - 1, 5 * HOUR - 5))
    assert flagged(found, "rain") == [*range(3 * HOUR - 1), 4 * HOUR]
    assert found[3 * HOUR + 10]["quality"] == {"usable": True, "flags": ["rain_sensor_stuck"]}


def test_an_instrument_s_lasting_errors_do_not_keep_its_radome_wet():
    block = steps(4 * HOUR)
    block.tb_k[:, 3] += 2
    block.flags[2] = Flag.RAIN
    assert unusable(published(block, "column")) == [2, 3, 4]
    block.flags[:] = Flag.RAIN
    assert unusable(published(block, "column")) == rows((0, 3 * HOUR + 1))


def test_long_rain_is_not_a_stuck_sensor():
    block = steps(6 * HOUR, lwp_g_m2=300)
    block.flags[:] = Flag.RAIN
    assert flagged(published(block), "rain") == rows((0, 6 * HOUR))


def test_the_clear_sky_offset_is_learnt_and_held_through_cloud():
    cloud_g_m2 = np.concatenate([np.zeros(HOUR), 20 + 15 * np.sin(np.arange(HOUR))])
    found = published(steps(2 * HOUR, lwp_g_m2=cloud_g_m2 + 25), "column")
    assert found[0]["lwp_g_m2"] == pytest.approx(25, abs=2)
    assert [message["lwp_g_m2"] for message in found[15:]] == pytest.approx(cloud_g_m2[15:], abs=3)


def test_the_offset_is_learnt_afresh_when_a_channel_s_correction_changes():
    block = steps(HOUR, lwp_g_m2=np.repeat([-30, -5], 20))
    block.tb_offset_k[:] = np.repeat([0, 1], 20)[:, None]
    assert published(block, "column")[20]["lwp_g_m2"] == pytest.approx(0, abs=3)


def test_a_negative_offset_is_taken_off_from_the_first_step():
    found = published(steps(20, lwp_g_m2=-30), "column")
    assert [message["lwp_g_m2"] for message in found] == pytest.approx([0] * 20, abs=3)


def test_still_cloud_that_the_radar_sees_is_no_offset():
    block = steps(HOUR, lwp_g_m2=40)
    block.radar_dbz[:] = -41
    block.radar_dbz[:, 3] = -30
    assert published(block, "column")[-1]["lwp_g_m2"] == pytest.approx(40, abs=2)
