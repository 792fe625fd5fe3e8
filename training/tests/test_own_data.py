"""A station outside every shipped region collects the data that then trains its models."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.signal import lfilter

from edged.cli import main as edged_command
from edged.models.runner import Model
from edged.replay.weather import read_weather
from edged.science.precipitable_water import hydrostatic_delay_mm, water_per_delay
from edged.science.site import Site
from edged_drivers.formats.gnss import sinex_tro
from edged_drivers.formats.nwp import open_meteo
from edged_drivers.formats.surface import surface_csv
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Surface, ZenithDelay
from edged_train.card import EXPORTED
from edged_train.cold_wet.days import daily_rows
from edged_train.heavy_rain import recent
from edged_train.sources import Sources
from edged_train.temperature.forecasts import read_forecasts
from edged_train.water.scores import CLIMATOLOGY

SITE = Site(-41.3, 174.8, 120)
START_S, DAYS = 1_767_225_600, 90
STATION = f"""
[station]
id = "far"
latitude = {SITE.latitude}
longitude = {SITE.longitude}
altitude_m = {SITE.altitude_m}
data_dir = "state"

[[instrument]]
name = "weather"
driver = "csv"
path = "in"

[mqtt]
host = "127.0.0.1"
"""


def write_station(folder):
    """Showers cool the air. The NWP is 3 K too warm, and more so when it is windy."""
    random = np.random.default_rng(0)
    time_s = START_S + 600.0 * np.arange(1, (DAYS + 1) * 144 + 1)
    air, moisture, wind = lfilter([0.08], [1, -0.997], random.normal(size=(3, len(time_s))))
    shower = np.repeat(random.random(len(time_s) // 6) < 0.03, 6)
    air_k = 289 + 3 * air + 4 * np.sin(2 * np.pi * time_s / 86_400)
    weather = Surface.of(
        time_s,
        pressure_hpa=1000 - 4 * air + random.normal(0, 0.1, len(time_s)),
        temperature_k=air_k - 3 * shower + random.normal(0, 0.1, len(time_s)),
        relative_humidity_percent=60 + 20 * np.tanh(moisture) + 15 * shower,
        rain_mm=1.5 * shower,
    )[: DAYS * 144]
    (folder / "in").mkdir()
    (folder / "station.toml").write_text(STATION)
    (folder / "in/weather.csv").write_bytes(surface_csv.encode(weather))
    for day in range(DAYS):
        rows = 5 + 144 * day + 6 * np.arange(25)
        wind_m_s = 5 + 4 * np.tanh(wind[rows] / 4 + random.normal(size=25))
        fields = {"temperature_2m_k": air_k[rows] + wind_m_s - 2, "wind_speed_10m_m_s": wind_m_s}
        reply = open_meteo.encode((SITE.latitude, SITE.longitude), time_s[rows], fields)
        (folder / f"in/run-{day:02}.json").write_bytes(reply)
    hours = weather[5::18]
    column = 2.5 * saturation_hpa(hours.temperature_k) * hours.relative_humidity_percent / 100
    delay_mm = hydrostatic_delay_mm(SITE, hours.pressure_hpa) + column / water_per_delay(278.0)
    none = np.full(len(hours), np.nan)
    delays = ZenithDelay(
        time_s=hours.time_s, delay_mm=delay_mm, delay_sd_mm=2 + 0 * delay_mm,
        pressure_hpa=none, temperature_k=none,
    )  # fmt: skip
    (folder / "in/delays.tro").write_bytes(sinex_tro.encode(delays))


def edged(*words):
    done = CliRunner().invoke(edged_command, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def forecasts_in(jsonl):
    messages = map(json.loads, jsonl.splitlines())
    return [message for message in messages if message["product"] == "temperature_forecast"]


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    """Its configuration, and the forecasts of its 90 days."""
    folder = tmp_path_factory.mktemp("far")
    write_station(folder)
    config, archive = folder / "station.toml", folder / "state/archive"
    printed = edged("replay", folder / "in", "-c", config, "--out", archive, "--jsonl")
    return config, forecasts_in(printed)


def test_it_has_forecasts_from_the_first_run_and_then_trains_a_better_model(station, edged_train):
    config, forecasts = station
    assert [message["quality"]["usable"] for message in forecasts] == [True] * DAYS
    assert {message["model"]["name"] for message in forecasts} == {"recent-errors"}

    out = config.with_name("own")
    options = "--out", out, "--model-version", "2026a", "--updates", 100
    done = edged_train("temperature-forecast", config.parent / "state/archive", *options)
    assert done.exit_code == 0, done.output
    scores = Model(out).manifest["scores"]["The test period"]
    best_baseline_k = min(row["MAE, K"] for name, row in scores.items() if "NWP" in name)
    assert scores[EXPORTED]["MAE, K"] < best_baseline_k / 2

    edged("models", "install", out, "-c", config)
    last_days = sorted(config.parent.glob("state/archive/*.nc"))[-3:]
    again = forecasts_in(edged("replay", *last_days, "-c", config, "--jsonl"))
    assert again[-1]["model"] == {"name": "own", "version": "2026a"}


def test_the_archive_holds_what_the_instruments_files_did(station):
    folder = station[0].parent
    (archived,), (original,) = (
        read_forecasts(Sources(sorted(folder.glob(pattern))[:count], SITE))
        for pattern, count in (("state/archive/*.nc", 3), ("in/*", None))
    )
    assert np.array_equal(archived.runs.values, original.runs.values[:3], equal_nan=True)
    assert np.array_equal(archived.hours.temperature_k[:70], original.hours.temperature_k[:70])
    days = daily_rows(12, read_weather(sorted(folder.glob("state/archive/*"))[:4], SITE), SITE)
    rain_mm = surface_of(folder).between(START_S + 43_200, START_S + 129_600).rain_mm.sum()
    assert days.set_index("time_s")["rain_mm"][START_S + 86_400] == pytest.approx(rain_mm)


def surface_of(folder):
    return read_weather([folder / "in/weather.csv"], SITE).surface


def test_its_own_files_train_heavy_rain_and_precipitable_water(station, edged_train, monkeypatch):
    monkeypatch.setattr(recent, "MEMBERS", 1)
    monkeypatch.setattr("edged_train.water.networks._EPOCHS", 20)
    config = station[0]
    files, rain, water = (config.with_name(name) for name in ("in", "rain", "water"))
    done = edged_train("heavy-rain", files, "-c", config, "--threshold", 5, "--out", rain)
    assert done.exit_code == 0, done.output
    assert Model(rain).manifest["scores"]["This hour"][EXPORTED]["CSI"] > 0.7

    named = files / "weather.csv", files / "delays.tro"
    done = edged_train("precipitable-water", *named, "-c", config, "--out", water)
    assert done.exit_code == 0, done.output
    scores = Model(water).manifest["scores"]["Known sites, later"]
    assert scores[EXPORTED]["RMSE"] < scores[CLIMATOLOGY]["RMSE"] / 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["in"], "give -c station.toml, or --site"),
        (["in/weather.csv", "--site", "-41.3,174.8,120"], "no values of temperature_2m_c"),
        ([], "give the DATA"),
    ],
)
def test_what_is_lacking_is_named(station, edged_train, monkeypatch, words, cause):
    monkeypatch.chdir(station[0].parent)
    done = edged_train("temperature-forecast", *words, "--out", "none")
    assert done.exit_code != 0
    assert cause in done.output
