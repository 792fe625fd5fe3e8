import numpy as np
import pytest

from edged.models.library import paired, shipped_models
from edged_train.profile.learning.from_onnx import radiometer_models
from edged_train.profile.scores import protocol, stress
from edged_train.profile.simulation.absorption import HATPRO_GHZ
from edged_train.profile.weather.ascents import read_ascents
from edged_train.profile.writing.cards import card

each_pair = pytest.mark.parametrize(
    "pair", paired(shipped_models()), ids=lambda pair: pair.profile.folder.name
)


@pytest.fixture(scope="module")
def central_europe(shared):
    table = shared("soundings/profiles/central_europe.parquet")
    return protocol.to_score(read_ascents([table], print))


@pytest.fixture(scope="module")
def made_up(soundings):
    return protocol.observe(read_ascents([soundings], print), HATPRO_GHZ)


@each_pair
def test_a_card_says_what_its_manifest_does(pair):
    for model in (pair.profile, pair.spectrum):
        assert (model.folder / "README.md").read_text() == card(model.manifest)


@each_pair
def test_a_model_scores_as_its_card_says(pair, central_europe):
    manifest = pair.profile.manifest
    channels, noise_k = tuple(manifest["frequency_ghz"]), manifest["training"]["noise_k"]
    scenes = protocol.observe(central_europe, channels, noise_k)
    for model, rows in (
        (pair.profile, protocol.profile_rows(pair.profile, central_europe, scenes)),
        (pair.spectrum, protocol.column_rows(pair.spectrum, scenes)),
    ):
        # A model that went on to learn from these sites may beat its twin, whose scores they are.
        slack = 0.25 if "held_out_of_twin" in manifest["training"] else 0.02
        for label, row in model.manifest["scores"]["central_europe"].items():
            assert rows[label] == pytest.approx(row, rel=slack, abs=0.01), label
            assert all(rows[label][name] < 1.03 * row[name] for name in row if "RMSE" in name)


@each_pair
def test_the_error_modes_make_up_a_correlation(pair):
    modes = pair.profile.manifest["parameters"]["error_modes"]
    for values in map(np.array, modes.values()):
        correlation = values.T @ values
        assert np.diag(correlation) == pytest.approx(1, abs=0.1)
        assert correlation[0, 1] > 0.8 > 0.4 > abs(correlation[0, 60])


@pytest.mark.parametrize(
    ("have_ghz", "name", "has_humidity"),
    [
        (None, "profile-lstm", True),
        (HATPRO_GHZ, "profile-lstm", True),
        (HATPRO_GHZ[7:], "profile-lstm-tempro", False),
        ((*HATPRO_GHZ[7:], 183.91, 184.81, 185.81, 186.81, 188.31), "profile-lstm-lhatpro", True),
    ],
)
def test_the_channels_choose_the_pair(have_ghz, name, has_humidity):
    manifest = radiometer_models(None, have_ghz).profile.manifest
    assert (manifest["name"], "humidity_profile" in manifest["products"]) == (name, has_humidity)


def test_no_single_fault_costs_a_point_of_humidity(made_up):
    models = radiometer_models(None)
    rows = stress.under_faults(models.profile, models.spectrum, made_up)
    del rows["no surface sensor"]  # that is three faults
    rmse = [row["RH RMSE (points)"] for row in rows.values()]
    assert max(rmse) < rows["no fault"]["RH RMSE (points)"] + 1
    assert rows["one channel 15 K off"]["named (%)"] > 95


def test_a_warm_thermometer_is_kept_but_not_followed_and_a_broken_one_is_left_out(made_up):
    models = radiometer_models(None)
    rows = stress.warm_thermometer(models.profile, models.spectrum, made_up)
    assert rows["4 K warm"]["bias (K)"] < 1.2
    assert rows["4 K warm"]["inside (%)"] > 70
    assert rows["4 K warm"]["thermometer left out (%)"] < 2
    assert rows["20 K warm"]["thermometer left out (%)"] > 95
