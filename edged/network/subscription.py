"""A persistent MQTT session, driven by its caller's thread, which acknowledges when it is ready."""

import time
import uuid
from pathlib import Path
from typing import Any

import orjson
from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edged.atomic import replacing
from edged.config import Mqtt
from edged.daemon.mqtt.connection import ANSWER_S, BrokerError, new_client
from edged.errors import EdgedError
from edged.network.validation import MAX_MESSAGE_BYTES
from edged_drivers.errors import plainly

BATCH = 1000  # the most that the broker sends unacknowledged, with MQTT 5
SESSION_KEPT_S = 30 * 86_400
_MAX_PACKET_BYTES = 2_000_000  # with MQTT 5 the broker drops larger ones, which would fill memory
_KEEPALIVE_S = 60
_PAUSE_S = 0.02  # that ends a batch. The products of a step come together
_LONGEST_BATCH_S = 1.0


class Subscription:
    """Its client id is kept in the data folder, so that two processes never share a session."""

    def __init__(self, mqtt: Mqtt, topics: list[str], data_dir: Path) -> None:
        self.was_forgotten = False  # by the broker, at the last connect
        self._mqtt, self._topics, self._path = mqtt, topics, data_dir / "session.json"
        self._where = "the broker {}:{}".format(*mqtt.address)
        self._client: Client | None = None
        self._batch: list[MQTTMessage] = []
        self._refusal: str | None = None
        self._is_subscribed = False
        self._subscribed: list[str] = []  # what the broker's session holds
        if not self._path.exists():
            self._client_id = f"edged-network-{uuid.uuid4().hex[:8]}"
            self._save()
        try:
            session = orjson.loads(self._path.read_bytes())
            self._client_id, self._subscribed = session["client_id"], session["topics"]
        except (ValueError, KeyError, TypeError) as error:
            raise EdgedError(f"{self._path} is damaged; delete it for a new session") from error

    @property
    def is_open(self) -> bool:
        return self._client is not None

    def open(self) -> None:
        """Raises BrokerError."""
        self._batch, self._refusal, self._is_subscribed = [], None, False
        options: dict[str, Any] = {}
        if self._mqtt.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_KEPT_S
            properties.ReceiveMaximum = BATCH
            properties.MaximumPacketSize = _MAX_PACKET_BYTES
            options = {"clean_start": False, "properties": properties}
        try:
            client = new_client(self._mqtt, self._client_id, is_persistent=True)
            client.manual_ack_set(True)
            client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
            client.on_message = self._on_message
            client.connect(*self._mqtt.address, keepalive=_KEEPALIVE_S, **options)
        except (OSError, ValueError) as error:
            raise BrokerError(f"cannot connect to {self._where}: {plainly(error)}") from error
        self._client, deadline = client, time.monotonic() + ANSWER_S
        while not self._is_subscribed and not self._batch:  # what has waited may come first
            self._listen(0.2)
            if time.monotonic() > deadline:
                raise BrokerError(f"{self._where} does not answer")

    def receive(self, wait_s: float) -> list[MQTTMessage]:
        """What has come, in order. Raises BrokerError."""
        if not self._batch:
            self._listen(wait_s)
        deadline = time.monotonic() + _LONGEST_BATCH_S
        while 0 < (count := len(self._batch)) < BATCH and time.monotonic() < deadline:
            self._listen(_PAUSE_S)
            if len(self._batch) == count:
                break
        batch, self._batch = self._batch, []
        return batch

    def acknowledge(self, batch: list[MQTTMessage]) -> None:
        assert self._client
        for message in batch:
            self._client.ack(message.mid, message.qos)

    def close(self) -> None:
        """The broker sends again what was not acknowledged."""
        if self._client:
            self._client.disconnect()
        self._client = None

    def _listen(self, wait_s: float) -> None:
        assert self._client
        failed = self._client.loop(wait_s)
        if failed or self._refusal:
            raise BrokerError(self._refusal or f"{self._where} closed the connection")
        if self._is_subscribed and self._subscribed != self._topics:
            self._subscribed = self._topics
            self._save()

    def _save(self) -> None:
        with replacing(self._path) as file:
            file.write(orjson.dumps({"client_id": self._client_id, "topics": self._subscribed}))

    def _on_connect(
        self, client: Client, _d: Any, flags: ConnectFlags, reason: ReasonCode, _p: Any
    ) -> None:
        if reason.is_failure:
            self._refusal = f"{self._where} refuses the login: {reason}"
            return
        self.was_forgotten = bool(self._subscribed) and not flags.session_present
        if dropped := sorted(set(self._subscribed) - set(self._topics)):
            client.unsubscribe(dropped)
        # Thousands of retained messages would crowd the broker's queue at each connect.
        only_if_new = SubscribeOptions(1, retainHandling=SubscribeOptions.RETAIN_SEND_IF_NEW_SUB)
        how: Any = only_if_new if self._mqtt.protocol == "5" else 1
        client.subscribe([(topic, how) for topic in self._topics])

    def _on_subscribe(
        self, _c: Client, _d: Any, _m: int, reasons: list[ReasonCode], _p: Any
    ) -> None:
        for topic, reason in zip(self._topics, reasons, strict=False):
            if reason.value != 1:
                self._refusal = f"{self._where} does not grant {topic} at QoS 1: {reason}"
        self._is_subscribed = True

    def _on_message(self, _c: Client, _d: Any, message: MQTTMessage) -> None:
        message.payload = message.payload[: MAX_MESSAGE_BYTES + 1]  # enough to refuse it
        self._batch.append(message)
