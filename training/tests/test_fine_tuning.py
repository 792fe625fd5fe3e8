import numpy as np
import pytest

from edged.models.runner import Model
from edged.models.verify import verify
from edged_train.profile.fine_tuning.tuning import START, TUNED, Tuning
from edged_train.profile.simulation.absorption import HATPRO_GHZ

PLANTED_K = {23.04: 2.0, 23.84: 1.5, 31.4: -1.0, 54.94: -1.5, 56.66: 1.0}


@pytest.fixture(scope="module")
def archive(edged_train, soundings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    biases = [f"--bias={ghz}={kelvin}" for ghz, kelvin in PLANTED_K.items()]
    assert edged_train("simulate", soundings, *biases, "--out", folder).exit_code == 0
    return folder


@pytest.fixture
def fine_tune(edged_train, archive, tmp_path):
    options = "--archive", archive, "--site", "45,10,100", "--batches", 30
    return lambda *words, out="tuned": edged_train(
        "fine-tune", *words, *options, "--out", tmp_path / out
    )


def test_a_planted_calibration_error_is_found_and_removed(fine_tune, soundings, tmp_path):
    result = fine_tune(soundings)
    assert result.exit_code == 0, result.output
    profile, spectrum = (
        Model(tmp_path / "tuned" / name) for name in ("profile-lstm", "spectrum-mlp")
    )
    verify(profile)
    verify(spectrum)
    bias_k = dict(
        zip(HATPRO_GHZ, profile.manifest["training"]["fine_tuning"]["bias_k"], strict=True)
    )
    for ghz in (*PLANTED_K, 25.44, 57.3):  # where absorption models agree
        assert bias_k[ghz] == pytest.approx(PLANTED_K.get(ghz, 0), abs=0.4)
    scores = profile.manifest["scores"]["later launches"]
    for name in ("RH RMSE (points)", "T RMSE (K)"):
        assert scores[TUNED][name] < scores["bias removed"][name] < scores[START][name]


def test_tuning_again_does_not_remove_the_bias_twice(fine_tune, soundings, tmp_path, monkeypatch):
    monkeypatch.setattr(Tuning, "is_better", True)
    fine_tune(soundings, out="once")
    fine_tune(soundings, "--models", tmp_path / "once", out="twice")
    once, twice = (Model(tmp_path / name / "spectrum-mlp") for name in ("once", "twice"))
    step = np.array([once.manifest["test"]["inputs"]["step"]])
    assert twice.run(step=step)["iwv_kg_m2"] == pytest.approx(
        once.run(step=step)["iwv_kg_m2"], abs=0.1
    )


def test_nothing_is_written_unless_it_wins_on_the_later_launches(
    fine_tune, soundings, tmp_path, monkeypatch
):
    monkeypatch.setattr(Tuning, "is_better", False)
    result = fine_tune(soundings)
    assert (result.exit_code, "does not beat" in result.stderr) == (1, True)
    assert not (tmp_path / "tuned").exists()


@pytest.mark.parametrize(
    ("points", "kelvin", "wins"), [(13, 1.5, True), (14, 1.0, False), (13.9, 1.8, False)]
)
def test_winning_means_better_humidity_at_no_greater_cost_in_temperature(points, kelvin, wins):
    rows = {START: (14, 1.5), TUNED: (points, kelvin)}
    scores = {name: {"RH RMSE (points)": rh, "T RMSE (K)": t} for name, (rh, t) in rows.items()}
    assert Tuning(*[None] * 5, scores, "").is_better is wins


def test_too_few_pairs_or_other_dates_are_refused(fine_tune, made_up_ascents, tmp_path):
    table = made_up_ascents(20)
    table.to_parquet(tmp_path / "few.parquet")
    assert "at least 40 are needed" in fine_tune(tmp_path / "few.parquet").stderr
    table.assign(time=table.time + np.timedelta64(8, "h")).to_parquet(tmp_path / "local.parquet")
    assert (
        "no radiometer data at the time of any launch"
        in fine_tune(tmp_path / "local.parquet").stderr
    )
