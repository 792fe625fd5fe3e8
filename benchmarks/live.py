"""The running daemon, with real mosquitto and simulated instruments."""

import os
import random
import socket
import time
from contextlib import closing, contextmanager, suppress
from statistics import median
from types import SimpleNamespace

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.batch import DAY_S, ONE_HERTZ
from benchmarks.measure import cost
from edged_drivers.formats.radiometer import rpg_ascii, rpg_writer
from edged_drivers.simulation.instruments import Spec, write_files
from edged_drivers.simulation.station import Plan, SimulatedStation
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.hil.processes import Broker, Daemon
from tests.station import ENDINGS, HOUR_S, NOON_S, RADIOMETER, append_rpg, write_config
from tests.support import EDGED, program, wait_until


@contextmanager
def station(folder):
    """A broker, its subscriber, and `start`, whose daemons are ended afterwards."""
    broker, daemons = Broker(folder / "broker").start(), []

    def start(config, **environment):
        daemons.append(Daemon(config, environment))
        return daemons[-1]

    try:
        yield SimpleNamespace(broker=broker, subscriber=broker.subscribe(), start=start)
    finally:
        for daemon in daemons:
            daemon.kill()
        broker.close()


def core_share(daemon, seconds, meanwhile=lambda: time.sleep(0.5)):
    """Of the daemon and the processes that it starts, and their memory as it is seen, in MiB."""
    process, started, seen = psutil.Process(daemon.process.pid), time.monotonic(), []

    def total(figure):
        found = 0
        for each in (process, *process.children()):
            with suppress(psutil.NoSuchProcess):
                found += figure(each)
        return found

    def cpu_s():
        return total(lambda each: sum(each.cpu_times()[:4]))  # with children that have ended

    before_s = cpu_s()
    while time.monotonic() - started < seconds:
        meanwhile()
        seen.append(total(lambda each: each.memory_info().rss) / 2**20)
    return (cpu_s() - before_s) / (
        time.monotonic() - started
    ), f"{median(seen):.0f} MiB, {max(seen):.0f} at the most"


def ready_s(site, config):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edged-benchmark-{os.getpid()}")
        systemd.settimeout(60)
        started = time.monotonic()
        daemon = site.start(config, NOTIFY_SOCKET=f"@edged-benchmark-{os.getpid()}")
        assert b"READY=1" in iter(lambda: systemd.recv(999), None)
        waited_s = time.monotonic() - started
    daemon.stop()
    return waited_s


def steady_state(folder, options):
    """Real time, after a day's backlog, with the page open in Chromium."""
    specs = [Spec.parse(text) for text in ("rpg", "yccr", "wxt:tcp", "cost716", "nwp")]
    plan = Plan(
        instruments=specs, weather=ONE_HERTZ, start_s=NOON_S + DAY_S + 1800, history_s=DAY_S
    )
    with station(folder) as site, closing(SimulatedStation(plan, folder)) as instruments:
        config = folder / "station.toml"
        config.write_text(
            instruments.configuration(
                {"host": "127.0.0.1", "port": site.broker.port, "messages_per_s": 2000}
            )
        )
        daemon = site.start(config)

        def is_settled():
            instruments.tick()
            status = daemon.status()
            return status.get("healthy") and status["products"] and not status["broker"]["backlog"]

        wait_until(is_settled, 300)
        wait_until(lambda: is_settled() and len(list(folder.glob("*/archive/*.nc"))) == 2)
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=program("chromium")).new_page()
            started = time.monotonic()
            tab.goto(daemon.status()["page_url"])
            tab.wait_for_function("() => document.title.includes('·')", polling=10)
            yield "the page, to a drawn day", f"{time.monotonic() - started:.2f} s"
            share, memory = core_share(daemon, options.live_s, instruments.tick)
        products = len(daemon.status()["products"])
        yield (
            f"live at 1 Hz, {products} products, page open",
            f"{share:.2%} of a core, {memory}",
        )
        yield "`edged status`", cost(EDGED, "status", "-c", config)
        for kind in ("netcdf", "csv"):
            export = (EDGED, "export", "-c", config, "--format", kind, "--out", folder / kind)
            yield f"`edged export`, a day as {kind}", cost(*export, runs=1)
        daemon.stop()
        yield "restart to ready", f"{median(ready_s(site, config) for _ in range(5)):.2f} s"


def _latencies_ms(subscriber, send, steps, pause_s):
    """`send` gets each step's samples, and then by itself the one that closes the step."""
    found = []
    for step in range(1, steps + 21):
        end_s = NOON_S + 90 * step
        send(end_s - 90, end_s - 1)
        time.sleep(pause_s() if step > 20 else 0)
        started = time.monotonic()
        send(end_s - 1, end_s)
        while subscriber.count("stability") < step:  # the last of a step's products
            assert time.monotonic() - started < 60
            time.sleep(0.001)
        found.append(1000 * (time.monotonic() - started))
    return "median {:.0f} ms, 99 % under {:.0f} ms".format(*np.percentile(found[20:], [50, 99]))


def latency(folder, _options):
    with station(folder) as site, socket.create_server(("127.0.0.1", 0)) as server:
        channels = Scenario().records("radiometer", 0, 9).frequency_ghz.tolist()
        table = (
            f'name = "radiometer"\ndriver = "rpg-ascii"\nhost = "127.0.0.1"\ntimezone = "UTC"\n'
            f"port = {server.getsockname()[1]}\nfrequency_ghz = {channels}"
        )
        daemon = site.start(write_config(folder, site.broker.port, instruments=[table]))
        with server.accept()[0] as line:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            wait_until(daemon.status)

            def send(start_s, end_s):
                blocks = (
                    ONE_HERTZ.records(kind, start_s, end_s) for kind in ("surface", "radiometer")
                )
                line.sendall(b"".join(rpg_ascii.encode_parts(block)[1] for block in blocks))

            yield (
                "closing sample to subscriber, port",
                _latencies_ms(site.subscriber, send, 200, lambda: 0.1),
            )
    (folder := folder / "files").mkdir()
    with station(folder) as site:
        table = RADIOMETER.replace("0.05", "0.5")
        wait_until(site.start(write_config(folder, site.broker.port, instruments=[table])).status)
        found = _latencies_ms(
            site.subscriber,
            lambda *span_s: append_rpg(folder / "rpg", *span_s),
            60,
            lambda: random.uniform(0, 0.5),
        )
        yield "the same from files polled every 500 ms", found


def backlog(folder, _options):
    """A week's files come back after live data has resumed, while steps go on closing."""
    with station(folder) as site:
        daemon = site.start(write_config(folder, site.broker.port))
        write_files("rpg", folder / "week", NOON_S - 7 * DAY_S, NOON_S - 1, ONE_HERTZ)
        append_rpg(folder / "rpg", NOON_S - 1, end_s := NOON_S + 1800)
        wait_until(lambda: site.subscriber.count("stability") == 20)
        process, latencies_s, peak_mib = psutil.Process(daemon.process.pid), [], 0
        (folder / "week").rename(folder / "rpg/week")
        started = time.monotonic()
        while site.subscriber.count("stability/revised") < 7 * 960:
            count, sent_at = site.subscriber.count("stability"), time.monotonic()
            append_rpg(folder / "rpg", end_s, end_s := end_s + 90)
            wait_until(lambda count=count: site.subscriber.count("stability") > count)
            latencies_s.append(time.monotonic() - sent_at)
            peak_mib = max(peak_mib, process.memory_info().rss / 2**20)
            time.sleep(0.3)
        yield (
            "a week's backlog at 1 Hz, revised and delivered",
            f"{time.monotonic() - started:.0f} s, {peak_mib:.0f} MiB; live steps meanwhile took "
            f"{median(latencies_s):.2f} s, and {max(latencies_s):.2f} s at the most",
        )


def old_folders(folder, _options):
    """Hourly files of three kinds in one flat folder, which is the worst layout."""
    hour = {end: Scenario().records(kind, NOON_S, NOON_S + 30) for kind, end in ENDINGS.items()}
    for days, label in ((1, "one day"), (5 * 365, "five years")):
        (home := folder / str(days)).mkdir()
        with station(home) as site:
            config = write_config(home, site.broker.port, instruments=[RADIOMETER])
            for hours in range(-24 * days, 0):
                name = time.strftime("%y%m%d%H", time.gmtime(SUMMER_DAY_S + hours * HOUR_S))
                for ending, block in hour.items():
                    moved = type(block)(
                        **block.arrays() | {"time_s": block.time_s + hours * HOUR_S}
                    )
                    (home / f"rpg/{name}.{ending}").write_bytes(rpg_writer.encode(moved))
            started, daemon = time.monotonic(), site.start(config)
            wait_until(lambda site=site: site.subscriber.count("column"), 300)
            first_s = time.monotonic() - started
            time.sleep(10)
            share, memory = core_share(daemon, 20)
            figures = f"{share * 50:.2f} ms a poll, {memory}; started in {first_s:.1f} s"
            yield f"a folder of {label} ({72 * days:,} files)", figures
