"""The network's main loop: a batch from the broker, into the stores, and then acknowledged."""

import logging
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from math import inf

from paho.mqtt.client import MQTTMessage

from edged.daemon import systemd
from edged.daemon.lock import sole_daemon
from edged.daemon.mqtt.connection import BrokerError
from edged.errors import EdgedError
from edged.messages.status import ProblemDetail, detailed
from edged.network.archiver import Archiver
from edged.network.config import NetworkConfig
from edged.network.overview import Overview
from edged.network.station import FollowedStation
from edged.network.subscription import Subscription
from edged.network.validation import Received, Refused, checked, is_fit
from edged.page.server import Server
from edged.problems import Problem
from edged_drivers.errors import plainly

log = logging.getLogger(__name__)

MAX_STATIONS = 2000
_RETRY_S = 1  # short, since a broker without persistence keeps nothing until the network is back
_STORE_RETRY_S = 10
_SHOWN_S = 3600  # a refused message or a lost session stays a problem for this long


class Network:
    def __init__(self, config: NetworkConfig) -> None:
        self.url: str | None = None
        self._config, self._folder = config, config.network.data_dir / "stations"
        self.stations: dict[str, FollowedStation] = {}
        self.messages = Counter(stored=0, refused=0)
        self._overview = Overview(self.stations, self.messages)
        self._failure: Problem | None = Problem("broker_connecting", "not yet connected")
        self._events: dict[Problem, float] = {}  # with the time until which each is shown
        self._is_stopping = False

    def run(self) -> None:
        """Blocks until `stop`."""
        config = self._config
        with ExitStack() as stack:
            stack.enter_context(sole_daemon(config.network.data_dir))
            stored = [path.name for path in self._folder.glob("*/") if is_fit(path.name)]
            for name in config.network.stations or stored:
                self._station(name)
            if config.page.enabled:
                self.url = stack.enter_context(closing(self._serve())).url
                log.info("The network page is at %s", self.url)
            archiver = stack.enter_context(closing(Archiver(self.stations, config.storage)))
            subscription = Subscription(config.mqtt, config.topics, config.network.data_dir)
            stack.callback(subscription.close)
            systemd.notify("READY=1")
            retry_at = -inf
            while not self._is_stopping:
                if time.monotonic() >= retry_at:
                    retry_at = self._pass(subscription)
                else:
                    time.sleep(0.2)
                self._overview.problems = self._problems(archiver)
                systemd.notify("WATCHDOG=1")
            systemd.notify("STOPPING=1")

    def stop(self) -> None:
        """From any thread, or from a signal handler."""
        self._is_stopping = True

    @property
    def is_receiving(self) -> bool:
        return self._failure is None

    def _serve(self) -> Server:
        page = self._config.page
        try:
            return Server(page.host, page.port, self._overview.app)
        except OSError as error:
            where = f"{page.host}:{page.port}"
            raise EdgedError(f"no page at {where}: {plainly(error)}; see [page]") from error

    def _pass(self, subscription: Subscription) -> float:
        """Returns when the next may begin."""
        try:
            if not subscription.is_open:
                subscription.open()
                log.info("Connected to the broker")
                if subscription.was_forgotten:
                    text = "the broker has lost the network's session, so messages may be missing"
                    self._note(Problem("session_lost", text))
            batch = subscription.receive(wait_s=0.5)
            self._keep(batch)
            subscription.acknowledge(batch)
        except BrokerError as error:
            self._failure, wait_s = Problem("broker_unreachable", str(error)), _RETRY_S
        except (EdgedError, OSError) as error:
            text = f"nothing can be stored, so messages wait in the broker: {plainly(error)}"
            self._failure, wait_s = Problem("store_failed", text), _STORE_RETRY_S
        else:
            self._failure = None
            return -inf
        log.warning("%s", self._failure.text)
        subscription.close()
        return time.monotonic() + wait_s

    def _keep(self, batch: list[MQTTMessage]) -> None:
        by_station: dict[str, list[Received]] = defaultdict(list)
        for message in batch:
            try:
                if received := checked(message.topic, bytes(message.payload)):
                    self._station(received.station).admit(received)
                    by_station[received.station].append(received)
            except Refused as reason:
                self._refuse(message.topic, reason)
        for name, own in by_station.items():
            self.stations[name].keep(own)
            self.messages["stored"] += len(own)

    def _station(self, name: str) -> FollowedStation:
        if name not in self.stations:
            if len(self.stations) >= MAX_STATIONS:
                raise Refused(f"one process takes at most {MAX_STATIONS:,} stations")
            self.stations[name] = FollowedStation(name, self._folder / name)
        return self.stations[name]

    def _refuse(self, topic: str, reason: Refused) -> None:
        self.messages["refused"] += 1
        problem = Problem("message_refused", f"a message on {topic:.200} was refused: {reason}")
        if station := self.stations.get(topic.split("/")[1]):
            station.note_refusal(problem)
        else:
            self._note(problem)

    def _note(self, event: Problem) -> None:
        """The newest of its code replaces the others."""
        log.warning("%s", event.text)
        self._events = {each: at for each, at in self._events.items() if each.code != event.code}
        self._events[event] = time.monotonic() + _SHOWN_S

    def _problems(self, archiver: Archiver) -> list[ProblemDetail]:
        problems = [self._failure] if self._failure else []
        problems += [event for event, until in self._events.items() if time.monotonic() < until]
        if errors := list(archiver.errors.values()):
            problems.append(Problem("archive_failed", errors[0]))
        return detailed(problems, time.time(), self._overview.problems)
