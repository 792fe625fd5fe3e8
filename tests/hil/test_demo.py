"""`edged demo`, as a newcomer runs it."""

import io
import os
import re
import signal
import subprocess
import urllib.request

import pytest
from rich.console import Console

from edged.demo.screen import Screen
from edged.messages.encoding import iso_time
from tests.network.stations import asked
from tests.support import EDGED, edged, wait_until


def test_it_shows_every_product_and_leaves_nothing_behind(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([EDGED, "demo", "--duration", "200"], env=environment, **pipes) as demo:
        shown = ""
        for line in demo.stdout:
            shown += line
            if line.startswith("2026-07-15T01:34:30Z humidity_profile"):  # after the history
                break
        try:
            page = re.search(r"Station page: (http://127\.0\.0\.1:\d+/)", shown)[1]
            with urllib.request.urlopen(page, timeout=30) as reply:
                assert reply.status == 200
        finally:
            demo.send_signal(signal.SIGINT)
        rest, errors = demo.communicate(timeout=60)
    assert (demo.returncode, errors) == (0, "")
    assert re.search(r"\d+ humidity profiles came", rest)
    with_values = re.findall(r"^\S+Z (\w+) +(?! |no values)", shown, re.MULTILINE)
    assert set(with_values) == {
        *("humidity_profile", "temperature_profile", "column", "cloud_layers", "stability"),
        *("heavy_rain", "precipitable_water", "temperature_forecast"),
        *("observations", "boundary_layer", "analysis_profile"),
    }
    assert not list(tmp_path.glob("edged-*"))


def test_a_network_shows_its_faults():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([EDGED, "demo", "--stations", "2", "--duration", "200"], **pipes) as demo:
        try:
            page = next(line for line in demo.stdout if "Network page" in line).split()[-1]

            def found():
                rows = asked(page + "api/network")["stations"]
                return [
                    (row["id"], [each["code"] for each in row["problems"]])
                    for row in rows
                    if row["values"]
                ]

            wait_until(lambda: found() == [("site-02", ["instrument_failing"]), ("site-01", [])])
        finally:
            demo.terminate()
        rest, errors = demo.communicate(timeout=60)
    assert (demo.returncode, errors, "products of 2 stations" in rest) == (0, "", True)


def test_it_fails_if_no_profile_came():
    result = edged("demo", "--duration", "0.01")
    assert (result.returncode, "before a usable profile" in result.stderr) == (1, True)


@pytest.mark.parametrize(("width", "height"), [(80, 24), (200, 60), (30, 12)])
def test_the_screen_fits_the_terminal(width, height):
    screen = Screen(["A heading"])
    dry = {
        "product": "humidity_profile",
        "quality": {"usable": True, "flags": []},
        "height_m": [0, 10_000],
        "relative_humidity_percent": [83, 12],
        "relative_humidity_sd_percent": [4, 17],
    }
    wet = dry | {"quality": {"usable": False, "flags": ["rain"]}, "relative_humidity_percent": None}
    for step in [*range(300), 298]:  # the last is a revision
        screen.take((dry if step % 2 else wet) | {"time": iso_time(90 * step)})
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(screen)
    lines = console.file.getvalue().splitlines()
    assert len(lines) <= height
    assert max(map(len, lines)) <= width
    if width >= 80:
        assert re.fullmatch(r"10\.0 km .*╎▀  █.* 12 ±17 %", lines[2])
        assert re.fullmatch(r" 0\.0 km .*█.* 83 ± 4 %", lines[-3])
