"""One instrument's entry in the status, and what is wrong with it."""

import logging
import time
from collections import Counter, deque
from math import inf

from edged.config import Instrument
from edged.daemon.clock import AGREE_S, StationClock
from edged.daemon.instruments.timing import Timing
from edged.messages.encoding import iso_time
from edged.messages.status import InstrumentStatus
from edged.problems import Problem
from edged.science.days import DAY_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Radar, Scan

log = logging.getLogger(__name__)

# How late data may be before that is a fault. Delays and forecasts come from processing centres,
# some once a day.
_OVERDUE_S = {"gnss": 2 * DAY_S, "nwp": 2 * DAY_S}
_USUALLY_OVERDUE_S = 600
_SHOWN_S = 600  # a bad file or refused data stays a problem for this long


class Condition:
    def __init__(
        self,
        instrument: Instrument,
        clock: StationClock,
        timing: Timing,
        delivered_s: dict[str, float],
    ) -> None:
        self.is_failing = False
        self.counts: Counter[str] = Counter()
        self.offsets_s: deque[float] = deque(maxlen=5)  # fresh stamps less the clock
        self._instrument, self._clock = instrument, clock
        self._timing, self._delivered_s = timing, delivered_s
        self._kind = instrument.driver.kinds[0]
        self._error = ""
        self._error_time: str | None = None
        self._passing: dict[str, tuple[Problem, float]] = {}  # by code, with when each last held
        self._interval_s = 0.0  # between its last deliveries: files may come only hourly

    def note_error(self, text: str, *, lasts: bool = False) -> None:
        self.counts["errors"] += 1
        self._error = text.encode(errors="replace").decode()[:500]
        self._error_time = iso_time(self._clock.now_s())
        log.warning("%s: %s", self._instrument.name, self._error)
        if lasts:
            self._show(Problem("instrument_error", self._error))

    def note_too_old(self, time_s: float) -> None:
        day = iso_time(time_s)[:10]
        text = (
            f"data from {day} is older than the store; `edged reprocess --from {day}` takes it in"
        )
        self._show(Problem("data_late", text))

    def note_contradiction(self, time_s: float) -> None:
        text = (
            f"it gives other spectra for times that it has given before, from {iso_time(time_s)}; "
            "they are kept but not used. Was its clock set back?"
        )
        shown, _ = self._passing.get("stamps_repeat", (Problem("stamps_repeat", text), 0))
        self._show(shown)

    def note_delivery(self, block: Block) -> None:
        """A radar with a dead transmitter still writes files. Scans come at any pace, or never."""
        if isinstance(block, Scan) or (isinstance(block, Radar) and not block.measured().any()):
            return
        now_s = self._clock.now_s()
        if block.kind == self._kind:
            interval_s = now_s - self._delivered_s.get(block.kind, -inf)
            self._interval_s = interval_s if 1 < interval_s < 2 * 3600 else self._interval_s
        self._delivered_s[block.kind] = now_s

    def status(self, newest_s: float, *, is_hung: bool) -> tuple[InstrumentStatus, list[Problem]]:
        name, counts = self._instrument.name, self.counts
        ages_s = {kind: self._clock.now_s() - at_s for kind, at_s in self._delivered_s.items()}
        entry = InstrumentStatus(
            driver=self._instrument.driver_name,
            kind=self._kind,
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
            last_error_time=self._error_time,
        )
        stopped = [kind for kind, age_s in ages_s.items() if age_s > self._overdue_s()]
        silence = f"it has stopped delivering {', '.join(stopped)} data"
        problems = []
        if is_hung:
            entry["state"], problems = (
                "hung",
                [Problem("instrument_hung", "a read does not return")],
            )
        elif self.is_failing:
            entry["state"], problems = "failing", [Problem("instrument_failing", self._error)]
        elif self._kind in stopped:
            entry["state"], problems = "silent", [Problem("instrument_silent", silence)]
        elif self._kind not in ages_s:
            text = "it has delivered nothing usable yet"
            entry["state"], problems = "starting", [Problem("instrument_starting", text)]
        elif stopped:
            problems = [Problem("instrument_error", silence)]
        now = time.monotonic()
        self._passing = {code: p for code, p in self._passing.items() if now - p[1] < _SHOWN_S}
        problems += [problem for problem, _ in self._passing.values()]
        problems += self._timing_problems(entry["clock_offset_s"] or 0)
        return entry, [Problem(each.code, f"{name}: {each.text}", name) for each in problems]

    def _show(self, problem: Problem) -> None:
        self._passing[problem.code] = problem, time.monotonic()

    def _timing_problems(self, offset_s: float) -> list[Problem]:
        if offset_s > AGREE_S or self._kind in self._timing.ahead_s:
            text = "its stamps are ahead of the PC's clock; check both, and its timezone"
            return [Problem("stamps_ahead", text)]
        if self._timing.is_lagging and self._timing.lag:
            hours = round(self._timing.lag[0] / 1800) / 2
            text = (
                f"its stamps are steadily {hours:g} h behind the PC's clock, so the products' "
                "times are in doubt; check its clock and timezone"
            )
            return [Problem("stamps_behind", text)]
        if offset_s < -self._overdue_s():
            text = "its stamps are behind the PC's clock, or its data comes late"
            return [Problem("stamps_behind", text)]
        return []

    def _overdue_s(self) -> float:
        usual_s, own = _OVERDUE_S.get(self._kind, _USUALLY_OVERDUE_S), self._instrument
        return max(usual_s, own.driver.wait_s, 2 * own.wait_s, 1.5 * self._interval_s)
