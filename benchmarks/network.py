"""`edged network` on real mosquitto, with one simulated station's messages under many ids.

python -m benchmarks.network [--backlog-h 24] [--live-s 180]
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from playwright.sync_api import sync_playwright

from edged.messages.status import REPORT_EVERY_S, seconds
from edged.science.steps import STEP_S
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import ALTITUDE_M, LATITUDE, LONGITUDE, SUMMER_DAY_S
from tests.hil.processes import Broker
from tests.network.stations import greeting, status
from tests.support import EDGED, edged, free_port, program, wait_until

STATIONS, RETURNING = 500, 50
SCRAPE_S, POLL_S = 60, 10
MONTH = [
    {"day": "2026-07-01", "drying_min": 9.0, "gnss_difference_kg_m2": 0.4}
    | {"residual_k": {f"{22.24 + channel:.2f}": 0.12 for channel in range(14)}}
] * 30


def steps_of_messages(folder, hours):
    """For each step in turn, its products and payloads."""
    for driver in ("rpg", "cloudnet"):
        write_files(driver, folder / driver, SUMMER_DAY_S, SUMMER_DAY_S + hours * 3600)
    done = edged("replay", folder, "--site", f"{LATITUDE},{LONGITUDE},{ALTITUDE_M}", "--jsonl")
    steps = defaultdict(list)
    for line in done.stdout.splitlines():
        body = json.loads(line)
        payload = line.replace(f'"station":"{body["station"]}"', '"station":"@"', 1).encode()
        steps[seconds(body["time"])].append((body["product"], payload))
    return sorted(steps.items())


class Stations:
    def __init__(self, broker):
        self.count = 0
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.max_inflight_messages = 0
        self._client.connect("127.0.0.1", broker.open_port, keepalive=3600)

    def send(self, messages):
        for topic, payload in messages:
            sent = self._client.publish(topic, payload, qos=1)
            self.count += 1
        while not sent.is_published():
            self._client.loop()

    def step(self, number, products):
        name = f"s{number}"
        self.send(
            (f"edged/{name}/{product}", payload.replace(b'"@"', f'"{name}"'.encode(), 1))
            for product, payload in products
        )

    def report(self, number, time_s):
        body = status(f"s{number}", time_s, "gnss_drift" if number % 10 == 0 else None)
        self.send([(f"edged/s{number}/status", json.dumps(body | {"trends": MONTH}))])


class Network:
    def __init__(self, config, url):
        self.url, self._child_mib = url, 0
        self.process = psutil.Popen([EDGED, "network", "-c", config], stderr=subprocess.DEVNULL)
        wait_until(lambda: b"edged_network_up 1" in self.get("metrics"))

    def get(self, path):
        with suppress(OSError), urlopen(self.url + path) as answer:
            return answer.read()
        return b""

    def wait_for(self, count):
        while f'{{result="stored"}} {float(count)}\n'.encode() not in self.get("metrics"):
            time.sleep(5)

    def cpu_s(self):
        """With that of the processes that write netCDF."""
        running = self.process.children()
        return sum(sum(each.cpu_times()[:4]) for each in (self.process, *running))

    def peak_mib(self):
        """Its own peak, plus the highest that has been seen of its child."""
        for child in self.process.children():
            with suppress(OSError, IndexError):  # it has just ended
                self._child_mib = max(self._child_mib, _peak_mib(child.pid))
        return _peak_mib(self.process.pid) + self._child_mib

    def close(self):
        self.process.terminate()
        self.process.wait()


def _peak_mib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def live(network, stations, steps, duration_s):
    """Products, statuses, a scrape and an open page, all at the real rate."""
    started, cpu_s, reports = time.monotonic(), network.cpu_s(), STEP_S // REPORT_EVERY_S
    due_s = {"metrics": SCRAPE_S / 2, "api/network": 0}
    for turn in range(int(duration_s / STEP_S * STATIONS)):
        time.sleep(max(started + turn * STEP_S / STATIONS - time.monotonic(), 0))
        time_s, products = steps[turn // STATIONS]
        stations.step(turn % STATIONS, products)
        for number in range(turn * reports, (turn + 1) * reports + 1):  # and one for the step
            stations.report(number % STATIONS, time_s)
        if turn % 10 == 0:
            network.peak_mib()
        for path, every_s in (("metrics", SCRAPE_S), ("api/network", POLL_S)):
            if time.monotonic() - started > due_s[path]:
                due_s[path] += every_s
                network.get(path)
    return (network.cpu_s() - cpu_s) / duration_s


def overview(network):
    """Seconds until every card is on the page, and how many of them the browser was computing."""
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program("chromium")).new_page()
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        tab.goto(network.url)
        drawn = f"document.querySelectorAll('article').length == {STATIONS} && performance.now()"
        wall_ms = wait_until(lambda: tab.evaluate(drawn))
        found = {
            each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
        }
        return wall_ms / 1000, found["TaskDuration"]


def main(folder, options):
    steps = steps_of_messages(folder / "files", options.backlog_h + 1)
    backlog = round(options.backlog_h * 3600 / STEP_S)
    config, port = folder / "network.toml", free_port()
    with ExitStack() as stack:
        broker = stack.enter_context(closing(Broker(folder / "broker"))).start()
        config.write_text(
            f'[network]\ndata_dir = "central"\n[page]\nport = {port}\n'
            f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
        )
        Network(config, url := f"http://127.0.0.1:{port}/").close()  # which leaves its session
        stations = Stations(broker)
        for _, products in steps[:backlog]:
            for number in range(RETURNING):
                stations.step(number, products)
        started = time.monotonic()
        network = stack.enter_context(closing(Network(config, url)))
        network.wait_for(stations.count)
        print(
            f"A backlog of {options.backlog_h:g} h of {RETURNING} stations, {stations.count:,} "
            f"messages: {time.monotonic() - started:.0f} s, {network.cpu_s():.0f} s of CPU",
            flush=True,
        )

        for number in range(STATIONS):  # and a full picture for each
            stations.send(greeting(f"s{number}", steps[backlog][0], f"Station {number}"))
            hours = [each for _, products in steps[:backlog][-240::10] for each in products]
            stations.step(number, [each for each in hours if each[0] == "humidity_profile"])
        network.wait_for(stations.count)
        share = live(network, stations, steps[backlog:], options.live_s)
        network.wait_for(stations.count)
        print(
            f"{STATIONS} stations live, while files are written: {share:.1%} of a core, "
            f"at most {network.peak_mib():.0f} MiB, {network.process.num_fds()} open files"
        )
        print(
            "The overview: {:.2f} s, of which the browser computes {:.2f} s".format(
                *overview(network)
            )
        )


parser = argparse.ArgumentParser(prog="python -m benchmarks.network")
parser.add_argument("--backlog-h", type=float, default=24)
parser.add_argument("--live-s", type=float, default=180)
with tempfile.TemporaryDirectory() as temporary:
    main(Path(temporary), parser.parse_args())
