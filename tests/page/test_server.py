import json
import select
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from edged.archive.folder import write_day
from edged.daemon.status.page import StationPage
from edged.page import server
from tests import made_up
from tests.made_up import DAY_S, all_messages, every_product, step_times


@pytest.fixture
def config(tmp_path):
    return made_up.station(tmp_path)


@pytest.fixture
def page(config):
    with closing(StationPage(config, lambda: None)) as page:
        yield page


def get(page, path, method="GET", **headers):
    with closing(HTTPConnection(urlsplit(page.url).netloc, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def connect(page):
    return socket.create_connection(("127.0.0.1", urlsplit(page.url).port), timeout=60)


def served(page, path):
    return sorted(map(json.dumps, json.loads(get(page, path).body)["messages"]))


def sent(*made):
    found = [message for pieces in made for message in all_messages(pieces)]
    return sorted(json.dumps(json.loads(message.payload)) for message in found)


def test_a_period_comes_from_the_archive_and_the_store_and_news_only_once(config, page):
    assert served(page, "/api/period") == []
    early, late, newest = (every_product(step_times(*at)) for at in ((1, 40), (41, 80), (81, 81)))
    folder = config.station.data_dir / "archive"
    write_day(folder, config.station.identity, DAY_S, early, [])
    assert served(page, "/api/period") == sent(early)
    made_up.store(config, late)
    write_day(folder, config.station.identity, DAY_S, late, [])
    assert served(page, f"/api/period?end_s={DAY_S + 86_400}") == sent(early, late)
    cursor = json.loads(get(page, "/api/period").body)["cursor"]
    news = f"/api/news?after={cursor}"
    assert served(page, news) == []
    made_up.store(config, newest)
    assert served(page, news) == sent(newest)
    assert served(page, f"{news}&end_s={DAY_S}") == []
    # A cursor of a store that has since been replaced.
    assert json.loads(get(page, "/api/news?after=99999").body)["cursor"] is None


def test_the_calibration_reaches_back_a_month(config, page):
    old, *month = (
        {"calibration": every_product(step_times(40, 40, DAY_S - days * 86_400))["calibration"]}
        for days in (31, 29, 0)
    )
    for made in (old, *month):
        made_up.store(config, made)
    assert served(page, "/api/calibration") == sent(*month)


def test_a_damaged_archive_file_is_named_and_the_store_is_still_shown(config, page):
    made = every_product(step_times(1, 3))
    made_up.store(config, made)
    path = write_day(config.station.data_dir / "archive", config.station.identity, DAY_S, made, [])
    path.write_bytes(b"")
    assert served(page, "/api/period") == sent(made)
    assert path.name in json.loads(get(page, "/api/period").body)["problems"][0]


def test_it_serves_only_its_own_files_and_only_under_a_local_name(page):
    home = get(page, "/", Host="localhost:9000")
    assert (home.status, page.url.startswith("http://127.0.0.1:")) == (200, True)
    assert home.getheader("Content-Security-Policy").startswith("default-src 'none'")
    assert get(page, "/api/station", Host="station.example").status == 403
    assert get(page, "/../server.py").status == 404
    assert get(page, "/", "POST").status == 405
    for wrong in ("noon", "nan", "1e300"):
        assert get(page, f"/api/period?end_s={wrong}").status == 400


def test_a_taken_port_is_tried_again(tmp_path, config):
    first = StationPage(config, lambda: None)
    assert get(first, "/").status == 200
    same = made_up.station(tmp_path, page=f"port = {urlsplit(first.url).port}")
    with closing(StationPage(same, lambda: None)) as second:
        assert second.url is None
        first.close()
        second.open()
        assert get(second, "/").status == 200


def test_stalled_browsers_are_limited_in_number_and_in_time(config, monkeypatch):
    monkeypatch.setattr(server, "MAX_SILENCE_S", 200)
    with ExitStack() as stack:
        page = stack.enter_context(closing(StationPage(config, lambda: None)))
        stalled = [stack.enter_context(connect(page)) for _ in range(server.MAX_CONNECTIONS - 1)]
        assert get(page, "/").getheader("Connection") == "close"
        stalled.append(stack.enter_context(connect(page)))
        waiting = stack.enter_context(connect(page))
        waiting.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert not select.select([waiting], [], [], 0.5)[0]
        stalled.pop().close()
        assert waiting.recv(15) == b"HTTP/1.0 200 OK"
        monkeypatch.setattr(server, "MAX_CONNECTION_S", 0)
        assert {connection.recv(1) for connection in stalled} == {b""}
