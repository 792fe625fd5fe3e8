"""Made-up stations, as a broker sees them."""

import json
from contextlib import contextmanager
from dataclasses import replace
from urllib.request import urlopen

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edged.demo.running import running
from edged.messages.description import describe
from edged.messages.encoding import iso_time
from edged.messages.status import detailed
from edged.network.config import NetworkConfig
from edged.network.network import Network
from edged.problems import Problem
from tests.made_up import IDENTITY, all_messages
from tests.support import wait_until


def status(station, time_s, problem=None, text="something is wrong"):
    details = detailed([Problem(problem, text, "radar")] if problem else [], time_s)
    counts = dict.fromkeys(("records", "damaged", "repeated", "late", "mistimed", "errors"), 0)
    radar = {"driver": "mira", "kind": "radar", "state": "ok", "last_time": iso_time(time_s)}
    column = {"last_time": iso_time(time_s), "count": 9, "usable_share": 1, "radar_share": 0}
    return {
        **{"schema": 1, "station": station, "state": "online", "time": iso_time(time_s)},
        **{
            "version": "0.2.0",
            "healthy": not problem,
            "page_url": None,
            "models": {},
            "trends": [],
        },
        "problems": [each["text"] for each in details],
        "problem_details": details,
        "instruments": {
            "radar": radar | counts | {"age_s": 3, "clock_offset_s": 0, "last_error": None}
        },
        "broker": {"connected": True, "backlog": 0, "oldest_unsent_time": None, "last_error": None},
        "products": {"column": column | {"flags": {}}},
        "disk": {"free_mb": 9000, "store_mb": 1, "full": False},
        "clock": {"trusted": True, "pc_offset_s": 0, "steps": 0},
        "maintenance": {"active": False, "days_since": {}},
    }


def greeting(station, time_s, name="", **trouble):
    """A description and a status, each with its topic."""
    return [
        (
            f"edged/{station}/description",
            describe(replace(IDENTITY, id=station, name=name), [], []),
        ),
        (f"edged/{station}/status", json.dumps(status(station, time_s, **trouble))),
    ]


def products(station, made):
    return [
        (f"edged/{station}/{each.product}", each.payload) for each in all_messages(made, station)
    ]


def publish(broker, messages):
    client = Client(CallbackAPIVersion.VERSION2)
    client.connect("127.0.0.1", broker.open_port)
    sent = [client.publish(topic, payload, qos=1) for topic, payload in messages]
    while not sent[-1].is_published():
        assert not client.loop()
    client.disconnect()


@contextmanager
def network_on(broker, folder, mqtt=(), **keys):
    """A network in a thread, once it has subscribed."""
    tables = {
        "network": {"data_dir": folder, **keys},
        "mqtt": {"host": "127.0.0.1", "port": broker.port, **dict(mqtt)},
        "page": {"port": 0},
    }
    network = Network(NetworkConfig.model_validate(tables))
    with running(network) as done:
        wait_until(lambda: network.is_receiving or done.done())
        yield network
    done.result()


def asked(url):
    with urlopen(url, timeout=60) as answer:
        return json.load(answer)
