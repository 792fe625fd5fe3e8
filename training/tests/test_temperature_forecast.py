from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from edged.models.manifest import covers
from edged.models.runner import Model
from edged.products.recent_weather import RecentWeather
from edged.products.temperature_forecast import compute
from edged.science.site import Site
from edged_train.card import EXPORTED
from edged_train.cli import main
from edged_train.sources import Sources
from edged_train.temperature.cases import cases_of
from edged_train.temperature.forecasts import read_forecasts
from edged_train.temperature.networks import PaperLstm

SITE = Site(46.8, 6.9, 490)


def made_table(days=70):
    """Daily runs that are 3 K too warm, and more so when they are windy."""
    rng = np.random.default_rng(0)
    day, lead_h = np.divmod(np.arange(days * 9), 9) * np.array([[1], [3]])
    hours = 24 * day + lead_h
    air_c = 12 + 5 * np.sin(hours / 24 * 2 * np.pi) + 4 * np.sin(hours / 70)
    wind_m_s = rng.uniform(0, 8, len(hours))
    start = pd.Timestamp("2025-03-01")
    return pd.DataFrame(
        {
            "run_utc": start + pd.to_timedelta(day, "D"),
            "valid_utc": start + pd.to_timedelta(hours, "h"),
            "temperature_2m_c": air_c + 3 + 0.8 * (wind_m_s - 4),
            "wind_speed_10m_m_s": wind_m_s,
            "observed_c": air_c,
        }
    ).round({"temperature_2m_c": 1, "wind_speed_10m_m_s": 1, "observed_c": 1})


def train(folder, table, *options):
    table.to_csv(folder / "table.csv", index=False)
    arguments = [folder / "table.csv", "--out", folder / "model", "--updates", 100, *options]
    return CliRunner().invoke(main, ["temperature-forecast", *map(str, arguments)])


def read(folder, *tables):
    paths = [folder / f"{number}.csv" for number in range(len(tables))]
    for path, table in zip(paths, tables, strict=True):
        table.to_csv(path, index=False)
    return read_forecasts(Sources(paths, SITE))


def test_a_users_table_gives_a_model_that_the_daemon_runs_as_it_was_scored(tmp_path):
    done = train(tmp_path, made_table(), "--site", "46.8,6.9,490")
    assert done.exit_code == 0, done.output
    model = Model(tmp_path / "model")
    assert covers(model.manifest, SITE)
    assert not covers(model.manifest, replace(SITE, altitude_m=1500))
    assert model.manifest["parameters"]["nwp_fields"] == ["temperature_2m_k", "wind_speed_10m_m_s"]
    methods = model.manifest["scores"]["The test period"]
    ours = methods[EXPORTED]
    assert ours["MAE, K"] < methods["NWP less its 7-day mean error"]["MAE, K"] / 2

    (station,) = read(tmp_path, made_table())
    first_s = pd.Timestamp(
        model.manifest["training"]["periods"]["Test"]["First day"], tz="UTC"
    ).timestamp()
    known = {"surface": station.hours, "forecasts": station.runs, "delays": None, "columns": None}
    results = compute(
        RecentWeather(model=model, site=SITE, after_s=first_s - 1, until_s=np.inf, **known)
    )
    error_k = (
        results.values["temperature_k"] - cases_of([station]).during(first_s, np.inf).observed_k
    )
    assert abs(error_k).mean() == pytest.approx(ours["MAE, K"], abs=0.006)


def test_the_test_period_has_no_part_in_the_model(tmp_path):
    table, test_from = made_table(), pd.Timestamp("2025-04-25")
    spoilt = table.assign(observed_c=table["observed_c"] + 5 * (table["valid_utc"] > test_from))
    graphs = []
    for each in table, spoilt:
        train(
            tmp_path,
            each,
            "--site",
            "0,0,0",
            "--test-from",
            test_from.date(),
            "--updates",
            20,
            "--papers",
        )
        graphs.append(Model(tmp_path / "model").manifest["sha256"])
    assert graphs[0] == graphs[1]


def test_forecasts_and_observations_may_be_in_two_files(tmp_path):
    table = made_table(3)
    observed = table[["valid_utc", "observed_c"]].set_axis(["time_utc", "temperature_c"], axis=1)
    (apart,), (together,) = (
        read(tmp_path, table.drop(columns="observed_c"), observed),
        read(tmp_path, table),
    )
    assert np.array_equal(apart.runs.values, together.runs.values, equal_nan=True)
    assert np.array_equal(apart.hours.temperature_k, together.hours.temperature_k)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (made_table(20), ["--site", "46.8,6.9,490"], "60 or more"),
        (made_table().drop(columns="observed_c"), ["--site", "46.8,6.9,490"], "observed_c"),
        (made_table(), [], "--site"),
        (made_table(), ["--site", "46.8,6.9,490", "--test-from", "2030-01-01"], "--test-from"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, table, options, cause):
    done = train(tmp_path, table, *options)
    assert (done.exit_code, cause in done.output) == (1, True), done.output


def test_the_papers_network_has_the_papers_size():
    weights = sum(parameter.numel() for parameter in PaperLstm(9).parameters())
    assert weights == 12_178 + 2 * 4 * 27  # torch has two biases for each gate
