"""The measured Payerne day with its scans, and with faults planted in them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.scans import inversions, misfit_k, replayed, rms
from edged.archive.folder import write_day
from edged.identity import Identity
from edged.models.library import Library, RadiometerModels
from edged.models.runner import Model
from edged.products import all_products
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.retrieval.scans import scan_faults
from edged.science.flags import Flag, Input
from edged.science.site import Site
from tests.support import shared

SITE = Site(46.813, 6.943, 491)
PRODUCTS = "temperature_profile", "humidity_profile", "boundary_layer", "stability"
NIGHT = slice(120)  # three clear hours


@pytest.fixture(scope="module")
def folder():
    return shared("formats/samples/rpg_hatpro/payerne_2019")


@pytest.fixture(scope="module")
def day(folder):
    return replayed(folder, SITE)


def retrieved(steps, state=None, models=None):
    models = models or Library(SITE).radiometer_models(steps.frequency_ghz)
    return retrieve(state or RetrievalState(), steps, models, Surroundings(SITE))


def faults(steps):
    retrieved(steps, state := RetrievalState())
    return {problem.code: problem.text for problem in scan_faults(state.scans)}


def at(steps, degrees):
    return (steps.scan_elevation_deg == np.float32(degrees))[..., None]


def without(steps, views):
    degrees = np.where(views[..., 0], np.nan, steps.scan_elevation_deg)
    tb_k = np.where(views, np.nan, steps.scan_tb_k)
    return replace(steps, scan_elevation_deg=degrees, scan_tb_k=tb_k)


def test_the_profiles_explain_the_scans_and_find_the_vendors_inversions(day, folder):
    assert rms(misfit_k(day, day.steps)) < 0.35
    ours_k, _, midday_k = inversions(day, folder)
    assert len(ours_k) > 100 and np.mean(ours_k >= 1.5) >= 0.9
    assert np.nanmax(midday_k) == 0
    assert np.isnan(day.results["temperature_profile"][0].values["excluded_elevations_deg"]).all()


def test_a_warm_thermometer_is_named_with_scans_or_without_and_a_good_one_is_not(day):
    zenith_alone = without(day.steps, np.isfinite(day.steps.scan_elevation_deg)[..., None])
    for steps in (day.steps, zenith_alone):
        assert faults(steps)["thermometer_offset"].startswith("the thermometer reads 3.")
        assert not faults(replace(steps, temperature_k=steps.temperature_k - 3.5))


def test_an_elevation_that_sees_a_building_is_named_and_left_out(day):
    steps = day.steps[NIGHT]
    walled = replace(steps, scan_tb_k=np.where(at(steps, 5.4), 292, steps.scan_tb_k))
    found, unseen = retrieved(walled).profiles, retrieved(without(steps, at(steps, 5.4))).profiles
    assert np.array_equal(found.estimate.mean, unseen.estimate.mean)
    assert found.left_out_deg[found.usable, 0] == pytest.approx(5.4)
    assert (found.flags[found.usable] & Flag.SCAN_ANGLE_EXCLUDED).all()
    assert faults(walled)["scan_angle_blocked"].endswith(": 5.4 degrees")


def test_the_sun_in_one_view_costs_that_view_and_is_no_lasting_fault(day):
    steps = day.steps[NIGHT]
    sunlit = at(steps, 30)
    sunlit[np.flatnonzero(sunlit.any(axis=(1, 2)))[:-1]] = False
    glaring = replace(steps, scan_tb_k=steps.scan_tb_k + sunlit * (295 - steps.scan_tb_k) / 2)
    found = retrieved(glaring).profiles
    assert found.left_out_deg[-1, 0] == 30 and np.isnan(found.left_out_deg[:-4]).all()
    assert np.array_equal(
        found.estimate.mean, retrieved(without(steps, sunlit)).profiles.estimate.mean
    )
    assert not faults(glaring)


def interference(tb_k):
    tb_k[:, 0, -2] += 25


def stuck_mirror(tb_k):
    tb_k[:, :5] = tb_k[:, 5:6]


def reversed_angles(tb_k):
    tb_k[:, :6] = tb_k[:, 5::-1]


def one_wrong_zenith_view(tb_k):
    tb_k[np.flatnonzero(np.isfinite(tb_k[:, 5, 0]))[-1], 5] += 6


@pytest.mark.parametrize(
    "spoil", [interference, stuck_mirror, reversed_angles, one_wrong_zenith_view]
)
def test_a_faulty_scan_leaves_the_profile_between_the_zeniths_and_the_sound_scans(day, spoil):
    steps = day.steps[:40]
    spoil(tb_k := steps.scan_tb_k.copy())
    faulty, *others = (
        retrieved(replace(steps, scan_tb_k=each)).profiles.estimate
        for each in (tb_k, steps.scan_tb_k, np.nan * tb_k)
    )
    lowest = np.s_[-1, :20]
    bounds_k = np.sort([each.mean[lowest] for each in others], axis=0)
    outside_k = faulty.mean[lowest] - faulty.mean[lowest].clip(*bounds_k)
    assert (abs(outside_k) < faulty.sd[lowest]).all()


def test_scans_in_rain_are_not_used(day):
    steps = day.steps[:40]
    last = np.flatnonzero(at(steps, 30).any(axis=(1, 2)))[-2]
    is_last = np.arange(len(steps)) == last
    steps = without(steps, np.broadcast_to(~is_last[:, None, None], at(steps, 30).shape))
    dry, wet = (
        retrieved(replace(steps, flags=steps.flags | is_last * flag)).profiles
        for flag in (0, int(Flag.RAIN))
    )
    assert dry.inputs[-1] & Input.SCAN and not dry.inputs[last - 1] & Input.SCAN
    assert not (wet.inputs & Input.SCAN).any()


def test_any_split_into_calls_gives_the_same_bits(day):
    steps = day.steps[170:260]  # with the heavy cloud
    steps = replace(steps, scan_tb_k=steps.scan_tb_k + np.float32(9) * at(steps, 19.2))
    steps = without(steps, at(steps, 42) & (np.arange(len(steps)) < 50)[:, None, None])

    def run(*bounds):
        state = RetrievalState()
        parts = [retrieved(steps[a:b], state) for a, b in pairwise([0, *bounds, len(steps)])]
        made = {name: [all_products()[name].compute(part) for part in parts] for name in PRODUCTS}
        values = {
            variable.name: np.concatenate([piece.values[variable.name] for piece in pieces])
            for name, pieces in made.items()
            for variable in all_products()[name].variables
            if not variable.ragged
        }
        return values, state.scans

    np.testing.assert_equal(run(*range(1, 24), 31, 64, 65), run())


def test_a_replay_of_the_archive_gives_the_same_products(day, tmp_path):
    start_s = day.steps.time_s[0] // 86_400 * 86_400
    write_day(tmp_path, Identity("payerne", SITE), start_s, {}, [day.steps[NIGHT]])
    again = replayed(tmp_path, SITE)
    for product, name in (PRODUCTS[0], "temperature_k"), (PRODUCTS[2], "mixing_height_sd_m"):
        np.testing.assert_equal(again.of(product, name), day.of(product, name)[NIGHT])


def test_an_older_model_gets_scans_and_one_without_humidity_publishes_none(day):
    shipped = Library(SITE).radiometer_models(day.steps.frequency_ghz)
    model = Model(shipped.profile.folder)
    model.manifest["parameters"].pop("error_modes", None)
    model.manifest["products"] = ["temperature_profile"]
    found = retrieved(day.steps[:30], models=RadiometerModels(model, shipped.spectrum))
    made = {name: all_products()[name].compute(found) for name in PRODUCTS}
    assert made["humidity_profile"] is None and made["stability"] is None
    assert made["boundary_layer"].values["surface_inversion_k"][-1] > 1.5
