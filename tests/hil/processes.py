"""The processes that hardware-in-the-loop tests start, and a subscriber."""

import getpass
import json
import os
import socket
import subprocess
import threading
import tomllib
import uuid
from collections import defaultdict

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import EDGED, free_port, program, wait_until


class Broker:
    """mosquitto, which keeps its sessions through a restart.

    Subscribers use `open_port`, which needs no login whatever `lines` demand of `port`.
    """

    def __init__(self, folder, lines=()):
        self.port, self.open_port = free_port(), free_port()
        self._subscribers, self._process = [], None
        folder.mkdir()
        self._config = folder / "mosquitto.conf"
        settings = [
            *(f"user {getpass.getuser()}", "per_listener_settings true", "max_queued_messages 0"),
            *("persistence true", f"persistence_location {folder}/", "set_tcp_nodelay true"),
            *(f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.port} 127.0.0.1", *(lines or ["allow_anonymous true"])),
        ]
        self._config.write_text("\n".join(settings) + "\n")

    def start(self):
        command = [program("mosquitto"), "-c", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)
        return self

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def signal(self, number):
        self._process.send_signal(number)

    def subscribe(self):
        self._subscribers.append(Subscriber(self.open_port))
        return self._subscribers[-1]

    def close(self):
        self.stop()
        for subscriber in self._subscribers:
            subscriber.close()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Subscriber:
    """Has a persistent session, so that it misses nothing while it reconnects."""

    def __init__(self, port):
        self._messages = defaultdict(list)
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        self._client.on_message = self._keep
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.reconnect_delay_set(1, 1)
        self._client.connect("127.0.0.1", port)
        self._client.subscribe("edged/#", qos=1)
        self._client.loop_start()
        assert subscribed.wait(30)

    def received(self, product):
        """Every message of a product (or "status") so far, repeats included."""
        return list(self._messages[product])

    def count(self, product):
        return len(self._messages[product])

    def distinct(self, product):
        """In order of first arrival. A repeat must equal the first."""
        first = {}
        for message in self.received(product):
            assert first.setdefault(message["time"], message) == message
        return list(first.values())

    def latest(self, product):
        """The last revision at each time, in time order, as a replay would number it."""
        found = [*self.received(product), *self.received(f"{product}/revised")]
        last = {m["time"]: m for m in sorted(found, key=lambda m: (m["time"], m["revision"]))}
        return [message | {"revision": 0} for message in last.values()]

    def status(self):
        return next(reversed(self._messages["status"]), {})

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def _keep(self, _client, _data, message):
        self._messages[message.topic.split("/", 2)[2]].append(json.loads(message.payload))


class Daemon:
    """`edged run`."""

    def __init__(self, config_path, environment=()):
        station = tomllib.loads(config_path.read_text())["station"]
        self.data_dir = config_path.parent / station["data_dir"]
        self._log = config_path.with_name(f"daemon-{uuid.uuid4().hex[:8]}.log")
        with self._log.open("w") as log:
            command = [EDGED, "run", "-c", config_path]
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | dict(environment))

    def log(self):
        return self._log.read_text()

    def status(self):
        """From its file, for when the broker cannot bring it; empty before the first."""
        path = self.data_dir / "status.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()
