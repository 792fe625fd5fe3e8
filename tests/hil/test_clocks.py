"""Wrong clocks. libfaketime sets the daemon's idea of the PC's."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edged.messages.encoding import iso_time
from tests.station import HOUR_S, NOON_S, append_rpg, write_config
from tests.support import program, wait_until

YEAR_S = 365 * 86_400


class Bench:
    def __init__(self, folder, broker, start_daemon):
        program("faketime")
        self.folder, self.subscriber = folder, broker.subscribe()
        self._config, self._start_daemon = write_config(folder, broker.port), start_daemon

    def start(self, pc_s):
        self.set_pc(pc_s)
        self.daemon = self._start_daemon(
            self._config,
            LD_PRELOAD=str(next(Path("/usr/lib").glob("**/faketime/libfaketimeMT.so.1"))),
            FAKETIME_TIMESTAMP_FILE=str(self.folder / "pc"),
            FAKETIME_NO_CACHE="1",
            FAKETIME_DONT_FAKE_MONOTONIC="1",
            NO_FAKE_STAT="1",
        )
        wait_until(lambda: self.status().get("state") == "online")

    def set_pc(self, pc_s):
        (self.folder / "pc.new").write_text(f"{pc_s - time.time():+.0f}")
        (self.folder / "pc.new").replace(self.folder / "pc")

    def measure(self, start_s, end_s, **options):
        append_rpg(self.folder / "rpg", start_s, end_s, **options)

    def status(self):
        return self.subscriber.status()

    def times(self, last_s):
        wait_until(lambda: iso_time(last_s) in str(self.subscriber.received("column")[-1:]))
        return [message["time"] for message in self.subscriber.distinct("column")]


def steps(start_s, end_s):
    return [iso_time(time_s) for time_s in range(start_s + 90, end_s + 1, 90)]


@pytest.fixture
def bench(tmp_path, broker, start_daemon):
    return Bench(tmp_path, broker, start_daemon)


def test_a_pc_that_boots_in_1970(bench):
    bench.start(1000)
    bench.measure(NOON_S, NOON_S + 900)
    assert bench.times(NOON_S + 900) == steps(NOON_S, NOON_S + 900)
    wait_until(lambda: "PC's clock is earlier" in str(bench.status()))
    bench.set_pc(NOON_S + 1800)
    wait_until(lambda: bench.status()["clock"]["trusted"])
    bench.measure(NOON_S + 900, NOON_S + 1800)
    assert bench.times(NOON_S + 1800) == steps(NOON_S, NOON_S + 1800)


@pytest.mark.parametrize("step_s", [-HOUR_S, YEAR_S])
def test_a_pc_that_steps(bench, step_s):
    bench.start(NOON_S + 900)
    bench.measure(NOON_S, NOON_S + 900)
    bench.times(NOON_S + 900)
    bench.set_pc(NOON_S + 900 + step_s)
    wait_until(lambda: "has stepped" in str(bench.status()))
    bench.measure(NOON_S + 900, NOON_S + 1260)
    assert bench.times(NOON_S + 1260) == steps(NOON_S, NOON_S + 1260)
    assert bench.status()["time"][:13] == iso_time(NOON_S)[:13]


def test_a_pc_that_boots_hours_slow_loses_nothing_once_it_is_set(bench):
    bench.start(NOON_S - 3 * HOUR_S)
    bench.measure(NOON_S, NOON_S + 900)
    wait_until(lambda: "ahead of the PC" in str(bench.status()))
    assert not bench.subscriber.received("column")
    bench.set_pc(NOON_S + 990)
    bench.measure(NOON_S + 900, NOON_S + 990)
    assert bench.times(NOON_S + 990) == steps(NOON_S, NOON_S + 990)


def test_a_station_that_ran_a_year_ahead_recovers_when_its_clocks_are_set(bench):
    bench.start(NOON_S + YEAR_S + 900)
    bench.measure(NOON_S + YEAR_S, NOON_S + YEAR_S + 900, name="wrong")
    bench.times(NOON_S + YEAR_S + 900)
    bench.set_pc(NOON_S + 90)
    bench.measure(NOON_S, NOON_S + 90)
    wait_until(lambda: bench.status()["time"] < iso_time(NOON_S + HOUR_S))
    bench.measure(NOON_S + 90, NOON_S + 540)
    assert bench.times(NOON_S + 540)[-5:] == steps(NOON_S + 90, NOON_S + 540)


def test_an_instrument_that_writes_local_time_as_utc_gives_no_profile(bench):
    def in_beijing(block):
        return replace(block, time_s=block.time_s + 8 * HOUR_S)

    bench.measure(NOON_S - 12 * HOUR_S, NOON_S, change=in_beijing, name="local")
    bench.start(NOON_S)
    wait_until(lambda: bench.status()["instruments"]["radiometer"]["mistimed"])
    wait_until(lambda: "ahead of the PC" in str(bench.status()))
    wait_until(lambda: bench.status()["instruments"]["radiometer"]["clock_offset_s"] > 7 * HOUR_S)
    assert not bench.subscriber.received("column")
    bench.measure(NOON_S + 90, NOON_S + 540)  # put right
    assert bench.times(NOON_S + 540) == steps(NOON_S + 90, NOON_S + 540)


@pytest.mark.parametrize("ahead_s", [2 * HOUR_S, YEAR_S])
def test_repeated_stamps_and_one_record_from_the_future(bench, ahead_s):
    def spoil(block):
        block = block[np.repeat(np.arange(len(block)), 2)]
        block.time_s[-1] += ahead_s
        return block

    bench.start(NOON_S + 2 * YEAR_S)  # so that the PC's clock cannot tell
    bench.measure(NOON_S, NOON_S + 900, change=spoil)
    bench.times(NOON_S + 900)
    bench.measure(NOON_S + 900, NOON_S + 1800)
    assert bench.times(NOON_S + 1800) == steps(NOON_S, NOON_S + 1800)


def test_finished_files_in_local_time_give_no_profile_even_for_their_first_minutes(bench):
    bench.start(NOON_S)
    bench.measure(NOON_S, NOON_S + HOUR_S)  # the hour that has just ended, an hour east of UTC
    wait_until(lambda: "ahead of the PC" in str(bench.status()))
    assert bench.status()["products"] == {}


def test_a_slow_pc_that_is_set_across_a_restart_loses_nothing(bench):
    bench.start(NOON_S - 3 * HOUR_S)
    bench.measure(NOON_S, NOON_S + 900)
    wait_until(lambda: "ahead of the PC" in str(bench.status()))
    bench.daemon.stop()
    bench.measure(NOON_S + 900, NOON_S + 990)
    bench.start(NOON_S + 990)
    assert bench.times(NOON_S + 990) == steps(NOON_S, NOON_S + 990)


def test_a_station_that_ran_a_year_ahead_recovers_across_a_restart(bench):
    bench.start(NOON_S + YEAR_S + 900)
    bench.measure(NOON_S + YEAR_S, NOON_S + YEAR_S + 900, name="wrong")
    bench.times(NOON_S + YEAR_S + 900)
    bench.daemon.stop()
    bench.start(NOON_S + 90)
    wait_until(lambda: "PC's clock is earlier" in str(bench.status()))
    bench.measure(NOON_S, NOON_S + 90)
    wait_until(lambda: bench.status().get("clock", {}).get("trusted"))
    bench.measure(NOON_S + 90, NOON_S + 540)
    assert bench.times(NOON_S + 540)[-4:] == steps(NOON_S + 180, NOON_S + 540)
