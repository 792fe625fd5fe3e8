import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.signal import lfilter

from edged.models.runner import Model
from edged.science.site import Site
from edged_train.card import EXPORTED
from edged_train.cli import main
from edged_train.cold_wet import days, genetic, networks, paper, stepwise
from edged_train.cold_wet.train import WITH_OTHERS
from edged_train.fitting import predict


def two_towns(years=10):
    """Made up: the north has the south's weather a day earlier."""
    random = np.random.default_rng(0)
    date = pd.date_range("1990-07-01", periods=365 * years)
    weather = lfilter([1], [1, -0.7], random.normal(0, 2, len(date) + 1))
    rain_mm = random.exponential(4, len(date) + 1) * (weather < -1)
    towns = {"north": slice(1, None), "south": slice(None, -1)}
    return pd.concat(
        pd.DataFrame(
            {"station": name, "date": date, "t_mean_c": 12 + weather[rows], "rain": rain_mm[rows]}
        )
        for name, rows in towns.items()
    )


def train(tmp_path, table, *options):
    table.to_csv(tmp_path / "days.csv", index=False, date_format="%d/%m/%Y")
    arguments = ["cold-wet", tmp_path / "days.csv", "--site", "23,120,9", "--out", tmp_path / "m"]
    return CliRunner().invoke(main, [*map(str, arguments), *options], catch_exceptions=False)


def test_other_stations_are_scored_but_the_export_needs_none(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "MEMBERS", 1)
    monkeypatch.setattr(networks, "EPOCHS", 15)
    stepwise_only = dict(list(networks.PAPER_METHODS.items())[:1])
    monkeypatch.setattr(networks, "PAPER_METHODS", stepwise_only)
    result = train(tmp_path, two_towns(), "--station", "South", "--papers", "--model-version", "7")
    assert result.exit_code == 0, result.output

    manifest = Model(tmp_path / "m").manifest
    index, days = (manifest["scores"][title] for title in ("The index", "Cold, wet days"))
    assert index[WITH_OTHERS]["MAE"] < index[EXPORTED]["MAE"] / 2 < index["Climatology"]["MAE"] / 2
    assert 0 < days[EXPORTED]["Brier skill"] < days[WITH_OTHERS]["Brier skill"]
    assert 58 < index[EXPORTED]["Within one sd, %"] < 78
    assert "The paper's stepwise regression" in manifest["scores"]["Validation"]
    assert manifest["version"] == "7"
    assert "north" not in manifest["inputs"]["features"]
    assert manifest["parameters"]["day_ends_utc_h"] == 16


@pytest.mark.parametrize(
    ("years", "options", "message"),
    [
        (3, ["--station", "south"], "720 or more"),
        (10, [], "--station: one of 'north', 'south'"),
        (10, ["--station", "south", "--predictor", "AO"], "no values of ao"),
        (10, ["--station", "south", "--test-from", "2020-01-01"], "has 0 days"),
    ],
)
def test_an_unfit_table_gets_a_message(tmp_path, years, options, message):
    result = train(tmp_path, two_towns(years), *options)
    assert result.exit_code != 0
    assert message in result.output


def test_the_test_winters_do_not_shape_the_normals():
    table = two_towns().rename(columns={"t_mean_c": "temperature_c", "rain": "rain_mm"})
    table["time_s"] = (table["date"] - pd.Timestamp(0)).dt.total_seconds()
    warmer = table.assign(temperature_c=table["temperature_c"] + 5 * (table["date"] > "1999-07-01"))
    first, second = (
        days.winters_of(t, "south", Site(23, 120, 9), None, []) for t in (table, warmer)
    )
    assert first.normals == second.normals
    assert first.outcomes.time_s[first.fitting].max() < first.outcomes.time_s[first.test].min()


def test_stepwise_drops_a_predictor_that_later_ones_make_idle():
    first, second, noise, idle = np.random.default_rng(0).normal(size=(4, 500))
    inputs = np.column_stack([first + second + idle / 2, first, second])
    assert sorted(stepwise.select(inputs, first + second + noise / 10)) == [1, 2]


def test_evolution_finds_a_minimum():
    random = np.random.default_rng(0)
    last = genetic.evolve(
        random.uniform(-5, 5, (20, 3)),
        lambda genes: ((genes - [1, 2, 3]) ** 2).sum(axis=1) + 1e-6,
        lambda genes: genes + random.normal(0, 0.3, genes.shape),
        random,
        generations=100,
        crossover=0.9,
        mutation=0.3,
    )
    assert last[0] == pytest.approx([1, 2, 3], abs=0.1)


@pytest.mark.parametrize("method", networks.PAPER_METHODS.values())
def test_each_of_the_papers_models_fits_a_plane(method, monkeypatch):
    monkeypatch.setattr(paper, "POPULATION", 10)
    monkeypatch.setattr(paper, "SEARCH_CASES", 60)
    random = np.random.default_rng(0)
    inputs = random.random((600, 4))
    target = 0.4 + 0.5 * inputs[:, 0] - 0.3 * inputs[:, 1] + random.normal(0, 0.01, 600)
    forecast = predict(method(inputs, target, random), inputs)[:, 1]
    assert np.std(forecast - target) < 0.3 * np.std(target)
