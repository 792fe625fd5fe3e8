"""One instrument's entry in the status, and what is wrong with it."""

import logging
import time
from collections import Counter, deque
from math import inf

from edged.config import Instrument
from edged.daemon.clock import AGREE_S, StationClock
from edged.messages.encoding import iso_time
from edged.messages.status import InstrumentStatus
from edged.pipeline.pipeline import Pipeline
from edged.problems import Problem
from edged.science.days import DAY_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Radar

log = logging.getLogger(__name__)

# How late data may be before that is a fault. Delays and forecasts come from processing centres,
# some once a day.
_OVERDUE_S = {"gnss": 2 * DAY_S, "nwp": 2 * DAY_S}
_USUALLY_OVERDUE_S = 600
_SHOWN_S = 600  # a bad file or late data stays a problem for this long


class Condition:
    def __init__(self, instrument: Instrument, pipeline: Pipeline, clock: StationClock) -> None:
        self.is_failing = False
        self.counts = Counter[str]()
        self.ahead_s = -inf
        self._delivered_s: dict[str, float] = {}
        self.offsets_s: deque[float] = deque(maxlen=5)  # fresh stamps less the clock
        self._instrument, self._streams, self._clock = instrument, pipeline.streams, clock
        self._kind = instrument.driver.kinds[0]
        self._error, self._error_at = "", -inf
        self._late, self._late_at = 0, -inf
        self._interval_s = 0.0  # between its last deliveries: files may come only hourly

    def note_error(self, text: str, *, lasts: bool = False) -> None:
        self.counts["errors"] += 1
        self._error = text.encode(errors="replace").decode()[:500]
        self._error_at = time.monotonic() if lasts else -inf
        log.warning("%s: %s", self._instrument.name, self._error)

    def note_delivery(self, block: Block) -> None:
        """A radar with a dead transmitter still writes files, which do not count."""
        if not len(block) or (isinstance(block, Radar) and not block.measured().any()):
            return
        key, now_s = block.kind, self._clock.now_s()
        if block.kind == self._kind and 1 < now_s - self._delivered_s.get(key, -inf) < 2 * 3600:
            self._interval_s = now_s - self._delivered_s.get(key, -inf)
        self._delivered_s[key] = now_s

    def status(self, *, is_hung: bool) -> tuple[InstrumentStatus, list[Problem]]:
        name, counts = self._instrument.name, self.counts
        ages_s = {
            kind: self._clock.now_s() - delivered_s
            for kind in self._instrument.driver.kinds
            if (delivered_s := self._delivered_s.get(kind, -inf)) > -inf
        }
        newest_s = self._streams.newest_from_s(name, self._kind)
        entry = InstrumentStatus(
            driver=self._instrument.driver_name,
            state="ok",
            last_time=iso_time(newest_s) if newest_s > -inf else None,
            age_s=round(ages_s[self._kind]) if self._kind in ages_s else None,
            # A delay only ever makes a stamp look older.
            clock_offset_s=round(max(self.offsets_s)) if self.offsets_s else None,
            records=counts["records"],
            damaged=counts["damaged"],
            repeated=counts["repeated"],
            late=counts["late"],
            mistimed=counts["mistimed"],
            errors=counts["errors"],
            last_error=self._error or None,
        )
        stopped = [kind for kind, age_s in ages_s.items() if age_s > self._overdue_s()]
        problems = [f"it has stopped delivering {', '.join(stopped)} data"] if stopped else []
        if is_hung:
            entry["state"], problems = "hung", ["a read does not return"]
        elif self.is_failing:
            entry["state"], problems = "failing", []
        elif self._kind in stopped:
            entry["state"] = "silent"
        elif self._kind not in ages_s:
            entry["state"], problems = "starting", ["it has delivered nothing usable yet"]
        if self.is_failing or time.monotonic() - self._error_at < _SHOWN_S:
            problems.append(self._error)
        problems += self._timing_problems(entry["clock_offset_s"] or 0)
        return entry, [
            Problem("instrument_error", f"{name}: {problem}", name) for problem in problems
        ]

    def _timing_problems(self, offset_s: float) -> list[str]:
        problems = []
        if offset_s > AGREE_S or self.ahead_s > -inf:
            problems.append("its stamps are ahead of the PC's clock; check both, and its timezone")
        elif offset_s < -self._overdue_s():
            problems.append("its stamps are behind the PC's clock, or its data comes late")
        if self.counts["late"] > self._late:
            self._late, self._late_at = self.counts["late"], time.monotonic()
        if time.monotonic() - self._late_at < _SHOWN_S:
            problems.append("data came after its steps had closed; `edged replay` can still use it")
        return problems

    def _overdue_s(self) -> float:
        usual_s = _OVERDUE_S.get(self._kind, _USUALLY_OVERDUE_S)
        return max(usual_s, 2 * self._instrument.wait_s, 1.5 * self._interval_s)
