"""One instrument as the main loop sees it: its readings, judged, become new samples."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf

from edged.config import Config, Instrument
from edged.daemon.clock import AGREE_S, StationClock
from edged.daemon.instruments.arrivals import Arrivals
from edged.daemon.instruments.condition import Condition
from edged.daemon.instruments.timing import Timing
from edged.daemon.instruments.worker import Failure, Worker, apply_changes
from edged.messages.status import InstrumentStatus
from edged.pipeline.pipeline import Pipeline
from edged.problems import Problem
from edged.science.channels import ChannelMismatch
from edged.store.records import KEPT_APART
from edged.store.samples import Samples
from edged.store.writer import Changes, Store
from edged_drivers.blocks import Block
from edged_drivers.driver import Delivery
from edged_drivers.samples import Brightness, Forecast, Surface, ZenithDelay
from edged_drivers.transports.folder import is_ahead, rewound


@dataclass
class InstrumentState:
    timing: Timing = field(default_factory=Timing)
    delivered_s: dict[str, float] = field(default_factory=dict)  # by kind, on the station's clock


@dataclass(frozen=True, kw_only=True)
class IntakeContext:
    """What an intake needs of the station."""

    config: Config
    clock: StationClock
    wake: threading.Event
    store: Store
    changes: Changes  # not yet committed
    pipeline: Callable[[], Pipeline]  # the live one
    note_new: Callable[[float, bool], None]  # the first time of new samples, and whether it is late
    note_doubt: Callable[[float], None]  # the times in doubt have changed from there on
    reach_s: Callable[[], float]


class Intake:
    def __init__(
        self,
        instrument: Instrument,
        station: IntakeContext,
        state: InstrumentState,
        positions: Mapping[str, str],
    ) -> None:
        self.name = instrument.name
        self.has_unfit_files = False
        self.live_stamp_s: float | None = None  # of a fresh record, to set beside the clock
        self.arrivals = Arrivals(self.name, Samples(station.store), station.changes.samples)
        self._instrument, self._station, self._clock = instrument, station, station.clock
        self._timing, self._kind = state.timing, instrument.driver.kinds[0]
        self._condition = Condition(instrument, self._clock, state.timing, state.delivered_s)
        self._positions = dict(positions)  # of what the pipeline has been given
        # The last run's clock may have been wrong.
        if self._clock.is_set and is_ahead(positions, self._clock.now_s()):
            self._rewind()
        self._new_worker = partial(
            Worker, instrument, station.config, clock=self._clock, wake=station.wake
        )
        self._worker = self._new_worker(self._positions)
        self._is_caught_up = False
        self._passed_over_at = -inf

    @property
    def positions(self) -> Mapping[str, str]:
        return self._positions

    def take(self) -> bool:
        """Give the pipeline what has been read, if it is this instrument's turn. True if any."""
        streams, self.live_stamp_s = self._station.pipeline().streams, None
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
            return True
        return bool(news)

    def read_again(self) -> None:
        """The recent files, whose records may have been refused for a reason that is now gone."""
        self._timing.ahead_s.clear()
        self._condition.offsets_s.clear()
        self.arrivals.forget()
        self.has_unfit_files = False
        if not self._worker.is_port:
            self._worker.stop()
            self._rewind()
            self._worker, self._is_caught_up = self._new_worker(self._positions), False
            self._station.pipeline().streams.note_read(self.name, -inf)

    def stop(self) -> None:
        self._worker.stop()

    def status(self) -> tuple[InstrumentStatus, list[Problem]]:
        newest_s = self._station.pipeline().streams.newest_from_s(self.name, self._kind)
        return self._condition.status(newest_s, is_hung=self._worker.is_hung)

    def _rewind(self) -> None:
        self._move(dict.fromkeys(self._positions) | rewound(self._positions, self._clock.now_s()))

    def _move(self, positions: Mapping[str, str | None]) -> None:
        apply_changes(self._positions, positions)
        self._station.changes.positions.update({(self.name, k): at for k, at in positions.items()})

    def _use(self, delivery: Delivery) -> None:
        self._condition.counts["damaged"] += delivery.damaged
        for problem in delivery.problems:
            self._condition.note_error(problem, lasts=True)
        if self._must_wait_for_clock():
            self._condition.counts["mistimed"] += sum(map(len, delivery.blocks))
            delivery = replace(delivery, blocks=[])
        is_last = delivery.waiting_from_s == inf
        own = [block for block in delivery.blocks if len(block) and block.kind == self._kind]
        if own and self._kind != Forecast.kind and self._set_beside_clock(own, is_last=is_last):
            self.read_again()
            if not self._worker.is_port:
                return
        for block in filter(len, delivery.blocks):
            try:
                self._add(block)
            except Exception as error:  # channels that do not fit, or a driver's malformed block
                self.has_unfit_files |= isinstance(error, ChannelMismatch)
                self._condition.note_error(str(error), lasts=True)
        self._move(delivery.positions)
        self._is_caught_up = is_last
        self._station.pipeline().streams.note_read(self.name, delivery.waiting_from_s)

    def _must_wait_for_clock(self) -> bool:
        """A sensor on a port has the PC's time, so only the radiometer can confirm it."""
        if self._clock.is_trusted or not self._worker.is_port or self._kind != Surface.kind:
            return False
        return any(Brightness.kind in e.driver.kinds for e in self._station.config.instruments)

    def _set_beside_clock(self, own: list[Block], *, is_last: bool) -> bool:
        """True if stamps that were ahead are so no longer: then the PC was wrong."""
        now_s, latest_s = self._clock.now_s(), self._clock.latest_s()
        first_s, stamp_s = float(own[0].time_s[0]), max(float(b.time_s[-1]) for b in own)
        newest_s = self._station.pipeline().streams.newest_from_s(self.name, self._kind)
        is_fresh = is_last and stamp_s > newest_s
        agrees_with_pc = is_last and abs(stamp_s - self._clock.pc_s()) < AGREE_S
        if (self._is_caught_up and (is_fresh or agrees_with_pc)) or stamp_s > latest_s:
            if stamp_s <= latest_s < now_s + max(self._condition.offsets_s, default=0):
                self._condition.offsets_s.clear()  # those stamps from the future have ended
            self._condition.offsets_s.append(stamp_s - now_s)
            self.live_stamp_s = stamp_s
        should_be_prompt = self._kind != ZenithDelay.kind and self._clock.is_trusted
        if is_fresh and should_be_prompt and stamp_s <= latest_s:
            allowed_s = self._instrument.settings.wait_s or 0
            if self._timing.note_lag(first_s, stamp_s, now_s, allowed_s):
                start_s, end_s = self._timing.doubted_s[-1]
                self._station.note_doubt(start_s if end_s == inf else end_s)
        return is_last and stamp_s <= latest_s and self._timing.follows_on(self._kind, first_s)

    def _add(self, block: Block) -> None:
        station, pipeline, counts = self._station, self._station.pipeline(), self._condition.counts
        timely = self._timing.timely(block, self._clock.latest_s())
        counts.update(records=len(block), mistimed=len(block) - len(timely))
        if len(timely) and timely.time_s.min() < (reach_s := station.reach_s()):
            self._condition.note_too_old(float(timely.time_s.min()))
            timely = timely[timely.time_s >= reach_s]
        if not len(timely):
            return
        pipeline.require_fit(timely)
        found = self.arrivals.sort(timely)
        counts["repeated"] += len(timely) - len(found.new)
        if found.contradicting:
            station.changes.samples.append((KEPT_APART + self.name, found.contradicting))
            self._condition.note_contradiction(float(found.contradicting.time_s[0]))
        if not (new := found.new):
            return
        first_s, closed_s = float(new.time_s.min()), pipeline.closed_s(self.name, new)
        if new.time_s.max() > pipeline.streams.newest_from_s(self.name, new.kind):
            self._condition.note_delivery(new)
            self._note_pace(new, pipeline, closed_s - first_s)
        station.changes.samples.append((self.name, new))
        station.note_new(first_s, first_s < closed_s)
        counts["late"] += int((new.time_s < closed_s).sum())
        pipeline.add(self.name, new)

    def _note_pace(self, new: Block, pipeline: Pipeline, late_by_s: float) -> None:
        """One that missed its steps by far is not waited for, until it is prompt again."""
        if new.kind == self._kind and self._instrument.settings.wait_s is None:
            is_slow = late_by_s > self._instrument.wait_s
            (pipeline.streams.slow.add if is_slow else pipeline.streams.slow.discard)(self.name)
