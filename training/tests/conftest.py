import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from edged_train.cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
torch.set_num_threads(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Gives a path in `shared`, beside this project or edged. Without it, CI fails."""

    def find(relative):
        for parent in Path(__file__).parents[2:4]:
            if (parent / "shared" / relative).exists():
                return parent / "shared" / relative
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        return give_up(f"shared/{relative} is absent")

    return find


@pytest.fixture(scope="session")
def edged_train():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture(scope="session")
def made_up_ascents():
    """Gives a table of a year of ascents with seasons and moist layers."""

    def make(count, station="00001", latitude=45.0, seed=0):
        random = np.random.default_rng(seed)
        height_m = np.r_[0:2000:200, 2000:16_001:500]
        shape = count, 1

        def waves(size):
            phases, lengths = (
                random.uniform(0, 7, (3, *shape)),
                np.reshape([700, 1500, 4000], (3, 1, 1)),
            )
            return size * np.sin(height_m / lengths + phases).sum(axis=0)

        ground_k = 285 + 10 * np.sin(np.arange(count) * 2.4)[:, None] + random.normal(0, 2, shape)
        temperature_k = np.maximum(ground_k - 0.006 * height_m + waves(0.7), 215)
        columns = {
            "station": station,
            "time": pd.date_range("2020-01-01", periods=count, freq="24h").to_numpy()[:, None],
            "latitude": latitude,
            "longitude": 10.0,
            "elevation_m": 100.0,
            "height_m": 100.0 + height_m,
            "pressure_hpa": random.normal(1002, 5, shape) * np.exp(-height_m / 7800),
            "temperature_k": temperature_k,
            "relative_humidity_percent": (62 - height_m / 300 + waves(11)).clip(2, 100),
        }
        return pd.DataFrame(
            {
                name: np.broadcast_to(each, temperature_k.shape).ravel()
                for name, each in columns.items()
            }
        )

    return make


@pytest.fixture(scope="session")
def soundings(made_up_ascents, tmp_path_factory):
    path = tmp_path_factory.mktemp("soundings") / "home.parquet"
    made_up_ascents(160).to_parquet(path)
    return path
