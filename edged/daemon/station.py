"""The measuring half of the daemon: instruments, through the pipeline, into the store."""

import logging
import threading
import time
from math import inf

from edged.config import Config
from edged.daemon.clock import station_clock
from edged.daemon.instruments.intake import Intake
from edged.daemon.recovery import WARM_UP_S, sent_until_s
from edged.errors import EdgedError
from edged.maintenance import LOG_NAME, Work, read_work
from edged.messages.encoding import Message, messages
from edged.models.library import installations
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.setup import Setup, require_known_channels, station_setup
from edged.pipeline.streams import Feed
from edged.problems import Problem
from edged.products import all_products
from edged.science.days import day_of
from edged.science.steps import Steps
from edged.store.writer import Store, StoreError
from edged_drivers.transports.folder import resuming_at

log = logging.getLogger(__name__)

PORT_SAVE_S = 5.0  # the most that a crash can cost of samples from ports
MOST_UNSAVED = 10_000  # messages held while the store fails: two days' worth
_IDLE_SAVE_S = 600.0
_RETRY_S = 2.0


class Station:
    def __init__(self, config: Config, store: Store, wake: threading.Event) -> None:
        self.errors: dict[str, str] = {}  # by cause, while they last
        self.work: list[Work] = []
        self.day_s = -inf  # of the newest product
        self.commits = 0
        self._config, self._store = config, store
        self._messages: list[Message] = []
        self._steps: list[Steps] = []
        self._saved_at = time.monotonic()
        self._followed = self._engineers_files()

        state, positions = store.resume()
        self._generation = 0
        self._sent_s = sent_until_s(config.station.data_dir) if store.generation else {}
        if steady_s := self._sent_s.get("column"):
            positions = {
                each.name: resuming_at(steady_s - WARM_UP_S) for each in config.instruments
            }
        self.clock = station_clock(config, state.stepper.released_s)
        site, feeds = config.station.site, [Feed.of(each) for each in config.instruments]
        require_known_channels(setup := self._setup())
        self.pipeline = Pipeline(setup, feeds, state)
        self.intakes = [
            Intake(each, site, positions.get(each.name, {}), self.pipeline, self.clock, wake)
            for each in config.instruments
        ]

    @property
    def is_caught_up(self) -> bool:
        return self.pipeline.streams.horizon_s == inf

    @property
    def cannot_store(self) -> bool:
        return "store" in self.errors

    def problems(self) -> list[Problem]:
        own = [Problem(f"{cause}_failed", text) for cause, text in self.errors.items()]
        return own + self.pipeline.failures()

    def take_readings(self) -> bool:
        """True if any instrument had something."""
        if len(self._messages) > MOST_UNSAVED:  # files keep until the store works again
            return False
        has_read = any([intake.take() for intake in self.intakes])  # noqa: C419 - each must run
        stamps_s = [intake.live_stamp_s for intake in self.intakes if intake.live_stamp_s]
        if any(self.clock.check(stamp_s) for stamp_s in (*stamps_s, None)):
            self._take_clock_step()
        output = self.pipeline.advance()
        self._steps += output.steps
        new = [
            message
            for name, results in output.results
            for message in messages(self._config.station.id, all_products()[name], results)
            if message.time_s > self._sent_s.get(name, -inf)
        ]
        self._messages += sorted(new, key=lambda message: message.time_s)
        return has_read

    def save(self, *, now: bool = False) -> bool:
        """Commit if it is time to. True if there is something new to send."""
        wait_s = _IDLE_SAVE_S
        if "store" in self.errors:
            wait_s = _RETRY_S
        elif self._messages or self._generation != self._store.generation:
            wait_s = 0
        elif any(intake.has_unsaved_samples for intake in self.intakes):
            wait_s = PORT_SAVE_S
        if not now and time.monotonic() - self._saved_at < wait_s:
            return False
        self._saved_at = time.monotonic()
        positions = {intake.name: intake.positions for intake in self.intakes}
        try:
            self._store.commit(self._messages, self._steps, (self.pipeline.state, positions))
        except StoreError as error:
            self._note("store", f"nothing can be stored, so products are held back: {error}")
            return False
        self._note("store", None)
        is_new_file, self._generation = (
            self._generation != self._store.generation,
            self._store.generation,
        )
        for intake in self.intakes:
            intake.has_unsaved_samples = False
        saved, self._messages, self._steps = self._messages, [], []
        self.commits += bool(saved)
        self.day_s = max([self.day_s, *(day_of(message.time_s) for message in saved[-1:])])
        return bool(saved) or is_new_file

    def follow_engineer(self) -> None:
        """Takes up what `edged maintenance` and `edged models` have changed, between two steps."""
        if self._followed == (followed := self._engineers_files()):
            return
        self._followed = followed
        self.pipeline.use(self._setup())

    def close(self) -> None:
        for intake in self.intakes:
            intake.stop()

    def _engineers_files(self) -> object:
        data_dir = self._config.station.data_dir
        paths = [data_dir / LOG_NAME, *installations(data_dir)]
        return [(path, path.stat().st_mtime_ns) for path in paths if path.exists()]

    def _setup(self) -> Setup:
        try:
            self.work = read_work(self._config.station.data_dir)
            self._note("maintenance", None)
        except (EdgedError, OSError) as error:
            self._note("maintenance", str(error))
        setup = station_setup(self._config, self.work)
        self._note("models", "; ".join(setup.library.problems) or None)
        return setup

    def _take_clock_step(self) -> None:
        log.warning("The PC's clock has stepped, and the daemon now follows it")
        for intake in self.intakes:
            intake.read_again()

    def _note(self, cause: str, error: str | None) -> None:
        if error:
            self.errors[cause] = error
            log.error("%s", error)
        elif self.errors.pop(cause, None):
            log.info("The %s trouble is over", cause)
