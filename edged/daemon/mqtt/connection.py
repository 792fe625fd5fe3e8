"""One connection to the MQTT broker. It is never reused, so paho's own queue never resends."""

import queue
import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edged.config import Mqtt
from edged.errors import EdgedError
from edged_drivers.errors import plainly

ANSWER_S = 10.0
_KEEPALIVE_S = 30
_IN_FLIGHT = 20  # paho's own window, past which it would queue
_HEADER_BYTES = 10  # of a PUBLISH, at the most
_SESSION_KEPT_S = 7 * 86_400


@dataclass(frozen=True)
class Limits:
    """What a broker announces in its CONNACK: MQTT 5, section 3.2.2.3."""

    packet_bytes: float = inf
    in_flight: int = _IN_FLIGHT
    retains: bool = True

    def takes(self, topic: str, payload: bytes) -> bool:
        return len(topic.encode()) + len(payload) + _HEADER_BYTES <= self.packet_bytes


class BrokerError(EdgedError):
    """The broker cannot be reached, or refuses us."""


def new_client(mqtt: Mqtt, client_id: str, *, is_persistent: bool) -> Client:
    """With its protocol, login and TLS, and not yet connected. Raises OSError or ValueError."""
    is_5 = mqtt.protocol == "5"
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if is_5 else not is_persistent,
        protocol=MQTTv5 if is_5 else MQTTv311,
        reconnect_on_failure=False,
    )
    client.suppress_exceptions = True  # or one would end its thread unseen
    if mqtt.username:
        client.username_pw_set(mqtt.username, mqtt.password())
    if mqtt.uses_tls:
        context = ssl.create_default_context(cafile=mqtt.ca_file)
        if mqtt.certificate_file:
            # An empty password, so that an encrypted key fails instead of prompting.
            context.load_cert_chain(mqtt.certificate_file, mqtt.key_file, password="")
        client.tls_set_context(context)
    return client


class NoRetain(BrokerError):
    """The broker refuses a retained will."""


class Connection:
    """Connects at once. paho's thread only queues what happened and sets `wake`."""

    def __init__(
        self,
        mqtt: Mqtt,
        client_id: str,
        wake: threading.Event,
        will: tuple[str, bytes] | None,
        *,
        is_persistent: bool = True,
    ) -> None:
        self.limits = Limits()
        self._wake, self._where = wake, "{}:{}".format(*mqtt.address)
        try:
            self._open(mqtt, client_id, will, is_persistent)
        except NoRetain:
            self.limits = Limits(retains=False)
            self._open(mqtt, client_id, will, is_persistent)

    def _open(
        self, mqtt: Mqtt, client_id: str, will: tuple[str, bytes] | None, is_persistent: bool
    ) -> None:
        self.answers: queue.SimpleQueue[tuple[int, ReasonCode]] = queue.SimpleQueue()
        self.lost: str | None = None
        self._greeting: queue.SimpleQueue[tuple[bool, str | None]] = queue.SimpleQueue()
        try:
            self._client = self._connect(mqtt, client_id, will, is_persistent)
        except (OSError, ValueError) as error:  # ssl's errors are OSErrors
            raise BrokerError(
                f"cannot connect to the broker {self._where}: {plainly(error)}"
            ) from error
        self._client.loop_start()
        self._thread_name = f"paho-mqtt-client-{client_id}"
        try:
            # A broker that has kept our session has also kept the retained messages.
            self.is_remembered, refusal = self._greeting.get(timeout=ANSWER_S)
        except queue.Empty:
            refusal = f"the broker {self._where} does not answer"
        if refusal:
            self.close()
            raise (
                NoRetain
                if "Retain not supported" in refusal and self.limits.retains
                else BrokerError
            )(refusal)

    @property
    def is_alive(self) -> bool:
        """paho's thread ends without a word on its own errors, such as an unknown reason code."""
        return any(thread.name == self._thread_name for thread in threading.enumerate())

    def publish(self, topic: str, payload: bytes, *, retain: bool = True) -> int:
        """Returns the id that its answer will have."""
        return self._client.publish(
            topic, payload, qos=1, retain=retain and self.limits.retains
        ).mid

    def close(self, *, say_goodbye: bool = True) -> None:
        """Without a goodbye, the broker sends the will."""
        if say_goodbye:
            self._client.disconnect()
        elif isinstance(connected := self._client.socket(), socket.socket):
            with suppress(OSError):
                connected.shutdown(socket.SHUT_RDWR)
        self._client.loop_stop()
        # The callbacks hold the client in a cycle, and its sockets close only when it is freed.
        self._client.on_connect = self._client.on_disconnect = self._client.on_publish = None

    def _connect(
        self, mqtt: Mqtt, client_id: str, will: tuple[str, bytes] | None, is_persistent: bool
    ) -> Client:
        client = new_client(mqtt, client_id, is_persistent=is_persistent)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish = self._on_publish
        if will:
            client.will_set(*will, qos=1, retain=self.limits.retains)
        session: dict[str, Any] = {}
        if mqtt.protocol == "5" and is_persistent:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = _SESSION_KEPT_S
            session = {"clean_start": False, "properties": properties}
        client.connect(*mqtt.address, keepalive=_KEEPALIVE_S, **session)
        if isinstance(connected := client.socket(), socket.socket):
            # Or a small message may wait 40 ms for another.
            connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client

    def _on_connect(
        self, _c: Client, _d: Any, flags: ConnectFlags, reason: ReasonCode, announced: Any
    ) -> None:
        self.limits = Limits(
            packet_bytes=getattr(announced, "MaximumPacketSize", inf),
            in_flight=min(getattr(announced, "ReceiveMaximum", _IN_FLIGHT), _IN_FLIGHT),
            retains=self.limits.retains
            and (reason.is_failure or bool(getattr(announced, "RetainAvailable", 1))),
        )
        refusal = f"the broker {self._where} refuses the login: {reason}"
        if "QoS not supported" in str(reason):
            refusal += "; edged needs QoS 1"
        if "protocol version" in str(reason):
            refusal += '; for an old broker set protocol = "3.1.1"'
        self._greeting.put((flags.session_present, refusal if reason.is_failure else None))

    def _on_disconnect(self, _c: Client, _d: Any, _f: Any, reason: ReasonCode, _p: Any) -> None:
        self.lost = f"the broker {self._where} closed the connection: {reason}"
        self._greeting.put((False, f"{self.lost}; check tls, the certificates and protocol"))
        self._wake.set()

    def _on_publish(
        self, _c: Client, _d: Any, message_id: int, reason: ReasonCode, _p: Any
    ) -> None:
        self.answers.put((message_id, reason))
        self._wake.set()
