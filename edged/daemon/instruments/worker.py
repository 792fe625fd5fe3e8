"""One instrument's thread: opens its source, reads it, and reopens it after a failure."""

import queue
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from math import inf

from edged.config import Config, Instrument
from edged.daemon.clock import StationClock
from edged.identity import origin_at
from edged.science.days import DAY_S
from edged_drivers.driver import Delivery, Source
from edged_drivers.errors import plainly
from edged_drivers.transports.folder import FolderSource
from edged_drivers.transports.time_jumps import TimeJumpFilter

LONGEST_BACK_OFF_S = 30.0
_PORT_READINGS = 10_000  # a port cannot be asked again, so it may run far ahead of the daemon


@dataclass(frozen=True)
class Failure:
    text: str


def open_source(
    instrument: Instrument, config: Config, positions: Mapping[str, str], clock: StationClock
) -> Source:
    settings, driver = instrument.settings, instrument.driver
    if settings.path is None and driver.connect:
        return driver.connect(settings, clock.now_s)
    assert settings.path, "the configuration has checked that"
    origin, reach_s = origin_at(config.station.site, settings), config.storage.keep_days * DAY_S
    return FolderSource(settings.path, driver.formats, origin, positions, clock.latest_s, reach_s)


def apply_changes(positions: dict[str, str], changes: Mapping[str, str | None]) -> None:
    for key, value in changes.items():
        if value is None:
            positions.pop(key, None)
        else:
            positions[key] = value


class Worker:
    """Nothing that an instrument does reaches the daemon except through `take`."""

    def __init__(
        self,
        instrument: Instrument,
        config: Config,
        positions: Mapping[str, str],
        clock: StationClock,
        wake: threading.Event,
    ) -> None:
        self.is_port = instrument.settings.path is None
        self._instrument, self._config, self._clock, self._wake = instrument, config, clock, wake
        self._positions = dict(positions)
        self._poll_s = instrument.settings.poll_s
        self._news: queue.Queue[Delivery | Failure] = queue.Queue(
            _PORT_READINGS if self.is_port else 1
        )
        self.source: Source | None = None
        self._stopping = threading.Event()
        self._busy_since, self._is_idle = inf, False
        self.hung_s = max(10.0, 30 * self._poll_s)
        # A daemon thread, because one that hangs on a dead share cannot be ended.
        threading.Thread(target=self._run, name=instrument.name, daemon=True).start()

    @property
    def is_hung(self) -> bool:
        return time.monotonic() - self._busy_since > self.hung_s

    def take(self) -> list[Delivery | Failure]:
        return [self._news.get() for _ in range(self._news.qsize())]

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        back_off_s = self._poll_s
        while not self._stopping.is_set():
            opened_at = self._busy_since = time.monotonic()
            try:
                source = open_source(self._instrument, self._config, self._positions, self._clock)
                self.source = source
                with closing(source):
                    self._read(source)
            except Exception as error:  # a driver from another package may raise anything
                self._hand_over(Failure(plainly(error)))
            has_worked = time.monotonic() - opened_at > LONGEST_BACK_OFF_S
            back_off_s = min(self._poll_s if has_worked else 2 * back_off_s, LONGEST_BACK_OFF_S)
            self._stopping.wait(back_off_s)

    def _read(self, source: Source) -> None:
        jumps = TimeJumpFilter(self._clock.latest_s)
        while not self._stopping.is_set():
            self._busy_since = time.monotonic()
            delivery = source.read()
            if self.is_port:  # files are sifted one by one
                dropped, blocks = jumps.dropped, jumps.sift(delivery.blocks)
                damaged = delivery.damaged + jumps.dropped - dropped
                delivery = replace(delivery, blocks=blocks, damaged=damaged)
            apply_changes(self._positions, delivery.positions)
            self._hand_over(delivery)
            if (
                isinstance(source, FolderSource)
                and delivery.waiting_from_s == inf
                and not source.has_backlog
            ):
                self._stopping.wait(self._poll_s)

    def _hand_over(self, news: Delivery | Failure) -> None:
        self._busy_since = inf
        while not self._stopping.is_set():
            with suppress(queue.Full):
                self._news.put(news, timeout=1.0)
                break
        # Nothing new can wait for the main loop's next tick, if that comes before the next poll.
        was_idle, self._is_idle = (
            self._is_idle,
            news == Delivery(blocks=[], positions={}, problems=[]),
        )
        if not (was_idle and self._is_idle and self._poll_s > 1):
            self._wake.set()
