"""The page in a real browser."""

import re
import subprocess
from contextlib import closing

import numpy as np
import pytest

from edged.archive.folder import write_day
from edged.daemon.status.page import StationPage
from edged.products import all_products
from edged.science.flags import Flag
from tests import made_up
from tests.made_up import DAY_S, every_product, step_times
from tests.support import EDGED, program, wait_until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=90_000)

MARKUP = """=<img src=x onerror="document.title='run'"> & 'Ü'"""
DRY, MOIST, RAIN = [255, 246, 225], [30, 49, 121], [180, 199, 228]
# The colour at a fraction of a picture's width, near the ground.
COLOUR = """(over, across) => {
    const canvas = over.parentNode.querySelector("canvas");
    const x = (over.offsetLeft + across * over.offsetWidth) * devicePixelRatio;
    const y = (over.offsetTop + 0.9 * over.offsetHeight) * devicePixelRatio;
    return [...canvas.getContext("2d").getImageData(x, y, 1, 1).data].slice(0, 3);
}"""


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens an address. A script error, or a request to another host, fails the test."""
    tabs, faults = [], []

    def open_tab(url, **options):
        tabs.append(tab := browser.new_page(**options))
        tab.set_default_timeout(90_000)
        origin = url.partition("#")[0]
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        tab.on("request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url))
        tab.goto(url)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert not faults


def humidity(time_s, percent, rain=None):
    usable = np.ones(len(time_s), bool) if rain is None else ~rain
    flags = np.where(usable, 0, Flag.RAIN | Flag.CHANNEL_EXCLUDED)
    made = made_up.results(all_products()["humidity_profile"], time_s, usable=usable, flags=flags)
    made.values["relative_humidity_percent"][usable] = percent
    return {"humidity_profile": [made]}


def status(name):
    counts = dict.fromkeys(("records", "damaged", "repeated", "late", "mistimed", "errors"), 1)
    instrument = {"driver": "rpg", "state": "failing", "last_error": name, **counts}
    return {
        "time": "2019-08-03T12:00:00Z",
        "version": "1",
        "healthy": False,
        "problems": [name],
        "instruments": {name: instrument},
        "broker": {"connected": False, "backlog": 7},
        "disk": {"free_mb": 1000, "full": False},
        "clock": {"trusted": True},
        "models": {name: name},
        "maintenance": {"active": False, "days_since": {}},
    }


def colour(tab, across):
    return tab.locator("#humidity .u-over").evaluate(COLOUR, across)


def point_at(tab, across, action="click"):
    picture = tab.locator("#humidity .u-over")
    box = picture.bounding_box()
    getattr(picture, action)(position={"x": box["width"] * across, "y": box["height"] * 0.9})


def test_it_draws_the_days_explains_gaps_and_says_when_the_daemon_is_gone(tmp_path, visit):
    config = made_up.station(tmp_path)
    earlier_s, today_s = step_times(1, 960, DAY_S - 2 * 86_400), step_times(1, 480)
    folder, identity = config.station.data_dir / "archive", config.station.identity
    write_day(folder, identity, DAY_S - 2 * 86_400, humidity(earlier_s[:480], 2), [])
    raining = (today_s > DAY_S + 6 * 3600) & (today_s <= DAY_S + 9 * 3600)
    made_up.store(config, humidity(today_s, 98, raining))
    with closing(StationPage(config, lambda: status("radiometer"))) as page:
        tab = visit(page.url)
        expect(tab.locator("#profile-time")).to_have_text("3 Aug 12:00 UTC")
        expect(tab.locator("#gaps li")).to_have_text(["06:00\u201309:00Rain"])
        assert [colour(tab, across) for across in (0.2, 0.6, 0.9)] == [MOIST, RAIN, MOIST]
        point_at(tab, 0.25, "hover")
        expect(tab.locator("#humidity output")).to_have_text(re.compile(r"0[23]:.*: 98\.0 ± .* %"))
        point_at(tab, 0.6)
        expect(tab.locator("#profile-gap")).to_have_text("No profile: rain")
        tab.click("#profile-note button")
        expect(tab.locator("#profile-time")).to_have_text("3 Aug 06:00 UTC")

        tab.click("#earlier")
        expect(tab.locator("#dates")).to_have_text("1 Aug 2019")
        expect(tab.locator("#gaps li")).to_have_text(["12:00\u201300:00No data"])
        assert (colour(tab, 0.2), tab.url.endswith("#2019-08-01")) == (DRY, True)
        tab.click("#live")
        expect(tab.locator("#dates")).to_have_text("3 Aug 2019")
    tab.click("#earlier")
    expect(tab.locator("#verdict")).to_have_text("No connection")


def test_on_a_phone_everything_fits_and_names_stay_text(tmp_path, visit):
    config = made_up.station(tmp_path, name=MARKUP)
    time_s = step_times(1, 480)
    made_up.store(config, every_product(time_s))
    with closing(StationPage(config, lambda: status(MARKUP))) as page:
        tab = visit(page.url, viewport={"width": 320, "height": 740}, has_touch=True)
        expect(tab.locator("#health tbody th b")).to_have_text([MARKUP, "broker"])
        expect(tab.locator("h1")).to_have_text(MARKUP)
        expect(tab.locator("#products article")).to_have_count(len(all_products()) - 4)
        assert (tab.title(), tab.locator("img").count()) == (f"{MARKUP} · edged", 0)
        for font in ("", "monospace"):  # phones differ in their fonts, and few are wider than this
            tab.evaluate("font => document.body.style.fontFamily = font", font)
            assert tab.evaluate("document.documentElement.scrollWidth") == 320
        point_at(tab, 0.3, "tap")
        expect(tab.locator("#profile-time")).to_contain_text("3 Aug 03:")


def test_it_follows_the_running_demo(tmp_path, visit):
    output = tmp_path / "output.txt"
    with output.open("w") as file:
        demo = subprocess.Popen([EDGED, "demo"], stdout=file, stderr=file)
    try:
        tab = visit(wait_until(lambda: re.search(r"http://[\d.:]+/", output.read_text()))[0])
        expect(tab.locator("#profile-note")).to_contain_text("radar")
        expect(tab.locator("#health tbody tr").last).to_contain_text("Connected")
        first = tab.inner_text("#profile-time")
        with tab.expect_response(lambda got: "news" in got.url and got.json()["messages"]) as news:
            expect(tab.locator("#profile-time")).not_to_have_text(first)
        assert "after=" in news.value.url
        expect(tab.locator(".tile").nth(1)).to_have_text(re.compile(r"\d ± [\d.]+ kg/m²"))
        point_at(tab, 0.99)
        kept = tab.inner_text("#profile-time")
        tab.keyboard.press("ArrowLeft")
        expect(tab.locator("#profile-time")).not_to_have_text(kept)
    finally:
        demo.terminate()
        demo.wait(60)
