"""Data that comes late, early, twice or under a wrong time, through the station and its store."""

import os
import shutil
import tarfile
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import pytest

from edged.config import load_config
from edged.daemon.clock import StationClock
from edged.messages.encoding import iso_time
from edged.store.outbox import Outbox
from edged.store.samples import Samples
from edged_drivers.formats.radiometer import rpg_writer
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.daemon.bench import Bench
from tests.station import HOUR_S, NOON_S, append_rpg, write_config
from tests.support import wait_until

DAY_S = 86_400
START_S = SUMMER_DAY_S + HOUR_S  # with the shower, so that the guards' memory matters
DRIVERS = ("rpg", "mira", "toa5", "cost716", "nwp")


def table(driver):
    keys = {"name": driver, "driver": driver, "path": driver, "timezone": "UTC"}
    return "".join(f'{key} = "{text}"\n' for key, text in keys.items()) + "poll_s = 0.01"


@pytest.fixture
def start(tmp_path, monkeypatch):
    benches = []

    def start(*drivers, more="", **options):
        for driver in drivers or ["rpg"]:
            (tmp_path / driver).mkdir(exist_ok=True)
        tables = [table(driver) for driver in drivers or ["rpg"]]
        config = write_config(tmp_path, instruments=tables, more=more)
        benches.append(Bench(config, monkeypatch, **options))
        return benches[-1].settle()

    yield start
    for bench in benches:
        bench.close()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Five hours of each instrument."""
    folder = tmp_path_factory.mktemp("files")
    for driver in DRIVERS:
        write_files(
            driver, folder / driver, START_S - 12 * HOUR_S * (driver == "nwp"), START_S + 5 * HOUR_S
        )
    return folder


def deliver(path, source, target):
    (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, draft := copy.with_name(f".{copy.name}"))
    draft.replace(copy)


def hours(folder, *starts_s, **options):
    for start_s in starts_s:
        append_rpg(folder / "rpg", start_s, start_s + HOUR_S, name=f"{start_s}", **options)


def shifted(by_s):
    return lambda block: replace(block, time_s=block.time_s + by_s)


@pytest.mark.parametrize("seed", range(2))
def test_files_in_any_order_with_restarts_end_as_a_replay(start, files, tmp_path, seed):
    random, bench = np.random.default_rng(seed), start(*DRIVERS)
    paths = sorted(path for path in files.rglob("*") if path.is_file())
    for batch in np.array_split(random.permutation(paths), 10):
        for path in batch:
            deliver(path, files, tmp_path)
        if not any(bench.sent.values()) or random.random() < 0.5:
            bench.settle()
        for _ in range(random.integers(6)):
            bench.work()
        if random.random() < 0.4:
            bench.restart()
    bench.settle().assert_equals_replay(iso_time(START_S + 4.9 * HOUR_S))
    assert any(message["revision"] for message in bench.sent["humidity_profile/revised"])
    assert bench.latest("heavy_rain")
    assert bench.latest("analysis_profile")


def test_a_backlog_of_days_after_the_live_files_is_taken_in_and_copies_change_nothing(
    start, tmp_path
):
    bench = start()
    hours(tmp_path, NOON_S)
    bench.settle().restart().settle()
    hours(tmp_path, *(NOON_S - day * DAY_S for day in (1, 2, 7)))
    bench.settle().assert_equals_replay(iso_time(NOON_S + HOUR_S))
    assert len(bench.latest("column")) == 4 * 41 - 1
    assert bench.instrument("rpg")["late"] > 3 * 720

    backlog = Outbox(bench.store).backlog()
    for path in (tmp_path / "rpg").iterdir():
        shutil.copy(path, tmp_path / "copy")
        (tmp_path / "copy").replace(path)
    shutil.copytree(tmp_path / "rpg", tmp_path / "again")
    (tmp_path / "again").rename(tmp_path / "rpg/again")
    assert Outbox(bench.settle().restart().settle().store).backlog() == backlog
    assert not bench.problems().keys() - {"stamps_behind"}


def test_weather_that_comes_after_its_spectra_revises_them(start, tmp_path):
    bench = start()
    hours(tmp_path, NOON_S)
    met = next((tmp_path / "rpg").glob("*.MET")).rename(tmp_path / "held.MET")
    assert bench.restart().settle().latest("humidity_profile")[-1]["inputs"] == ["radiometer"]
    met.rename(tmp_path / "rpg" / met.name)
    bench.settle().assert_equals_replay(iso_time(NOON_S + HOUR_S))
    assert "surface" in bench.sent["humidity_profile/revised"][-1]["inputs"]


def test_an_hourly_radar_is_not_waited_for_and_is_silent_once_it_stops(start, tmp_path):
    bench = start("rpg", "mira", now_s=NOON_S)
    for hour in range(2):
        start_s = NOON_S + hour * HOUR_S
        for end_s in (start_s + 90, start_s + HOUR_S):
            append_rpg(tmp_path / "rpg", bench.now_s, end_s)
            bench.now_s = end_s
            assert bench.settle().sent["humidity_profile"][-1]["time"] == iso_time(end_s)
        write_files("mira", tmp_path / f"hour{hour}", start_s - 1, start_s + HOUR_S - 1)
        (tmp_path / f"hour{hour}").rename(tmp_path / f"mira/{hour}")
        assert "radar" in bench.settle().sent["humidity_profile/revised"][-1]["inputs"]
    bench.assert_equals_replay(iso_time(bench.now_s))
    assert bench.instrument("mira")["state"] == "ok"
    bench.now_s += 1.6 * HOUR_S
    assert bench.instrument("mira")["state"] == "silent"


@pytest.mark.parametrize(("behind_h", "is_doubted"), [(0.25, False), (1, True), (5, True)])
def test_a_steady_lag_is_named_and_flagged(start, tmp_path, behind_h, is_doubted):
    bench = start(now_s=NOON_S)
    for hour in range(3):
        bench.now_s = NOON_S + (hour + 1) * HOUR_S + 60
        hours(tmp_path, NOON_S + hour * HOUR_S, change=shifted(-behind_h * HOUR_S))
        bench.settle()
    flagged = {"time_in_doubt" in m["quality"]["flags"] for m in bench.latest("humidity_profile")}
    assert flagged == {is_doubted}
    assert (
        f"steadily {behind_h} h behind" in bench.problems().get("stamps_behind", "")
    ) == is_doubted


def test_a_file_from_tomorrow_costs_only_itself(start, tmp_path):
    bench = start(now_s=NOON_S + HOUR_S + 900)
    hours(tmp_path, NOON_S)
    bench.settle()
    hours(tmp_path, NOON_S + DAY_S)
    assert "stamps_ahead" in bench.settle().problems()
    bench.now_s += HOUR_S
    hours(tmp_path, NOON_S + HOUR_S)
    assert len(bench.restart().settle().sent["column"]) == 80
    bench.now_s += HOUR_S
    hours(tmp_path, NOON_S + 2 * HOUR_S)
    assert "stamps_ahead" not in bench.settle().problems()


def test_a_sensor_on_a_port_does_not_confirm_a_slow_pc(start, tmp_path, monkeypatch):
    bench = start(now_s=NOON_S + HOUR_S)
    hours(tmp_path, NOON_S)
    bench.settle()
    sensor, port = os.openpty()
    wxt = f'name = "wxt"\ndriver = "wxt"\nport = "{os.ttyname(port)}"'
    bench.config = load_config(write_config(tmp_path, instruments=[table("rpg"), wxt]))
    monkeypatch.setattr(
        "edged.daemon.station.station_clock",
        lambda _, known_s: StationClock(known_s, lambda: NOON_S - DAY_S),
    )
    bench.restart()

    def is_heard():
        os.write(sensor, b"0R2,Ta=23.6C,Ua=54.2P,Pa=1006.6H\r\n")
        bench.work()
        return bench.instrument("wxt")["mistimed"] + bench.instrument("wxt")["records"] > 2

    wait_until(is_heard)
    assert not bench.station.clock.is_trusted
    assert Samples(bench.store).newest_step_s(inf) > NOON_S
    os.close(sensor)
    os.close(port)


@pytest.mark.parametrize("back_s", [2 * HOUR_S, 2 * HOUR_S + 2])
def test_a_clock_that_is_set_back_spoils_nothing_and_is_named(start, tmp_path, back_s):
    bench = start()
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 3 * HOUR_S)
    before = bench.settle().latest("column")
    append_rpg(tmp_path / "rpg", NOON_S + 3 * HOUR_S, NOON_S + 4 * HOUR_S, shifted(-back_s))
    assert bench.settle().latest("column") == before == bench.replayed()["column"][:-1]
    assert "clock set back" in bench.problems()["stamps_repeat"]
    bench.station.save(now=True)
    assert bench.store.rows("SELECT 1 FROM records WHERE source = '\trpg'")


def test_a_first_start_names_what_it_skips(start, tmp_path, caplog):
    hours(tmp_path, *(NOON_S - day * DAY_S for day in range(3)))
    start()
    assert "edged reprocess -c FILE --from DATE --to 2026-07-14T13:00" in caplog.text


def test_a_second_radiometer_in_the_folder_is_named_and_never_mixed_in(start, tmp_path):
    bench = start()
    hours(tmp_path, NOON_S, NOON_S + HOUR_S)
    alone = bench.settle().replayed()
    for hour in range(2):
        other = Scenario().records(
            "radiometer", NOON_S + hour * HOUR_S, NOON_S + (hour + 1) * HOUR_S
        )
        other = replace(other, time_s=other.time_s + 2, tb_k=other.tb_k + 3)
        (tmp_path / f"rpg/other_2607{hour:02}.BRT").write_bytes(rpg_writer.encode(other))
    assert "other_2607" in bench.settle().problems()["instrument_error"]
    assert bench.replayed() == alone
    bench.restart().settle().assert_equals_replay(iso_time(NOON_S + 2 * HOUR_S), alone)
    assert len(bench.latest("column")) == 80

    for path in (tmp_path / "rpg").glob("1*"):  # the second one takes the first one's place
        path.unlink()
    later = Scenario().records("radiometer", NOON_S + 2 * HOUR_S, NOON_S + 3 * HOUR_S)
    (tmp_path / "rpg/other_260702.BRT").write_bytes(rpg_writer.encode(later))
    assert bench.restart().settle().latest("column")[-1]["time"] > iso_time(NOON_S + 2.9 * HOUR_S)


@pytest.mark.parametrize(("version", "unsent"), [(1, 83), (2, 173)])
def test_the_daemon_goes_on_from_a_released_data_folder(start, tmp_path, version, unsent):
    with tarfile.open(Path(__file__).parents[1] / f"store/format_{version}.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    bench = start("rpg")
    assert Outbox(bench.store).backlog()[0] >= unsent
    assert not list((tmp_path / "state").glob("*.corrupt-*"))
    append_rpg(tmp_path / "rpg", NOON_S + 1210, NOON_S + 1260)
    bench.restart().settle()
    *_, before, new = bench.sent["humidity_profile"]
    assert (before["time"], new["time"]) == (iso_time(NOON_S + 1170), iso_time(NOON_S + 1260))
    assert new["quality"]["usable"]
    assert new["inputs"] == before["inputs"]
    assert any(topic.endswith("revised") for topic in bench.sent) == (version > 1)
