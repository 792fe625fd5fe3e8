"""Starts the station's parts, and runs the main loop that moves data between them."""

import logging
import threading
import time
from contextlib import ExitStack, closing
from math import inf

from edged.config import Config
from edged.daemon import systemd
from edged.daemon.lock import sole_daemon
from edged.daemon.mqtt.publisher import Publisher
from edged.daemon.station import Station
from edged.daemon.status.reporter import Reporter
from edged.daemon.upkeep import Upkeep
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
            publisher = Publisher(config.mqtt, config.station.id, store, station.clock.latest_s)
            stack.callback(publisher.stop)
            stack.enter_context(closing(station))
            upkeep = Upkeep(config, store, station.clock.now_s)
            upkeep.start()
            stack.callback(upkeep.stop)
            reporter = stack.enter_context(
                closing(Reporter(config, store, station, publisher, upkeep))
            )
            systemd.notify("READY=1")
            log.info("Station %s is running", config.station.id)
            self._loop(station, publisher, upkeep, reporter)
            systemd.notify("STOPPING=1")
            station.save(now=True)  # not after an exception, when the state may be half changed

    def stop(self) -> None:
        """From any thread, or from a signal handler, where taking a lock could deadlock."""
        self._is_stopping = True

    def _loop(
        self, station: Station, publisher: Publisher, upkeep: Upkeep, reporter: Reporter
    ) -> None:
        ticked_at = fed_at = -inf
        watchdog_s, era = systemd.watchdog_interval_s(), None
        while not self._is_stopping:
            self._wake.clear()
            has_read = station.take_readings()
            if station.save():
                publisher.wake()
            now = time.monotonic()
            if now - ticked_at >= _TICK_S:
                ticked_at = now
                station.follow_engineer()
                reporter.report()
                # Upkeep is due at once after a new day of data, a backlog or a clock step.
                if station.is_caught_up and era != (era := (station.day_s, station.clock.steps)):
                    upkeep.wake()
            # Fed from here alone, so that a pipeline or a store that hangs ends the process.
            if now - fed_at >= watchdog_s:
                if not publisher.is_alive:
                    raise EdgedError("the publisher's thread has died")
                fed_at = now
                systemd.notify("WATCHDOG=1")
            if not has_read or station.is_caught_up:
                self._wake.wait(min(_TICK_S, watchdog_s))
