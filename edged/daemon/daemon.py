"""Starts the station's parts, and runs the main loop that moves data between them."""

import logging
import threading
import time
from contextlib import ExitStack, closing
from math import inf

from edged.config import Config
from edged.daemon import systemd
from edged.daemon.archiving import Archiver
from edged.daemon.lock import sole_daemon
from edged.daemon.mqtt.publisher import Publisher
from edged.daemon.station import Station
from edged.daemon.status.reporter import Reporter
from edged.errors import EdgedError
from edged.store.writer import Store

log = logging.getLogger(__name__)

_TICK_S = 1.0


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._wake = threading.Event()
        self._is_stopping = False

    def run(self) -> None:
        """Blocks until `stop`. It waits for neither the broker nor an instrument."""
        config = self._config
        with ExitStack() as stack:
            stack.enter_context(sole_daemon(config.station.data_dir))
            store = stack.enter_context(closing(Store(config.station.data_dir)))
            station = Station(config, store, self._wake)
            publisher = Publisher(config.mqtt, config.station.id, store, station.clock)
            stack.callback(publisher.stop)
            stack.enter_context(closing(station))
            archiver = Archiver(config, store, station.clock.now_s)
            archiver.start()
            stack.callback(archiver.stop)
            reporter = stack.enter_context(
                closing(Reporter(config, store, station, publisher, archiver))
            )
            systemd.notify("READY=1")
            log.info("Station %s is running", config.station.id)
            self._loop(station, publisher, archiver, reporter)
            systemd.notify("STOPPING=1")
            station.save(now=True)  # not after an exception, when the state may be half changed

    def stop(self) -> None:
        """From any thread, or from a signal handler, where taking a lock could deadlock."""
        self._is_stopping = True

    def _loop(
        self, station: Station, publisher: Publisher, archiver: Archiver, reporter: Reporter
    ) -> None:
        ticked_at = fed_at = -inf
        watchdog_s, era = systemd.watchdog_interval_s(), None
        while not self._is_stopping:
            self._wake.clear()
            has_read = station.take_readings()
            for work in (station.save, station.revise):
                if work():
                    publisher.wake()
            now = time.monotonic()
            if now - ticked_at >= _TICK_S:
                ticked_at = now
                if station.follow_engineer():
                    publisher.wake()
                reporter.report()
                # At once after a new day of data, a backlog, a revision or a clock step.
                if station.is_caught_up and era != (
                    era := (station.archive_era, station.clock.steps)
                ):
                    archiver.wake()
            # Fed from here alone, so that a pipeline or a store that hangs ends the process.
            if now - fed_at >= watchdog_s:
                if not publisher.is_alive:
                    raise EdgedError("the publisher's thread has died")
                fed_at = now
                systemd.notify("WATCHDOG=1")
            if not has_read or station.is_caught_up:
                self._wake.wait(min(_TICK_S, watchdog_s, station.idle_s()))
