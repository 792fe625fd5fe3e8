"""The shipped models and the guards on measured data. No test here rests on exact weights."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import payerne_vendor as vendor
from benchmarks.guards import Day
from benchmarks.payerne_vendor import Replay, usable, values
from edged.models.library import Library
from edged.replay.replay import read_steps
from edged.retrieval.retrieval import RetrievalState
from edged.science.flags import Flag
from edged.science.guards import SPOILING
from edged.science.guards.radome import has_dew
from edged.science.inputs import on_channels, steps_of
from edged.science.scores import score
from edged.science.screening.radar import on_common_gates, radar_layers, radar_steps
from edged.science.site import Site
from edged.science.steps import NO_ECHO_DBZ, RADAR_LAYER_M, Steps
from edged_drivers.driver import Origin
from edged_drivers.formats.radar import kazr
from tests import toy_radiometer
from tests.support import shared
from tests.toy_radiometer import retrieved

SAMPLES = "formats/samples"
PAYERNE = "formats/samples/rpg_hatpro/payerne_2019"
PAYERNE_SITE = Site(46.813, 6.943, 491)
KAZR = "formats/samples/arm_kazr/sgp_2019/sgpkazrgeC1.a1.20190529.000002.cdf"


@pytest.fixture(scope="module")
def models():
    return {name: Library(PAYERNE_SITE).get(name) for name in ("spectrum", "profile")}


@pytest.fixture(scope="module")
def payerne():
    return Replay(shared(PAYERNE))


@pytest.fixture(scope="module")
def morning(models):
    """Payerne from 07:30 to 11:15, under a clear sky."""
    frequency_ghz = np.array(models["profile"].manifest["frequency_ghz"])
    return Steps.join(list(read_steps([shared(PAYERNE)], PAYERNE_SITE, frequency_ghz)))[300:450]


def test_payerne_raises_hardly_an_alarm(payerne):
    for product in ("humidity_profile", "column"):
        found = payerne.fair(product)
        assert len(usable(found)) >= 0.98 * len(found) > 650
        # This instrument's calibration is indeed off.
        flags = [set(message["quality"]["flags"]) - {"channel_biased"} for message in found]
        assert np.mean(list(map(bool, flags))) < 0.02


def test_payerne_s_heavy_cloud_is_masked(payerne):
    heavy = [m for m in payerne.of("column") if "heavy_cloud" in m["quality"]["flags"]]
    assert heavy
    assert all("05:10" < message["time"][11:] < "05:45" for message in heavy)


def test_payerne_s_column_is_near_the_vendor_s(payerne):
    columns = usable(payerne.fair("column"))
    vapour = vendor.column_beside_vendor(shared(PAYERNE), columns, "iwv_kg_m2", "IWV")
    assert score(*vapour).rmse < 1.0
    afternoon = [message for message in columns if message["time"][11:] > "06:10"]
    assert np.abs(values(afternoon, "lwp_g_m2")).max() < 20


def test_payerne_s_products_are_physical_and_agree(payerne):
    humidity, temperature, stability = (
        usable(payerne.fair(name))
        for name in ("humidity_profile", "temperature_profile", "stability")
    )
    height_m, kelvin = np.array(humidity[0]["height_m"]), values(temperature, "temperature_k")
    assert (np.diff(kelvin[:, height_m > 1000][:, ::4]) < 0).all()
    column = np.trapezoid(values(humidity, "absolute_humidity_g_m3"), height_m) / 1000
    assert column.mean() == pytest.approx(
        values(usable(payerne.fair("column")), "iwv_kg_m2").mean(), abs=1
    )
    freezing_k = list(
        map(np.interp, values(stability, "freezing_level_m"), [height_m] * len(kelvin), kelvin)
    )
    assert freezing_k == pytest.approx([273.15] * len(kelvin), abs=0.3)
    _, ours, theirs, _ = vendor.profiles_beside_vendor(shared(PAYERNE), payerne)[
        "relative_humidity_percent"
    ]
    assert score(ours, theirs).rmse < 12


def test_a_second_instrument_passes():
    juelich = Replay(shared("formats/samples/rpg_hatpro/juelich_2023"), "50.909,6.413,111")
    assert {tuple(message["quality"]["flags"]) for message in juelich.of("column")} == {()}
    assert len(usable(juelich.of("humidity_profile"))) > 10


# 51.26 to 53.86 GHz are left aside: the instrument's own errors there partly cancel 15 K.
@pytest.mark.parametrize("channel", [*range(7), *range(10, 14)])
@pytest.mark.parametrize("error_k", [-15, 15])
def test_a_fault_planted_in_a_real_spectrum_is_named(morning, models, channel, error_k):
    tb_k = morning.tb_k[:20] + np.float32(error_k) * (np.arange(14) == channel)
    _, results = retrieved(replace(morning[:20], tb_k=tb_k), models, PAYERNE_SITE)
    named = results["column"].values["excluded_channels_ghz"]
    assert results["column"].usable.all()
    assert (np.nansum(named, axis=1) == morning.frequency_ghz[channel]).all()


def test_saturation_under_a_dry_sky_is_believed_only_in_an_inversion(morning, models):
    saturated = replace(morning, relative_humidity_percent=np.full(len(morning), 100, np.float32))
    checked, _ = retrieved(saturated, models, PAYERNE_SITE)
    assert np.isnan(checked.believed[20:, -1]).all()
    foggy = replace(saturated, temperature_k=np.float32(289 + morning.temperature_k / 1000))
    checked, _ = retrieved(foggy, models, PAYERNE_SITE)
    assert not checked.left_out[:, -1].any()


@pytest.mark.parametrize("power", [0, 1, 1.7])
def test_a_film_planted_on_a_real_spectrum_is_waited_out(morning, models, power):
    since_rain = np.arange(len(morning)) - 30
    raining = (since_rain > -5) & (since_rain <= 0)
    emissivity = 0.15 * np.exp(-np.maximum(since_rain, 0) / 8) * (since_rain > -5)
    film_k = emissivity[:, None] * (morning.frequency_ghz / 31.4) ** power * (290 - morning.tb_k)
    wet = replace(morning, tb_k=np.float32(morning.tb_k + film_k), flags=raining * int(Flag.RAIN))
    checked, _ = retrieved(wet, models, PAYERNE_SITE)
    flagged = checked.findings & Flag.WET_RADOME != 0
    assert flagged[(since_rain > 0) & (film_k[:, 6] > 3)].all()
    assert not flagged[since_rain > 45].any()


@pytest.fixture(scope="module")
def payerne_day():
    return Day(shared(SAMPLES), "rpg_hatpro/payerne_2019")


@pytest.mark.parametrize("power", [0, 1, 1.7])
def test_dew_planted_on_the_clear_night_is_caught(payerne_day, power):
    night = (payerne_day.hour < 3) | (payerne_day.hour > 21)
    wet = payerne_day.with_film(0.05 * night, power).steps.findings & Flag.WET_RADOME != 0
    assert wet[night & payerne_day.sampled].mean() > 0.95
    assert not wet[(payerne_day.hour > 3.1) & (payerne_day.hour < 21)].any()


def test_a_hygrometer_that_reads_a_tenth_is_left_out_all_day(payerne_day):
    wrong_percent = payerne_day.steps.relative_humidity_percent / 10
    profiles = payerne_day.retrieved(relative_humidity_percent=wrong_percent).profiles
    assert profiles.left_out[profiles.usable, -1].mean() > 0.97


def test_measured_rain_is_followed_by_a_dry_radome_and_no_false_dew():
    steps = Day(shared(SAMPLES), "rpg_hatpro/lindenberg_2020").retrieved().steps
    assert not (has_dew(steps, steps.time_s) | (steps.findings & Flag.INFRARED_EXCLUDED != 0)).any()
    assert not steps.drying[steps.time_s - steps.rained_s > 5400].any()
    # The film reads as up to 59 kg/m2 of vapour, in air that holds 30.
    assert steps.iwv_kg_m2[(steps.findings & SPOILING == 0) & (steps.samples > 0)].max() < 32


def test_a_real_dead_infrared_thermometer_is_left_out():
    day = Day(shared(SAMPLES), "rpg_netcdf/sirta_2015")
    assert np.isnan(day.retrieved().steps.sky_k[day.hour > 2]).all()


@pytest.mark.parametrize(
    ("name", "iwv_kg_m2"), [("lindenberg_2021", (1, 6)), ("valparaiso_2024", (35, 53))]
)
def test_an_mp3000a_s_day_gives_physical_profiles(name, iwv_kg_m2):
    day = Day(shared(SAMPLES), f"radiometrics/{name}")
    found = day.retrieved()
    steps, profiles = found.steps[day.sampled], found.profiles
    assert profiles.usable.mean() > 0.97
    assert iwv_kg_m2[0] < steps.iwv_kg_m2.min() < steps.iwv_kg_m2.max() < iwv_kg_m2[1]
    kelvin = profiles.outputs["temperature_k"]
    assert kelvin[:, 0].mean() == pytest.approx(np.nanmean(steps.temperature_k), abs=2.5)
    assert (np.diff(kelvin[:, profiles.height_m > 2000][:, :-8:8]) < 0).all()
    # At Lindenberg 22.234 GHz reads 5 K too low.
    assert (steps.left_out[:, 0].mean() > 0.9) == (name == "lindenberg_2021")


def test_payerne_s_upper_channels_as_a_tempro_give_temperature_alone(morning, models):
    upper = on_channels(morning[:20], morning.frequency_ghz[7:])
    pair = Library(PAYERNE_SITE).radiometer_models(upper.frequency_ghz)
    _, results = retrieved(upper, vars(pair), PAYERNE_SITE)
    _, whole = retrieved(morning[:20], models, PAYERNE_SITE)
    assert set(results) == {"boundary_layer", "observations", "temperature_profile"}
    ours, theirs = (r["temperature_profile"].values["temperature_k"] for r in (results, whole))
    assert ours[-1, :50] == pytest.approx(theirs[-1, :50], abs=1)


def test_an_lhatpro_on_a_mountain_raises_no_alarm():
    found = Day(shared(SAMPLES), "rpg_hatpro/izana_2023").retrieved()
    assert not found.steps.findings.any()
    assert found.profiles.usable[5:].all()
    assert found.steps.iwv_kg_m2 == pytest.approx(5.5, abs=1.5)


def assert_same(found, expected):
    """A list of any length may be padded further."""
    if found.shape != expected.shape:
        found, expected = found[~np.isnan(found)], expected[~np.isnan(expected)]
    np.testing.assert_array_equal(found, expected)


def test_step_by_step_gives_the_bits_of_one_call(morning, models):
    tb_k = morning.tb_k[:45].copy()
    tb_k[20:30, 2] += 15
    block = replace(morning[:45], tb_k=tb_k)
    _, whole = retrieved(block, models, PAYERNE_SITE)
    state = RetrievalState()
    for row in range(len(block)):
        _, results = retrieved(block[row : row + 1], models, PAYERNE_SITE, state)
        for product, found in results.items():
            same_time = whole[product].time_s == found.time_s
            for name, value in found.values.items():
                assert_same(value, whole[product].values[name][same_time])


def beijing(models, row):
    """A real input vector over 20 steps, with the noise without which it would count as frozen."""
    path = shared("formats/samples/beijing_vectors/beijing/input_vectors.csv")
    vector = np.loadtxt(path, np.float32, delimiter=",", skiprows=1)[row] * np.ones((20, 1), "f4")
    noise_k = np.random.default_rng(0).normal(0, 0.02, (20, 14))
    block = steps_of(
        time_s=toy_radiometer.steps(20).time_s,
        samples=np.full(20, 80),
        frequency_ghz=np.array(models["profile"].manifest["frequency_ghz"]),
        tb_k=np.float32(vector[:, :14] + noise_k),
        tb_sd_k=np.full((20, 14), 0.1),
        quality_flag=np.zeros((20, 14), int),
        quality_flag_status=np.zeros((20, 14), int),
        pressure_hpa=vector[:, 14],
        relative_humidity_percent=vector[:, 15],
        temperature_k=vector[:, 16] + 273.15,
        radar_dbz=-np.abs(vector[:, 17:]),  # the winter vector's +41 is a slip
    )
    _, results = retrieved(block, models, Site(39.81, 116.47, 32))
    assert all(found.usable[-1] for found in results.values())
    del results["observations"]
    latest = {name: row[-1] for found in results.values() for name, row in found.values.items()}
    return results["humidity_profile"].axes["height_m"], latest


def test_beijing_in_summer(models):
    _, found = beijing(models, 0)
    assert found["relative_humidity_percent"][0] == pytest.approx(72, abs=8)
    assert found["temperature_k"][0] == pytest.approx(300.85, abs=1.5)
    assert 29 < found["iwv_kg_m2"] < 37


def test_beijing_in_winter_is_moist_in_its_cloud(models):
    height_m, found = beijing(models, 1)
    percent = found["relative_humidity_percent"]
    assert percent[0] == pytest.approx(28, abs=8)
    assert found["iwv_kg_m2"] < 7
    in_cloud = percent[(height_m > 2200) & (height_m < 4800)].mean()
    assert in_cloud > max(
        55, percent[height_m < 1000].mean() + 15, percent[height_m > 7000].mean() + 15
    )


def test_the_kazr_hour_has_ice_cloud_and_neither_insects_nor_noise():
    (radar,) = kazr.FORMAT.decode(shared(KAZR).read_bytes(), Origin())
    dbz = radar_layers(radar_steps(on_common_gates(radar)).reflectivity_dbz)
    base_m = RADAR_LAYER_M * np.arange(dbz.shape[1])
    assert (dbz[:, base_m < 4200] == NO_ECHO_DBZ).all()
    assert (dbz[:, (base_m > 6000) & (base_m < 8000)] > -25).all()
    for message in Replay(shared(KAZR), "36.606,-97.485,316").of("cloud_layers"):
        assert 4400 < message["base_m"][0] < 6000
        assert 8200 < message["top_m"][-1] < 11_000
