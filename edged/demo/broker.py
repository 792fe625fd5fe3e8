"""A broker inside the process, and a subscriber to it. Both stay on loopback."""

import asyncio
import logging
import queue
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from amqtt.broker import Broker
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edged.errors import EdgedError

HOST = "127.0.0.1"  # amqtt's own default is every interface
_PATIENCE_S = 20

Message = dict[str, Any]


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Gives its port."""
    for name in ("amqtt", "transitions", "asyncio"):  # they report every goodbye as a failure
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.create_server((HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started: queue.Queue[Exception | None] = queue.Queue()
    stopping = threading.Event()

    async def serve() -> None:
        try:
            broker = Broker(settings)
            await broker.start()
        except Exception as error:
            started.put(error)
            return
        started.put(None)
        await asyncio.to_thread(stopping.wait)
        await broker.shutdown()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        if failure := started.get():
            raise EdgedError(f"the demo's broker cannot listen on {HOST}:{port}: {failure}")
        yield port
    finally:
        stopping.set()
        thread.join(2)  # a user's own client may keep it from ending


@contextmanager
def subscription(port: int, topic: str) -> Iterator["queue.SimpleQueue[Message]"]:
    """Gives the queue in which JSON messages arrive."""
    arrived: queue.SimpleQueue[Message] = queue.SimpleQueue()
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.suppress_exceptions = True
    client.on_message = lambda _client, _data, message: arrived.put(orjson.loads(message.payload))
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(HOST, port)
    client.subscribe(topic)
    client.loop_start()
    try:
        if not subscribed.wait(_PATIENCE_S):
            raise EdgedError("the demo's broker does not answer")
        yield arrived
    finally:
        client.disconnect()
        client.loop_stop()
