"""The rain of each hour, from a logger's files to the message."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.support import edged

START_S = 1_721_520_000  # 2024-07-21 00:00 UTC


def write(path, time_s, title, rain, stamp="%Y-%m-%d %H:%M:%S"):
    hours = (time_s - START_S) / 3600
    rows = [
        f"{datetime.fromtimestamp(at, UTC):{stamp}},{1000 + np.sin(h):.2f},{25 + np.cos(h):.2f},"
        f"{70 + 5 * np.sin(h):.1f},{mm:.2f}\n"
        for at, h, mm in zip(time_s, hours, rain, strict=True)
    ]
    path.write_text(f"time_utc,p_hpa,temp_c,rh,{title}\n" + "".join(rows))


def replayed(folder):
    done = edged("replay", folder, "--site", "23.2,113.3,70", "--jsonl")
    messages = [m for m in map(json.loads, done.stdout.splitlines()) if "rain_mm" in m]
    found = {int(m["time"][11:13]): m["rain_mm"] for m in messages if m["product"] == "heavy_rain"}
    return [found[hour] for hour in (6, 7, 8, 9)], done.stderr


def times_s(every_s):
    return START_S + np.arange(0, 10 * 3600 + 1, every_s)


def in_hour(time_s, hour):
    return np.ceil((time_s - START_S) / 3600) == hour


@pytest.mark.parametrize("every_s", [900, 3600])
def test_a_rate_alone(tmp_path, every_s):
    time_s = times_s(every_s)
    write(tmp_path / "a.csv", time_s, "rain rate (mm/h)", 30 * in_hour(time_s, 7))
    assert replayed(tmp_path)[0] == [0, 30, 0, 0]


def test_a_total_that_nothing_declares(tmp_path):
    time_s = times_s(60)
    write(tmp_path / "a.csv", time_s, "rain_mm", ((time_s - START_S) / 300 - 72).clip(0, 2))
    amounts_mm, errors = replayed(tmp_path)
    assert amounts_mm == [0, None, None, None]
    assert "rain_is_counter" in errors


def test_a_total_goes_on_from_file_to_file(tmp_path):
    time_s = times_s(600)
    totals_mm = 40 + np.cumsum(5 * in_hour(time_s, 7))
    for hour in range(11):
        rows = in_hour(time_s, hour)
        write(tmp_path / f"{hour}.csv", time_s[rows], "cumulative rain (mm)", totals_mm[rows])
    assert replayed(tmp_path)[0] == [0, 30, 0, 0]


def test_stamps_that_lost_their_seconds(tmp_path):
    time_s = times_s(10)
    write(tmp_path / "a.csv", time_s, "rain_mm", 0.1 * in_hour(time_s, 7), "%Y-%m-%d %H:%M")
    assert replayed(tmp_path)[0] == [0, 36, 0, 0]
