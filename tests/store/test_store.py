import json
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from math import inf

import numpy as np
import pytest

from edged.errors import ConfigError
from edged.science.steps import Steps
from edged.store.outbox import Outbox
from edged.store.reader import StoreReader
from edged.store.samples import Samples
from edged.store.writer import Changes, Store, StoreError
from edged_drivers.samples import Surface
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests.station import NOON_S
from tests.store.filling import hour_of_products


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as opened:
        yield opened


@pytest.fixture(scope="module")
def hour():
    return hour_of_products(NOON_S)


def sent(store, topic):
    found, row_id = [], 0
    while row := Outbox(store).next_after(topic, row_id):
        row_id, message = row[0], json.loads(row[1])
        found.append((message["time"][11:], message["revision"]))
    return found


def test_what_was_committed_is_read_back(store, tmp_path, hour):
    store.commit(hour)
    with StoreReader(tmp_path) as reader:
        assert reader.messages("column", 0, 2e9) == [
            m for m in hour.messages if m.product == "column"
        ]
        steps = Steps.join(reader.inputs(SUMMER_DAY_S))
    np.testing.assert_equal(steps.arrays(), hour.inputs[0].arrays())


def test_a_failed_commit_changes_nothing_and_can_be_repeated(store, hour):
    store.commit(Changes(positions={("rpg", "a"): "1", ("rpg", "b"): "1"}))
    changes = replace(hour, positions={("rpg", "a"): "2", ("rpg", "b"): None})
    store.rows("PRAGMA max_page_count = 30")
    with pytest.raises(StoreError, match="full"):
        store.commit(changes)
    assert Outbox(store).backlog() == (0, None)
    store.rows("PRAGMA max_page_count = 100000")
    store.commit(changes)
    assert store.positions() == {"rpg": {"a": "2"}}
    assert Outbox(store).backlog()[0] == len(hour.messages)


def test_only_a_change_is_a_revision_and_the_plain_topic_stays_in_order(store, hour):
    first, second, third = [m for m in hour.messages if m.product == "column"][:3]
    changed = replace(first, payload=first.payload.replace(b'"test"', b'"TEST"', 1))
    assert len(store.commit(Changes([first, third]))) == 2
    assert store.commit(Changes([first, third])) == []
    store.commit(Changes([second, changed]))  # while all are still unsent
    assert sent(store, "column") == [("12:01:30Z", 1), ("12:04:30Z", 0)]
    assert sent(store, "column/revised") == [("12:03:00Z", 0), ("12:01:30Z", 1)]
    assert store.commit(Changes([changed])) == []


def test_of_received_messages_the_highest_revision_stays(store, tmp_path, hour):
    message = hour.messages[0]
    assert len(store.receive([message.revised(2), message, message.revised(2)])) == 1
    with StoreReader(tmp_path) as reader:
        assert reader.changed_since(0)[0] == [message.revised(2)]
    assert Outbox(store).backlog()[0] == 0


def test_a_corrupt_file_is_kept_and_what_it_had_unsent_is_salvaged(store, tmp_path, hour):
    store.commit(hour)
    ((page,),) = store.rows("SELECT rootpage FROM sqlite_master WHERE name = 'positions'")
    store.close()
    with store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    damaged = store.path.read_bytes()
    store.positions()
    store.commit(Changes())
    assert [path.read_bytes() for path in tmp_path.glob("*.corrupt-*")] == [damaged]
    assert Outbox(store).backlog()[0] == len(hour.messages)


def test_a_newer_format_is_refused_and_left_alone(store):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = store.path.read_bytes()
    with pytest.raises(ConfigError, match="newer edged"):
        store.positions()
    assert store.path.read_bytes() == before


def test_a_state_that_cannot_be_read_costs_no_product(store, tmp_path, hour):
    store.commit(replace(hour, checkpoint=(NOON_S, b"rot")))
    assert Samples(store).checkpoint(inf) == (NOON_S, None)
    assert Outbox(store).backlog()[0] == len(hour.messages)
    assert not list(tmp_path.glob("*.corrupt-*"))


def test_only_new_samples_outdate_the_checkpoints_after_them(store):
    early, late = (("wxt", Surface.of([NOON_S + s], temperature_k=[280])) for s in (10, 5000))
    store.commit(Changes(samples=[early]))
    for time_s in (NOON_S + 3600, NOON_S + 7200):
        store.commit(Changes(checkpoint=(time_s, b"")))
    store.commit(Changes(samples=[early]))
    assert Samples(store).checkpoint(inf)[0] == NOON_S + 7200
    store.commit(Changes(samples=[late]))
    assert Samples(store).checkpoint(inf)[0] == NOON_S + 3600


def test_a_user_who_cannot_write_the_folder_can_read_a_closed_store(store, tmp_path, hour):
    store.commit(hour)
    store.close()
    tmp_path.chmod(0o555)
    if not (child := os.fork()):
        try:
            os.chdir(tmp_path)
            if not os.geteuid():
                os.chroot(tmp_path)  # the folders above are root's own
                os.setuid(65534)
            with StoreReader(tmp_path.cwd()) as reader:
                os._exit(len(reader.messages("column", 0, 2e9)))
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 41
    tmp_path.chmod(0o755)
