"""The network on a real broker, with made-up stations."""

import json
from urllib.error import HTTPError
from urllib.parse import quote

import pytest

from edged.archive.folder import read_day
from edged.messages.status import offline
from edged.network import network as loop
from edged.network import station as known
from tests.made_up import DAY_S, IDENTITY, every_product, step_times
from tests.network.stations import asked, greeting, network_on, products, publish
from tests.support import edged, program, wait_until

HOUR = every_product(step_times(1, 40))
COLUMN = {"column": HOUR["column"]}
END_S = DAY_S + 3600
ODD_ID = "<b>Zürich&?%41"


def rows(network):
    return {row["id"]: row for row in asked(network.url + "api/network")["stations"]}


def stored(network, station):
    return asked(f"{network.url}stations/{quote(station)}/api/period")["messages"]


def deliver(broker, network, messages, bad=0):
    expected = network.messages["stored"] + len(messages) - bad
    publish(broker, messages)
    wait_until(lambda: network.messages["stored"] == expected)


def codes(row):
    return [problem["code"] for problem in row["problems"]]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_bad_messages_cost_only_themselves(tmp_path, broker, protocol):
    sound = products("a", COLUMN)
    bad = [("edged/a/column", b"{" * size) for size in (1, 200_000, 3_000_000)]
    bad += [("edged/../column", sound[0][1].replace(b'"a"', b'".."')), ("edged/a", b"{}")]
    with network_on(broker, tmp_path / "network", {"protocol": protocol}) as network:
        deliver(broker, network, greeting("a", END_S) + sound[:20] + bad + sound[20:], len(bad))
        assert len(stored(network, "a")) == 40
        assert {name: codes(row) for name, row in rows(network).items()} == {
            "a": ["message_refused"]
        }
        wait_until(lambda: "edged/../column" in str(asked(network.url + "api/network")["problems"]))
        with pytest.raises(HTTPError, match="404"):
            stored(network, "b")
    assert [path.parent.name for path in tmp_path.rglob("edged.sqlite")] == ["a"]


def test_a_message_is_acknowledged_only_once_it_is_stored(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(loop, "_STORE_RETRY_S", 0.2)
    (obstacle := tmp_path / "stations/a/edged.sqlite").mkdir(parents=True)
    with network_on(broker, tmp_path) as network:
        publish(broker, products("a", COLUMN))
        wait_until(lambda: codes(asked(network.url + "api/network")) == ["store_failed"])
    obstacle.rmdir()
    with network_on(broker, tmp_path) as network:
        wait_until(lambda: network.messages["stored"] == 40)
        assert len(stored(network, "a")) == 40


def test_the_highest_revision_wins_in_any_order_and_reaches_an_open_page(tmp_path, broker):
    topic, payload = products("a", COLUMN)[3]
    versions = [json.dumps(json.loads(payload) | {"revision": number}) for number in (2, 1, 0)]
    with network_on(broker, tmp_path) as network:
        deliver(broker, network, products("a", COLUMN))
        cursor = asked(f"{network.url}stations/a/api/period")["cursor"]
        deliver(broker, network, [(f"{topic}/revised", each) for each in versions])
        news = asked(f"{network.url}stations/a/api/news?after={cursor}")
        assert news["messages"] == [json.loads(versions[0])] == stored(network, "a")[3:4]


def test_the_worst_come_first_and_a_restart_forgets_nothing(tmp_path, broker, monkeypatch):
    messages = [
        *(*greeting("a-healthy", END_S), *products("a-healthy", HOUR)),
        *greeting("b-warning", END_S, problem="gnss_drift"),
        *greeting("c-critical", END_S, problem="instrument_silent"),
        *(
            *greeting("d-lost", END_S),
            ("edged/d-lost/status", offline("d-lost", 9, is_clean=False)),
        ),
        ("edged/e-stopped/status", offline("e-stopped", END_S + 60, is_clean=True)),
    ]
    with network_on(broker, tmp_path) as network:
        deliver(broker, network, messages)
        before = rows(network)
    assert [name[0] for name in before] == list("decba")
    assert [row["problems"][0]["text"] for row in list(before.values())[:2]] == [
        "the station is offline; last heard 2019-08-03 01:00 UTC",
        "edged was stopped; last heard 2019-08-03 01:01 UTC",
    ]
    assert [len(column) for column in before["a-healthy"]["picture"]] == [0] * 20 + [16] * 4
    with network_on(broker, tmp_path) as network:
        assert rows(network) == before
        monkeypatch.setattr(known, "SILENT_AFTER_S", 0)
        assert codes(rows(network)["a-healthy"]) == ["station_silent"]


def test_two_processes_split_the_stations_and_a_moved_one_is_dropped(tmp_path, broker):
    with network_on(broker, tmp_path / "north", stations=["a", "b"]):
        pass
    with (
        network_on(broker, tmp_path / "north", stations=["a"]) as north,
        network_on(broker, tmp_path / "south", stations=["b", "c"]) as south,
    ):
        publish(broker, greeting("b", END_S) + greeting("a", END_S))
        wait_until(lambda: rows(north)["a"]["state"] == rows(south)["b"]["state"] == "healthy")
        assert (list(rows(north)), list(rows(south))) == (["a"], ["c", "b"])
        assert "never heard" in rows(south)["c"]["problems"][0]["text"]


def test_a_broker_that_has_forgotten_the_session_is_reported(tmp_path, broker):
    with network_on(broker, tmp_path / "network") as network:
        broker.stop()
        next(tmp_path.glob("*/mosquitto.db")).unlink()
        broker.start()
        wait_until(lambda: codes(asked(network.url + "api/network")) == ["session_lost"])


def test_messages_that_a_full_broker_queue_dropped_are_reported(tmp_path, make_broker):
    broker = make_broker("allow_anonymous true", "max_queued_messages 5").start()
    yesterday, today = (
        products("a", {"column": every_product(time_s)["column"]})
        for time_s in (step_times(1, 1, DAY_S - 86_400), step_times(32, 40))
    )
    with network_on(broker, tmp_path) as network:
        deliver(broker, network, yesterday)
    publish(broker, today)
    with network_on(broker, tmp_path) as network:
        wait_until(lambda: network.messages["stored"] == 5)
        deliver(broker, network, greeting("a", END_S))
        (problem,) = rows(network)["a"]["problems"]
    assert problem["text"] == "the network has 5 of the 9 column messages of the last 24 hours"


def test_files_are_written_before_a_description_comes_and_gain_the_site_after(tmp_path, broker):
    path, messages = tmp_path / "stations/a/archive/a_20190803.nc", products("a", COLUMN)
    with network_on(broker, tmp_path) as network:
        deliver(broker, network, messages[:1])
        wait_until(path.exists)
        deliver(broker, network, greeting("a", END_S) + messages[1:])
        day = wait_until(lambda: (day := read_day(path)).identity.site == IDENTITY.site and day)
    assert list(path.parent.iterdir()) == [path]
    assert day.results["column"][0].time_s[0] == DAY_S + 90


def test_a_wrong_file_names_its_key(tmp_path):
    (path := tmp_path / "network.toml").write_text('[network]\ndata_dir="a"\nstations=["a/b"]')
    done = edged("network", "-c", path)
    assert done.returncode == 2
    assert "network.stations[1]" in done.stderr
    assert "mqtt: this key is required" in done.stderr


def test_the_page_on_a_phone_searches_and_leads_to_each_station(tmp_path, broker):
    playwright = pytest.importorskip("playwright.sync_api")
    expect, markup, faults = playwright.expect, "<img src=x> & 'Ü'" + "w" * 60, []
    expect.set_options(timeout=90_000)
    with network_on(broker, tmp_path) as network, playwright.sync_playwright() as driver:
        odd = greeting(ODD_ID, END_S, markup, problem="no_zenith", text=markup)
        deliver(broker, network, odd + products(ODD_ID, HOUR) + greeting("a", END_S))
        browser = driver.chromium.launch(executable_path=program("chromium"))
        tab = browser.new_page(viewport={"width": 360, "height": 740})
        tab.on("pageerror", lambda error: faults.append(error))
        tab.goto(network.url)
        expect(tab.locator("article h2 a")).to_have_text([f"{markup} {ODD_ID}", "a"])
        assert tab.evaluate("[document.documentElement.scrollWidth, document.images.length]") == [
            360,
            0,
        ]
        tab.fill("#search", "ZURICH zenith")
        expect(tab.locator("article:visible")).to_have_count(1)
        tab.click("article:visible a")
        expect(tab.locator("h1")).to_have_text(markup)
        expect(tab.locator("#profile-time")).to_contain_text("01:00")
    assert not faults
