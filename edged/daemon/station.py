"""The measuring half of the daemon: instruments, through the pipeline, into the store."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace
from math import inf

from edged.config import Config
from edged.daemon.clock import AHEAD_S, station_clock
from edged.daemon.handover import take_over
from edged.daemon.instruments.intake import InstrumentState, Intake, IntakeContext
from edged.daemon.recovery import WARM_UP_S, sent_until_s
from edged.daemon.rerun import Rerun
from edged.daemon.revising import RevisionTimer
from edged.daemon.state import NOTE, StationState
from edged.errors import EdgedError
from edged.maintenance import LOG_NAME, Work, read_work
from edged.messages.encoding import iso_time, messages
from edged.models.library import installations
from edged.pipeline.pipeline import Output
from edged.pipeline.setup import Setup, require_known_channels, station_setup
from edged.pipeline.streams import Feed
from edged.problems import Problem
from edged.products import all_products
from edged.science.days import DAY_S, day_of
from edged.store import checkpoints
from edged.store.days import Days
from edged.store.packing import pack
from edged.store.samples import Samples
from edged.store.writer import Changes, Store, StoreError
from edged_drivers.transports.folder import resuming_at

log = logging.getLogger(__name__)

PORT_SAVE_S = 5.0  # the most that a crash can cost of samples from ports
MOST_UNSAVED = 15_000  # messages held while the store fails: two days' worth
_MOST_UNSAVED_RECORDS = 20_000
_IDLE_SAVE_S = 120.0
_RETRY_S = 2.0


class Station:
    def __init__(self, config: Config, store: Store, wake: threading.Event) -> None:
        self.work: list[Work] = []
        self.commits = 0
        self.archive_era = 0  # rises when the archive should be written without delay
        self._config, self._store, self._samples = config, store, Samples(store)
        self._errors: dict[str, Problem] = {}  # by code, while they last
        self._changes, self._saved_at = Changes(), time.monotonic()
        self._ports = {each.name for each in config.instruments if each.settings.path is None}
        self._ports_saved_at = self._saved_at
        self._followed = self._engineers_files()
        self._timer, self._revised, self._day_s = RevisionTimer(), 0, -inf

        positions = store.positions()
        self._generation, self._reach_s = store.generation, Days(store).reach_s()
        self._sent_s = sent_until_s(config.station.data_dir) if store.generation else {}
        if steady_s := self._sent_s.get("column"):
            positions = {
                each.name: resuming_at(steady_s - WARM_UP_S) for each in config.instruments
            }
        self._state = StationState.of(store.note(NOTE))
        self._state.instruments = {
            each.name: self._state.instruments.get(each.name, InstrumentState())
            for each in config.instruments
        }
        self.clock = station_clock(config, self._state.clock_s)
        self._feeds = [Feed.of(each) for each in config.instruments]
        self._setup = self._read_setup()
        require_known_channels(self._setup)
        self._rerun: Rerun | None = None
        self.pipeline = self._start_rerun().pipeline  # at the start, that is the only one
        context = IntakeContext(
            config=config,
            clock=self.clock,
            wake=wake,
            store=store,
            changes=self._changes,
            pipeline=lambda: self.pipeline,
            note_new=self._note_new,
            note_doubt=self._note_doubt,
            reach_s=lambda: self._reach_s,
        )
        self.intakes = [
            Intake(each, context, self._state.instruments[each.name], positions.get(each.name, {}))
            for each in config.instruments
        ]

    @property
    def is_caught_up(self) -> bool:
        return self.pipeline.streams.horizon_s == inf

    @property
    def cannot_store(self) -> bool:
        return "store_failed" in self._errors

    @property
    def _is_resuming(self) -> bool:
        return self._rerun is not None and self._rerun.pipeline is self.pipeline

    def problems(self) -> list[Problem]:
        return [*self._errors.values(), *self.pipeline.failures()]

    def idle_s(self) -> float:
        """How long it has nothing to do, unless an instrument gives something."""
        if self.cannot_store or not (self._rerun or self.is_caught_up):
            return inf
        return 0 if self._rerun else max(self._timer.wait_s(), 0)

    def take_readings(self) -> bool:
        """True if any instrument had something."""
        # While the store fails, files keep until it works again.
        if self._is_resuming or len(self._changes.messages) > MOST_UNSAVED:
            return False
        has_read = any([intake.take() for intake in self.intakes])  # noqa: C419 - each must run
        stamps_s = [intake.live_stamp_s for intake in self.intakes if intake.live_stamp_s]
        if any(self.clock.check(stamp_s) for stamp_s in (*stamps_s, None)):
            self._take_clock_step()
        elif has_read:
            self._keep(self.pipeline.advance())
        return has_read

    def revise(self) -> bool:
        """One slice of a rerun, if one is due or under way. True if there is something to send."""
        if self.cannot_store or not (self._rerun or (self.is_caught_up and self._timer.is_due())):
            return False
        commits, started = self.commits, time.thread_time()
        self.save(now=True)
        with suppress(StoreError):  # the next save reports it
            if not self.cannot_store:
                self._run_slice(self._rerun or self._start_rerun())
                self.save(now=True)
        self._timer.note_work(time.thread_time() - started)
        return self.commits != commits

    def save(self, *, now: bool = False) -> bool:
        """Commit if it is time to. True if there is something new to send."""
        if not now and time.monotonic() - self._saved_at < self._save_after_s():
            self._save_ports()
            return False
        self._saved_at, changes, state = time.monotonic(), self._changes, self._state
        if self.clock.is_trusted:
            state.clock_s = self.clock.now_s()
        if not self._is_resuming and self.pipeline.streams.horizon_s > -inf:
            state.horizon_s = self.pipeline.streams.horizon_s
        changes.notes[NOTE] = pack(state)
        if is_new_file := self._generation != self._store.generation:
            self._fill_new_store()
        try:
            changed = self._store.commit(changes, self.clock.latest_s())
        except StoreError as error:
            text = f"nothing can be stored, so products are held back: {error}"
            self._show(Problem("store_failed", text))
            return False
        self._errors.pop("store_failed", None)
        self._generation = self._store.generation
        changes.clear()
        self.commits += bool(changed)
        self._revised += len(changed) * bool(self._rerun)
        day_s = max((day_of(message.time_s) for message in changed), default=-inf)
        self.archive_era += day_s > self._day_s
        self._day_s = max(self._day_s, day_s)
        return bool(changed) or is_new_file

    def follow_engineer(self) -> bool:
        """Takes up what other commands have changed. True if there is something new to send."""
        if self._followed != (followed := self._engineers_files()):
            self._followed = followed
            self._use(self._read_setup())
            for intake in self.intakes:
                if intake.has_unfit_files:
                    intake.read_again()
        with suppress(StoreError):
            self._reach_s = Days(self._store).reach_s()
            if not self._is_resuming and take_over(self._store, self.clock.latest_s()):
                for intake in self.intakes:
                    intake.arrivals.forget()
                self._note_new(-inf, True)
                self.commits += 1
                return True
        return False

    def close(self) -> None:
        for intake in self.intakes:
            intake.stop()

    def _fill_new_store(self) -> None:
        """The old one was corrupt, so the live pipeline's state stands in for the lost samples."""
        for intake in self.intakes:
            self._changes.positions |= {(intake.name, k): at for k, at in intake.positions.items()}
        self._timer, self._rerun, state = RevisionTimer(), None, self.pipeline.state
        self._changes.checkpoint = self.pipeline.newest_s() - DAY_S, checkpoints.packed(state)

    def _save_after_s(self) -> float:
        changes = self._changes
        if self.cannot_store:
            return _RETRY_S
        is_much = sum(len(block) for _, block in changes.samples) > _MOST_UNSAVED_RECORDS
        if changes.messages or is_much or self._generation != self._store.generation:
            return 0
        return _IDLE_SAVE_S

    def _save_ports(self) -> None:
        """Their samples cannot be read again. Those from files wait, to spare the disk."""
        if time.monotonic() - self._ports_saved_at < PORT_SAVE_S or self.cannot_store:
            return
        self._ports_saved_at, samples = time.monotonic(), self._changes.samples
        if from_ports := [each for each in samples if each[0] in self._ports]:
            with suppress(StoreError):  # the next whole save reports it
                self._store.commit(Changes(samples=from_ports))
                samples[:] = [each for each in samples if each[0] not in self._ports]

    def _keep(self, output: Output) -> None:
        self._changes.inputs += output.inputs
        new = [
            message
            for name, results in output.results
            for message in messages(self._config.station.id, all_products()[name], results)
            if message.time_s > self._sent_s.get(name, -inf)
        ]
        self._changes.messages += sorted(new, key=lambda message: message.time_s)

    def _start_rerun(self) -> Rerun:
        self._timer.note_start()
        self._rerun = Rerun(self._setup, self._feeds, self._samples, self.clock.latest_s())
        self._timer.checkpoint_s = self._rerun.start_s if self._rerun.start_s < inf else -inf
        return self._rerun

    def _run_slice(self, rerun: Rerun) -> None:
        if found := rerun.next_slice(min(self._state.horizon_s, self.clock.latest_s())):
            output, self._changes.checkpoint = found
            self._timer.checkpoint_s = max(self._timer.checkpoint_s, rerun.until_s)
            self._keep(output)
            return
        pipeline = rerun.finish()
        pipeline.streams.take_over(self.pipeline.streams)
        was_resuming, self.pipeline = self._is_resuming, pipeline
        self._keep(pipeline.advance())
        self.save(now=True)
        for feed in self._feeds if was_resuming else ():
            pipeline.streams.note_read(feed.name, -inf)
        if self._revised:
            log.info(
                "%d products from %s on are new or revised", self._revised, iso_time(rerun.start_s)
            )
            self.archive_era += 1
        self._rerun, self._revised = None, 0

    def _note_new(self, time_s: float, is_late: bool) -> None:
        if self._rerun and not self._is_resuming and time_s < self._rerun.until_s:
            self._rerun, is_late = None, True
        self._timer.note_new(time_s, is_late=is_late)

    def _note_doubt(self, time_s: float) -> None:
        self._use(self._read_setup())
        with suppress(StoreError):
            self._samples.outdate(time_s)
        self._note_new(time_s, True)

    def _use(self, setup: Setup) -> None:
        self._setup = setup
        self.pipeline.use(setup)
        if self._rerun:
            self._rerun.pipeline.use(setup)

    def _engineers_files(self) -> object:
        data_dir = self._config.station.data_dir
        paths = [data_dir / LOG_NAME, *installations(data_dir)]
        return [(path, path.stat().st_mtime_ns) for path in paths if path.exists()]

    def _read_setup(self) -> Setup:
        self._errors.pop("maintenance_failed", None)
        self._errors.pop("models_failed", None)
        try:
            self.work = read_work(self._config.station.data_dir)
        except (EdgedError, OSError) as error:
            self._show(Problem("maintenance_failed", str(error)))
        setup = station_setup(self._config, self.work)
        if setup.library.problems:
            self._show(Problem("models_failed", "; ".join(setup.library.problems)))
        return replace(setup, doubted_s=self._state.doubted_s())

    def _take_clock_step(self) -> None:
        log.warning("The PC's clock has stepped, and the daemon now follows it")
        self.save(now=True)
        with suppress(StoreError):
            self._samples.keep_apart_after(self.clock.now_s() + AHEAD_S)
            self._timer, self._day_s = RevisionTimer(), -inf
            self.pipeline = self._start_rerun().pipeline
        for intake in self.intakes:
            intake.read_again()

    def _show(self, problem: Problem) -> None:
        self._errors[problem.code] = problem
        log.error("%s", problem.text)
