"""A data folder of each released format must open whole. Never rebuild one to make this pass."""

import json
import tarfile
from contextlib import closing
from math import inf
from pathlib import Path

import pytest

from edged.archive.folder import read_day
from edged.maintenance import read_work
from edged.models.library import Library
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.streams import Feed
from edged.store.outbox import Outbox
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.station import NOON_S, SITE


@pytest.fixture
def data_dir(tmp_path):
    """Twenty minutes from noon, with every kind of instrument and no broker."""
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as packed:
        packed.extractall(tmp_path, filter="data")
    return tmp_path / "state"


def test_the_store_resumes_with_its_window_and_its_outbox(data_dir):
    with closing(Store(data_dir)) as store:
        memory, positions = store.resume()
        assert store.generation == 0
        assert Outbox(store).backlog()[0] == 83
    assert positions.keys() == {"rpg", "radar", "gnss", "nwp"}
    pipeline = Pipeline(SITE, [Feed("rpg", ("radiometer",), 0)], Library(SITE, data_dir), memory)
    pipeline.add("rpg", Scenario().records("radiometer", NOON_S + 1210, NOON_S + 1260))
    pipeline.streams.note_read("rpg", inf)
    profile = dict(pipeline.advance().results)["humidity_profile"]
    assert (profile.time_s.tolist(), profile.usable.tolist()) == ([NOON_S + 1260], [True])


def test_the_archive_holds_what_the_store_holds(data_dir):
    with StoreReader(data_dir) as reader:
        last = json.loads(reader.latest("temperature_profile").payload)
        assert sum(map(len, reader.steps(SUMMER_DAY_S))) == 13
    day = read_day(data_dir / "archive/test_20260715.nc")
    assert len(day.results) == 8
    assert sum(map(len, day.steps)) == 13
    archived_k = day.results["temperature_profile"][-1].values["temperature_k"][-1]
    assert archived_k.tolist() == pytest.approx(last["temperature_k"], abs=1e-3)


def test_the_installed_model_and_the_maintenance_log_are_read(data_dir):
    library = Library(SITE, data_dir)
    assert [library.get("precipitable_water")] == library.installed
    assert [work["kind"] for work in read_work(data_dir)] == ["wash"]
