import json

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from sklearn.svm import SVC

from edged.models.manifest import covers
from edged.models.runner import Model
from edged.science.site import Site
from edged_train.card import EXPORTED
from edged_train.cli import main
from edged_train.events import Outcomes
from edged_train.fitting import predict, seed_everything
from edged_train.heavy_rain import cases, paper, recent, study
from edged_train.kernels import GaussianKernel
from edged_train.sources import Sources

SITE = Site(23.0, 113.0, 20)


def stormy_table(hours=4800, seed=0):
    """Made up: a storm cools the air in the hour that it falls, and nothing foretells it."""
    random = np.random.default_rng(seed)
    storm = random.random(hours) < 0.02
    return pd.DataFrame(
        {
            "time_utc": pd.date_range("2020-04-01", periods=hours, freq="h"),
            "pressure_hpa": 1005 + 2 * storm + random.normal(0, 0.5, hours),
            "temperature_c": 28 - 6 * storm + random.normal(0, 0.7, hours),
            "rh": 70 + 25 * storm + random.normal(0, 1.5, hours),
            "wind_speed": random.gamma(2, 1, hours),
            "wind_direction": random.uniform(0, 360, hours),
            "rain_mm": 30.0 * storm,
        }
    ).round({"pressure_hpa": 1, "temperature_c": 1, "rh": 0})


def stations(tmp_path, table):
    table.to_csv(tmp_path / "hours.csv", index=False)
    return cases.read_gauges(Sources([tmp_path / "hours.csv"], SITE), None)


def train(tmp_path, table, *options):
    table.to_csv(tmp_path / "hours.csv", index=False, sep=";", decimal=",")
    arguments = ["heavy-rain", tmp_path / "hours.csv", "--out", tmp_path / "model", *options]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_users_table_gives_a_model_that_finds_what_can_be_found(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "NEGATIVES", 600)
    monkeypatch.setattr(recent, "MEMBERS", 1)
    table = stormy_table().assign(rain_mm=lambda table: table["rain_mm"] / 4)
    result = train(tmp_path, table, "--site", "23,113,20", "--threshold", 5, "--papers")
    assert result.exit_code == 0, result.output

    manifest = Model(tmp_path / "model").manifest
    assert covers(manifest, SITE)
    assert not covers(manifest, Site(39.8, 116.5, 32))
    assert manifest["parameters"]["threshold_mm"] == 5
    this_hour, next_hour = manifest["scores"]["This hour"], manifest["scores"]["Next hour"]
    fitted = [row for name, row in this_hour.items() if not name.startswith("Persistence")]
    assert len(fitted) == 7
    assert all(row["CSI"] > 0.7 for row in fitted), json.dumps(this_hour)
    apart = (manifest["scores"][f"This hour: {part}"] for part in ("onsets", "rain that goes on"))
    assert sum(table[EXPORTED]["Hits"] for table in apart) == this_hour[EXPORTED]["Hits"]
    assert all(score["CSI"] < 0.1 for score in next_hour.values())  # more would be a leak
    assert "deep belief network" in (tmp_path / "model/README.md").read_text()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (stormy_table(1500).assign(rain_mm=0), ["--site", "23,113,20"], "too little heavy rain"),
        (stormy_table(400), [], "give --site"),
        (
            stormy_table(400).replace({"rh": {70: "(70)"}}),
            ["--site", "0,0,0"],
            "under 'rh' is not a number",
        ),
        (stormy_table(400).drop(columns="rain_mm"), [], "no values of rain_mm"),
        (
            stormy_table(400).drop(columns="rh"),
            ["--site", "0,0,0"],
            "relative_humidity_percent or dew_point_c",
        ),
    ],
)
def test_an_unfit_table_gets_a_message(tmp_path, table, options, message):
    result = train(tmp_path, table, *options)
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "model").exists()


def test_this_hours_model_cannot_see_this_hours_rain(tmp_path):
    table = stormy_table(1500)
    changed = table.assign(rain_mm=table["rain_mm"].mask(table.index == 1490, 55.0))
    before, after = (cases.later_cases(stations(tmp_path, each), 20) for each in (table, changed))
    row = np.flatnonzero(after.amount_mm("this_hour") == 55)[0]
    seen = [*range(paper.PAPER_FEATURES), *recent.inputs_for("this_hour")]
    assert (before.features[: row + 1, seen] == after.features[: row + 1, seen]).all()
    assert (before.features[row] != after.features[row]).any()


def test_a_sensor_is_dropped_in_training_as_the_daemon_would_lack_it(tmp_path):
    table = stormy_table(1500)
    whole = cases.later_cases(stations(tmp_path, table), 20)
    calm = cases.later_cases(
        stations(tmp_path, table.drop(columns=["wind_speed", "wind_direction"])), 20
    )
    assert (whole.without("wind_").features == calm.features).all()


def test_a_sensor_that_training_never_had_changes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "NEGATIVES", 300)
    windy = cases.later_cases(stations(tmp_path, stormy_table(2400)), 20)
    calm = windy.without("wind_")
    for method in (study.METHODS | study.PAPER_METHODS).values():
        network = method(calm, calm, "this_hour", seed_everything(0))
        assert (predict(network, windy.features) == predict(network, calm.features)).all()


def test_sampled_cases_stand_for_every_hour_before_the_test(tmp_path, monkeypatch):
    monkeypatch.setattr(cases, "DRY_CASES", 1000)
    found = stations(tmp_path, stormy_table())
    sample = cases.training_cases(found, 20, np.random.default_rng(0))
    assert sample.weight.sum() == pytest.approx(3600, rel=0.1)
    assert (sample.weight[sample.heavy("next_hour")] == 1).all()
    assert sample.time_s.max() + 3600 < cases.later_cases(found, 20).time_s.min()


def test_smote_blends_neighbours_only():
    random = np.random.default_rng(0)
    clusters = np.concatenate([random.random((10, 2)), 100 + random.random((10, 2))])
    blends = paper.smote(clusters, 200, random)
    assert len(np.unique(blends, axis=0)) == 200
    assert (blends % 100 < 1).all()


def test_pretraining_learns_to_reconstruct():
    seed_everything(0)
    visible = torch.randn(8000, 1) * torch.ones(12) + 0.1 * torch.randn(8000, 12)
    layer = torch.nn.Linear(12, 20)
    bias = paper.pretrain(layer, visible, gaussian=True)
    rebuilt = layer(visible).sigmoid() @ layer.weight + bias
    assert (rebuilt - visible).square().mean() < 0.1


def test_the_kernel_module_is_the_svm():
    inputs = np.random.default_rng(0).normal(size=(200, 3))
    machine = SVC(gamma=0.4).fit(inputs, (inputs**2).sum(axis=1) > 3)
    odds = predict(GaussianKernel(machine), inputs)[:, 0]
    assert odds == pytest.approx(machine.decision_function(inputs), abs=1e-4)


def test_alarms_and_probabilities_are_scored():
    event, alarm = np.array([[1, 1, 1, 0, 0, 0], [1, 1, 0, 1, 1, 0]], bool)
    six = Outcomes(time_s=np.arange(6.0), event=event, weight=np.ones(6))
    call = alarm, np.where(event, 0.75, 0.25)
    found = six.row(call, (event, event * 1.0), 1)
    assert list(found.values())[:4] == [2, 1, 2, 0.4]
    assert (found["Brier skill"], found["ROC area"]) == (0.75, 1)
    assert found["CSI gain"][1] < 0  # its rival is perfect


def test_a_model_for_anywhere_is_scored_in_regions_that_it_never_saw(tmp_path, monkeypatch):
    """Storms cool the air in two regions, and warm it in the third."""
    monkeypatch.setattr(recent, "MEMBERS", 1)
    monkeypatch.delitem(study.METHODS, "Recent-weather network")
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for seed, path in enumerate(paths):
        table = stormy_table(2400, seed)
        if path.stem == "c":
            table[["pressure_hpa", "temperature_c", "rh"]] = [2010, 56, 140] - table[
                ["pressure_hpa", "temperature_c", "rh"]
            ]
        table.to_csv(path, index=False)
    words = ["heavy-rain", *paths, "--site", "23,113,20", "--anywhere", "--out", tmp_path / "m"]
    CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    manifest = Model(tmp_path / "m").manifest
    assert covers(manifest, Site(46.8, 6.9, 491))
    assert (
        manifest["scores"]["This hour: left out, in the fitting period"]["3. c: left out"]["CSI"]
        < 0.05
    )
