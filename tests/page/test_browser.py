"""The page in a real browser."""

import re
import subprocess
from collections import ChainMap
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from edged.archive.folder import write_day
from edged.daemon.status.page import StationPage
from edged.identity import Identity
from edged.messages.encoding import iso_time
from edged.messages.status import detailed, with_problems
from edged.page.answers import Answers
from edged.page.routes import App
from edged.page.server import Server
from edged.problems import Problem
from edged.products import all_products
from edged.science.flags import Flag
from edged.science.site import Site
from tests import made_up
from tests.made_up import DAY_S, every_product, step_times
from tests.support import EDGED, program, wait_until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=90_000)

MARKUP = """=<img src=x onerror="document.title='run'"> & 'Ü'"""
DRY, MOIST, RAIN = [255, 246, 225], [30, 49, 121], [180, 199, 228]
NO_RADAR, WARMER, INVERSION = [201, 185, 159], [168, 31, 43], [61, 220, 111]
SCRIPT_FAULT = re.compile(r"Content Security|(Type|Range|Reference)Error: (?!Failed to fetch)")
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
HOUR_S, NOON_S = 3600, DAY_S + 12 * 3600
HEIGHT_M = np.array([0, 800, 1200, 3000, 10_000])
# The colour at fractions of a picture's width and height.
COLOUR = """(over, [across, down]) => {
    const canvas = over.parentNode.querySelector("canvas");
    const x = (over.offsetLeft + across * over.offsetWidth) * devicePixelRatio;
    const y = (over.offsetTop + down * over.offsetHeight) * devicePixelRatio;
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
        tab.clock.install()  # it runs on, and a test can move it forward
        tab.set_default_timeout(90_000)
        origin = url.partition("#")[0]
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: SCRIPT_FAULT.search(line.text) and faults.append(line.text))
        tab.on("request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url))
        tab.goto(url)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert not faults


@pytest.fixture
def station(tmp_path):
    """A station's page. `station.status` may be changed, and `station.add` stores products."""

    made = SimpleNamespace(config=made_up.station(tmp_path), status=status())
    made.add = lambda *products: made_up.store(made.config, dict(ChainMap(*products)))
    with closing(StationPage(made.config, lambda: made.status)) as page:
        made.url, made.stop = page.url, page.close
        yield made


def product(name, time_s, points=HEIGHT_M, changes=(), **values):
    """Usable results with these values, and random ones for the rest."""
    changes = {"usable": np.ones(len(time_s), bool), **dict(changes)}
    made = made_up.results(all_products()[name], time_s, points=points, **changes)
    for key, value in values.items():
        made.values[key][made.usable] = value
    return {name: [made]}


def humidity(time_s, percent, rain=None, **changes):
    if rain is not None:
        changes |= {"usable": ~rain, "flags": np.where(rain, Flag.RAIN | Flag.CHANNEL_EXCLUDED, 0)}
    values = {"relative_humidity_percent": percent, "relative_humidity_sd_percent": 7}
    return product("humidity_profile", time_s, changes=changes, **values)


def temperature(time_s):
    """20 degC at the ground, and 6 K less for each kilometre."""
    values = {"temperature_k": 293.15 - 0.006 * HEIGHT_M, "temperature_sd_k": 0.5}
    values["excluded_elevations_deg"] = [5.4, np.nan, np.nan]
    return product("temperature_profile", time_s, **values)


def stratus(time_s):
    layer = {"base_m": [500, np.nan, np.nan], "top_m": [700, np.nan, np.nan], "base_sd_m": 15}
    return product("cloud_layers", time_s, **layer)


def status(name="yccr", time_s=NOON_S, problems=(), **instrument):
    """As release 0.1.0 sends it, unless more is given."""
    counts = dict.fromkeys(("records", "damaged", "repeated", "late", "mistimed", "errors"), 1)
    return {
        "time": iso_time(time_s),
        "version": "1",
        "healthy": not problems,
        "problems": problems,
        "instruments": {name: {"driver": "yccr", "state": "ok", **counts, **instrument}},
        "broker": {"connected": True, "backlog": 7},
        "disk": {"free_mb": 1000, "full": False},
        "clock": {"trusted": True},
        "models": {name: name},
        "maintenance": {"active": False, "days_since": {}},
    }


def colour(tab, across, down=0.9, picture="humidity"):
    return tab.locator(f"#{picture} .u-over").evaluate(COLOUR, [across, down])


def point_at(tab, across, action="click"):
    picture = tab.locator("#humidity .u-over")
    box = picture.bounding_box()
    getattr(picture, action)(position={"x": box["width"] * across, "y": box["height"] * 0.9})


def swipe(tab, right_px, down_px):
    """A finger that starts in the middle of the first picture."""
    tab.locator("#humidity").scroll_into_view_if_needed()
    box = tab.locator("#humidity .u-over").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    browser = tab.context.new_cdp_session(tab)
    for step in range(7):
        finger = {"x": x + right_px * step / 6, "y": y + down_px * step / 6}
        kind = "touchMove" if step else "touchStart"
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    tab.wait_for_timeout(300)  # a moving finger would start a fling, which swallows the next tap
    browser.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def wait_for_a_poll(tab):
    with tab.expect_response(re.compile("api/news")):
        tab.clock.fast_forward(10_000)


def expect_live(tab, is_live):
    expect(tab.locator("#live")).to_have_attribute("aria-pressed", str(is_live).lower())


def tile(tab, label):
    return tab.locator(".tile", has_text=label)


def row_at(tab, height_km):
    heading = tab.locator("th", has_text=re.compile(f"^{height_km}$"))
    return tab.locator("#table tr", has=heading).locator("td")


def test_it_draws_the_days_and_explains_gaps_and_dates_without_data(station, visit):
    earlier_s, today_s = step_times(1, 480, DAY_S - 2 * 86_400), step_times(1, 480)
    own = station.config.station
    write_day(
        own.data_dir / "archive", own.identity, DAY_S - 2 * 86_400, humidity(earlier_s, 2), []
    )
    raining = (today_s > DAY_S + 6 * HOUR_S) & (today_s <= DAY_S + 9 * HOUR_S)
    station.add(humidity(today_s, 98, raining))
    tab = visit(station.url)
    expect(tab.locator("#profile-time")).to_have_text("3 Aug 12:00 UTC")
    expect(tab.locator("#gaps li")).to_have_text(["06:00\u201309:00Rain"])
    assert [colour(tab, across) for across in (0.2, 0.6, 0.9)] == [MOIST, RAIN, MOIST]
    point_at(tab, 0.25, "hover")
    expect(tab.locator("#humidity output")).to_have_text(re.compile(r"0[23]:.*: 98 ± 7 %"))
    expect(tab.locator("#profile-time")).to_have_text("3 Aug 12:00 UTC")  # a hover only reads
    expect_live(tab, True)
    point_at(tab, 0.6)
    expect(tab.locator("#profile-gap")).to_have_text("No profile: rain")
    expect_live(tab, False)
    tab.click("#last-profile")
    expect(tab.locator("#profile-time")).to_have_text("3 Aug 06:00 UTC")

    tab.click("#earlier")
    expect(tab.locator("#dates")).to_have_text("1 Aug 2019")
    expect(tab.locator("#gaps li")).to_have_text(["12:00\u201300:00No data"])
    assert (colour(tab, 0.2), tab.url.endswith("#2019-08-01")) == (DRY, True)
    for day, notice in (("2019-08-02", "2 Aug 2019"), ("2001-01-01", "1 Jan 2001")):
        tab.fill("#day", day)
        expect(tab.locator("#notice")).to_have_text(f"The station has no data of {notice}.")
        expect(tab.locator("#pictures")).to_be_hidden()
    tab.goto(f"{station.url}#2019-02-30")
    expect(tab.locator("#notice")).to_contain_text("“2019-02-30” is not a date")
    expect(tab.locator("#pictures")).to_be_hidden()
    tab.click("#live")
    expect(tab.locator("#notice")).to_be_hidden()
    expect(tab.locator("#dates")).to_have_text("3 Aug 2019")


def test_today_is_live_and_a_poll_leaves_the_reader_alone(station, visit):
    station.add(humidity(step_times(1, 480), 40))
    tab = visit(f"{station.url}#2019-08-03")
    expect_live(tab, True)
    expect(tab.locator("#gaps li")).to_have_count(0)  # the future is no gap
    tab.locator("#health .note").select_text()
    selected = tab.evaluate("String(getSelection())")
    station.add(humidity(step_times(481, 481), 50, revision=np.array([1])))
    wait_for_a_poll(tab)
    expect(tab.locator("#profile-time")).to_have_text("3 Aug 12:01 UTC")
    assert "Disk" in selected == tab.evaluate("String(getSelection())")
    station.add(humidity(step_times(481, 481), 60, revision=np.array([2])))
    wait_for_a_poll(tab)
    expect(row_at(tab, 1).last).to_have_text("60 ± 7")
    older = {"product": "humidity_profile", "time": "2019-08-03T12:01:30Z", "revision": 1}
    news = {"messages": [older], "cursor": 1, "status": status(problems=["Older news came"])}
    tab.route("**/api/news*", lambda route: route.fulfill(json=news))
    wait_for_a_poll(tab)
    expect(tab.locator("#verdict")).to_have_text("1 problem")
    expect(row_at(tab, 1).last).to_have_text("60 ± 7")


def test_keys_move_the_time_the_height_and_the_charts(station, visit):
    time_s = step_times(1, 480)
    station.add(humidity(time_s, 40, rain=time_s == DAY_S + 9 * HOUR_S), temperature(time_s))
    tab = visit(station.url)
    readout = tab.locator("#temperature output")
    expect(readout).to_have_text("12:00 UTC, 1000 m: 14.0 ± 0.5 °C")
    expect(tab.locator("#keys")).to_be_visible()
    tab.focus("#hours")
    tab.select_option("#hours", "3")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#choice-time")).to_have_text("3 Aug 11:58 UTC")
    expect(tab.locator("#hours")).to_have_value("3")
    expect(tab.locator("#gaps li")).to_have_count(0)
    tab.focus("#pictures")
    for key in ("ArrowRight", "ArrowUp", "ArrowUp", *["Shift+ArrowLeft"] * 7):
        tab.keyboard.press(key)
    expect(readout).to_have_text("08:30 UTC, 2000 m: 8.0 ± 0.5 °C")
    expect(tab.locator("#gaps li")).to_have_text(["08:58\u201309:00Rain"])  # the charts followed
    tab.keyboard.press("Escape")
    expect_live(tab, True)


def test_a_finger_scrolls_taps_and_drags(station, visit):
    time_s = step_times(1, 480)
    station.add(humidity(time_s, [90, 70, 50, 30, 10]), temperature(time_s))
    tab = visit(station.url, **PHONE)
    expect(row_at(tab, 1).first).to_have_text("14.0 ± 0.5")
    expect(row_at(tab, 1).nth(2)).to_have_text("60 ± 7")
    sizes = "all => all.map(one => Math.min(one.offsetWidth, one.offsetHeight))"
    assert min(tab.locator(":is(button, select, input):visible").evaluate_all(sizes)) >= 44
    point_at(tab, 0.3, "tap")
    expect(tab.locator("#humidity output")).to_have_text(re.compile(r"03:.* m: \d\d ± 7 %"))
    expect(tile(tab, "Air at ground")).to_contain_text("03:")
    expect_live(tab, False)
    swipe(tab, 75, 5)
    expect(tab.locator("#choice-time")).to_contain_text("3 Aug 09:")
    tab.tap("#unpin")
    expect_live(tab, True)
    before_px = tab.evaluate("scrollY")
    swipe(tab, 8, -150)
    wait_until(lambda: tab.evaluate("scrollY") > before_px + 50)
    expect(tab.locator("#when p").first).to_have_text("Live 3 Aug 12:00 UTC")
    expect(tab.locator("#choice-time")).to_be_in_viewport()


def test_a_silent_instrument_shows_in_the_pictures_and_the_figures(station, visit):
    time_s = step_times(-39, 440)  # from 23:00 to 11:00
    radar_s = np.r_[time_s[:20], step_times(241, 480)]
    station.add(humidity(time_s, 98), temperature(time_s), stratus(radar_s))
    tab = visit(station.url)
    expect(tile(tab, "Air at ground").locator("time.old")).to_have_text("11:00, 60 min old")
    expect(tab.locator("#profile-time")).to_have_text("3 Aug 11:00 UTC, 60 min old")
    expect(tile(tab, "Lowest echo")).to_have_text("Lowest echo500 ± 15 m12:00")
    expect(tab.locator("#gaps li")).to_have_text(
        ["3 Aug 11:00\u201312:00No data", "2 Aug 23:30\u20133 Aug 06:00No radar"]
    )
    assert [colour(tab, across, 0.02) for across in (0.1, 0.7)] == [NO_RADAR, MOIST]
    tab.click("#back")
    expect(tab.locator("#choice-time")).to_have_text("3 Aug 11:58 UTC")
    point_at(tab, 0.3)
    expect(tile(tab, "Lowest echo")).to_contain_text("no radar")
    expect(tab.locator("#profile-note")).to_contain_text("No radar at this time")


def test_health_is_dated_and_goes_stale_with_a_hung_or_stopped_daemon(station, visit):
    station.add(humidity(step_times(441, 480), 40))
    error = {"last_error": "the folder is gone", "last_error_time": iso_time(NOON_S - 600)}
    station.status = status(kind="radar", **error)
    tab = visit(station.url)
    radar, verdict = tab.locator("#health tbody tr").first, tab.locator("#verdict")
    expect(radar.locator("th")).to_have_text("yccr radar")
    expect(radar).to_contain_text("1 errorWorking now. The last error was on 3 Aug 11:50 UTC: the")
    expect(verdict).to_have_text("Healthy")

    unanswered = []
    tab.route("**/api/news*", lambda route: unanswered.append(route), times=1)
    with tab.expect_request(re.compile("api/news")):
        tab.clock.fast_forward(10_000)
    tab.clock.fast_forward(10_000)
    expect(verdict).to_have_text("No connection")
    expect(tab.locator("#health .pill")).to_have_text(["Was OK", "Was connected"])
    expect_live(tab, False)
    unanswered[0].continue_()
    expect(verdict).to_have_text("Healthy")
    tab.clock.fast_forward(150_000)  # the server answers, but with the same status as before
    expect(verdict).to_have_text("Not reporting")

    station.stop()
    tab.clock.fast_forward(10_000)
    expect(tab.locator("#notice")).to_have_text(
        "The station does not answer. It was last heard on 3 Aug 12:00 UTC."
    )


def test_in_a_network_it_shows_a_station_without_description_or_status(station, visit):
    station.add(humidity(step_times(441, 480), 40))
    app, known = App(), {"status": None}
    identity, folder = Identity("payerne", Site(*[np.nan] * 3)), station.config.station.data_dir
    app.add_station("/stations/payerne/", lambda: Answers(folder, identity, known["status"]))
    with closing(Server("127.0.0.1", 0, lambda: app)) as server:
        tab = visit(f"{server.url}stations/payerne/")
        expect(tab.locator("#verdict")).to_have_text("No status yet")
        expect(tab.locator("#profile-time")).to_contain_text("3 Aug 12:00 UTC")
        assert tab.locator("#network:visible").evaluate("link => link.href") == server.url
        lost = detailed([Problem("station_lost", "it is offline")], NOON_S)
        offline = {"state": "offline", "last_heard_time": iso_time(NOON_S + 60)}
        known["status"] = with_problems(status(), lost) | offline
        wait_for_a_poll(tab)
        expect(tab.locator("#notice")).to_contain_text("offline. It was last heard on 3 Aug 12:01")
        expect(tab.locator("#health li")).to_contain_text("since 3 Aug 12:00 UTC. Check the")
        expect_live(tab, False)


def test_a_station_without_humidity_shows_its_inversion_and_the_forecast(station, visit):
    time_s = step_times(441, 480)
    layer = {"surface_inversion_k": 3.2, "surface_inversion_sd_k": 0.4, "mixing_height_m": 0}
    no_humidity = {
        "relative_humidity_percent": np.nan,
        "relative_humidity_departure_percent": np.nan,
    }
    analysis = {"temperature_k": 280.15, "temperature_sd_k": 0.3, "temperature_departure_k": 4.5}
    station.add(
        temperature(time_s),
        product("boundary_layer", time_s, surface_inversion_top_m=500, **layer),
        product("analysis_profile", time_s, **analysis, **no_humidity),
    )
    tab = visit(station.url)
    expect(tab.locator("#profile-note")).to_contain_text("the scan at 5.4°")
    expect(tile(tab, "Inversion")).to_contain_text("3.2 ± 0.4 K")
    for part in ("humidity", "humidity-profile", "humidity-departure", "columns", "gaps li"):
        expect(tab.locator(f"#{part}")).to_be_hidden()
    wait_until(lambda: colour(tab, 0.5, 0.75, "low") == INVERSION)
    assert colour(tab, 0.5, 0.5, "temperature-departure") == WARMER
    tab.select_option("#source", "analysis")
    expect(row_at(tab, 1)).to_have_text(["7.0 ± 0.3", "+4.5"])


def test_outlooks_say_what_they_cannot_foresee_and_biases_are_plotted(station, visit):
    calm = {"probability_next_hour": 0.001, "alarm_next_hour": 0, "threshold_mm": 12}
    days_s, bias = DAY_S - 86_400 * np.arange(9.0, -1, -1), {"bias_k": [1.5, 0], "bias_sd_k": 0.2}
    station.add(
        humidity(step_times(441, 480), 40),
        product("heavy_rain", NOON_S - np.array([HOUR_S, 0]), next_hour_foreseeable=[1, 0], **calm),
        product("cold_wet_outlook", np.array([DAY_S]), probability_tomorrow=0.35),
        product("calibration", days_s, points=(22.24, 58), **bias),
    )
    tab = visit(station.url)
    rain = tab.locator("#heavy_rain")
    expect(rain).to_contain_text("a sudden downpour cannot be foreseen")
    expect(rain).to_contain_text("after a dry hour. Heavy is more than 12 mm in an hour.")
    expect(rain).not_to_contain_text("next hour")
    expect(tab.locator("#cold_wet_outlook td").first).to_have_text("35.0 %")
    expect(tab.locator("#channels tbody tr").first).to_contain_text("1.50 ± 0.20")
    first_channel = [51, 34, 136]  # on the first of ten days, near the top
    wait_until(lambda: colour(tab, 0.05, 0.5 - 0.5 / 1.15, "vapour-bias") == first_channel)
    tab.click("#back")
    expect(rain).to_contain_text("Alarm, next hourNo")


def test_on_a_narrow_phone_everything_fits_and_names_stay_text(tmp_path, visit):
    config = made_up.station(tmp_path, name=MARKUP)
    made_up.store(config, every_product(step_times(401, 480)))
    failing = status(MARKUP, problems=[MARKUP], state="failing", last_error=MARKUP)
    with closing(StationPage(config, lambda: failing)) as page:
        tab = visit(page.url, viewport={"width": 320, "height": 740}, has_touch=True)
        expect(tab.locator("#health tbody th b")).to_have_text([MARKUP, "broker"])
        expect(tab.locator("h1")).to_have_text(MARKUP)
        expect(tab.locator("#products article")).to_have_count(len(all_products()) - 6)
        assert (tab.title(), tab.locator("img").count()) == (f"{MARKUP} · edged", 0)
        for font in ("", "monospace"):  # phones differ in their fonts, and few are wider than this
            tab.evaluate("font => document.body.style.fontFamily = font", font)
            assert tab.evaluate("document.documentElement.scrollWidth") == 320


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
        expect(tile(tab, "Water vapour")).to_have_text(re.compile(r"\d ± [\d.]+ kg/m²"))
        point_at(tab, 0.99)
        kept = tab.inner_text("#profile-time")
        tab.keyboard.press("ArrowLeft")
        expect(tab.locator("#profile-time")).not_to_have_text(kept)
    finally:
        demo.terminate()
        demo.wait(60)
