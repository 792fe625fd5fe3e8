"""A data folder of each released format must open whole. Never rebuild one to make this pass."""

import json
import tarfile
from pathlib import Path

import pytest

from edged.archive.folder import read_day
from edged.maintenance import read_work
from edged.models.library import Library
from edged.store.reader import StoreReader
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests.station import SITE

PRODUCTS = {1: 8, 2: 10}  # by format


@pytest.fixture(params=PRODUCTS)
def version(request):
    return request.param


@pytest.fixture
def data_dir(tmp_path, version):
    """Twenty minutes from noon, with every kind of instrument and no broker."""
    with tarfile.open(Path(__file__).with_name(f"format_{version}.tar.xz")) as packed:
        packed.extractall(tmp_path, filter="data")
    return tmp_path / "state"


def test_the_archive_holds_what_the_store_holds(data_dir, version):
    with StoreReader(data_dir) as reader:
        last = json.loads(reader.latest("temperature_profile").payload)
        assert sum(len(b) for b in reader.inputs(SUMMER_DAY_S) if b.kind == "steps") == 13
    day = read_day(data_dir / "archive/test_20260715.nc")
    assert len(day.results) == PRODUCTS[version]
    assert sum(map(len, day.steps)) == 13
    archived_k = day.results["temperature_profile"][-1].values["temperature_k"][-1]
    assert archived_k.tolist() == pytest.approx(last["temperature_k"], abs=1e-3)


def test_the_installed_model_and_the_maintenance_log_are_read(data_dir):
    library = Library(SITE, data_dir)
    assert [library.get("precipitable_water")] == library.installed
    assert [work["kind"] for work in read_work(data_dir)] == ["wash"]
