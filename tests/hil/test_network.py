"""Real stations, mosquitto, `edged network` and Prometheus, each a process."""

import re
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.error import URLError

import pytest

from edged.archive.folder import read_day
from edged.archive.history import History
from edged.config import load_config
from edged.messages.encoding import iso_time
from tests.made_up import all_messages
from tests.network.stations import asked
from tests.station import HOUR_S, NOON_S, append_rpg, write_config
from tests.support import EDGED, free_port, program, wait_until

RULES = Path(__file__).parents[2] / "prometheus/alerts.yml"


@pytest.fixture
def start():
    with ExitStack() as stack:

        def process(*command):
            started = stack.enter_context(subprocess.Popen(command))
            stack.callback(started.kill)
            return started

        yield process


def answer(url):
    with suppress(URLError, ConnectionError):
        return asked(url)
    return {}


def station(folder, name, port):
    path = write_config(folder / name, port)
    path.write_text(path.read_text().replace('id = "test"', f'id = "{name}"'))
    return path


def archived(data_dir):
    """Every message in the files, with the checksum of its model."""
    days = [read_day(path) for path in sorted(data_dir.glob("archive/*.nc"))]
    found = [message for day in days for message in all_messages(day.results)]
    return sorted((each.product, each.time_s, each.payload, each.model_sha256) for each in found)


def start_prometheus(start, folder, target_port):
    """With the shipped rules, less their waiting times, which their unit tests check."""
    (folder / "rules.yml").write_text(re.sub(r"for: \w+", "for: 0s", RULES.read_text()))
    (folder / "prometheus.yml").write_text(
        "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yml]\n"
        "scrape_configs:\n- job_name: edged\n"
        f"  static_configs: [{{targets: ['127.0.0.1:{target_port}']}}]\n"
    )
    address = f"127.0.0.1:{free_port()}"
    start(
        *(program("prometheus"), f"--config.file={folder}/prometheus.yml", "--log.level=error"),
        *(f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={address}"),
    )
    return f"http://{address}/api/v1/"


def test_the_archives_agree_after_every_mishap_and_a_killed_station_raises_its_alert(
    tmp_path, broker, start_daemon, start
):
    port, subscriber = free_port(), broker.subscribe()
    (config := tmp_path / "network.toml").write_text(
        f'[network]\ndata_dir = "central"\n[page]\nport = {port}\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n'
    )
    network, summary = start(EDGED, "network", "-c", config), f"http://127.0.0.1:{port}/api/network"
    wait_until(lambda: answer(summary)["problems"] == [])
    paths = {name: station(tmp_path, name, broker.port) for name in ("north", "south")}

    def measure(first_h, last_h, file):
        for path in paths.values():
            append_rpg(
                path.parent / "rpg", NOON_S + first_h * HOUR_S, NOON_S + last_h * HOUR_S, name=file
            )

    def wait_for_profiles(hours):
        newest = iso_time(NOON_S + hours * HOUR_S - 180)
        wait_until(
            lambda: (
                [
                    row["profile_time"] >= newest
                    for row in answer(summary)["stations"]
                    if row["profile_time"]
                ]
                == [True] * 2
            )
        )

    measure(0, 1, "first")
    daemons = {name: start_daemon(path) for name, path in paths.items()}
    wait_for_profiles(1)
    broker.stop()
    measure(1.25, 2, "third")
    wait_until(lambda: all(each.status()["broker"]["backlog"] > 50 for each in daemons.values()))
    broker.start()
    wait_until(lambda: subscriber.count("column") > 90)
    network.kill()  # while the backlog comes in
    network.wait()
    measure(1, 1.25, "second")  # late, so that what follows it is revised
    wait_until(
        lambda: any(each["revision"] for each in subscriber.received("humidity_profile/revised"))
    )
    start(EDGED, "network", "-c", config)
    wait_for_profiles(2)

    api = start_prometheus(start, tmp_path, port)
    wait_until(lambda: len(answer(api + "query?query=edged_station_up==1")["data"]["result"]) == 2)
    for name, path in paths.items():
        wait_until(lambda name=name, path=path: agree(path, tmp_path / "central/stations" / name))

    def silent():
        alerts = answer(api + "alerts")["data"]["alerts"]
        return [
            (each["labels"]["station"], each["state"])
            for each in alerts
            if each["labels"]["alertname"] == "EdgedStationSilent"
        ]

    assert silent() == []
    daemons["south"].kill()
    assert wait_until(silent) == [("south", "firing")]
    assert answer(summary)["stations"][0]["problems"][0]["code"] == "station_lost"


def agree(config_path, central_dir):
    """The station writes its files only hourly, so they are read together with its store."""
    station = load_config(config_path).station
    with History(station.data_dir, station.identity) as history:
        own = [
            each for day_s in history.days() for each in all_messages(history.day(day_s).results)
        ]
    expected = sorted((each.product, each.time_s, each.payload, each.model_sha256) for each in own)
    return any(each.revision for each in own) and archived(central_dir) == expected
