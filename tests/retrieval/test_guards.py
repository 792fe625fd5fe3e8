"""The guards and windows, on a made-up radiometer whose models are exact."""

import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.models.runner import ModelError
from edged.retrieval.retrieval import RetrievalState
from edged.science.flags import Flag
from edged.science.guards import CheckedSteps
from edged.store.packing import pack, unpack
from tests import toy_radiometer
from tests.retrieval.toy_messages import (
    HOUR,
    flagged,
    humidity,
    published,
    rows,
    scanning,
    unusable,
)
from tests.toy_radiometer import GHZ, SITE, SLOPES, emptied, retrieved, steps


def test_fair_weather_has_values_from_the_sixth_step():
    found = published(steps(30))
    assert unusable(found) == flagged(found, "too_few_samples") == rows((0, 5))
    assert found[0]["relative_humidity_percent"] is None
    assert found[-1]["quality"] == {"usable": True, "flags": []}
    assert found[-1]["inputs"] == ["radiometer", "surface"]
    assert found[-1]["excluded_channels_ghz"] == found[-1]["excluded_surface"] == []
    assert humidity(found[-1]) == pytest.approx(60, abs=0.2)
    # Saturated air at 288 K holds 12.7 g/m3.
    assert found[-1]["absolute_humidity_g_m3"][0] == pytest.approx(0.6 * 12.7, abs=0.05)


def test_an_empty_step_has_a_profile_but_no_column():
    block = emptied(steps(30), np.arange(30) % 3 == 2)
    assert published(block)[-1]["quality"] == {"usable": True, "flags": []}
    assert len(published(block, "column")) == 20


def test_values_end_when_the_window_runs_dry():
    assert unusable(published(emptied(steps(39), np.arange(39) >= 20))) == rows((0, 5), (34, 39))


@pytest.mark.parametrize("flag", [Flag.SUN_IN_BEAM, Flag.MAINTENANCE])
def test_a_spoiled_step_costs_only_itself(flag):
    block = steps(30)
    block.flags[20] = flag
    block.tb_k[20] += 80
    found = published(block)
    assert unusable(found) == [*range(5), 20]
    assert flagged(found, flag.name.lower()) == [20]
    assert humidity(found[21]) == pytest.approx(60, abs=0.2)


def test_an_empty_step_during_rain_has_no_values():
    block = emptied(steps(22), np.arange(22) == 21)
    block.flags[20] = Flag.RAIN
    assert published(block)[21]["quality"] == {"usable": False, "flags": ["rain"]}


@pytest.mark.parametrize("channel", range(len(GHZ)))
@pytest.mark.parametrize("error_k", [-15, 15, 150])
def test_a_channel_that_is_off_is_named_and_left_out(channel, error_k):
    block = steps(20)
    block.tb_k[10:, channel] += error_k
    found = published(block)
    assert flagged(found, "channel_excluded") == rows((10, 20))
    assert found[-1]["excluded_channels_ghz"] == [GHZ[channel]]
    assert humidity(found[-1]) == pytest.approx(60, abs=0.3)


def test_the_spectral_test_sets_its_bits_and_leaves_the_measurement():
    block = emptied(steps(3), np.array([False, False, True]))
    block.tb_k[1, 4] += 15
    checked, _ = retrieved(block, toy_radiometer.models(), SITE)
    assert np.argwhere(checked.quality_flag).tolist() == [[1, 4]]
    assert checked.quality_flag[1, 4] == 8
    assert checked.quality_flag_status[:, 0].tolist() == [128, 128, 136]
    assert checked.residual_k[1, 4] == pytest.approx(15, abs=0.2)
    np.testing.assert_array_equal(checked.tb_k, block.tb_k)


def test_two_bad_channels_are_left_out_but_a_bad_receiver_gives_no_values():
    block = steps(20)
    block.tb_k[:, [1, 8]] += 15
    assert published(block)[-1]["excluded_channels_ghz"] == [23.0, 54.0]
    block.tb_k[:, 6:] += [9, -9, 20, -9, 30, -20]
    last = published(block)[-1]
    assert "inconsistent_spectrum" in last["quality"]["flags"]
    assert last["relative_humidity_percent"] is None


def test_missing_channels_are_named_and_too_many_give_no_values():
    block = steps(20)
    block.tb_k[:, :3] = np.nan
    assert published(block)[-1]["quality"] == {"usable": True, "flags": ["channel_excluded"]}
    block.tb_k[:, 3] = np.nan
    assert flagged(published(block), "missing_input") == unusable(published(block)) == rows((0, 20))


def test_a_stuck_channel_is_left_out():
    block = steps(30)
    block.tb_k[10:, 2] = block.tb_k[10, 2]
    assert flagged(published(block), "channel_excluded") == rows((20, 30))


@pytest.mark.parametrize("noise_k", [0.0, np.nan])
def test_a_frozen_signal_gives_no_values(noise_k):
    block = steps(30)
    block.tb_k[20:25], block.tb_sd_k[20:25] = block.tb_k[19], noise_k
    found = published(block)
    assert flagged(found, "frozen_signal") == unusable(found)[5:] == rows((20, 25))


@pytest.mark.parametrize(
    ("field", "value", "name"),
    [
        ("pressure_hpa", np.nan, "pressure"),
        ("pressure_hpa", 850, "pressure"),
        ("pressure_hpa", 1060, "pressure"),
        ("temperature_k", 233, "temperature"),
        ("temperature_k", 305, "temperature"),
        ("relative_humidity_percent", 0, "relative_humidity"),
    ],
)
def test_a_bad_surface_value_is_named_and_left_out(field, value, name):
    block = steps(20)
    getattr(block, field)[:] = value
    last = published(block)[-1]
    assert last["quality"] == {"usable": True, "flags": ["surface_excluded"]}
    assert last["excluded_surface"] == [name]


@pytest.mark.parametrize(
    ("field", "errors", "name"),
    [
        ("relative_humidity_percent", (-55, -55, -45), "relative_humidity"),
        ("temperature_k", (8.5, 8.5, 7), "temperature"),
        ("temperature_k", (-6.5, -6.5, -5), "temperature"),
        ("pressure_hpa", (-35, -35, -25), "pressure"),
    ],
)
def test_evidence_against_a_sensor_adds_up_until_it_is_mended(field, errors, name):
    block = steps(2 * HOUR)
    getattr(block, field)[:60] += np.tile(errors, 20)
    found = published(block, "column")
    assert set(flagged(found, "surface_excluded")) - set(range(13)) == set(range(13, 69))
    assert found[50]["excluded_surface"] == [name]
    assert unusable(found) == []


def test_a_thermometer_that_is_warm_from_its_housing_is_kept():
    block = steps(2 * HOUR)
    block.temperature_k[:] += 5
    assert flagged(published(block), "surface_excluded") == []


def test_a_channel_that_hovers_at_its_limit_stays_out_until_it_is_mended():
    block = steps(2 * HOUR)
    block.tb_k[:60, 3] += np.tile([6, 4], 30)
    found = published(block, "column")
    assert flagged(found, "channel_excluded") == [0, 2, 4, 6, *range(8, 69)]
    assert found[41]["lwp_g_m2"] == pytest.approx(0, abs=3)


def test_a_vapour_channel_that_stays_just_within_its_limit_is_left_out():
    block = steps(HOUR)
    block.tb_k[:, 0] -= 4.6
    found = published(block, "column")
    assert unusable(found) == []
    assert set(range(12, HOUR)) <= set(flagged(found, "channel_excluded")) != set(range(HOUR))
    assert found[-1]["excluded_channels_ghz"] == [22.0]
    assert found[-1]["iwv_kg_m2"] == pytest.approx(20, abs=0.1)


def test_one_channel_outside_the_model_s_range_is_left_out():
    block = steps(20, iwv_kg_m2=-2)  # 7 K in the first channel, whose range ends at 5
    block.tb_k[:, 0] -= 2.5
    last = published(block, "column")[-1]
    assert last["quality"] == {"usable": True, "flags": ["channel_excluded"]}
    assert last["excluded_channels_ghz"] == [22.0]


def test_a_zenith_view_every_five_minutes_is_enough_even_if_one_is_lost():
    block = scanning(steps(2 * HOUR))
    block.flags[np.flatnonzero(block.samples)[10]] = Flag.SUN_IN_BEAM
    found = published(block)
    assert unusable(found) == rows((0, 11), (34, 37))
    assert flagged(found, "surface_excluded") == []
    assert found[-1]["inputs"] == ["radiometer", "surface"]


def test_a_stuck_rain_sensor_is_found_as_soon_with_few_zenith_views():
    block = scanning(steps(4 * HOUR))
    block.flags[:] = Flag.RAIN
    assert flagged(published(block), "rain_sensor_stuck")[0] == pytest.approx(3 * HOUR, abs=4)


def test_a_radiometer_without_a_column_dries_after_half_an_hour():
    models, block = toy_radiometer.models(), steps(HOUR, lwp_g_m2=100)
    models["spectrum"].manifest["products"] = []
    block.flags[0] = Flag.RAIN
    checked, results = retrieved(block, models, SITE)
    assert "column" not in results
    assert np.flatnonzero(checked.findings & Flag.WET_RADOME).tolist() == rows((1, 21))


def test_a_slow_logger_is_no_missing_sensor():
    block = steps(30)
    block.temperature_k[np.arange(30) % 7 > 0] = np.nan
    assert flagged(published(block), "surface_excluded") == []


def test_a_stuck_hygrometer_is_left_out_but_lasting_saturation_is_not():
    block = steps(4 * HOUR)
    block.relative_humidity_percent[:] = 61
    assert flagged(published(block), "surface_excluded") == rows((3 * HOUR, 4 * HOUR))
    block.relative_humidity_percent[:] = 100
    assert flagged(published(block), "surface_excluded") == []


def test_heavy_cloud_is_masked():
    lwp_g_m2 = np.repeat([900, 1100, 900], 10)
    for product in ("column", "humidity_profile"):
        assert flagged(published(steps(30, lwp_g_m2=lwp_g_m2), product), "heavy_cloud") == rows(
            (10, 20)
        )


def test_weather_or_a_site_outside_the_training_gives_no_values():
    for found in (
        published(steps(20, temperature_k=320)),
        published(steps(20), site=replace(SITE, latitude=-30)),
        published(steps(20), "column", site=replace(SITE, latitude=-30)),
    ):
        assert unusable(found) == flagged(found, "outside_model_range") == rows((0, 20))


@pytest.mark.parametrize(
    ("broken", "column", "profile"),
    [
        ("profile", (True, []), (False, ["model_failed"])),
        (
            "spectrum",
            (False, ["model_failed", "spectrum_not_checked"]),
            (True, ["spectrum_not_checked"]),
        ),
    ],
)
def test_a_failed_model_costs_only_what_depends_on_it(broken, column, profile, caplog):
    def fail(**_inputs):
        raise ModelError("the graph failed")

    models = toy_radiometer.models()
    models[broken].run = fail
    with caplog.at_level(logging.ERROR):
        for product, expected in (("column", column), ("stability", profile)):
            assert tuple(published(steps(20), product, models)[-1]["quality"].values()) == expected
    assert "the graph failed" in caplog.text


def _spoil(block, fault, span):
    match fault:
        case "rain":
            block.flags[span] |= Flag.RAIN
        case "film":
            block.tb_k[span] += 0.02 * (288 - block.tb_k[span])
        case "channel":
            block.tb_k[span, 3] += 15
        case "stuck":
            block.tb_k[span, 7], block.temperature_k[span] = 150, 288
        case "frozen":
            block.tb_k[span] = block.tb_k[span.start]
        case "dew":
            block.tb_k[span] += 200 * SLOPES[:-3, 1]
        case "cloud":
            block.tb_k[span] += np.outer(150 + 50 * (-1) ** np.arange(180), SLOPES[:-3, 1])[span]
        case "warm_sky":
            block.infrared_k[span] = np.linspace(279, 282, 180)[span]
        case "thermometer":
            block.temperature_k[span] += 9
        case "empty":
            block.tb_k[span], block.samples[span] = np.nan, 0
        case "silence":
            block.time_s[span.start :] += 90 * (span.stop - span.start)


FAULTS = st.sampled_from(
    [
        "rain",
        "film",
        "channel",
        "stuck",
        "frozen",
        "empty",
        "silence",
        "dew",
        "cloud",
        "warm_sky",
        "thermometer",
    ]
)
ROW = st.integers(0, 179)


@given(st.lists(st.tuples(FAULTS, ROW, st.integers(1, 150)), max_size=5), st.sets(ROW, max_size=8))
def test_any_split_into_calls_gives_the_same_results(faults, cuts):
    block = steps(180, lwp_g_m2=20, iwv_kg_m2=np.linspace(15, 30, 180))
    block.infrared_k[:] = 220
    for fault, first, length in faults:
        _spoil(block, fault, slice(first, first + length))
    models = toy_radiometer.models()
    whole_steps, whole = retrieved(block, models, SITE)

    done, parts, state = [], [], RetrievalState()
    for first, end in pairwise(sorted({0, *cuts, *(cut + 1 for cut in cuts), 180})):
        checked, results = retrieved(block[first:end], models, SITE, state)
        done.append(checked)
        parts.append(results)
        state = unpack(RetrievalState, pack(state))
    assert pack(CheckedSteps.join(done)) == pack(whole_steps)
    for product, expected in whole.items():
        pieces = [results[product] for results in parts if product in results]
        for name in ("time_s", "usable", "flags", "inputs"):
            found = np.concatenate([getattr(piece, name) for piece in pieces])
            np.testing.assert_array_equal(found, getattr(expected, name))
        for name, values in expected.values.items():
            np.testing.assert_array_equal(np.concatenate([p.values[name] for p in pieces]), values)
