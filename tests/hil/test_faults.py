"""Instruments, disks and stores that fail, under the real daemon."""

import os
import resource
import socket
import sqlite3
from contextlib import closing
from dataclasses import replace
from math import inf

import pytest

from edged.store import records
from edged_drivers.formats.radiometer import rpg_ascii
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import Scenario
from tests.station import (
    HOUR_S,
    NOON_S,
    RADIOMETER,
    append_rpg,
    assert_delivers,
    replayed,
    write_config,
)
from tests.support import edged, wait_until

RADAR = 'name = "radar"\ndriver = "mira"\npath = "radar"\npoll_s = 0.05'


def state(daemon, name):
    return daemon.status().get("instruments", {}).get(name, {}).get("state")


def test_a_hung_or_missing_share_costs_only_its_instrument(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port, instruments=[RADIOMETER, RADAR + "\nwait_s = 300"])
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    wait_until(
        lambda: len(subscriber.received("column")) == 40 and state(daemon, "radar") == "failing"
    )

    stuck = tmp_path / "radar/new.mmclx"
    stuck.parent.mkdir()
    stuck.touch()
    wait_until(lambda: state(daemon, "radar") == "starting")
    os.mkfifo(tmp_path / "pipe")  # opening it blocks, as on a dead share
    (tmp_path / "pipe").rename(stuck)
    wait_until(lambda: state(daemon, "radar") == "hung")
    append_rpg(tmp_path / "rpg", NOON_S + HOUR_S, NOON_S + 2 * HOUR_S)
    wait_until(lambda: len(subscriber.received("column")) == 80)

    with stuck.open("wb"):
        stuck.unlink()
    write_files("mira", tmp_path / "radar", NOON_S + 2 * HOUR_S, NOON_S + 4 * HOUR_S)
    wait_until(lambda: subscriber.received("cloud_layers"))
    append_rpg(tmp_path / "rpg", NOON_S + 2 * HOUR_S, NOON_S + 3 * HOUR_S)
    wait_until(lambda: "radar" in subscriber.received("humidity_profile")[-1]["inputs"])


def test_a_port_that_babbles_or_a_crash_does_not_cost_the_window(tmp_path, broker, start_daemon):
    samples = Scenario().records("radiometer", NOON_S, NOON_S + 1900)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        table = (
            f'name = "radiometer"\ndriver = "rpg-ascii"\nhost = "127.0.0.1"\ntimezone = "UTC"\n'
            f"port = {server.getsockname()[1]}\nfrequency_ghz = {samples.frequency_ghz.tolist()}\n"
            "poll_s = 0.05\nwait_s = 0"
        )
        config = write_config(tmp_path, broker.port, instruments=[table])
        subscriber, daemon = broker.subscribe(), start_daemon(config)
        with server.accept()[0] as line:
            wait_until(daemon.status)
            line.sendall(
                rpg_ascii.encode_parts(samples[:9])[1] + bytes(range(256)) * 2000 + b"\r\n"
            )
            line.sendall(rpg_ascii.encode_parts(samples[9:362])[1])
            wait_until(lambda: len(subscriber.received("column")) == 20)
            line.sendall(rpg_ascii.encode_parts(samples[362:370])[1])  # into a step that stays open
            wait_until(lambda: stored_newest_s(daemon) == samples.time_s[369])
            wait_until(lambda: daemon.status()["instruments"]["radiometer"]["damaged"])
            daemon.kill()
        daemon = start_daemon(config)
        with server.accept()[0] as line:
            wait_until(lambda: "is running" in daemon.log())
            line.sendall(rpg_ascii.encode_parts(samples[370:])[1])
            wait_until(lambda: len(subscriber.distinct("humidity_profile")) == 21)
    (tmp_path / "rpg/all.BRT.ASC").write_bytes(rpg_ascii.encode(samples))
    assert subscriber.distinct("humidity_profile") == replayed(config)["humidity_profile"][:21]


def stored_newest_s(daemon):
    with closing(sqlite3.connect(f"file:{daemon.data_dir}/edged.sqlite?mode=ro", uri=True)) as db:
        return records.newest_s(db, "radiometer", "radiometer", inf)


def test_a_second_daemon_is_refused(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    wait_until(start_daemon(config).status)
    second = edged("run", "-c", config)
    assert (second.returncode, "another edged is running" in second.stderr) == (1, True)


def test_a_disk_that_takes_no_more_is_reported_and_nothing_is_lost(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    wait_until(lambda: len(subscriber.received("column")) == 40)
    # A limit on file size fails the same writes as a full disk, and needs no privilege.
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    append_rpg(tmp_path / "rpg", NOON_S + HOUR_S, NOON_S + 2 * HOUR_S)
    wait_until(lambda: "nothing can be stored" in str(subscriber.status()))
    assert len(subscriber.received("column")) == 40
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert_delivers(subscriber, config)
    wait_until(lambda: "nothing can be stored" not in str(subscriber.status()))


def test_a_corrupt_store_is_set_aside_and_measuring_goes_on(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    (tmp_path / "state").mkdir()
    (tmp_path / "state/edged.sqlite").write_bytes(b"not a database" * 999)
    subscriber = broker.subscribe()
    start_daemon(config)
    assert_delivers(subscriber, config)
    wait_until(lambda: "corrupt store was set aside" in str(subscriber.status()))
    (kept,) = (tmp_path / "state").glob("*.corrupt-*")
    assert kept.read_bytes() == b"not a database" * 999


def test_after_a_corrupt_store_the_station_goes_on_where_it_was(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(lambda: subscriber.count("column") == 40 and daemon.status()["products"])
    wait_until(lambda: not daemon.status()["broker"]["backlog"])
    daemon.stop()
    (tmp_path / "state/edged.sqlite").write_bytes(b"rot" * 999)
    append_rpg(tmp_path / "rpg", NOON_S + HOUR_S, NOON_S + 2 * HOUR_S)
    start_daemon(config)
    assert_delivers(subscriber, config)
    assert subscriber.count("column") == 80


def test_two_shares_that_return_together_are_both_used(tmp_path, broker, start_daemon):
    slow_radar = RADAR.replace("0.05", "1").replace('path = "radar"', 'path = "nas/radar"')
    tables = [RADIOMETER.replace('path = "rpg"', 'path = "nas/rpg"'), slow_radar]
    config = write_config(tmp_path, broker.port, instruments=tables)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(lambda: state(daemon, "radar") == state(daemon, "radiometer") == "failing")
    for driver, name in (("rpg", "rpg"), ("mira", "radar")):
        write_files(driver, tmp_path / "away" / name, NOON_S - 1, NOON_S + 4 * HOUR_S)
    (tmp_path / "away").rename(tmp_path / "nas")
    wait_until(lambda: subscriber.count("humidity_profile") >= 159)
    wait_until(
        lambda: all("radar" in m["inputs"] for m in subscriber.latest("humidity_profile")[10:])
    )


@pytest.mark.parametrize(
    ("channels", "problem"), [(slice(2, 3), "left out: 23.84 GHz"), (slice(7), "nothing usable")]
)
def test_a_lasting_fault_is_a_problem(tmp_path, broker, start_daemon, channels, problem):
    def failed(block):
        if block.kind != "housekeeping":
            return block
        bits = block.humidity_channel_failed.copy()
        bits[:, channels] = True
        return replace(block, humidity_channel_failed=bits)

    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S, failed)
    daemon = start_daemon(write_config(tmp_path, broker.port))
    wait_until(lambda: problem in str(daemon.status().get("problems")))
