"""The measuring half of the daemon: instruments, through the pipeline, into the store."""

import logging
import threading
import time
from math import inf

from edged.care import LOG_NAME, Work, read_work, require_known_channels, station_care
from edged.config import Config
from edged.daemon.clock import station_clock
from edged.daemon.intake import Intake
from edged.daemon.trends import add_to_trends
from edged.errors import EdgedError
from edged.models.library import Library, installations
from edged.outputs.messages import Message, messages
from edged.pipeline.pipeline import Pipeline
from edged.products import all_products
from edged.science.days import DAY_S, day_of
from edged.science.steps import Steps
from edged.store.writer import Store, StoreError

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
        self._followed: object = None

        memory, positions = store.resume()
        self.clock = station_clock(config, memory.times_s["clock"])
        site, feeds = config.station.site, [instrument.feed for instrument in config.instruments]
        self.pipeline = Pipeline(site, feeds, Library(site, config.station.data_dir), memory)
        self.pipeline.stepper.care = station_care(config, [])
        self.follow_engineer()
        require_known_channels(config, self.pipeline.stepper.frequency_ghz)
        self.intakes = [
            Intake(each, site, positions.get(each.name, {}), self.pipeline, self.clock, wake)
            for each in config.instruments
        ]

    @property
    def is_caught_up(self) -> bool:
        return self.pipeline.streams.horizon_s == inf

    def take_readings(self) -> bool:
        """True if any instrument had something."""
        if len(self._messages) > MOST_UNSAVED:  # files keep until the store works again
            return False
        has_read = any([intake.take() for intake in self.intakes])  # noqa: C419 - each must run
        stamps_s = [intake.live_stamp_s for intake in self.intakes if intake.live_stamp_s]
        if any(self.clock.check(stamp_s) for stamp_s in (*stamps_s, None)):
            self._take_clock_step()
        output = self.pipeline.advance()
        add_to_trends(self.pipeline.memory, output)
        self._steps += [steps.as_measured() for steps in output.steps]
        new = [
            message
            for name, results in output.results
            for message in messages(self._config.station.id, all_products()[name], results)
        ]
        self._messages += sorted(new, key=lambda message: message.time_s)
        return has_read

    def save(self, *, now: bool = False) -> bool:
        """Commit if it is time to. True if there is something new to send."""
        wait_s = _IDLE_SAVE_S
        if "store" in self.errors:
            wait_s = _RETRY_S
        elif self._messages:
            wait_s = 0
        elif any(intake.has_unsaved_samples for intake in self.intakes):
            wait_s = PORT_SAVE_S
        if not now and time.monotonic() - self._saved_at < wait_s:
            return False
        self._saved_at = time.monotonic()
        if self.clock.is_trusted:
            self.pipeline.memory.times_s["clock"] = self.clock.now_s()
        positions = {intake.name: intake.positions for intake in self.intakes}
        try:
            self._store.commit(self._messages, self._steps, (self.pipeline.memory, positions))
        except StoreError as error:
            self._note("store", f"nothing can be stored, so products are held back: {error}")
            return False
        self._note("store", None)
        for intake in self.intakes:
            intake.has_unsaved_samples = False
        saved, self._messages, self._steps = self._messages, [], []
        self.commits += bool(saved)
        self.day_s = max([self.day_s, *(day_of(message.time_s) for message in saved[-1:])])
        return bool(saved)

    def follow_engineer(self) -> None:
        """Takes up what `edged maintenance` and `edged models` have changed, between two steps."""
        data_dir = self._config.station.data_dir
        files = (data_dir / LOG_NAME, data_dir / "models")
        versions = [path.stat().st_mtime_ns if path.exists() else None for path in files]
        if self._followed == (followed := (versions, installations(data_dir))):
            return
        self._followed = followed
        try:
            self.work = read_work(data_dir)
            self.pipeline.stepper.care = station_care(self._config, self.work)
            self._note("maintenance", None)
        except (EdgedError, OSError) as error:
            self._note("maintenance", str(error))
        library = Library(self._config.station.site, data_dir)
        self._note("models", "; ".join(library.problems) or None)
        self.pipeline.use(library)

    def close(self) -> None:
        for intake in self.intakes:
            intake.stop()
        self.save(now=True)

    def _take_clock_step(self) -> None:
        log.warning("The PC's clock has stepped, and the daemon now follows it")
        memory, now_s = self.pipeline.memory, self.clock.now_s()
        if max(memory.times_s.values(), default=-inf) > now_s + DAY_S:
            memory.forget_after(now_s)
            self.day_s = -inf
        for intake in self.intakes:
            intake.after_clock_step()

    def _note(self, cause: str, error: str | None) -> None:
        if error:
            self.errors[cause] = error
            log.error("%s", error)
        elif self.errors.pop(cause, None):
            log.info("The %s trouble is over", cause)
