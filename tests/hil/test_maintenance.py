"""What an engineer does at a running station, and what systemd expects of it."""

import json
import socket
import subprocess
import time
from pathlib import Path

from edged.models.library import Library
from tests.models.copies import copy_of
from tests.station import HOUR_S, NOON_S, SITE, append_rpg, replayed, write_config
from tests.support import EDGED, edged, program, wait_until

SHIPPED = Library(SITE).first_radiometer_models().profile.manifest["version"]


def test_a_model_is_switched_and_rolled_back_without_a_restart(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    new = copy_of("profile", tmp_path / "new", version="site-2")
    for hour, (change, version) in enumerate(
        [(["list"], SHIPPED), (["install", new], "site-2"), (["rollback"], SHIPPED)]
    ):
        assert edged("models", *change, "-c", config).returncode == 0
        wait_until(
            lambda version=version: daemon.status().get("models", {}).get("profile-lstm") == version
        )
        append_rpg(tmp_path / "rpg", NOON_S + hour * HOUR_S, NOON_S + (hour + 1) * HOUR_S)
        wait_until(
            lambda hour=hour: len(subscriber.received("humidity_profile")) == 40 * (hour + 1)
        )
    found = subscriber.received("humidity_profile")
    assert [m["model"]["version"] for m in found] == [SHIPPED] * 40 + ["site-2"] * 40 + [
        SHIPPED
    ] * 40
    assert all(message["quality"]["usable"] for message in found[10:])


def test_a_model_that_fails_costs_only_its_products(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    assert (
        edged("models", "install", copy_of("profile", tmp_path / "new"), "-c", config).returncode
        == 0
    )
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(daemon.status)
    graph = tmp_path / "state/models/1/profile-0/model.onnx"
    sound = graph.read_bytes()
    graph.write_bytes(b"rot")  # before its first use
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    wait_until(lambda: "a model has failed" in str(subscriber.status()))
    wait_until(
        lambda: len(subscriber.received("column")) == len(subscriber.received("stability")) == 40
    )
    assert subscriber.received("stability")[-1]["quality"] == {
        "usable": False,
        "flags": ["model_failed"],
    }
    assert subscriber.received("column")[-1]["quality"]["usable"]
    graph.write_bytes(sound)
    append_rpg(tmp_path / "rpg", NOON_S + HOUR_S, NOON_S + HOUR_S + 90)
    wait_until(lambda: subscriber.received("stability")[-1]["quality"]["usable"])


def test_maintenance_is_not_taken_for_sky(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    assert edged("maintenance", "stop", "-c", config).returncode == 1
    assert edged("maintenance", "start", "--kind", "wash", "-c", config).returncode == 0
    wait_until(lambda: daemon.status().get("maintenance", {}).get("active"))
    now_s = time.time() // 90 * 90
    append_rpg(tmp_path / "rpg", now_s - 900, now_s + 270)
    wait_until(lambda: len(subscriber.received("column")) == 13)
    first, *_, last = subscriber.received("column")
    assert "maintenance" not in first["quality"]["flags"]
    assert ("maintenance" in last["quality"]["flags"], last["iwv_kg_m2"]) == (True, None)
    assert replayed(config)["column"][:13] == subscriber.received("column")
    assert edged("maintenance", "stop", "-c", config).returncode == 0
    wait_until(
        lambda: daemon.status()["maintenance"] == {"active": False, "days_since": {"wash": 0}}
    )


def test_the_status_has_shares_flags_and_trends(tmp_path, broker, start_daemon):
    config = write_config(tmp_path, broker.port)
    append_rpg(tmp_path / "rpg", NOON_S - 11 * HOUR_S, NOON_S - 6 * HOUR_S)  # with the shower
    subscriber, daemon = broker.subscribe(), start_daemon(config)
    wait_until(lambda: daemon.status().get("products", {}).get("column", {}).get("count") == 200)
    wait_until(lambda: len(subscriber.received("column")) == 200)
    status = json.loads(edged("status", "-c", config, "--json").stdout)
    qualities = [message["quality"] for message in subscriber.received("column")]
    column = status["products"]["column"]
    assert column["usable_share"] == sum(each["usable"] for each in qualities) / 200 < 1
    assert column["flags"]["rain"] == sum("rain" in each["flags"] for each in qualities) > 0
    (day,) = status["trends"]
    assert 1 < day["drying_min"] < 90
    assert len(day["residual_k"]) == 14
    assert "radome dry in" in edged("status", "-c", config).stdout
    wait_until(lambda: list((tmp_path / "state/archive").glob("*.nc")))


def test_check_passes_a_sound_station_and_names_what_is_wrong(tmp_path, broker):
    config = write_config(tmp_path, broker.port)
    empty = edged("check", "-c", config)
    assert (empty.returncode, "FAIL  radiometer: no radiometer data" in empty.stdout) == (1, True)
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    sound = edged("check", "-c", config)
    assert sound.returncode == 0, sound.stdout
    assert "edged-train cold-wet" in sound.stdout
    assert not (tmp_path / "state").exists()
    config.write_text(config.read_text().replace("altitude_m = 32", "altitude_m = 1050"))
    assert "does not fit altitude_m" in edged("check", "-c", config).stdout


def test_systemd_hears_ready_watchdog_and_stopping(tmp_path, start_daemon):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0edged-test-{tmp_path.name}-{time.time_ns()}")
        systemd.settimeout(60)
        address = "@" + systemd.getsockname()[1:].decode()
        # Nothing listens at its broker's port: being ready does not depend on that.
        daemon = start_daemon(write_config(tmp_path), NOTIFY_SOCKET=address, WATCHDOG_USEC="400000")
        heard = iter(lambda: systemd.recv(999), None)
        assert all(word in heard for word in (b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"))
        daemon.process.terminate()
        assert b"STOPPING=1" in heard
    assert daemon.stop() == 0
    assert daemon.log().count("cannot connect") == 1


def test_the_unit_passes_systemd_analyze(tmp_path):
    unit = (Path(__file__).parents[2] / "systemd/edged.service").read_text()
    (tmp_path / "edged.service").write_text(unit.replace("/opt/edged/bin/edged", EDGED))
    command = [program("systemd-analyze"), "verify", tmp_path / "edged.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "edged" in done.stderr) == (0, False), done.stderr
