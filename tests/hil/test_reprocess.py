"""`edged reprocess`, beside the running daemon and without it."""

import shutil

from edged.messages.encoding import iso_time
from tests.station import HOUR_S, NOON_S, append_rpg, assert_delivers, write_config
from tests.support import edged, wait_until

OFFSET = "[[channels.offset]]\nfrequency_ghz = 22.24\nsince = 2020-01-01\nadd_k = 0.5"


def reprocess(config, *more):
    done = edged("reprocess", "-c", config, "--from", "2026-07-01", *more)
    assert done.returncode == 0, done.stderr
    return int(done.stdout.split()[0].replace(",", ""))


def test_a_running_station_takes_in_old_files_and_a_late_mark(tmp_path, broker, start_daemon):
    for start_s in (NOON_S - 3 * 86_400, NOON_S):
        append_rpg(tmp_path / "rpg", start_s, start_s + HOUR_S, name=f"{start_s}")
    config, subscriber = write_config(tmp_path, broker.port), broker.subscribe()
    start_daemon(config)
    wait_until(lambda: subscriber.count("column") == 40)
    for word, time_s in (("start", NOON_S + 900), ("stop", NOON_S + 1200)):
        assert edged("maintenance", word, "--at", iso_time(time_s), "-c", config).returncode == 0
    assert reprocess(config) > 41
    assert_delivers(subscriber, config)
    assert sum("maintenance" in m["quality"]["flags"] for m in subscriber.latest("column")) == 4
    assert subscriber.count("column") == 40
    assert reprocess(config) == 0


def test_a_stopped_station_is_corrected_from_its_archive_alone(tmp_path, broker, start_daemon):
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + HOUR_S)
    config, subscriber = write_config(tmp_path, broker.port), broker.subscribe()
    daemon = start_daemon(config)
    wait_until(lambda: subscriber.count("column") == 40)
    daemon.stop()
    shutil.rmtree(tmp_path / "rpg")
    config = write_config(tmp_path, broker.port, more=OFFSET)
    assert reprocess(config, "--to", iso_time(NOON_S + 1800))
    assert reprocess(config, "--to", iso_time(NOON_S + 1800)) == 0  # the offset is added once
    start_daemon(config)
    wait_until(
        lambda: (
            len(subscriber.latest("observations")) == 40
            and subscriber.count("observations/revised") >= 20
        )
    )
    old, new = subscriber.received("observations")[5], subscriber.latest("observations")[5]
    key = next(key for key in old if key.startswith(("tb_k", "brightness_temperature")))
    assert round(new[key][0] - old[key][0], 1) == 0.5
