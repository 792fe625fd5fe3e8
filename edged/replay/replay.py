"""Recorded files through the same pipeline as the daemon's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np

from edged.archive.folder import write_day
from edged.identity import Identity
from edged.messages.encoding import Message, messages
from edged.pipeline.pipeline import Output, Pipeline
from edged.pipeline.schedule import COLUMN_WAIT_S
from edged.pipeline.setup import station_setup
from edged.pipeline.stepper import Stepper, StepperState
from edged.pipeline.streams import Streams, StreamsState
from edged.products import all_products
from edged.products.product import Results, rows_of
from edged.replay.recordings import Recordings
from edged.science.channels import require_fit
from edged.science.days import DAY_S, by_day
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged.science.steps import WINDOW_S, Steps
from edged_drivers.blocks import Block, Floats

if TYPE_CHECKING:
    from edged.config import Config

_LONGEST_LAG_S = COLUMN_WAIT_S + WINDOW_S  # of any product behind the data


def replay(recordings: Recordings, pipeline: Pipeline) -> Iterator[tuple[Output, float]]:
    """Each output, and the time up to which no more results will come."""
    streams = pipeline.streams
    for _ in recordings.feed(pipeline.add, streams):
        yield pipeline.advance(), inf if streams.has_ended else streams.horizon_s - _LONGEST_LAG_S


def read_steps(
    paths: Iterable[Path],
    site: Site,
    frequency_ghz: Floats,
    timezone: ZoneInfo | None = None,
    config: "Config | None" = None,
) -> Iterator[Steps]:
    """The screened steps of recorded files on the given channels. It needs no model."""
    recordings = Recordings(paths, site, config.instruments if config else (), timezone)
    streams = Streams(recordings.feeds, StreamsState(), complete=True)
    settings = station_setup(config).settings if config else RadiometerSettings()

    def channels_for(have_ghz: Floats) -> Floats:
        require_fit(have_ghz, np.asarray(frequency_ghz))
        return np.asarray(frequency_ghz)

    def add(name: str, block: Block) -> None:
        stepper.add(name, block)
        streams.note_records(name, block)

    stepper = Stepper(site, streams, StepperState(), channels_for, settings)
    for _ in recordings.feed(add, streams):
        stepper.close_followers()
        yield from stepper.close_steps()


class InTimeOrder:
    """Holds messages back until no earlier one can come."""

    def __init__(self, station: str) -> None:
        self._station = station
        self._held: list[Message] = []

    def release(self, output: Output, settled_s: float) -> Sequence[bytes]:
        for name, results in output.results:
            self._held += messages(self._station, all_products()[name], results)
        self._held.sort(key=lambda message: (message.time_s, message.product))
        ready = [message.payload for message in self._held if message.time_s <= settled_s]
        del self._held[: len(ready)]
        return ready


class DailyFiles:
    """Writes each day's archive file once that day is complete."""

    def __init__(self, folder: Path, identity: Identity) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._identity = folder, identity
        self._results: dict[float, dict[str, list[Results]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self._steps: dict[float, list[Steps]] = defaultdict(list)

    def write(self, output: Output, settled_s: float) -> None:
        for name, results in output.results:
            for day_s, rows in by_day(results.time_s):
                self._results[day_s][name].append(rows_of(results, rows))
        for steps in output.steps:
            for day_s, rows in by_day(steps.time_s):
                self._steps[day_s].append(steps[rows])
        for day_s in sorted(day_s for day_s in self._results if day_s + DAY_S <= settled_s):
            results_of_day, steps_of_day = self._results.pop(day_s), self._steps.pop(day_s, [])
            write_day(self._folder, self._identity, day_s, results_of_day, steps_of_day)
