"""The four small shipped models do on the measured test data what their cards say."""

import numpy as np
import pandas as pd
import pytest

from edged.models.library import shipped_models
from edged.science.rain_features import NEARLY_DRY_MM
from edged.science.site import Site
from edged.science.temperature_forecast import model_inputs
from edged_train.card import EXPORTED, as_markdown
from edged_train.cold_wet.days import winters_of
from edged_train.heavy_rain.cases import HOURS, later_cases, read_gauges
from edged_train.sources import Sources
from edged_train.tables import columns
from edged_train.temperature.cases import cases_of
from edged_train.temperature.forecasts import read_forecasts
from edged_train.temperature.train import UNTRAINED
from edged_train.water import columns as water

MODELS = {
    name: model
    for model in shipped_models()
    if "takes" not in model.manifest and (name := model.manifest["feature_set"])
}


def seconds(day):
    return pd.Timestamp(day, tz="UTC").timestamp()


def claimed(name, title):
    return MODELS[name].manifest["scores"][title][EXPORTED]


def assert_alarms(alarm, event, row):
    counts = [(alarm & event).sum(), (~alarm & event).sum(), (alarm & ~event).sum()]
    assert counts == pytest.approx([row["Hits"], row["Misses"], row["False alarms"]], abs=1)


def brier_skill(probability, event):
    return 1 - np.mean((probability - event) ** 2) / event.var()


@pytest.mark.parametrize("name", MODELS)
def test_the_card_has_the_manifests_scores(name):
    card = (MODELS[name].folder / "README.md").read_text("utf-8")
    for title, table in MODELS[name].manifest["scores"].items():
        assert f"## {title}\n\n{as_markdown(table)}" in card
    assert "have been seen before" in card


def test_cold_wet(shared):
    site, model = Site(23.22, 113.48, 70), MODELS["cold_wet_outlook"]
    sources = Sources([shared("surface/daily/stations_daily.parquet")], site)
    table = sources.read([columns.TEMPERATURE, columns.RAIN], [], dates=True)
    table = table[table["time_s"].between(seconds("1951-07-01"), seconds("2012-06-30"))]
    table = table[table["station"] == "guangzhou"]
    winters = winters_of(table, "guangzhou", site, seconds("1997-07-01"), [])
    assert winters.normals == model.manifest["parameters"]["normals"]
    found = model.run(features=winters.own.to_numpy()[winters.test])
    index, probability = winters.index_tomorrow[winters.test], found["probability_tomorrow"]

    days, values = (claimed("cold_wet_outlook", each) for each in ("Cold, wet days", "The index"))
    assert_alarms(
        probability >= model.manifest["parameters"]["alarm_probability"], index >= 2, days
    )
    assert brier_skill(probability, index >= 2) == pytest.approx(days["Brier skill"], abs=0.001)
    error = abs(found["index_tomorrow"] - index)
    assert error.mean() == pytest.approx(values["MAE"], abs=0.001)
    within = 100 * np.mean(error <= found["index_tomorrow_sd"])
    assert within == pytest.approx(values["Within one sd, %"], abs=0.2)


def test_heavy_rain(shared, tmp_path):
    gauges, model = [], MODELS["heavy_rain"]
    for region, day in ("taiwan", "2021-09-23"), ("china", "2015-05-29"), ("brazil", "2023-07-05"):
        table = pd.read_parquet(shared(f"surface/hourly/{region}.parquet"))
        recent = table["time_utc"] > pd.Timestamp(day, tz="UTC") - pd.Timedelta(days=40)
        table[recent].to_parquet(tmp_path / "hours.parquet")
        sources = Sources(
            [tmp_path / "hours.parquet"], None, shared("surface/hourly/stations.parquet")
        )
        gauges += read_gauges(sources, seconds(day))
    test = later_cases(gauges, 20)
    found = model.run(features=test.features)
    for hour in HOURS:
        probability, event = found[f"probability_{hour}"], test.heavy(hour)
        alarm = probability >= model.manifest["parameters"]["alarm_thresholds"][hour]["with_gauge"]
        title, onset = hour.replace("_", " ").capitalize(), test.last_known_mm(hour) < NEARLY_DRY_MM
        row = claimed("heavy_rain", title)
        assert_alarms(alarm, event, row)
        assert brier_skill(probability, event) == pytest.approx(row["Brier skill"], abs=0.001)
        assert_alarms(alarm[onset], event[onset], claimed("heavy_rain", f"{title}: onsets"))


@pytest.mark.parametrize(
    ("table", "title", "period"),
    [
        ("hebei_hourly", "The test period", "Test"),
        ("beijing_runs", "Another table", "Another table"),
    ],
)
def test_temperature_forecast(shared, table, title, period):
    model, folder = MODELS["temperature_forecast"], shared("surface/nwp")
    stations = read_forecasts(
        Sources([folder / f"{table}.parquet"], None, folder / "stations.parquet")
    )
    first_s = seconds(model.manifest["training"]["periods"][period]["First day"])
    test = cases_of(stations).during(first_s, np.inf)
    found = model.run(**model_inputs(test.features, model.manifest["parameters"]["features"]))
    given, known = test.features, np.isfinite(test.observed_k)
    untrained = given["temperature_2m_k"] + given["correction_k"], given["correction_sd_k"]
    rows = model.manifest["scores"][title]
    for name, (forecast_k, sd_k) in (EXPORTED, found.values()), (UNTRAINED, untrained):
        error_k = abs(forecast_k - test.observed_k)
        shares = [100 * np.mean((error_k <= limit_k)[known]) for limit_k in (2, sd_k)]
        stated = [rows[name]["Within 2 K, %"], rows[name]["Within one sd, %"]]
        assert shares == pytest.approx(stated, abs=0.2)


def test_precipitable_water_on_a_mountain(shared, tmp_path):
    model, folder = MODELS["precipitable_water"], shared("surface/gnss")
    pd.read_parquet(folder / "suominet.parquet").query("station == 'KITT'").to_parquet(
        tmp_path / "peak.parquet"
    )
    table = water.from_tables(
        Sources([tmp_path / "peak.parquet"], None, folder / "stations.parquet")
    )
    features = water.features(table)
    names = model.manifest["parameters"]["features"]
    found = model.run(surface=np.stack([features[name] for name in names], axis=1))
    error = found["pwv_kg_m2"] - table["pwv_mm"]
    row = claimed("precipitable_water", "Another table, above 2,000 m")
    assert np.sqrt(np.mean(error**2)) == pytest.approx(row["RMSE"], abs=0.01)
    within = 100 * np.mean(abs(error) <= found["pwv_sd_kg_m2"])
    assert within == pytest.approx(row["Within one sd, %"], abs=0.2)
