import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edged.archive.folder import read_day
from edged.cli import main
from edged.config import load_config
from edged.replay import recordings
from edged.replay.replay import read_steps
from edged_drivers.formats.radiometer import rpg_writer
from edged_drivers.formats.surface import surface_csv
from edged_drivers.samples import Surface
from edged_drivers.simulation.instruments import write_files
from edged_drivers.simulation.weather import SUMMER_DAY_S, Scenario
from tests.made_up import all_messages, netcdf_bytes
from tests.station import HOUR_S, NOON_S, append_rpg, write_config
from tests.station import SITE as STATION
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


def test_a_radiometer_that_does_not_fit_is_told_both_lists(tmp_path):
    samples = Scenario().records("radiometer", NOON_S, NOON_S + 900)
    other = replace(
        samples, frequency_ghz=samples.frequency_ghz + 0.11 * (samples.frequency_ghz > 26)
    )
    (tmp_path / "a.BRT").write_bytes(rpg_writer.encode(other))
    done = edged("replay", tmp_path, *SITE)
    assert done.returncode == 1
    assert "58.11" in done.stderr
    assert "57.3, 58" in done.stderr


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


@pytest.fixture(scope="module")
def shower(tmp_path_factory):
    """Five hours with rain and a drying radome: their files, their archive, and their lines."""
    folder = tmp_path_factory.mktemp("shower")
    for driver in ("rpg", "yccr", "suominet"):
        write_files(
            driver, folder / "raw" / driver, SUMMER_DAY_S + HOUR_S, SUMMER_DAY_S + 6 * HOUR_S
        )
    done = edged("replay", folder / "raw", *SITE, "--jsonl", "--out", folder / "out")
    return folder, done.stdout.splitlines()


def test_a_part_equals_that_part_of_the_whole(shower):
    folder, whole = shower
    span = ("2026-07-15T03:15:00Z", "2026-07-15T04:00:00Z")
    part = edged("replay", folder / "raw", *SITE, "--jsonl", "--from", span[0], "--to", span[1])
    expected = [line for line in whole if span[0] < json.loads(line)["time"] <= span[1]]
    assert part.stdout.splitlines() == expected
    assert "wet_radome" in part.stdout


def test_an_archive_gives_the_hourly_products_too(shower):
    folder, whole = shower
    again = edged("replay", folder / "out", *SITE, "--jsonl").stdout.splitlines()
    assert again == [line for line in whole if '"cloud_layers"' not in line]


def test_the_hour_after_rain_unmasks_nothing_in_a_folder_of_days(shower, tmp_path):
    out = shutil.copytree(shower[0] / "out", tmp_path / "out")
    before = all_messages(read_day(path := next(out.iterdir())).results)
    write_files("rpg", tmp_path / "hour", SUMMER_DAY_S + 3.25 * HOUR_S, SUMMER_DAY_S + 4 * HOUR_S)
    assert edged("replay", tmp_path / "hour", *SITE, "--out", out).returncode == 0
    assert all_messages(read_day(path).results) == before


def test_another_station_s_files_and_another_site_are_refused(shower, tmp_path):
    out = shutil.copytree(shower[0] / "out", tmp_path / "out")
    before = {path: path.read_bytes() for path in out.iterdir()}
    other = Scenario().records("radiometer", SUMMER_DAY_S + HOUR_S, SUMMER_DAY_S + 2 * HOUR_S)
    (tmp_path / "a.BRT").write_bytes(rpg_writer.encode(replace(other, tb_k=other.tb_k + 2)))
    done = edged("replay", tmp_path / "a.BRT", *SITE, "--out", out)
    assert (done.returncode, "other measurements" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    done = edged("replay", out, "--site", "46.8,6.9,491")
    assert (done.returncode, "another site, at 39.81, 116.47" in done.stderr) == (1, True)


def test_an_archive_takes_the_station_s_settings_once_and_records_them(shower, tmp_path):
    offset = "[[channels.offset]]\nfrequency_ghz = 22.24\nsince = 2020-01-01\nadd_k = 2"
    config = write_config(tmp_path, more=f"[channels]\nexclude_ghz = [26.24]\n{offset}")
    for source, out in ((shower[0] / "out", "once"), (tmp_path / "once", "twice")):
        edged("replay", source, "-c", config, "--out", tmp_path / out)
    plain, once, twice = (
        read_day(next(folder.iterdir())).steps[0]
        for folder in (shower[0] / "out", tmp_path / "once", tmp_path / "twice")
    )
    np.testing.assert_array_equal(once.tb_k, twice.tb_k)
    assert np.nanmean(once.tb_k[:, 0] - plain.tb_k[:, 0]) == pytest.approx(2, abs=1e-3)
    assert (once.tb_offset_k[:, 0] == 2).all()
    assert np.isnan(once.tb_k[:, 4]).all()


def test_a_folder_that_cannot_be_read_is_named(tmp_path, monkeypatch, caplog):
    append_rpg(tmp_path / "open", NOON_S, NOON_S + 900)
    (tmp_path / "locked").mkdir()
    listdir = os.listdir

    def refusing(folder):  # root may read every real folder
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied", folder)
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", refusing)
    assert CliRunner().invoke(main, ["replay", str(tmp_path), *SITE]).exit_code == 1
    assert "locked: Permission denied" in caplog.text


def test_two_tables_in_one_folder_are_not_mixed(tmp_path):
    for name, every_s in (("minute", 60), ("ten", 600)):
        time_s = np.arange(NOON_S, NOON_S + 2 * HOUR_S + 1, every_s)
        rain = Surface.of(time_s, rain_mm=np.full(len(time_s), every_s / 600))
        (tmp_path / f"{name}.csv").write_bytes(surface_csv.encode(rain))
    assert "ten.csv: it is from another table" in edged("replay", tmp_path, *SITE).stderr


def test_several_processes_give_what_one_gives(tmp_path):
    for day in (0, 1, 3, 4, 7):  # the hours around midnight, where the parts meet
        for driver in ("rpg", "cost716"):
            midnight_s = SUMMER_DAY_S + (day + 1) * 86_400
            write_files(
                driver, tmp_path / f"raw/{driver}{day}", midnight_s - HOUR_S, midnight_s + HOUR_S
            )
    one, two = (
        edged("replay", tmp_path / "raw", *SITE, "--jsonl", "--jobs", n, "--out", tmp_path / n)
        for n in "12"
    )
    assert one.stdout == two.stdout != ""
    summaries = [done.stderr[done.stderr.index("Files:") :] for done in (one, two)]
    assert summaries[0] == summaries[1]
    for path in (tmp_path / "1").iterdir():
        assert netcdf_bytes(path) == netcdf_bytes(tmp_path / "2" / path.name)


def test_files_that_other_processes_look_at_meet_the_same_fate(tmp_path, monkeypatch, caplog):
    write_files("rpg", tmp_path, NOON_S, NOON_S + 2 * HOUR_S)
    for name in "abc":
        (tmp_path / f"{name}.png").write_bytes(b"\x89PNG" + bytes(99))
    monkeypatch.setattr(recordings, "_FILES_FOR_A_PROCESS", 2)
    one, three = (recordings.Recordings([tmp_path], STATION, jobs=jobs) for jobs in (1, 3))
    assert one.counts == three.counts == {"bad": 3}
    assert caplog.messages[:3] == caplog.messages[3:]
    assert (one.first_s, one.last_start_s) == (three.first_s, three.last_start_s)
    assert one.feeds == three.feeds != []
