"""Installs a station in an emulated Debian 12 PC, by the commands of docs/install.md, and tries it.

python -m benchmarks.first_boot [--work DIR] [--mirror URL] [install] [service] [power]

Run it as root, with Python 3.11 on x86-64. It needs debootstrap, qemu-system-x86, socat and
mosquitto. A power cut kills qemu. That loses all that the guest has not written to its disk, but
not what a real disk would lose from its own cache.
"""

import argparse
import json
import random
import re
import shutil
import sqlite3
import tempfile
import threading
import time
import tomllib
from collections import Counter, defaultdict
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from benchmarks.debian_pc import (
    BROKER_HOST,
    PROJECT,
    SERIAL_PORT,
    Pc,
    copy_project,
    download,
    host,
    make_disk,
)
from edged.archive.reader import times_by_product, whole_day
from edged_drivers.simulation.faults import Sensor
from edged_drivers.simulation.instruments import Spec, build, write_files
from edged_drivers.simulation.station import Plan, SimulatedStation
from edged_drivers.simulation.weather import Scenario
from tests.hil.processes import Broker
from tests.support import wait_until

HOUR_S, DAY_S = 3600, 86_400
CONFIG, DATA = "/etc/edged/station.toml", "/var/lib/edged"
DRIVERS = {"radiometer": "rpg", "radar": "mira", "gnss": "cost716"}
WAIT_S = 600


def report(text):
    print(time.strftime("%X"), text, flush=True)


def manual(heading):
    """The commands in the sections of docs/install.md whose headings match."""
    sections = (PROJECT / "docs/install.md").read_text().split("\n## ")
    text = "".join(section for section in sections if re.match(heading, section))
    return re.findall(r"^    (\S.*)$", text, re.MULTILINE)


def example(name, *instruments):
    """A configuration from systemd/, with the host's broker and more instruments."""
    text = (PROJECT / "systemd" / name).read_text().replace("127.0.0.1", BROKER_HOST)
    for keys in instruments:
        text += "\n[[instrument]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items())
    return text


def files(name, path):
    return {"name": name, "driver": DRIVERS[name], "path": path}


def unit(pc, name):
    return pc.run(f"systemctl show --value -p {name} edged")


def install(folder, root, broker):
    """Leaves a system whose daemon has no data yet. If there is one already, it is upgraded."""
    now_s, installed = time.time(), root.with_name("installed.img")
    write_files("rpg", folder / "mnt/radiometer", now_s - HOUR_S, now_s)
    copy_project(folder / "mnt/edged")
    make_disk(folder / "mnt.img", folder / "mnt")
    if is_upgrade := installed.exists():
        host("cp", installed, folder / "system.img")
    else:
        make_disk(folder / "system.img", root)
    subscriber = broker.subscribe()
    with Pc(folder, root / "vmlinuz", now_s, broker.port) as pc:
        pc.run("cd; rm -rf edged; cp -r /mnt/edged .")
        for command in manual("Upgrade" if is_upgrade else r"\d"):
            if command.startswith("editor"):
                pc.write(CONFIG, example("station.toml"))
            elif command.startswith("edged status"):
                report(pc.attempt(command).splitlines()[0])
            else:
                pc.run(command)
            if "pip install" in command:  # compiles only the modules that are used
                pc.run("/opt/edged/bin/edged replay /mnt/radiometer --site 40,116,32 --out /tmp/a")
                pc.run("cd; /opt/edged/bin/python -c 'import edged.cli.run, edged.cli.check'")
            report(f"done: {command}")
        wait_until(lambda: subscriber.count("humidity_profile"), WAIT_S)
        assert pc.run("systemd-analyze verify edged.service") == ""
        report("profiles arrive at the broker")
        pc.run(f"systemctl stop edged && rm -r {DATA}/*")
        pc.shut_down()
    (folder / "system.img").rename(installed)


def service(folder, root, broker):
    now_s, subscriber = time.time(), broker.subscribe()
    for name, driver in DRIVERS.items():
        write_files(driver, folder / "mnt" / name, now_s - 2 * HOUR_S, now_s)
    make_disk(folder / "mnt.img", folder / "mnt")
    sensor = SimulatedStation(Plan(instruments=[Spec.parse("wxt:tcp")], weather=Scenario()), folder)
    (keys,) = tomllib.loads(sensor.configuration({}))["instrument"]
    threading.Thread(target=lambda: all(iter(sensor.tick, False)), daemon=True).start()
    weather = {"name": "weather", "driver": "wxt", "port": SERIAL_PORT, "crc": keys["crc"]}
    more = (files("radar", "/home/radar"), files("gnss", "/tmp/gnss"), weather)
    with Pc(folder, root / "vmlinuz", now_s, broker.port, keys["port"]) as pc:
        pc.write(CONFIG, example("station.toml", *more))
        pc.run("cp -r /mnt/gnss /tmp && mkdir /home/radar && systemctl restart edged")
        for trial in (sandbox, watchdog, reboot, network, wrong_configuration):
            try:
                report(f"{trial.__name__}: {trial(pc, subscriber)}")
            finally:
                pc.attempt("journalctl -n 60 -u edged -u edged-network")  # for shell.log


def status(pc):
    time.sleep(2)
    return json.loads(pc.attempt(f"cat {DATA}/status.json || echo") or "{}")


def await_records(pc, *names):
    def instruments():
        with suppress(json.JSONDecodeError):
            found = status(pc)["instruments"]
            return all(found[name]["records"] for name in names) and found

    return wait_until(instruments, WAIT_S)


def sandbox(pc, subscriber):
    pc.run("mount --bind /mnt/radar /home/radar")  # like a share that comes after the start
    found = await_records(pc, "radiometer", "radar", "weather")
    assert not any(found[name]["damaged"] for name in ("radiometer", "radar")), found
    pc.run("runuser -u edged -- ls /tmp/gnss/*")
    assert not found["gnss"]["records"], found
    inside = f"nsenter --mount --target {unit(pc, 'MainPID')}"
    for path in ("/etc/edged", "/opt/edged", "/home", "/mnt"):
        assert "Read-only" in pc.attempt(f"{inside} touch {path}/new")
    wait_until(lambda: subscriber.count("cloud_layers") + subscriber.count("cloud_layers/revised"))
    wait_until(lambda: time.sleep(2) or ".nc" in pc.attempt(f"ls {DATA}/archive"), WAIT_S)
    pc.attempt(f"edged status -c {CONFIG}")
    assert unit(pc, "NRestarts") == "0"
    return "netCDF and the serial port are read, /tmp is hidden, and other folders are read-only"


def watchdog(pc, _subscriber):
    started = time.monotonic()
    pc.run(f"kill -STOP {unit(pc, 'MainPID')}")
    wait_until(lambda: time.sleep(5) or unit(pc, "NRestarts") == "1", WAIT_S)
    waited_s = time.monotonic() - started
    pc.run("systemctl start edged")  # waits until it is ready
    log = pc.run("journalctl -b -u edged")
    assert "Watchdog timeout" in log
    assert "most recent call first" in log
    return f"a frozen daemon was restarted after {waited_s:.0f} s, and logged where it stood"


def reboot(pc, subscriber):
    pc.reboot()
    assert subscriber.status()["state"] == "offline"
    log = pc.run("journalctl -b -1 -n 5 -u edged")
    assert "Deactivated successfully" in log, log
    pc.run(f"rm {DATA}/status.json")
    wait_until(lambda: subscriber.status()["state"] == "online", WAIT_S)
    await_records(pc, "weather")
    return "the daemon stopped cleanly, and came back by itself"


def network(pc, _subscriber):
    pc.write("/etc/edged/network.toml", example("network.toml"))
    pc.run("cp systemd/edged-network.service /etc/systemd/system")
    pc.run("systemctl enable --now edged-network")
    ask = r"exec 3<>/dev/tcp/127.0.0.1/8094; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3"
    is_up = 'edged_station_up{station="my-station"} 1'
    wait_until(lambda: time.sleep(2) or is_up in pc.attempt(ask), WAIT_S)
    pc.run("systemctl stop edged-network")
    return "its unit starts, and sees the station"


def wrong_configuration(pc, _subscriber):
    pc.attempt(f"echo wrong >>{CONFIG}; systemctl restart edged")
    assert (unit(pc, "ActiveState"), unit(pc, "ExecMainStatus")) == ("failed", "2")
    return "the daemon stays stopped"


def power(folder, root, broker, cuts=20):
    """Each boot finds another hour of files, and loses its power at a write of the daemon."""
    start_s = (time.time() // DAY_S + 1) * DAY_S + 10 * HOUR_S
    _write_hours(folder, start_s, cuts + 1)
    chance, subscriber, cut_in = random.Random(1), broker.subscribe(), Counter()
    config = example("station.toml", files("radar", "/mnt/radar"), files("gnss", "/mnt/gnss"))
    for hour in range(1, cuts + 2):
        with Pc(folder, root / "vmlinuz", start_s + hour * HOUR_S + 60, broker.port) as pc:
            if hour == 1:
                pc.write(CONFIG, config)
                pc.run("systemctl restart --no-block edged; sync")
            pc.run(f"cp -r /mnt/hours/{hour}/* /mnt && sync -f /mnt")
            if hour <= cuts:
                name = _cut_at_write(pc, chance.randint(10, 250) if hour % 4 else None)
                cut_in[re.sub(r"\d{8}", "DAY", name)] += 1
                report(f"cut {hour} in {name}; {subscriber.count('column')} steps have arrived")
                continue
            expected = _replay(pc, end_s=start_s + (hour - 2) * HOUR_S)
            _compare(subscriber, expected)
            pc.run("systemctl stop edged")
            pc.attempt("journalctl -u edged | grep -v systemd")  # for shell.log
            pc.shut_down()
    _open_data(folder, expected)
    report(f"the store and the archive are whole after cuts in {dict(cut_in)}")


def _write_hours(folder, start_s, hours):
    made = folder / "made"
    instruments = [
        build(Spec.parse(f"{driver}:finished"), Sensor(Scenario()), made / name, start_s)
        for name, driver in DRIVERS.items()
    ]
    for hour in range(1, hours + 1):
        for instrument in instruments:
            instrument.advance(start_s + hour * HOUR_S + 1)
        for path in [path for path in made.rglob("*") if path.is_file()]:
            target = folder / f"mnt/hours/{hour}" / path.relative_to(made)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    make_disk(folder / "mnt.img", folder / "mnt")


def _cut_at_write(pc, writes):
    """At the store's write with that number, if any, or at the first write into the archive."""
    names = pc.lines(f"inotifywait -qmr -e modify --format %f --exclude 'shm|status|lock' {DATA}")
    name = next(name for count, name in enumerate(names, 1) if count == writes or ".nc" in name)
    pc.cut_power()
    return name


def _replay(pc, end_s):
    """In the guest, as another processor may round differently. The last hours are still open."""
    folders = " ".join(f"/mnt/{name}" for name in DRIVERS)
    pc.run(f"edged replay {folders} -c {CONFIG} --jsonl >/mnt/replay && sync -f /mnt")
    found = defaultdict(list)
    for line in host("debugfs", "-R", "cat /replay", pc.folder / "mnt.img").splitlines():
        if _time_s(message := json.loads(line)) < end_s:
            found[message["product"]].append(message)
    assert {"humidity_profile", "cloud_layers"} <= set(found)
    return found


def _time_s(message):
    return datetime.fromisoformat(message["time"]).timestamp()


def _compare(subscriber, expected):
    for product, due in expected.items():
        with suppress(AssertionError):  # the comparison below says more
            wait_until(
                lambda p=product, d=due: time.sleep(1) or subscriber.latest(p)[: len(d)] == d
            )
        found = subscriber.latest(product)
        for live, replayed in zip(found[: len(due)], due, strict=True):
            assert live == replayed, f"\nlive:   {live}\nreplay: {replayed}"
        revised = subscriber.count(f"{product}/revised")
        report(f"{product}: all {len(due):,} equal the replay's, after {revised:,} revisions")


def _open_data(folder, expected):
    host("debugfs", "-R", f"rdump {DATA} {folder}", folder / "system.img")
    data = folder / "edged"
    assert not [*data.rglob("*.corrupt-*"), *data.rglob("*.kept-*")], "a file was set aside"
    with closing(sqlite3.connect(data / "edged.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = set(store.execute("SELECT product, time_s FROM products"))
    archived = set()
    for day in map(Path.read_bytes, data.glob("archive/*.nc")):
        whole_day(day)
        archived |= {(name, at) for name, times in times_by_product(day).items() for at in times}
    due = {(name, _time_s(each)) for name, messages in expected.items() for each in messages}
    assert not due - stored, f"{len(due - stored)} products are not in the store"
    assert not due - archived, f"{len(due - archived)} products are not in the archive"


def main(work, mirror, stages):
    root = download(work, mirror)
    for stage in stages:
        shutil.rmtree(folder := work / stage.__name__, ignore_errors=True)
        folder.mkdir()
        if stage is not install:
            host("cp", work / "installed.img", folder / "system.img")
        with closing(Broker(folder / "broker").start()) as broker:
            stage(folder, root, broker)


if __name__ == "__main__":
    STAGES = {stage.__name__: stage for stage in (install, service, power)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", default=list(STAGES), help=", ".join(STAGES))
    parser.add_argument("--work", type=Path, help="keeps the downloads, disks and logs here")
    parser.add_argument("--mirror", help="of Debian; by default the one that apt uses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (work := (options.work or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        main(work, options.mirror, [STAGES[name] for name in options.stages])
