"""Heavy rain and the cold-wet outlook through the real daemon, each at its model's own site."""

import json

import pytest

from edged.messages.encoding import iso_time
from edged_drivers.formats.surface.surface_csv import encode_parts
from tests.made_up_weather import BEIJING, GUANGZHOU, cold_surge, summer_storm
from tests.support import edged, wait_until

STATION = """
[station]
id = "test"
latitude = {site.latitude}
longitude = {site.longitude}
altitude_m = {site.altitude_m}
data_dir = "state"

[[instrument]]
name = "weather"
driver = "csv"
path = "weather"

[mqtt]
host = "127.0.0.1"
port = {port}
"""


@pytest.mark.parametrize(
    ("product", "site", "weather", "value", "peak"),
    [
        ("heavy_rain", BEIJING, summer_storm()[:-3], "probability_this_hour", 0.1),
        ("cold_wet_outlook", GUANGZHOU, cold_surge()[:-3], "index_tomorrow", 1),
    ],
    ids=["heavy_rain", "cold_wet_outlook"],
)
def test_live_and_replay_agree(tmp_path, broker, start_daemon, product, site, weather, value, peak):
    config, table = tmp_path / "station.toml", tmp_path / "weather/log.csv"
    config.write_text(STATION.format(site=site, port=broker.port))
    table.parent.mkdir()
    first, middle = 60, len(weather) // 2
    table.write_bytes(b"".join(encode_parts(weather[:first])))
    subscriber = broker.subscribe()

    def wait_for_hour_of(last_s):
        hour = iso_time((last_s - 600) // 3600 * 3600)
        wait_until(lambda: any(m["time"] == hour for m in subscriber.received("heavy_rain")))

    daemon = start_daemon(config)
    wait_for_hour_of(weather.time_s[first - 1])
    for part in (weather[first:middle], weather[middle:]):
        with table.open("ab") as log:
            log.write(encode_parts(part)[1])
        wait_for_hour_of(part.time_s[-1])
        if part.time_s[-1] < weather.time_s[-1]:  # the record must outlive a restart
            assert daemon.stop() == 0
            daemon = start_daemon(config)

    replay = edged("replay", table, "-c", config, "--jsonl")
    assert replay.returncode == 0, replay.stderr
    replayed = [m for m in map(json.loads, replay.stdout.splitlines()) if m["product"] == product]
    assert max(m[value] for m in replayed if m["quality"]["usable"]) > peak
    wait_until(lambda: len(subscriber.distinct(product)) >= len(replayed))
    assert subscriber.distinct(product) == replayed
