"""The pipeline run again over the stored samples, from the latest checkpoint to the present.

This is how the daemon resumes, and how late data is worked into its own time. The store publishes
only what comes out different. At its end, a rerun's pipeline takes the live one's place.
"""

import logging
from collections.abc import Sequence
from math import inf

from edged.pipeline.pipeline import Output, Pipeline, lead_in_s
from edged.pipeline.setup import Setup
from edged.pipeline.streams import Feed
from edged.store import checkpoints, records
from edged.store.samples import Samples

SLICE_S = 3 * 3600  # between checkpoints. The live products wait for one slice at most
SETTLING_S = 2 * records.ROW_S  # a checkpoint is left only this long behind the newest data

log = logging.getLogger(__name__)


class Rerun:
    """Every method may raise StoreError."""

    def __init__(
        self, setup: Setup, feeds: Sequence[Feed], samples: Samples, latest_s: float
    ) -> None:
        self._samples = samples
        self.start_s, state = samples.checkpoint(latest_s)
        self.pipeline = Pipeline(setup, feeds, state)
        self.pipeline.settle(samples.newest_step_s(latest_s))
        self.until_s = self.start_s  # it has had all samples before this
        if state is None and self.start_s < inf:
            self.pipeline.wanted_s = (self.start_s, inf)
            self.until_s -= lead_in_s(feeds)

    def next_slice(self, limit_s: float) -> tuple[Output, tuple[float, bytes] | None] | None:
        """Its results and its checkpoint, or None if no whole slice is left before `limit_s`."""
        if (start_s := self._samples.next_start_s(self.until_s)) == inf:
            return None
        end_s = (start_s // SLICE_S + 1) * SLICE_S
        if end_s > limit_s or self._samples.next_start_s(end_s + SETTLING_S) == inf:
            return None
        self._add_until(end_s)
        for feed in [*self.pipeline.streams.feeds] * 2:  # one that is absent has had its chance
            self.pipeline.streams.note_read(feed.name, end_s)
        output = self.pipeline.advance()
        return output, (
            end_s,
            checkpoints.packed(self.pipeline.state),
        ) if end_s > self.start_s else None

    def finish(self) -> Pipeline:
        """With the remaining samples, which it has yet to `advance` over."""
        self._add_until(inf)
        return self.pipeline

    def _add_until(self, end_s: float) -> None:
        for name, block in self._samples.between(self.until_s, end_s):
            try:
                self.pipeline.add(name, block)
            except Exception as error:  # as when the model for its channels has been rolled back
                log.warning("Stored samples of %s are left out: %s", name or "the steps", error)
        self.until_s = end_s
