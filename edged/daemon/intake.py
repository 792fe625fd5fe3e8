"""One instrument as the main loop sees it: its readings into the pipeline, and its health."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Mapping
from functools import partial
from math import inf

from edged.config import Instrument
from edged.daemon.clock import AGREE_S, StationClock
from edged.daemon.worker import Failure, Worker, apply_changes
from edged.outputs.messages import iso_time
from edged.outputs.status import InstrumentStatus
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.streams import believable
from edged.science.days import DAY_S
from edged.science.site import Site
from edged_drivers.blocks import Block
from edged_drivers.driver import Reading
from edged_drivers.transports.folder import rewound

log = logging.getLogger(__name__)

# How late data may be before that is a fault, or twice its wait_s if that is longer. Delays and
# forecasts come from processing centres, some once a day.
_OVERDUE_S = {"gnss": 2 * DAY_S, "nwp": 2 * DAY_S}
_USUALLY_OVERDUE_S = 600
_ERROR_SHOWN_S = 600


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
        self.live_stamp_s: float | None = None  # of a record that has only just been written
        self._instrument, self._pipeline, self._clock = instrument, pipeline, clock
        self._kind = instrument.driver.kinds[0]
        self._new_worker = partial(Worker, instrument, site, clock=clock, wake=wake)
        self._worker = self._new_worker(self.positions)
        self._counts: Counter[str] = pipeline.stepper.counts[self.name]
        self._is_failing = self._is_caught_up = False
        self._error, self._error_at = "", -inf
        self._delivered_s = clock.now_s()
        self._offsets_s: deque[float] = deque(maxlen=5)

    def take(self) -> bool:
        """Give the pipeline what has been read, if it is this instrument's turn. True if any."""
        streams, self.live_stamp_s = self._pipeline.streams, None
        news = self._worker.take() if streams.is_next(self.name) else []
        for item in news:
            self._is_failing = isinstance(item, Failure)
            if isinstance(item, Failure):
                self._note_error(item.text)
                self._is_caught_up = False
            else:
                self._use(item)
        if self._is_failing or (not news and self._worker.is_hung):
            streams.note_read(self.name, inf)  # so that the others go on without it
        return bool(news)

    def after_clock_step(self) -> None:
        """Records may have been refused by a clock that was wrong: read those files again."""
        self._delivered_s = self._clock.now_s()
        self._offsets_s.clear()
        if not self._worker.is_port:
            self._worker.stop()
            self.positions = rewound(self.positions, self._clock.now_s())
            self._worker, self._is_caught_up = self._new_worker(self.positions), False
            self._pipeline.streams.note_read(self.name, -inf)

    def stop(self) -> None:
        self._worker.stop()

    def status(self) -> tuple[InstrumentStatus, list[str]]:
        """Its entry in the status, and what is wrong with it."""
        newest_s = self._pipeline.memory.times_s[f"newest/{self._kind}/{self.name}"]
        age_s = self._clock.now_s() - self._delivered_s
        overdue_s = max(
            _OVERDUE_S.get(self._kind, _USUALLY_OVERDUE_S), 2 * self._instrument.feed.wait_s
        )
        # A delay only ever makes a stamp look older.
        offset_s = round(max(self._offsets_s)) if self._offsets_s else None
        entry = InstrumentStatus(
            driver=self._instrument.driver_name,
            state="ok",
            last_time=iso_time(newest_s) if newest_s > -inf else None,
            age_s=round(age_s) if newest_s > -inf else None,
            clock_offset_s=offset_s,
            records=self._counts["records"],
            damaged=self._counts["damaged"],
            repeated=self._counts["repeated"],
            late=self._counts["late"],
            mistimed=self._counts["mistimed"],
            errors=self._counts["errors"],
            last_error=self._error or None,
        )
        problems = []
        if self._worker.is_hung:
            entry["state"], problems = "hung", ["a read does not return"]
        elif self._is_failing:
            entry["state"] = "failing"
        elif age_s > overdue_s:
            entry["state"], problems = "silent", ["it has stopped delivering"]
        elif newest_s == -inf:
            entry["state"], problems = "starting", ["it has delivered nothing yet"]
        if self._is_failing or time.monotonic() - self._error_at < _ERROR_SHOWN_S:
            problems.append(self._error)
        if offset_s is not None and offset_s > AGREE_S:
            problems.append("its stamps are ahead of the PC's clock; check both, and its timezone")
        elif offset_s is not None and offset_s < -overdue_s:
            problems.append("its stamps are behind the PC's clock, or its data comes late")
        return entry, [f"{self.name}: {problem}" for problem in problems]

    def _use(self, reading: Reading) -> None:
        self._counts["damaged"] += reading.damaged
        for problem in reading.problems:
            self._note_error(problem, lasts=True)
        stamps_s = [
            block.time_s[-1] for block in reading.blocks if len(block) and block.kind == self._kind
        ]
        if stamps_s and self._is_caught_up and reading.waiting_from_s == inf:
            self._offsets_s.append(float(max(stamps_s)) - self._clock.now_s())
            self.live_stamp_s = float(max(stamps_s))
        for block in reading.blocks:
            self._add(block)
        apply_changes(self.positions, reading.positions)
        self._is_caught_up = reading.waiting_from_s == inf
        self._pipeline.streams.note_read(self.name, reading.waiting_from_s)

    def _add(self, block: Block) -> None:
        timely = believable(block, self._clock.latest_s())
        self._counts["records"] += len(block)
        self._counts["mistimed"] += len(block) - len(timely)
        try:
            self._pipeline.add(self.name, timely)
        except Exception as error:  # channels that do not fit, or a driver's malformed block
            self._note_error(str(error), lasts=True)
            return
        self.has_unsaved_samples |= self._worker.is_port and len(timely) > 0
        if len(timely) and block.kind == self._kind:
            self._delivered_s = self._clock.now_s()

    def _note_error(self, text: str, *, lasts: bool = False) -> None:
        self._counts["errors"] += 1
        self._error = text.encode(errors="replace").decode()[:500]
        self._error_at = time.monotonic() if lasts else -inf
        log.warning("%s: %s", self.name, self._error)
