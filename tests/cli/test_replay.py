import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from edged.config import load_config
from edged.replay.replay import read_steps
from edged_drivers.formats.radiometer import rpg_writer
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import Scenario
from tests.station import HOUR_S, NOON_S, append_rpg, write_config
from tests.support import edged, shared

SITE = ("--site", "39.81,116.47,32")


def profiles(done):
    found = [json.loads(line) for line in done.stdout.splitlines()]
    return [message for message in found if message["product"] == "humidity_profile"]


def test_days_of_files_come_out_in_time_order_and_the_archive_replays_alike(tmp_path):
    for driver in ("rpg", "mira", "sinex-tro"):
        write_files(driver, tmp_path / "raw" / driver, NOON_S, NOON_S + 20 * HOUR_S)
    done = edged("replay", tmp_path / "raw", *SITE, "--jsonl", "--out", tmp_path / "out")
    keys = [(m["time"], m["product"]) for m in map(json.loads, done.stdout.splitlines())]
    assert keys == sorted(set(keys))
    assert {"cloud_layers", "heavy_rain", "precipitable_water"} <= {name for _, name in keys}
    assert "NaN" not in done.stdout
    assert len(list((tmp_path / "out").iterdir())) == 2
    assert len(profiles(done)) >= 800
    assert profiles(edged("replay", tmp_path / "out", *SITE, "--jsonl")) == profiles(done)


def test_bad_files_are_named_and_the_others_are_used(tmp_path):
    append_rpg(tmp_path / "good", NOON_S, NOON_S + HOUR_S)
    expected = profiles(edged("replay", tmp_path, *SITE, "--jsonl"))
    whole, bad = (tmp_path / "good/day.BRT").read_bytes(), tmp_path / "bad"
    bad.mkdir()
    causes = {
        "empty.BRT": (b"", "empty"),
        "header.BRT": (whole[:100], "cut off"),
        "absurd.BRT": (whole[:12] + b"\xff\xff\xff\x7f" + whole[16:], "channels"),
        "picture.png": (b"\x89PNG" + bytes(99), "no known format"),
        "broken.nc": (b"\x89HDF\r\n\x1a\n" + bytes(999), ""),
    }
    for name, (data, _) in causes.items():
        (bad / name).write_bytes(data)
    assert edged("replay", bad, *SITE).returncode == 1
    (bad / "cut.BRT").write_bytes(whole[:5000])
    done = edged("replay", tmp_path, *SITE, "--jsonl")
    assert (done.returncode, profiles(done)) == (0, expected)
    for name, (_, cause) in (causes | {"cut.BRT": (None, "cut off")}).items():
        assert any(name in line and cause in line for line in done.stderr.splitlines()), name


def test_the_same_records_in_two_files_count_once(tmp_path):
    append_rpg(tmp_path / "a", NOON_S, NOON_S + HOUR_S)
    expected = edged("replay", tmp_path, *SITE, "--jsonl").stdout
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert edged("replay", tmp_path, *SITE, "--jsonl").stdout == expected != ""


def test_local_time_needs_a_zone_and_is_converted_by_it(tmp_path):
    samples = Scenario().records("radiometer", NOON_S, NOON_S + 900)
    local = replace(samples, time_s=samples.time_s + 8 * HOUR_S)
    (tmp_path / "a.BRT").write_bytes(rpg_writer.encode(local, is_utc=False))
    refused = edged("replay", tmp_path, *SITE)
    assert (refused.returncode, "timezone" in refused.stderr) == (1, True)
    done = edged("replay", tmp_path, *SITE, "--jsonl", "--timezone", "Asia/Shanghai")
    assert profiles(done)[0]["time"] == "2026-07-15T12:01:30Z"


def test_a_radiometer_that_does_not_fit_is_told_both_lists():
    done = edged(
        "replay", shared("formats/samples/rpg_hatpro/izana_2023"), "--site", "28.3,-16.5,2400"
    )
    assert done.returncode == 1
    assert "183.91" in done.stderr
    assert "22.24, 23.04" in done.stderr


def test_the_measured_payerne_day_is_usable():
    folder = shared("formats/samples/rpg_hatpro/payerne_2019")
    found = profiles(edged("replay", folder, "--site", "46.813,6.943,491", "--jsonl"))
    fair = [m for m in found[19:] if not "04:55" <= m["time"][11:16] <= "06:10"]
    humidity = np.array([m["relative_humidity_percent"] for m in fair if m["quality"]["usable"]])
    assert len(humidity) >= 0.95 * len(fair) > 800
    assert humidity.shape[1] == 93
    assert 0 <= humidity.min() < humidity.max() <= 100


@pytest.mark.parametrize(
    "call", [(), ("--site", "91,0,0"), ("--site", "nan,0,0"), ("--site", "1,2")]
)
def test_a_wrong_call_exits_2(tmp_path, call):
    assert edged("replay", tmp_path, *call).returncode == 2


def test_steps_for_training_have_the_stations_offsets_once(tmp_path):
    offset = "[[channels.offset]]\nfrequency_ghz = 22.24\nsince = 2020-01-01\nadd_k = 2"
    config = load_config(write_config(tmp_path, more=offset))
    append_rpg(tmp_path / "rpg", NOON_S, NOON_S + 900)
    call = ([tmp_path / "rpg"], config.station.site, np.array([22.24, 58.0]))
    (plain,), (corrected,) = read_steps(*call), read_steps(*call, config=config)
    np.testing.assert_allclose(corrected.tb_k - plain.tb_k, [[2, 0]] * 11, atol=1e-4)
    edged("replay", tmp_path / "rpg", "-c", tmp_path / "station.toml", "--out", tmp_path / "out")
    (archived,) = read_steps([tmp_path / "out"], *call[1:], config=config)
    np.testing.assert_array_equal(archived.tb_k, corrected.tb_k)
