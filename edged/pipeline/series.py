"""Surface records to the ten-minute means that the hourly and daily products are made from."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from edged.pipeline.streams import INSTANT_S, Streams
from edged.science.periods import Periods
from edged.science.recent import Recent
from edged.science.screening.surface import preferred, surface_means
from edged.science.series import SERIES_S
from edged_drivers.samples import Surface


@dataclass
class SeriesState:
    records: dict[str, Recent[Surface]] = field(default_factory=dict)  # by instrument
    closed_s: float = -inf

    def add(self, name: str, block: Surface) -> None:
        fresh = block.time_s > self.closed_s
        self.records.setdefault(name, Recent()).add(block if fresh.all() else block[fresh])

    def close(self, streams: Streams) -> Surface | None:
        """The next means of the preferred sensors."""
        until_s = streams.passed_s([Surface.kind], [Surface.kind])
        until_s = min(until_s, streams.horizon_s - INSTANT_S)  # a record may wait just there
        if not streams.complete:
            until_s = min(until_s, streams.newest_s([Surface.kind]))
        if until_s == -inf or until_s < self.closed_s + SERIES_S:
            return None
        self.closed_s = until_s // SERIES_S * SERIES_S
        means = [
            surface_means(records, Periods(records.time_s - INSTANT_S, SERIES_S), SERIES_S)
            for held in streams.by_preference(self.records)
            if (records := held.take_before(self.closed_s + INSTANT_S))
        ]
        if not means:
            return None
        return preferred(means, np.array(sorted({end for m in means for end in m.time_s.tolist()})))
