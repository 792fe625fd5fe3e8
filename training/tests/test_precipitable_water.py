import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from edged.models.manifest import covers
from edged.models.runner import Model
from edged.products.precipitable_water import compute
from edged.products.recent_weather import RecentWeather
from edged.science.site import Site
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Surface
from edged_train.card import EXPORTED
from edged_train.cli import main
from edged_train.sources import Sources
from edged_train.water import columns
from edged_train.water.scores import CLIMATOLOGY
from edged_train.water.study import split

SITE = Site(46.8, 6.9, 490)


def made_table(days=200):
    """The column is twice the vapour pressure, give or take a twentieth."""
    rng = np.random.default_rng(0)
    air_c, humidity_percent = rng.uniform(0, 25, days), rng.uniform(40, 95, days)
    vapour_hpa = saturation_hpa(air_c + 273.15) * humidity_percent / 100
    return pd.DataFrame(
        {
            "time_utc": pd.date_range("2024-01-01", periods=days),
            "pwv_mm": (2 * vapour_hpa * rng.normal(1, 0.05, days)).round(1),
            "temperature_c": air_c.round(1),
            "relative_humidity_percent": humidity_percent.round(),
        }
    )


def train(folder, table, *options):
    table.to_csv(folder / "table.csv", index=False)
    arguments = [
        folder / "table.csv",
        "--out",
        folder / "model",
        "--site",
        "46.8,6.9,490",
        *options,
    ]
    return CliRunner().invoke(main, ["precipitable-water", "--restarts", "2", *map(str, arguments)])


def test_a_users_table_gives_a_local_model_that_the_daemon_runs(tmp_path):
    done = train(tmp_path, made_table(), "--mean-temperature", 55.8, 0.77, "--papers")
    assert done.exit_code == 0, done.output
    model = Model(tmp_path / "model")
    assert covers(model.manifest, SITE)
    assert not covers(model.manifest, Site(39.8, 116.5, 490))
    assert model.manifest["parameters"]["mean_temperature_b"] == 0.77
    scores = model.manifest["scores"]["Known sites, later"]
    assert scores[EXPORTED]["RMSE"] < scores[CLIMATOLOGY]["RMSE"] / 3

    surface = Surface.of([1_711_929_600], temperature_k=[288.15], relative_humidity_percent=[60])
    known = {"surface": surface, "forecasts": None, "delays": None, "columns": None}
    results = compute(RecentWeather(model=model, site=SITE, after_s=0, until_s=np.inf, **known))
    assert results.values["pwv_surface_kg_m2"] == pytest.approx([20.4], abs=1.5)


@pytest.mark.parametrize("stations", [4, 30])
def test_tests_are_later_or_elsewhere_even_under_another_number(stations):
    place, day = np.divmod(np.arange(stations * 100), 100)
    table = pd.DataFrame({"latitude": 2.0 * place + day % 2 / 10, "time_s": 86_400.0 * day})
    table = table.assign(longitude=0, altitude_m=0, temperature_k=0, pwv_mm=0)
    table = columns.joined([table.assign(relative_humidity_percent=0)])
    assert table["site"].nunique() == stations
    training, validation, tests = split(table, 75 * 86_400, np.random.default_rng(0))
    seen = pd.concat([training, validation])
    assert seen.index.is_unique
    assert not set(tests["Sites left out"]["site"]) & set(seen["site"])
    assert tests["Known sites, later"]["time_s"].min() > seen["time_s"].max()


def test_soundings_give_their_column(tmp_path):
    height_m = np.arange(0, 12_001, 250.0)
    levels = {"height_m": height_m, "pressure_hpa": 1000 * np.exp(-height_m / 8000)}
    levels |= {"temperature_k": 280, "relative_humidity_percent": 80 * np.exp(-height_m / 2000)}
    launch = {"station": "a", "time": pd.Timestamp("2024-01-01", tz="UTC"), "elevation_m": 0}
    pd.DataFrame(levels | launch | {"latitude": 47, "longitude": 7}).to_parquet(
        tmp_path / "a.parquet"
    )
    table = columns.from_soundings(Sources([tmp_path]), print)
    assert table["pwv_mm"].tolist() == pytest.approx([0.8 * 7.67e-3 * 2000], rel=0.01)
    ground, top = columns.from_soundings(Sources([tmp_path]), print, 3000).itertuples()
    assert 1000 <= top.altitude_m <= 3100
    assert top.pwv_mm == pytest.approx(ground.pwv_mm * np.exp(-top.altitude_m / 2000), rel=0.03)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (made_table(20), "60 or more"),
        (made_table().drop(columns="pwv_mm"), "pwv_mm"),
        (made_table().drop(columns="relative_humidity_percent"), "dew_point_c"),
    ],
)
def test_what_is_lacking_is_named(tmp_path, table, cause):
    done = train(tmp_path, table)
    assert (done.exit_code, cause in done.output) == (1, True), done.output
