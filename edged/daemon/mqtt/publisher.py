"""The thread that empties the outbox into the broker."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from edged.config import Mqtt
from edged.daemon.clock import StationClock
from edged.daemon.mqtt.connection import BrokerError, Connection
from edged.messages.encoding import REVISED
from edged.messages.status import offline
from edged.products import all_products
from edged.store.outbox import Outbox
from edged.store.writer import Store, StoreError

log = logging.getLogger(__name__)

LONGEST_BACK_OFF_S = 30.0
_BURST_S = 0.2  # of the pace may be saved up, so that a step's messages go together
_UNANSWERED_S = 60.0
_SMALL_BYTES = 1024
_GOODBYE_S = 2.0
_SAVE_EVERY_S = 0.25
_PRODUCT_TOPICS = [name + ending for ending in ("", REVISED) for name in all_products()]


@dataclass
class _Topic:
    """One message a topic is in flight at a time, so a refused one cannot be overtaken."""

    accepted_id: int = 0
    sent_at: float = inf  # of the message in flight
    size: int = 0  # of that message, in bytes
    refusal: str | None = None
    refusals: int = 0
    rests_until: float = 0.0


class Publisher:
    def __init__(self, mqtt: Mqtt, station: str, store: Store, clock: StationClock) -> None:
        self.is_connected = False
        self.connections = 0
        self._has_advanced = False
        self._mqtt, self._station, self._store, self._clock = mqtt, station, store, clock
        self._outbox = Outbox(store)
        self._error: str | None = None
        self._notices: dict[str, bytes] = {}  # the status and the description: only the latest
        self._notices_sent: dict[str, bytes] = {}
        self._topics = {name: _Topic() for name in ("description", "status", *_PRODUCT_TOPICS)}
        self._in_flight: dict[int, tuple[str, int]] = {}  # by MQTT's id: topic, and the store's id
        self._to_restore: list[str] = []  # retained messages that the broker has forgotten
        self._unsaved: dict[str, int] = {}
        self._saved_at = self._filled_at = time.monotonic()
        self._allowance = 1.0
        self._drained: set[str] = set()  # topics with nothing to send since the last `wake`
        self._wakes = self._wakes_seen = 0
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
        self._wakes += 1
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
                will = (
                    self._full_topic("status"),
                    offline(self._station, self._clock.now_s(), is_clean=False),
                )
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
        self._in_flight, self._notices_sent, self._drained = {}, {}, set()
        for topic in self._topics.values():
            topic.sent_at = inf
        try:
            self._to_restore = [] if connection.is_remembered else list(all_products())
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

    def _restore_retained(self, connection: Connection, name: str) -> None:
        with suppress(StoreError):
            if payload := self._outbox.last_sent(name, self._clock.latest_s()):
                self._allowance -= 1
                self._publish(connection, name, payload)

    def _has_room(self, connection: Connection) -> bool:
        return len(self._in_flight) < connection.limits.in_flight

    def _waiting(self, free: list[str]) -> Iterator[tuple[bool, int, bytes, str]]:
        """Each topic's next message. In sorted order, live products come first, then the oldest."""
        if self._wakes_seen != (wakes := self._wakes):
            self._wakes_seen, self._drained = wakes, set()
        with suppress(StoreError):  # the daemon reports it
            for name in set(free).intersection(_PRODUCT_TOPICS) - self._drained:
                if found := self._outbox.next_after(name, self._topics[name].accepted_id):
                    yield name.endswith(REVISED), *found, name
                else:
                    self._drained.add(name)

    def _send(self, connection: Connection) -> float:
        """What may go now. Returns how long to sleep at most."""
        now, rate = time.monotonic(), self._mqtt.messages_per_s
        self._allowance = min(
            self._allowance + (now - self._filled_at) * rate, max(_BURST_S * rate, 1)
        )
        self._filled_at = now
        if self._generation != self._store.generation:
            self._generation, self._unsaved, self._drained = self._store.generation, {}, set()
            self._in_flight = {mid: (name, 0) for mid, (name, _) in self._in_flight.items()}
            for topic in self._topics.values():
                topic.accepted_id = 0
        free = [
            n
            for n, topic in self._topics.items()
            if topic.sent_at == inf and now >= topic.rests_until
        ]
        for name in free:
            notice = self._notices.get(name)
            if notice and notice != self._notices_sent.get(name) and self._has_room(connection):
                self._notices_sent[name] = notice
                self._publish(connection, name, notice)
        if "description" not in self._notices:  # it names the models of the products that follow
            return _SAVE_EVERY_S
        while self._to_restore and self._allowance >= 1 and self._has_room(connection):
            self._restore_retained(connection, self._to_restore.pop())
        for _, row_id, payload, name in sorted(self._waiting(free)):
            if self._allowance < 1:
                return min(max(1 / rate, 0.01), _SAVE_EVERY_S)
            if self._has_room(connection) and self._topics[name].sent_at == inf:
                self._allowance -= 1
                self._publish(connection, name, payload, row_id)
        if self._to_restore:
            return _SAVE_EVERY_S
        return _SAVE_EVERY_S if self._unsaved else 1.0 if self.error else 10.0

    def _publish(self, connection: Connection, name: str, payload: bytes, row_id: int = 0) -> None:
        topic = self._full_topic(name)
        if not connection.limits.takes(topic, payload):
            limit = f"{connection.limits.packet_bytes:,} bytes"
            self._note_refusal(
                name, f"it has {len(payload):,} bytes, and the broker's limit is {limit}"
            )
            return
        self._topics[name].sent_at, self._topics[name].size = time.monotonic(), len(payload)
        message_id = connection.publish(topic, payload, retain=not name.endswith(REVISED))
        self._in_flight[message_id] = name, row_id

    def _note_refusal(self, name: str, reason: object) -> None:
        """Some brokers then hang up, so the topic rests and lets the others through."""
        topic = self._topics[name]
        topic.refusal = f"the broker refuses {self._full_topic(name)}: {reason}"
        topic.refusals = min(topic.refusals + 1, 10)
        topic.rests_until = time.monotonic() + min(2**topic.refusals, LONGEST_BACK_OFF_S)
        self._notices_sent.pop(name, None)
        log.warning("%s", topic.refusal)

    def _take_answers(self, connection: Connection) -> None:
        while not connection.answers.empty():
            message_id, reason = connection.answers.get()
            name, row_id = self._in_flight.pop(message_id)
            topic = self._topics[name]
            topic.sent_at = inf
            self._has_advanced |= bool(row_id) or reason.is_failure
            if reason.is_failure:
                self._note_refusal(name, reason)
                continue
            topic.refusal, topic.refusals = None, 0
            if row_id:
                topic.accepted_id = self._unsaved[name] = row_id
        if connection.lost or not connection.is_alive:
            # A broker with a limit that it does not announce may hang up on a large message.
            largest = max(
                self._in_flight.values(), key=lambda sent: self._topics[sent[0]].size, default=None
            )
            if largest and not self._has_advanced and self._topics[largest[0]].size > _SMALL_BYTES:
                self._note_refusal(largest[0], "the connection ended; is the message too large?")
            raise BrokerError(connection.lost or "the broker's answer was not understood")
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
        self._publish(
            connection, "status", offline(self._station, self._clock.now_s(), is_clean=True)
        )
        deadline = time.monotonic() + _GOODBYE_S
        while self._in_flight and self._wake.wait(deadline - time.monotonic()):
            self._wake.clear()
            self._take_answers(connection)

    def _full_topic(self, name: str) -> str:
        return f"edged/{self._station}/{name}"
