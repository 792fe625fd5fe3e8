from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.science.channels import ChannelMismatch, require_fit
from edged.science.flags import ChannelFlag, Flag
from edged.science.inputs import on_channels
from edged.science.periods import Periods
from edged.science.screening.radar import on_common_gates, radar_layers, radar_steps
from edged.science.screening.radiometer import RadiometerSettings, radiometer_steps
from edged.science.screening.spikes import spikes
from edged.science.screening.surface import preferred, surface_means
from edged.science.site import Site, sun_position_deg
from edged_drivers.driver import Origin
from edged_drivers.formats.radiometer import rpg
from edged_drivers.samples import Radar, Surface
from edged_drivers.simulation.weather import Scenario
from edged_drivers.transports.files import decode_file
from tests.station import NOON_S, SITE
from tests.support import shared

SAMPLES = Scenario().records("radiometer", NOON_S - 1, NOON_S + 89)  # one step of 18
HOUSEKEEPING = Scenario().records("housekeeping", NOON_S - 1, NOON_S + 89)


def step(samples=SAMPLES, housekeeping=None, site=SITE, **care):
    return radiometer_steps(
        samples, housekeeping, np.array([NOON_S + 90.0]), site, RadiometerSettings(**care)
    )


def changed(block, name, where, value):
    values = getattr(block, name).copy()
    values[where] = value
    return replace(block, **{name: values})


def test_a_step_is_the_mean_of_its_zenith_samples():
    scanning = changed(changed(SAMPLES, "elevation_deg", slice(6), 30), "tb_k", slice(6), 200)
    found = step(scanning)
    assert found.samples[0] == 12
    np.testing.assert_allclose(found.tb_k[0], SAMPLES.tb_k[6:].mean(axis=0), rtol=1e-6)


@given(st.integers(0, 17), st.integers(0, 13), st.integers(1, 4), st.floats(8, 25), st.booleans())
def test_interference_on_a_channel_is_left_out(first, channel, length, size_k, is_up):
    where = (slice(first, first + length), channel)
    spiked = changed(SAMPLES, "tb_k", where, SAMPLES.tb_k[where] + (size_k if is_up else -size_k))
    assert abs(step(spiked).tb_k - step().tb_k).max() < 0.1


@pytest.mark.parametrize("row", [0, 9, 17])
def test_one_sample_that_jumps_on_every_channel_is_left_out(row):
    spiked = changed(SAMPLES, "tb_k", row, SAMPLES.tb_k[row] + 20)
    assert abs(step(spiked).tb_k - step().tb_k).max() < 0.1


def test_the_measured_cloud_at_payerne_is_no_spike():
    path = shared("formats/samples/rpg_hatpro/payerne_2019/C00-V859_190803.BRT")
    _, (day,), _ = decode_file(path, [rpg.BRT], Origin())
    assert abs(np.diff(day.tb_k, axis=0))[np.diff(day.time_s) < 8].max() > 5.8
    assert not spikes(day.tb_k, Periods(day.time_s, 90)).any()


@pytest.mark.parametrize(
    ("value", "reason"),
    [(0, ChannelFlag.TB_BELOW_THRESHOLD), (np.inf, ChannelFlag.TB_ABOVE_THRESHOLD), (np.nan, 0)],
)
def test_an_impossible_channel_is_missing_and_says_why(value, reason):
    found = step(changed(SAMPLES, "tb_k", (slice(None), 2), value))
    assert np.flatnonzero(np.isnan(found.tb_k[0])).tolist() == [2]
    assert found.quality_flag[0].tolist() == [0, 0, ChannelFlag.MISSING_TB | reason] + [0] * 11


def test_a_failed_channel_is_judged_by_its_own_receiver():
    status = changed(HOUSEKEEPING, "temperature_channel_failed", (slice(None), 1), True)
    found = step(housekeeping=status)
    assert np.flatnonzero(np.isnan(found.tb_k[0])).tolist() == [8]
    assert found.quality_flag[0, 8] & ChannelFlag.RECEIVER_SANITY_FAILED
    assert not found.quality_flag_status[0, 8] & ChannelFlag.RECEIVER_SANITY_FAILED
    assert step().quality_flag_status[0, 8] & ChannelFlag.RECEIVER_SANITY_FAILED


def test_rain_sun_and_maintenance_are_flagged():
    assert step().flags[0] == 0
    assert step(changed(SAMPLES, "rain", 3, True)).flags[0] == Flag.RAIN
    assert step(housekeeping=changed(HOUSEKEEPING, "rain", 3, True)).flags[0] == Flag.RAIN
    assert step(site=Site(21.5, 1.5, 0)).flags[0] == Flag.SUN_IN_BEAM
    assert step(site=Site(21.5, 12, 0)).flags[0] == 0
    assert step(maintenance_s=((NOON_S + 80, np.inf),)).flags[0] == Flag.MAINTENANCE
    assert step(maintenance_s=((0, NOON_S),)).flags[0] == 0


def test_the_sun_stands_where_the_almanac_has_it():
    elevation, azimuth = sun_position_deg(Site(46.8, 6.94, 0), np.array([1_564_833_600.0]))
    assert (elevation[0], azimuth[0]) == pytest.approx((60.36, 190.43), abs=0.02)


def test_the_engineer_can_exclude_a_channel_and_give_dated_offsets():
    offsets = ((NOON_S + 900, 22.24, 9.0), (NOON_S - 900, 22.24, 1.5), (0, 22.24, 4.0))
    difference_k = step(excluded_ghz=(26.24,), offsets=offsets).tb_k[0] - step().tb_k[0]
    np.testing.assert_allclose(difference_k, [1.5, 0, 0, 0, np.nan] + [0] * 9, atol=1e-4)


def test_channels_are_matched_by_frequency():
    wanted_ghz = np.array([58.0, 22.235, 89.0])
    np.testing.assert_array_equal(
        on_channels(SAMPLES, wanted_ghz).tb_k[:, :2], SAMPLES.tb_k[:, [13, 0]]
    )
    assert np.isnan(on_channels(SAMPLES, wanted_ghz).tb_k[:, 2]).all()
    with pytest.raises(ChannelMismatch, match=r"22\.24, 23\.04.*89, 183"):
        require_fit(SAMPLES.frequency_ghz, np.array([89.0, 183.0]))


def radar(*profiles):
    """Each profile is a list of (from m, to m, dBZ); the radar reaches 8 km."""
    height_m = np.arange(0.0, 8000, 30)
    dbz = np.full((len(profiles), len(height_m)), -np.inf, np.float32)
    for row, echoes in enumerate(profiles):
        for low_m, high_m, value in echoes:
            dbz[row, (height_m >= low_m) & (height_m < high_m)] = value
    time_s = NOON_S + np.arange(len(profiles), dtype=float)
    return radar_steps(
        on_common_gates(Radar(time_s=time_s, height_m=height_m, reflectivity_dbz=dbz))
    )


def test_radar_layers_are_linear_means_and_tell_no_echo_from_no_radar():
    layers = radar_layers(radar([(2000, 3000, 0)], []).reflectivity_dbz)[0]
    assert layers[10] == pytest.approx(-3.01, abs=0.01)
    assert layers[0] == layers[20] == -41
    assert np.isnan(layers[35:]).all()
    assert len(radar([(0, 9000, np.nan)])) == 0


@pytest.mark.parametrize(
    ("echo", "flags"),
    [
        ((0, 140, 40), 0),
        ((0, 1500, -15), 0),
        ((0, 3000, 20), Flag.RADAR_PRECIPITATION),
        ((900, 3000, 20), Flag.STRONG_ECHO_ALOFT),
    ],
)
def test_only_precipitation_at_the_ground_blocks(echo, flags):
    assert radar([echo]).flags[0] == flags


def test_surface_means_skip_error_codes_and_average_directions_as_vectors():
    records = Surface.of(
        [0, 30, 60],
        pressure_hpa=[1000, -999, 1002],
        wind_direction_deg=[350, 30, np.nan],
        rain_mm=[0.4, 9999, 0.6],
    )
    means = surface_means(records, Periods(records.time_s, 90))
    assert (means.pressure_hpa[0], means.wind_direction_deg[0]) == pytest.approx(
        (1001, 10), abs=1e-3
    )
    assert means.rain_mm[0] == pytest.approx(1)


def test_the_next_sensor_takes_over_quantity_by_quantity():
    first = Surface.of([90, 180], temperature_k=[280, np.nan])
    second = Surface.of([90, 180, 270], temperature_k=[1, 2, 3], pressure_hpa=[4, 5, 6])
    merged = preferred([first, second], np.array([90.0, 180, 270]))
    assert (merged.temperature_k.tolist(), merged.pressure_hpa.tolist()) == ([280, 2, 3], [4, 5, 6])
