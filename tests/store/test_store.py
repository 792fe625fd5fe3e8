import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edged.errors import ConfigError
from edged.pipeline.memory import Memory
from edged.store.outbox import Outbox
from edged.store.reader import StoreReader
from edged.store.writer import Store, StoreError
from edged_drivers.samples import Surface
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


def test_a_failed_commit_changes_nothing_and_can_be_repeated(store):
    messages, steps = hour_of_products(NOON_S)
    memory = Memory()
    memory.add("kept", Surface.of([1.0]))
    store.commit(state=(memory, {"radiometer": {"a": "1", "b": "1"}}))
    memory.add("kept", Surface.of([2.0]))
    state = (memory, {"radiometer": {"a": "2"}})
    store.rows("PRAGMA max_page_count = 20")
    with pytest.raises(StoreError, match="full"):
        store.commit(messages, steps, state)
    assert Outbox(store).backlog() == (0, None)
    store.rows("PRAGMA max_page_count = 100000")
    store.commit(messages, steps, state)
    resumed, positions = store.resume()
    assert resumed.recall("kept", Surface).time_s.tolist() == [1, 2]
    assert positions == {"radiometer": {"a": "2"}}
    assert Outbox(store).backlog()[0] == len(messages)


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
