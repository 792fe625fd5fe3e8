"""`edged simulate`, `edged run` and mosquitto, each a process of its own."""

import json
import re
import subprocess
import tomllib
from contextlib import suppress

import pytest

from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.support import EDGED, edged, program, wait_until

STEP_PRODUCTS = ("humidity_profile", "temperature_profile", "column", "cloud_layers", "stability")


class Simulator:
    def __init__(self, folder, arguments):
        self.folder, self.config = folder, folder / "station.toml"
        command = [EDGED, "simulate", *arguments.split(), "--dir", folder]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, bufsize=1)
        wait_until(self.config.exists)
        tables = tomllib.loads(self.config.read_text())["instrument"]
        self.instruments = {table["name"]: table for table in tables}

    def order(self, text):
        self.process.stdin.write(f"{text}\n")


@pytest.fixture
def simulate(tmp_path):
    started = []

    def start(arguments):
        started.append(Simulator(tmp_path / "station", arguments))
        return started[-1]

    yield start
    for simulator in started:
        simulator.process.kill()
        simulator.process.communicate()


def test_a_subscriber_gets_what_replay_gives_for_the_same_files(broker, simulate, start_daemon):
    subscriber = broker.subscribe()
    simulator = simulate(
        "rpg yccr --start 2026-07-15T01:40 --history 40m --speed 900 --duration 9060"
        f" --mqtt 127.0.0.1:{broker.port}"
    )
    start_daemon(simulator.config)
    assert simulator.process.wait(120) == 0
    folders = [table["path"] for table in simulator.instruments.values()]
    replay = edged("replay", *folders, "-c", simulator.config, "--jsonl")
    replayed = [json.loads(line) for line in replay.stdout.splitlines()]
    # A replay also closes the last step, which the daemon still holds open.
    last = "2026-07-15T04:10:00Z"
    for product in STEP_PRODUCTS:
        expected = [m for m in replayed if m["product"] == product and m["time"] <= last]
        with suppress(AssertionError):  # the comparison below says more
            wait_until(lambda p=product, e=expected: subscriber.latest(p)[: len(e)] == e, 60)
        assert subscriber.latest(product)[: len(expected)] == expected
    profiles = subscriber.latest("humidity_profile")
    assert len(profiles) >= 125
    assert any("rain" in profile["quality"]["flags"] for profile in profiles)
    assert profiles[-1]["quality"]["usable"]
    assert profiles[-1]["inputs"] == ["radiometer", "surface", "radar", "scan"]


class Station:
    """Waits on what the subscriber hears from now on."""

    def __init__(self, subscriber):
        self._subscriber = subscriber

    def state(self, name):
        return self._subscriber.status().get("instruments", {}).get(name, {}).get("state")

    def profiles(self):
        return self._subscriber.distinct("humidity_profile")

    def await_state(self, name, state):
        wait_until(lambda: self.state(name) == state)

    def await_profile(self, *inputs):
        seen = len(self.profiles())

        def fitting():
            usable = (p for p in self.profiles()[seen:] if p["quality"]["usable"])
            return next((p for p in usable if p["inputs"] == list(inputs)), None)

        return wait_until(fitting, 120)


def test_products_degrade_and_recover_as_each_instrument_is_unplugged(
    broker, simulate, start_daemon
):
    station = Station(broker.subscribe())
    simulator = simulate(
        "wxt:socket:polled modbus:pty radar=yccr radiometer=rpg-ascii:pty:no-weather:no-scans"
        f" --start 2026-07-15T05:00 --speed 600 --mqtt 127.0.0.1:{broker.port}"
    )
    # Waits much shorter than the printed ones, so that a loss soon shows.
    text = re.sub(r"wait_s = \d+", "wait_s = 400", simulator.config.read_text())
    simulator.config.write_text(text)
    daemon = start_daemon(simulator.config)
    everything = ("radiometer", "surface", "radar")
    station.await_profile(*everything)

    simulator.order("radar:unplug")
    station.await_state("radar", "failing")
    station.await_profile("radiometer", "surface")
    simulator.order("radar:ok")
    station.await_profile(*everything)

    for lost, other in (("wxt", "modbus"), ("modbus", "wxt")):
        simulator.order(f"{lost}:unplug")
        station.await_state(lost, "failing")
        seen = len(station.profiles())
        wait_until(lambda: len(station.profiles()) > seen + 21)  # noqa: B023 - a whole window
        assert "surface" in station.profiles()[-1]["inputs"], f"{other} has not taken over"
        simulator.order(f"{other}:unplug")
        station.await_profile("radiometer", "radar")
        simulator.order("ok")
        station.await_state("wxt", "ok")
        station.await_state("modbus", "ok")
        station.await_profile(*everything)

    simulator.order("radiometer:unplug")
    station.await_state("radiometer", "failing")
    assert not daemon.status()["healthy"]
    simulator.order("radiometer:ok")
    station.await_state("radiometer", "ok")
    station.await_profile(*everything)
    assert daemon.stop() == 0


@pytest.mark.parametrize("link", ["pty", "tcp"])
def test_mbpoll_reads_the_simulated_modbus_devices(simulate, link):
    mbpoll = program("mbpoll")
    table = simulate(f"modbus:{link} --start 2026-07-15T12:00").instruments["modbus"]
    line = f"-m rtu -P none {table['port']}" if link == "pty" else f"-p {table['port']} 127.0.0.1"

    def poll(arguments):
        command = [mbpoll, "-1", "-0", "-o", "10", *arguments.split(), *line.split()]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [float(value) for value in re.findall(r"^\[\d+\]:\s+(\S+)", output, re.MULTILINE)]

    truth = Scenario().records("surface", SUMMER_DAY_S + 43_190, SUMMER_DAY_S + 43_200)
    humidity, celsius = poll("-a 240 -t 4:float -r 0 -c 2")
    assert humidity == pytest.approx(truth.relative_humidity_percent[0], abs=2)
    assert celsius == pytest.approx(truth.temperature_k[0] - 273.15, abs=0.4)
    assert poll("-a 1 -t 3 -r 79") == pytest.approx(10 * truth.pressure_hpa, abs=3)
