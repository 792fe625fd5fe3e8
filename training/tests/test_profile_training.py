import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edged.models.runner import Model
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_train.fitting import tensor
from edged_train.profile.comparison.vendor import read_retrieval
from edged_train.profile.learning.networks import Whitener, saturation_g_m3

CHANNELS = "23.8,31.4,52.8,54.4,57.3"
STATION = """
[station]
id = "home"
latitude = 45
longitude = 10
altitude_m = 100
data_dir = "state"

[[instrument]]
name = "radiometer"
driver = "rpg"
path = "files"

[mqtt]
host = "127.0.0.1"
"""


def edged(*words):
    command = [Path(sys.executable).with_name("edged"), *words]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=200).stdout


@pytest.fixture(scope="module")
def away(made_up_ascents, tmp_path_factory):
    path = tmp_path_factory.mktemp("away") / "away.parquet"
    made_up_ascents(20, "00002", latitude=46, seed=1).to_parquet(path)
    return path


@pytest.fixture(scope="module")
def tiny(edged_train, soundings, away, tmp_path_factory):
    out = tmp_path_factory.mktemp("models")
    options = "--frequencies", CHANNELS, "--hold-out", away, "--batches", 150, "--out", out
    result = edged_train("train", soundings, away, *options, "--site", "45,10,100")
    assert result.exit_code == 0, result.output
    assert "Training the profile model" in result.stderr
    return out


def test_a_tiny_model_beats_climatology_at_a_station_that_it_never_saw(tiny):
    manifest = Model(tiny / "profile-lstm").manifest
    scores = manifest["scores"]["away"]
    for name in ("RH RMSE (points)", "T RMSE (K)"):
        assert scores["without radar"][name] < 0.85 * scores["its own mean profile"][name]
    assert 80 < scores["without radar"]["RH inside (%)"] < 98
    assert list(manifest["training"]["ascents"]) == ["home"]
    assert manifest["regions"] == [
        {"latitude": [42, 48], "longitude": [7, 13], "altitude_m": [-100, 300]}
    ]
    assert "All inputs are simulated" in (tiny / "profile-lstm" / "README.md").read_text()


def test_the_daemon_installs_it_and_runs_it_on_its_own_channels(tiny, away, edged_train, tmp_path):
    edged_train("simulate", away, "--frequencies", CHANNELS, "--out", tmp_path / "files")
    (tmp_path / "station.toml").write_text(STATION)
    edged("models", "install", tiny, "-c", tmp_path / "station.toml")
    lines = edged("replay", tmp_path / "files", "-c", tmp_path / "station.toml", "--jsonl")
    profiles = [
        each
        for each in map(json.loads, lines.splitlines())
        if each["product"] == "humidity_profile"
    ]
    usable = [each for each in profiles if each["quality"]["usable"]]
    assert len(usable) > 200
    assert usable[0]["model"]["version"].startswith("site-")


def test_a_reading_has_no_part_in_its_own_expectation(tiny):
    model = Model(tiny / "spectrum-mlp")
    steps = np.tile(model.manifest["test"]["inputs"]["step"], (2, 1))
    steps[1, 2] += 15
    sound, faulty = model.run(step=steps)["expected_tb_k"]
    assert sound[2] == faulty[2]
    assert sound[1] != faulty[1]


def test_the_comparison_has_every_method_and_its_plots(
    tiny, soundings, away, edged_train, tmp_path
):
    options = "--models", tiny, "--batches", 20, "--out", tmp_path
    assert edged_train("evaluate", soundings, "--hold-out", away, *options).exit_code == 0
    report = (tmp_path / "report.md").read_text()
    scores = Model(tiny / "profile-lstm").manifest["scores"]["away"]
    assert f"| LSTM with radar | {scores['with radar']['RH RMSE (points)']:.2f} |" in report
    for part in ("BP with radar", "SVM", "climatology", "screening", "Cloudy", "15 K off"):
        assert part in report
    assert (tmp_path / "away.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "models").exists()


def test_a_model_is_never_scored_on_a_site_that_it_was_trained_on(
    soundings, away, edged_train, tmp_path
):
    options = "--frequencies", CHANNELS, "--batches", 12, "--width", 32, "--out", tmp_path / "all"
    edged_train("train", soundings, away, "--hold-out", away, "--then-all", *options)
    options = "--models", tmp_path / "all", "--out", tmp_path
    assert edged_train("evaluate", soundings, away, "--hold-out", away, *options).exit_code == 0
    whole, twin = (Model(tmp_path / name / "profile-lstm").manifest for name in ("all", "models"))
    assert list(whole["training"]["ascents"]) == ["away", "home"]
    assert list(twin["training"]["ascents"]) == ["home"]
    assert whole["scores"]["away"] == twin["scores"]["away"]  # which also takes a repeatable seed
    assert "those of a twin" in (tmp_path / "all" / "profile-lstm" / "README.md").read_text()
    assert whole["regions"][0]["latitude"] == [42, 48]  # where most sondes were launched


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ([], 1, "only 20 ascents"),
        (["--frequencies", "22240,31400"], 2, "22240 is not 10 to 200 GHz"),
        (["--frequencies", "22.24,K"], 2, "give numbers"),
        (["--frequencies", "22.24 22.24"], 2, "twice"),
        (["--suffix", "../up"], 2, "lower-case letters"),
        (["--then-all"], 2, "needs --hold-out"),
        (["--worldwide", "--site", "1,2,3"], 2, "not both"),
    ],
)
def test_a_wrong_call_names_its_cause(edged_train, away, tmp_path, options, status, cause):
    result = edged_train("train", away, "--out", tmp_path, *options)
    assert (result.exit_code, cause in result.stderr) == (status, True)


@given(st.sets(st.integers(0, 9), max_size=3))
def test_gaps_are_filled_with_the_conditional_mean(gaps):
    random = np.random.default_rng(0)
    readings = 200 + random.normal(size=(500, 3)) @ random.normal(0, 9, (3, 10))
    readings += random.normal(size=readings.shape)
    whitener, present = Whitener(10), ~np.isin(np.arange(10), list(gaps))
    whitener.adapt(readings)
    filled = whitener.fill(tensor(readings * present), tensor(np.tile(present, (500, 1))))
    known = np.c_[readings[:, present], np.ones(500)]
    expected = tensor(known @ np.linalg.lstsq(known, readings)[0])
    assert torch.allclose(filled * whitener.unit + whitener.mean, expected, atol=0.02)


def test_the_graphs_saturation_is_the_daemons():
    kelvin = np.linspace(190, 325, 28)
    expected = absolute_humidity_g_m3(kelvin, np.array(100))
    assert saturation_g_m3(tensor(kelvin)).numpy() == pytest.approx(expected, rel=1e-3)


def test_vendor_retrievals_agree_with_an_independent_reader(shared):
    expected = json.loads(shared("formats/expected/rpg_retrievals.json").read_text())
    given = expected["input"]
    profiles = {path: each for path, each in expected["results"].items() if "height_m" in each}
    assert len(profiles) == 6
    for path, result in profiles.items():
        retrieval = read_retrieval(shared(path))
        tb_k = np.interp(retrieval.frequency_ghz.round(2), given["frequency_GHz"], given["tb_K"])
        time_s = np.array([np.datetime64("2023-05-01T21:09", "s")], float)
        found = retrieval.apply(tb_k[None], np.array([given["pressure_Pa"] / 100]), time_s)
        assert found[0] == pytest.approx(result["values"], abs=0.01), path
