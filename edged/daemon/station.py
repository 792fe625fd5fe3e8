"""The measuring half of the daemon: instruments, through the pipeline, into the store."""

import logging
import threading
import time
from math import inf

from edged.care import LOG_NAME, Work, read_work, require_known_channels, station_care
from edged.config import Config
from edged.daemon.clock import AHEAD_S, station_clock
from edged.daemon.intake import Intake
from edged.daemon.recovery import WARM_UP_S, sent_until_s
from edged.errors import EdgedError
from edged.models.library import Library, installations
from edged.outputs.messages import Message, messages
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.trends import add_to_trends
from edged.products import all_products
from edged.science.days import DAY_S, day_of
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

        memory, positions = store.resume()
        self._generation = 0
        self._sent_s = sent_until_s(config.station.data_dir) if store.generation else {}
        if steady_s := self._sent_s.get("column"):
            positions = {
                each.name: resuming_at(steady_s - WARM_UP_S) for each in config.instruments
            }
        self.clock = station_clock(config, memory.times_s["clock"])
        site, feeds = config.station.site, [instrument.feed for instrument in config.instruments]
        library = self._library()
        require_known_channels(config, library)
        self.pipeline = Pipeline(site, feeds, library, memory)
        self._read_work()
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
        if self.clock.is_trusted:
            self.pipeline.memory.times_s["clock"] = self.clock.now_s()
        positions = {intake.name: intake.positions for intake in self.intakes}
        try:
            self._store.commit(self._messages, self._steps, (self.pipeline.memory, positions))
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
        self._followed, channels_ghz = followed, self.pipeline.stepper.frequency_ghz.tolist()
        self._read_work()
        self.pipeline.use(self._library())
        if channels_ghz != self.pipeline.stepper.frequency_ghz.tolist():  # it may fit now
            for intake in self.intakes:
                intake.read_again()

    def close(self) -> None:
        for intake in self.intakes:
            intake.stop()

    def _engineers_files(self) -> object:
        data_dir = self._config.station.data_dir
        paths = [data_dir / LOG_NAME, *installations(data_dir)]
        return [(path, path.stat().st_mtime_ns) for path in paths if path.exists()]

    def _read_work(self) -> None:
        try:
            self.work = read_work(self._config.station.data_dir)
            self._note("maintenance", None)
        except (EdgedError, OSError) as error:
            self._note("maintenance", str(error))
        self.pipeline.stepper.care = station_care(self._config, self.work)

    def _library(self) -> Library:
        library = Library(self._config.station.site, self._config.station.data_dir)
        self._note("models", "; ".join(library.problems) or None)
        return library

    def _take_clock_step(self) -> None:
        log.warning("The PC's clock has stepped, and the daemon now follows it")
        memory, now_s = self.pipeline.memory, self.clock.now_s()
        # Profiles that went out less than a day ahead are waited out, and not published twice.
        if not now_s + AHEAD_S < memory.times_s["retrieved"] < now_s + DAY_S:
            memory.forget_after(now_s + AHEAD_S)
            self.day_s = -inf
        for intake in self.intakes:
            intake.read_again()

    def _note(self, cause: str, error: str | None) -> None:
        if error:
            self.errors[cause] = error
            log.error("%s", error)
        elif self.errors.pop(cause, None):
            log.info("The %s trouble is over", cause)
