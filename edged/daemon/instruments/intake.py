"""One instrument as the main loop sees it: its readings, judged by the clock, into the pipeline."""

import threading
import time
from collections.abc import Mapping
from functools import partial
from math import inf

from edged.config import Instrument
from edged.daemon.clock import AHEAD_S, StationClock
from edged.daemon.instruments.condition import Condition
from edged.daemon.instruments.worker import Failure, Worker, apply_changes
from edged.messages.status import InstrumentStatus
from edged.pipeline.pipeline import Pipeline
from edged.problems import Problem
from edged.science.days import DAY_S
from edged.science.site import Site
from edged_drivers.blocks import Block
from edged_drivers.driver import Reading
from edged_drivers.samples import Forecast
from edged_drivers.stamps import believable
from edged_drivers.transports.folder import is_ahead, rewound


class Intake:
    def __init__(
        self,
        instrument: Instrument,
        site: Site,
        positions: Mapping[str, str],
        pipeline: Pipeline,
        clock: StationClock,
        wake: threading.Event,
    ) -> None:
        self.name = instrument.name
        self.positions = dict(positions)  # of what the pipeline has been given
        self.has_unsaved_samples = False  # from a port, which cannot be read again
        self.live_stamp_s: float | None = None  # of a fresh record, to set beside the clock
        if clock.is_set and is_ahead(positions, clock.now_s()):  # the last run's clock was wrong
            self.positions = rewound(positions, clock.now_s())
        self._pipeline, self._clock = pipeline, clock
        self._kind = instrument.driver.kinds[0]
        self._condition = Condition(instrument, pipeline, clock)
        self._new_worker = partial(Worker, instrument, site, clock=clock, wake=wake)
        self._worker = self._new_worker(self.positions)
        self._is_caught_up = False
        self._passed_over_at = -inf

    def take(self) -> bool:
        """Give the pipeline what has been read, if it is this instrument's turn. True if any."""
        streams, self.live_stamp_s = self._pipeline.streams, None
        news = self._worker.take() if streams.is_next(self.name) else []
        for item in news:
            self._condition.is_failing = isinstance(item, Failure)
            if isinstance(item, Failure):
                self._condition.note_error(item.text)
                self._is_caught_up = False
                streams.note_read(self.name, inf)
            else:
                self._use(item)
        # A hung read counts as an empty one now and then, so that the others go on without it.
        if self._worker.is_hung and time.monotonic() - self._passed_over_at > self._worker.hung_s:
            self._passed_over_at = time.monotonic()
            streams.note_read(self.name, inf)
        return bool(news)

    def read_again(self) -> None:
        """The recent files, whose records may have been refused for a reason that is now gone."""
        self._condition.ahead_s = -inf
        self._condition.offsets_s.clear()
        if not self._worker.is_port:
            self._worker.stop()
            self.positions = rewound(self.positions, self._clock.now_s())
            self._worker, self._is_caught_up = self._new_worker(self.positions), False
            self._pipeline.streams.note_read(self.name, -inf)

    def stop(self) -> None:
        self._worker.stop()

    def status(self) -> tuple[InstrumentStatus, list[Problem]]:
        return self._condition.status(is_hung=self._worker.is_hung)

    def _use(self, reading: Reading) -> None:
        self._condition.counts["damaged"] += reading.damaged
        for problem in reading.problems:
            self._condition.note_error(problem, lasts=True)
        own = [block for block in reading.blocks if len(block) and block.kind == self._kind]
        stamp_s = max((float(block.time_s[-1]) for block in own), default=None)
        is_last = reading.waiting_from_s == inf
        is_forecast = self._kind == Forecast.kind  # may start ahead, and says nothing of clocks
        if stamp_s is not None and not is_forecast:
            if (is_last and self._is_caught_up) or stamp_s > self._clock.latest_s():
                self._condition.offsets_s.append(stamp_s - self._clock.now_s())
                self.live_stamp_s = stamp_s
            if self._judge(stamp_s, is_last=is_last) and not self._worker.is_port:
                self.read_again()
                return
        is_refused = self._condition.ahead_s > -inf
        latest_s = -inf if is_refused else self._clock.latest_s() + DAY_S * is_forecast
        for block in reading.blocks:
            self._add(block, latest_s)
        apply_changes(self.positions, reading.positions)
        self._is_caught_up = is_last
        self._pipeline.streams.note_read(self.name, reading.waiting_from_s)

    def _judge(self, stamp_s: float, *, is_last: bool) -> bool:
        """Stamps that run ahead, as local time does, are all wrong, also those that have since
        become the past. So all is refused until the newest is believable again.

        True if it has become so without going back: then it was the PC's clock that was wrong.
        """
        ahead_s, refused_s = stamp_s - self._clock.now_s(), self._condition.ahead_s
        if stamp_s > self._clock.latest_s():
            if ahead_s < 2 * DAY_S:  # or a stray file could bar late ones for years
                self._condition.ahead_s = stamp_s
        elif refused_s > -inf and is_last and (stamp_s > refused_s or ahead_s > -AHEAD_S):
            self._condition.ahead_s = -inf
            return stamp_s >= refused_s
        return False

    def _add(self, block: Block, latest_s: float) -> None:
        timely = believable(block, latest_s)
        self._condition.counts.update(records=len(block), mistimed=len(block) - len(timely))
        try:
            self._pipeline.add(self.name, timely)
        except Exception as error:  # channels that do not fit, or a driver's malformed block
            self._condition.note_error(str(error), lasts=True)
            return
        self.has_unsaved_samples |= self._worker.is_port and len(timely) > 0
        self._condition.note_delivery(timely)
