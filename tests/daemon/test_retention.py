from contextlib import closing

import pytest

from edged.archive.folder import archived_days
from edged.config import load_config
from edged.daemon.archiving import Archiver
from edged.store.outbox import Outbox
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.simulation.weather import SUMMER_DAY_S
from tests.station import write_config
from tests.store.filling import hour_of_products

DAYS_S = [SUMMER_DAY_S + day * 86_400 for day in range(6)]


@pytest.fixture
def station(tmp_path):
    with closing(Store(tmp_path / "state")) as store:
        for day_s in DAYS_S:
            store.commit(hour_of_products(day_s + 43_200))

        def run(storage, *, now_s=DAYS_S[-1], sent=True):
            if sent:
                products = store.rows("SELECT DISTINCT topic FROM unsent")
                Outbox(store).remove_up_to({name: 10**9 for (name,) in products}, 0)
            config = load_config(write_config(tmp_path, more=f"[storage]\n{storage}"))
            archiver = Archiver(config, store, lambda: now_s)
            archiver.run()
            with StoreReader(tmp_path / "state") as reader:
                return (
                    reader.days(),
                    sorted(archived_days(tmp_path / "state/archive", "test")),
                    archiver.error,
                )

        run.store = store
        yield run


def test_old_days_leave_the_store_and_stay_in_the_archive(station):
    before_mb = station.store.size_mb()
    assert station("keep_days = 3") == (DAYS_S[2:], DAYS_S, None)
    assert station.store.size_mb() < 0.8 * before_mb


def test_the_size_limit_deletes_the_oldest_but_never_the_last_two_days(station):
    assert station("max_mb = 0.01")[0] == DAYS_S[-2:]


def test_what_is_unsent_is_never_deleted(station):
    assert station("keep_days = 2\nmax_mb = 0.01", sent=False)[0] == DAYS_S


def test_what_is_unarchived_is_never_deleted(station, tmp_path):
    (tmp_path / "state/archive").write_text("a file where the folder should be")
    days_s, _, error = station("keep_days = 2")
    assert days_s == DAYS_S
    assert "archive cannot be written" in error


def test_a_clock_a_year_ahead_deletes_nothing(station):
    found = station("keep_days = 10\narchive_keep_days = 10", now_s=DAYS_S[-1] + 365 * 86_400)
    assert found == (DAYS_S, DAYS_S, None)


def test_the_archive_is_pruned_only_on_request(station):
    assert station("archive_keep_days = 1")[1] == DAYS_S[-2:]
