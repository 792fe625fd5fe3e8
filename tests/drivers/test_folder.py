import errno
import os
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edged.daemon.instruments.worker import apply_changes
from edged_drivers.driver import Origin
from edged_drivers.formats.radar import mira
from edged_drivers.formats.radiometer import rpg, rpg_writer
from edged_drivers.formats.surface import surface_csv
from edged_drivers.samples import Surface
from edged_drivers.simulation.weather import Scenario
from edged_drivers.transports import watch
from edged_drivers.transports.folder import FolderSource
from tests.station import HOUR_S, NOON_S

DAY_S = 86_400


def met(start_s, end_s, every_s=60):
    time_s = np.arange(start_s, end_s, every_s)
    return rpg_writer.encode(Surface.of(time_s, temperature_k=np.full(len(time_s), 280)))


class Folder:
    def __init__(self, root, driver=rpg.DRIVER, latest_s=inf, reach_s=DAY_S):
        self.root, self.positions, self.problems = root, {}, []
        self._formats, self._latest_s, self._reach_s = driver.formats, latest_s, reach_s
        self.restart()

    def restart(self):
        arguments = (self.root, self._formats, Origin(), self.positions, lambda: self._latest_s)
        self.source = FolderSource(*arguments, self._reach_s)
        return self

    def times(self):
        """Of all that is waiting. No record may be older than was promised."""
        found, promised_s = [], -inf
        while promised_s < inf:
            reading = self.source.read()
            new = [time_s for block in reading.blocks for time_s in block.time_s]
            assert min(new, default=inf) >= promised_s
            apply_changes(self.positions, reading.positions)
            found, promised_s = found + new, reading.waiting_from_s
            self.problems += reading.problems
        return found


@given(st.lists(st.tuples(st.integers(1, 500), st.booleans()), max_size=12))
def test_a_growing_file_gives_each_record_once_through_restarts(tmp_path_factory, pieces):
    data, folder = met(NOON_S, NOON_S + HOUR_S), Folder(tmp_path_factory.mktemp("grow"))
    found, size = folder.times(), 0
    for more, restarts in [*pieces, (len(data), False)]:
        size += more
        (folder.root / "a.MET").write_bytes(data[:size])
        found += (folder.restart() if restarts else folder).times()
    assert found == list(range(NOON_S, NOON_S + HOUR_S, 60))
    assert not folder.problems


def test_files_are_found_in_new_folders_and_read_by_their_times_not_their_names(tmp_path):
    folder = Folder(tmp_path)
    assert folder.times() == []
    for hours, name in enumerate(["z/9.met", "Y2026/M07/D15/b.bin", "a"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(
            met(NOON_S + hours * 8 * HOUR_S, NOON_S + (hours + 1) * 8 * HOUR_S)
        )
    assert folder.times() == list(range(NOON_S, NOON_S + DAY_S, 60))


def test_a_replaced_file_is_read_from_its_start(tmp_path):
    folder = Folder(tmp_path)
    (tmp_path / "latest.MET").write_bytes(met(NOON_S, NOON_S + 120))
    folder.times()
    (tmp_path / "latest.MET").write_bytes(met(NOON_S + 120, NOON_S + 300))
    assert folder.times() == [NOON_S + 120, NOON_S + 180, NOON_S + 240]


def days_of_files(root, days):
    for day in range(days):
        path = root / f"M{day // 30:02}/D{day % 30:02}/day.MET"
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.write_bytes(met(NOON_S + day * DAY_S, NOON_S + (day + 1) * DAY_S, 7200))


def test_the_first_start_takes_the_newest_day_and_a_later_one_all_that_was_missed(tmp_path):
    days_of_files(tmp_path, 40)
    folder = Folder(tmp_path)
    assert folder.times() == list(range(NOON_S + 39 * DAY_S - 7200, NOON_S + 40 * DAY_S, 7200))
    days_of_files(tmp_path, 70)
    assert folder.restart().times() == list(range(NOON_S + 40 * DAY_S, NOON_S + 70 * DAY_S, 7200))
    assert folder.times() == folder.restart().times() == []
    assert len(folder.positions) < 10


def test_a_poll_looks_at_a_bounded_number_of_paths(tmp_path, monkeypatch):
    days_of_files(tmp_path, 400)
    folder = Folder(tmp_path)
    folder.times()
    looks, version_of = [], watch.version_of
    monkeypatch.setattr(watch, "version_of", lambda path: looks.append(path) or version_of(path))
    folder.times()
    assert 0 < len(looks) < 40


def test_a_file_changed_in_1970_or_stamped_in_the_future_hides_no_other(tmp_path):
    days_of_files(tmp_path, 40)
    os.utime(tmp_path / "M01/D09/day.MET", (0, 0))
    (tmp_path / "stray.MET").write_bytes(met(NOON_S + 900 * DAY_S, NOON_S + 900 * DAY_S + 120))
    assert NOON_S + 39 * DAY_S + 7200 in Folder(tmp_path, latest_s=NOON_S + 41 * DAY_S).times()


def test_a_bad_file_is_named_and_costs_only_itself(tmp_path):
    (tmp_path / "good.MET").write_bytes(met(NOON_S, NOON_S + 120))
    (tmp_path / "bad.BRT").write_bytes(np.array([666000, 1, 1, 2**30], "<i4").tobytes())
    (tmp_path / "notes.txt").write_text("washed the radome\n")
    (tmp_path / os.fsdecode(b"\xff.MET")).write_bytes(met(NOON_S + 120, NOON_S + 180))
    folder = Folder(tmp_path)
    assert len(folder.times()) == 3
    assert ["bad.BRT" in text and "channels" in text for text in folder.problems] == [True]


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        Folder(tmp_path / "absent").times()


def test_a_netcdf_file_is_read_once_its_copy_is_complete(tmp_path):
    profiles = Scenario().records("radar", NOON_S, NOON_S + 600)
    data, folder = mira.encode(profiles), Folder(tmp_path, mira.DRIVER)
    (tmp_path / "a.mmclx").write_bytes(data[: len(data) // 2])
    assert folder.times() == []
    (tmp_path / "a.mmclx").write_bytes(data)
    assert folder.times() == profiles.time_s.tolist()
    assert folder.restart().times() == folder.problems == []


def test_a_copy_that_sets_the_size_first_is_read_once_it_is_filled(tmp_path):
    folder, data = Folder(tmp_path), met(NOON_S, NOON_S + 600, 1)
    (tmp_path / "a.MET").write_bytes(bytes(len(data)))
    assert folder.times() == []
    (tmp_path / "a.MET").write_bytes(data)
    os.utime(tmp_path / "a.MET", (5, 5))
    assert len(folder.times()) == 600


def test_a_share_that_is_mounted_after_the_first_start_gives_only_its_newest_day(tmp_path):
    (tmp_path / "share").mkdir()
    folder = Folder(tmp_path / "share")
    assert folder.times() == []
    days_of_files(tmp_path / "all", 5)
    for path in (tmp_path / "all").rglob("*.MET"):
        os.utime(path, (10**9, 10**9))
    (tmp_path / "all").rename(tmp_path / "share/all")
    assert len(folder.times()) == 13


def test_a_long_file_that_still_grows_is_followed_beside_later_ones(tmp_path):
    days_of_files(tmp_path, 9)
    (tmp_path / "all.MET").write_bytes(met(NOON_S - DAY_S + 7, NOON_S + 9 * DAY_S, 290))
    assert any(time_s % 10 == 7 for time_s in Folder(tmp_path).times())


def test_a_subfolder_that_fails_for_a_moment_is_looked_at_again(tmp_path, monkeypatch):
    days_of_files(tmp_path, 1)
    folder, version_of = Folder(tmp_path), watch.version_of
    folder.times()

    def stale(path):
        if path.endswith("D00"):
            raise OSError(errno.ESTALE, "Stale file handle")
        return version_of(path)

    with monkeypatch.context() as patch:
        patch.setattr(watch, "version_of", stale)
        folder.times()
    (tmp_path / "M00/D00/next.MET").write_bytes(met(NOON_S + DAY_S, NOON_S + DAY_S + 120))
    assert len(folder.times()) == 2


@pytest.mark.parametrize("rows", [1, 3])
def test_a_last_line_without_an_ending_counts_once_the_next_file_starts(tmp_path, rows):
    records, found = Scenario().records("surface", NOON_S, NOON_S + 40 * rows), []
    folder = Folder(tmp_path, surface_csv.DRIVER)
    for number in range(4):
        text = surface_csv.encode(records[number * rows : (number + 1) * rows])
        (tmp_path / f"{number}.csv").write_bytes(text.rstrip())
        found += (folder.restart() if number == 2 else folder).times()
    assert found == records.time_s[:-1].tolist()


def test_a_share_that_is_mounted_after_a_restart_gives_only_what_is_new(tmp_path):
    days_of_files(tmp_path / "share/all", 5)
    folder = Folder(tmp_path / "share")
    folder.times()
    (tmp_path / "share/all").rename(tmp_path / "all")
    assert folder.restart().times() == folder.times() == []
    days_of_files(tmp_path / "all", 6)
    (tmp_path / "all").rename(tmp_path / "share/all")
    assert folder.times() == list(range(NOON_S + 5 * DAY_S, NOON_S + 6 * DAY_S, 7200))


def test_a_backlog_from_before_the_first_start_goes_on_after_a_restart(tmp_path):
    (tmp_path / "new.MET").write_bytes(met(NOON_S, NOON_S + HOUR_S))
    folder = Folder(tmp_path, reach_s=60 * DAY_S)
    folder.times()
    days = [NOON_S - day * DAY_S for day in (9, 8, 7)]
    for start_s in days:
        (tmp_path / f"{start_s}.MET").write_bytes(met(start_s, start_s + DAY_S, 7200))
    first = folder.source.read()
    apply_changes(folder.positions, first.positions)
    found = [time_s for block in first.blocks for time_s in block.time_s]
    assert folder.source.has_backlog
    assert found + folder.restart().times() == list(range(days[0], days[-1] + DAY_S, 7200))


def test_a_growing_file_is_seen_at_once_after_a_backlog(tmp_path):
    live = met(NOON_S + 99 * DAY_S, NOON_S + 99 * DAY_S + HOUR_S)
    (tmp_path / "live.MET").write_bytes(live[: len(live) // 2])
    folder = Folder(tmp_path, reach_s=200 * DAY_S)
    folder.times()
    days_of_files(tmp_path, 90)
    folder.times()
    while folder.source.has_backlog:
        folder.source.read()
    for size in range(len(live) // 2 + 100, len(live), 100):
        (tmp_path / "live.MET").write_bytes(live[:size])
        assert folder.times()
