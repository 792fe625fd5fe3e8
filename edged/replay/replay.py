"""Recorded files through the same pipeline as the daemon's."""

from collections.abc import Callable, Iterable, Iterator
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np

from edged.pipeline.pipeline import Output, Pipeline, lead_in_s
from edged.pipeline.setup import Setup, station_setup
from edged.pipeline.stepper import Stepper, StepperState
from edged.pipeline.streams import Streams, StreamsState
from edged.replay.recordings import Recordings
from edged.science.channels import require_fit
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.site import Site
from edged.science.steps import STEP_S, Steps
from edged_drivers.blocks import Block, Floats

if TYPE_CHECKING:
    from edged.config import Config

_LONGEST_LAG_S = 13 * 3600  # of any product behind the data: a forecast waits that long for its run


class Replay:
    """The results with start_s < time <= end_s, as they are in a replay of all the recordings."""

    def __init__(
        self,
        recordings: Recordings,
        setup: Setup,
        start_s: float = -inf,
        end_s: float = inf,
        read_from_s: float = inf,  # if the usual lead-in is too short
    ) -> None:
        self._recordings = recordings
        self.pipeline = Pipeline(setup, recordings.feeds, complete=True)
        self.pipeline.wanted_s = start_s, end_s
        read_from_s = min(read_from_s, start_s - lead_in_s(recordings.feeds))
        recordings.keep_to(read_from_s, end_s + _LONGEST_LAG_S)

    def __iter__(self) -> Iterator[tuple[Output, float]]:
        """Each output, and the time up to which no more results will come."""
        return self.run(self.pipeline.add)

    def run(self, add: Callable[[str, Block], None]) -> Iterator[tuple[Output, float]]:
        pipeline, recordings, streams = self.pipeline, self._recordings, self.pipeline.streams
        for _ in recordings.feed(add, streams):
            if is_last := not recordings.has_more:  # the background's later times stay as they are
                last_s = (max(recordings.newest_s, 0) // STEP_S + 1) * STEP_S
                if recordings.has_background:
                    pipeline.wanted_s = pipeline.wanted_s[0], min(pipeline.wanted_s[1], last_s)
                streams.end()
            yield pipeline.advance(), inf if is_last else streams.horizon_s - _LONGEST_LAG_S
            if is_last:
                return


def read_steps(
    paths: Iterable[Path],
    site: Site,
    frequency_ghz: Floats | None = None,
    timezone: ZoneInfo | None = None,
    config: "Config | None" = None,
) -> Iterator[Steps]:
    """The screened steps of recorded files, on the given channels or their own, with no model."""
    recordings = Recordings(paths, site, config.instruments if config else (), timezone)
    streams = Streams(recordings.feeds, StreamsState(), complete=True)
    settings = station_setup(config).settings if config else RadiometerSettings()

    def channels_for(have_ghz: Floats) -> Floats:
        if frequency_ghz is None:
            return have_ghz.astype(float).round(3)
        require_fit(have_ghz, np.asarray(frequency_ghz))
        return np.asarray(frequency_ghz)

    def add(name: str, block: Block) -> None:
        stepper.add(name, block)
        streams.note_records(name, block)

    stepper = Stepper(site, streams, StepperState(), channels_for, settings)
    for _ in recordings.feed(add, streams):
        stepper.close_followers()
        yield from stepper.close_steps()
