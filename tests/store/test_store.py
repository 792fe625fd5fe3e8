import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edged.errors import ConfigError
from edged.store.outbox import Outbox
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests.station import NOON_S
from tests.store.filling import hour_of_products


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


def test_what_was_committed_is_read_back(store, tmp_path):
    messages, (steps,) = hour_of_products(NOON_S)
    store.commit(messages, [steps])
    with StoreReader(tmp_path) as reader:
        assert reader.messages("column", 0, 2e9) == [m for m in messages if m.product == "column"]
        np.testing.assert_equal(reader.steps(SUMMER_DAY_S)[0].arrays(), steps.arrays())


def test_a_corrupt_file_is_kept_and_what_it_had_unsent_is_salvaged(store, tmp_path):
    messages, steps = hour_of_products(NOON_S)
    store.commit(messages, steps)
    ((page,),) = store.rows("SELECT rootpage FROM sqlite_master WHERE name = 'times'")
    store.close()
    with store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged = store.path.read_bytes()
    store.resume()
    store.commit()
    assert [path.read_bytes() for path in tmp_path.glob("*.corrupt-*")] == [damaged]
    assert Outbox(store).backlog()[0] == len(messages)


def test_a_newer_format_is_refused_and_left_alone(store):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = store.path.read_bytes()
    with pytest.raises(ConfigError, match="newer edged"):
        store.resume()
    assert store.path.read_bytes() == before


def test_a_state_that_cannot_be_unpacked_does_not_stop_the_station(store, tmp_path):
    store.rows("INSERT INTO blocks VALUES ('past', 'checked_steps', x'00')")
    assert not store.resume()[0].blocks
    assert len(list(tmp_path.glob("*.corrupt-*"))) == 1
