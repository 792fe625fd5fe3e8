"""The network's page: every station at a glance, each station's own page, and the metrics."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import orjson
from bottle import abort, redirect
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edged.messages.encoding import iso_time
from edged.messages.status import ProblemDetail, seconds
from edged.network import picture
from edged.network.station import FollowedStation
from edged.page.answers import POLL_S, Answers
from edged.page.metrics import Snapshot, exposition
from edged.page.routes import METRICS_TYPE, App

_ORDER = ("offline", "critical", "warning", "healthy")
_NOT_RECEIVING = {"broker_connecting", "broker_unreachable", "store_failed"}


@dataclass
class Overview:
    stations: Mapping[str, FollowedStation]
    messages: Counter[str]  # by what became of them
    problems: list[ProblemDetail] = field(default_factory=list)  # the network's own

    def app(self) -> App:
        app = App()
        app.add_files("/", __package__)
        app.add_files("/page/", "edged.page")
        app.add("/api/network", "application/json", self.summary)
        app.add("/metrics", METRICS_TYPE, self.metrics)
        app.add_station("/stations/<station>/", self._answers)
        app.get("/stations/<station>", callback=lambda station: redirect(f"{quote(station)}/"))
        return app

    def _answers(self, station: str) -> Answers:
        if station not in self.stations:
            abort(404, "The network knows no such station.")
        found = self.stations[station]
        status = found.status()
        return Answers(found.folder, found.identity, status if "time" in status else None)

    def summary(self) -> Iterator[bytes]:
        rows = [_row(station) for station in list(self.stations.values())]
        rows.sort(key=lambda row: (_ORDER.index(row["state"]), -len(row["problems"]), row["id"]))
        summary = {
            "time": iso_time(time.time()),
            "poll_s": POLL_S,
            "problems": self.problems,
            "colours": picture.COLOURS,
            "stations": rows,
        }
        yield orjson.dumps(summary)

    def metrics(self) -> Iterator[bytes]:
        is_receiving = not any(each["code"] in _NOT_RECEIVING for each in self.problems)
        up = GaugeMetricFamily("edged_network_up", "1 while messages can be stored", is_receiving)
        messages = CounterMetricFamily(
            "edged_network_messages", "Messages that were stored or refused", labels=["result"]
        )
        for result, count in self.messages.items():
            messages.add_metric([result], count)
        problems = GaugeMetricFamily(
            "edged_network_problem_start_time_seconds",
            "When a current problem of the network process began",
            labels=["code", "severity"],
        )
        for each in self.problems:
            problems.add_metric([each["code"], each["severity"]], seconds(each["start"]))
        return exposition(map(_snapshot, list(self.stations.values())), [up, messages, problems])


def _snapshot(station: FollowedStation) -> Snapshot:
    return Snapshot(station.id, station.identity.name, station.status(), station.newest)


def _row(station: FollowedStation) -> dict[str, Any]:
    snapshot = _snapshot(station)
    problems = sorted(snapshot.status["problem_details"], key=lambda each: each["severity"])
    state = problems[0]["severity"] if problems else "healthy"
    profile_time = station.newest.get(picture.PRODUCT, {}).get("time")
    end_s = max(station.last_heard_s() or 0, seconds(profile_time) if profile_time else 0)
    return {
        "id": station.id,
        "name": snapshot.name,
        "state": state if snapshot.is_up else "offline",
        "problems": problems,
        "profile_time": profile_time,
        "values": snapshot.values(),
        "picture": station.picture.until(end_s),
    }
