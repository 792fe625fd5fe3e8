"""The thread that empties the outbox into the broker."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import orjson

from edged.config import Mqtt
from edged.daemon.mqtt.connection import BrokerError, Connection
from edged.messages.encoding import SCHEMA
from edged.messages.status import OfflineStatus
from edged.products import all_products
from edged.store.outbox import Outbox
from edged.store.writer import Store, StoreError
from edged_drivers.driver import Clock

log = logging.getLogger(__name__)

LONGEST_BACK_OFF_S = 30.0
BURST = 500  # half of what mosquitto queues for a subscriber by default
_UNANSWERED_S = 60.0
_GOODBYE_S = 2.0
_SAVE_EVERY_S = 0.25


@dataclass
class _Topic:
    """One message a topic is in flight at a time, so a refused one cannot be overtaken."""

    accepted_id: int = 0
    sent_at: float = inf  # of the message in flight
    refusal: str | None = None
    refusals: int = 0
    rests_until: float = 0.0


class Publisher:
    def __init__(self, mqtt: Mqtt, station: str, store: Store, latest_s: Clock) -> None:
        self.is_connected = False
        self.connections = 0
        self._has_advanced = False
        self._mqtt, self._station, self._store, self._latest_s = mqtt, station, store, latest_s
        self._outbox = Outbox(store)
        self._offline = orjson.dumps(OfflineStatus(schema=SCHEMA, station=station, state="offline"))
        self._error: str | None = None
        self._notices: dict[str, bytes] = {}  # the status and the description: only the latest
        self._notices_sent: dict[str, bytes] = {}
        self._topics = {name: _Topic() for name in (*all_products(), "status", "description")}
        self._in_flight: dict[int, tuple[str, int]] = {}  # by MQTT's id: topic, and the store's id
        self._unsaved: dict[str, int] = {}
        self._saved_at = self._filled_at = time.monotonic()
        self._allowance = float(BURST)
        self._generation = store.generation
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="publisher", daemon=True)
        self._thread.start()

    @property
    def error(self) -> str | None:
        refusals = (topic.refusal for topic in self._topics.values() if topic.refusal)
        return "; ".join(filter(None, [self._error, next(refusals, None)])) or None

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def wake(self) -> None:
        """The outbox has something new."""
        self._wake.set()

    def announce(self, topic: str, payload: bytes) -> None:
        self._notices[topic] = payload
        self._wake.set()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join(2 * _GOODBYE_S)

    def _run(self) -> None:
        back_off_s = 0.25
        while not self._stopping.is_set():
            started, self._has_advanced = time.monotonic(), False
            try:
                will = (self._full_topic("status"), self._offline)
                self._serve(Connection(self._mqtt, f"edged-{self._station}", self._wake, will))
            except BrokerError as error:
                self._error = str(error)
                log.warning("%s", error)
            has_worked = self._has_advanced or time.monotonic() - started > LONGEST_BACK_OFF_S
            back_off_s = 0.5 if has_worked else min(2 * back_off_s, LONGEST_BACK_OFF_S)
            self._stopping.wait(back_off_s)

    def _serve(self, connection: Connection) -> None:
        log.log(logging.WARNING if self.connections else logging.INFO, "Connected to the broker")
        # The status in hand says "not connected"; the next one follows within a second.
        self._notices.pop("status", None)
        self.is_connected, self._error = True, None
        self.connections += 1
        self._in_flight, self._notices_sent = {}, {}
        for topic in self._topics.values():
            topic.sent_at = inf
        try:
            if not connection.is_remembered:
                self._restore_retained(connection)
            while not self._stopping.is_set():
                self._take_answers(connection)
                self._wake.wait(self._send(connection))
                self._wake.clear()
                self._save(_SAVE_EVERY_S)
            self._say_goodbye(connection)
        finally:
            self.is_connected = False
            self._save(0)
            connection.close(say_goodbye=self._stopping.is_set())

    def _restore_retained(self, connection: Connection) -> None:
        for name in all_products():
            with suppress(StoreError):
                if payload := self._outbox.last_sent(name, self._latest_s()):
                    self._publish(connection, name, payload)

    def _send(self, connection: Connection) -> float:
        """What may go now. Returns how long to sleep at most."""
        now, rate = time.monotonic(), self._mqtt.messages_per_s
        self._allowance = min(self._allowance + (now - self._filled_at) * rate, BURST)
        self._filled_at = now
        if self._generation != self._store.generation:
            self._generation, self._unsaved = self._store.generation, {}
            self._in_flight = {mid: (name, 0) for mid, (name, _) in self._in_flight.items()}
            for topic in self._topics.values():
                topic.accepted_id = 0
        free = [
            n
            for n, topic in self._topics.items()
            if topic.sent_at == inf and now >= topic.rests_until
        ]
        for name in free:
            if (notice := self._notices.get(name)) and notice != self._notices_sent.get(name):
                self._notices_sent[name] = notice
                self._publish(connection, name, notice)
        # The oldest first, so that one product's backlog does not starve the others.
        waiting = []
        with suppress(StoreError):  # the daemon reports it
            for name in all_products().keys() & free:
                if found := self._outbox.next_after(name, self._topics[name].accepted_id):
                    waiting.append((*found, name))
        for row_id, payload, name in sorted(waiting):
            if self._allowance < 1:
                return min(max(1 / rate, 0.05), _SAVE_EVERY_S)
            self._allowance -= 1
            self._publish(connection, name, payload, row_id)
        return _SAVE_EVERY_S if self._unsaved else 1.0 if self.error else 10.0

    def _publish(self, connection: Connection, name: str, payload: bytes, row_id: int = 0) -> None:
        self._topics[name].sent_at = time.monotonic()
        self._in_flight[connection.publish(self._full_topic(name), payload)] = name, row_id

    def _take_answers(self, connection: Connection) -> None:
        while not connection.answers.empty():
            message_id, reason = connection.answers.get()
            name, row_id = self._in_flight.pop(message_id)
            topic = self._topics[name]
            topic.sent_at = inf
            self._has_advanced |= bool(row_id) or reason.is_failure
            if reason.is_failure:
                # Some brokers then hang up, so the topic rests and lets the others through.
                topic.refusal = f"the broker refuses {self._full_topic(name)}: {reason}"
                topic.refusals = min(topic.refusals + 1, 10)
                topic.rests_until = time.monotonic() + min(2**topic.refusals, LONGEST_BACK_OFF_S)
                self._notices_sent.pop(name, None)
                log.warning("%s", topic.refusal)
                continue
            topic.refusal, topic.refusals = None, 0
            if row_id:
                topic.accepted_id = self._unsaved[name] = row_id
        if connection.lost:
            raise BrokerError(connection.lost)
        if time.monotonic() - min(topic.sent_at for topic in self._topics.values()) > _UNANSWERED_S:
            raise BrokerError("the broker has stopped acknowledging messages")

    def _save(self, every_s: float) -> None:
        """After a crash, what was accepted since the last save is sent again."""
        if self._unsaved and time.monotonic() - self._saved_at >= every_s:
            self._saved_at = time.monotonic()
            with suppress(StoreError):
                self._outbox.remove_up_to(self._unsaved, self._generation)
                self._unsaved = {}

    def _say_goodbye(self, connection: Connection) -> None:
        """A clean disconnect does not send the will."""
        self._publish(connection, "status", self._offline)
        deadline = time.monotonic() + _GOODBYE_S
        while self._in_flight and self._wake.wait(deadline - time.monotonic()):
            self._wake.clear()
            self._take_answers(connection)

    def _full_topic(self, name: str) -> str:
        return f"edged/{self._station}/{name}"
