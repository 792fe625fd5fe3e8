"""A past period worked again from the instruments' files and the archive, into the store."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from edged.archive.folder import FOLDER, day_path, write_day
from edged.archive.history import History
from edged.config import Config
from edged.daemon.clock import station_clock
from edged.daemon.handover import Batch, hand_over
from edged.daemon.lock import sole_reprocessing
from edged.daemon.state import NOTE, StationState
from edged.messages.encoding import Message, iso_time, messages
from edged.pipeline.pipeline import Output, lead_in_s
from edged.pipeline.setup import require_known_channels, station_setup
from edged.pipeline.streams import Feed
from edged.products import all_products
from edged.replay.recordings import Recordings
from edged.replay.replay import Replay
from edged.replay.summary import Summary
from edged.science.days import DAY_S
from edged.store.writer import Changes
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast

_BATCH_MESSAGES = 4000  # the daemon commits a batch at once, and its live products wait for that


class Reprocessing:
    def __init__(self, config: Config, progress: Callable[[str], None]) -> None:
        self.summary = Summary()
        self.changed = 0  # messages that were new or revised
        self._config, self._progress = config, progress
        self._changes = Changes(corrects_samples=True)

    def run(self, start_s: float, end_s: float) -> None:
        config, station = self._config, self._config.station
        require_known_channels(setup := station_setup(config))
        with sole_reprocessing(station.data_dir), TemporaryDirectory() as scratch:
            with self._history() as history:
                store = history.store
                live_s = store.newest_s() if store else -inf
                doubted_s = StationState.of(store.note(NOTE) if store else None).doubted_s()
                days = list(_days(history, config, start_s - lead_in_s(None), end_s, Path(scratch)))
            # What is still open is left to the daemon.
            live_s = live_s if live_s > -inf else station_clock(config).now_s()
            stored_s = max(start_s, live_s - config.storage.keep_days * DAY_S), min(end_s, live_s)
            folders = [each.settings.path for each in config.instruments]
            paths = [*(path for path in folders if path and path.exists()), *days]
            recordings = Recordings(paths, station.site, config.instruments, None, self._progress)
            replay = Replay(recordings, replace(setup, doubted_s=doubted_s), start_s, stored_s[1])

            def add(name: str, block: Block) -> None:
                newest_s = replay.pipeline.streams.newest_from_s(name, block.kind)
                replay.pipeline.add(name, block)
                self._keep_samples(name, block.in_time_order().between(*stored_s), newest_s)

            for output, _ in replay.run(add):
                self._keep(output)
            self._hand_over()
            if self.changed and end_s >= live_s:
                # The daemon starts afresh only where its store still holds the lead-in.
                lead_s = lead_in_s([Feed.of(each) for each in config.instruments])
                spare_s = max(config.storage.keep_days * DAY_S - lead_s, DAY_S)
                self._hand_over(afresh_from_s=max(stored_s[0], live_s - spare_s))

    def _keep_samples(self, name: str, block: Block, newest_s: float) -> None:
        """So that later revisions start from them. Times that a clock has repeated are left out."""
        if any(name == each.name for each in self._config.instruments):
            own = block if isinstance(block, Forecast) else block.between(newest_s, inf)
            self._changes.samples.append((name, own))

    def _history(self) -> History:
        return History(self._config.station.data_dir, self._config.station.identity)

    def _keep(self, output: Output) -> None:
        self.summary.add(output)
        self._changes.inputs += output.inputs
        for name, results in output.results:
            self._changes.messages += messages(
                self._config.station.id, all_products()[name], results
            )
        if len(self._changes.messages) >= _BATCH_MESSAGES:
            self._hand_over()

    def _hand_over(self, afresh_from_s: float = inf) -> None:
        changes = self._changes
        changes.messages.sort(key=lambda message: message.time_s)
        batch = Batch(changes, list(self._archived(changes.messages)), afresh_from_s)
        reached = f" up to {iso_time(changes.messages[-1].time_s)}" if changes.messages else ""

        def show() -> None:
            self._progress(f"Worked{reached}: {self.changed:,} products are new or revised")

        self.changed += hand_over(self._config.station.data_dir, batch, show)
        show()
        changes.clear()

    def _archived(self, new: list[Message]) -> Iterator[Message]:
        """What the archive alone still has for these, so that only changes are sent."""
        with self._history() as history:
            for name in {message.product for message in new}:
                times_s = [message.time_s for message in new if message.product == name]
                yield from history.archived_only(name, times_s[0] - 1, times_s[-1])


def _days(
    history: History, config: Config, start_s: float, end_s: float, scratch: Path
) -> Iterator[Path]:
    """The archive's files. Days that it has not caught up with are written to `scratch`."""
    station = config.station
    behind = history.store.unarchived_days() if history.store else []
    for day_s in history.days():
        path = day_path(station.data_dir / FOLDER, station.id, day_s)
        if not start_s - DAY_S < day_s < end_s + DAY_S:
            continue
        if day_s in behind or not path.exists():
            path = write_day(scratch, station.identity, day_s, {}, history.day(day_s).inputs)
        yield path
