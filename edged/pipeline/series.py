"""Surface records to the ten-minute means that the hourly and daily products are made from."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from edged.pipeline.streams import INSTANT_S, Streams
from edged.science.periods import Periods
from edged.science.rain_amounts import Gauges
from edged.science.recent import Recent
from edged.science.screening.surface import surface_means
from edged.science.series import SERIES_S
from edged_drivers.samples import Surface

_WHOLE_SHARE = 0.85


@dataclass(frozen=True, kw_only=True, eq=False)
class Series(Surface):
    """Ten-minute means, as the store and the archive keep them."""

    kind = "series"


@dataclass
class SeriesState:
    records: dict[str, Recent[Surface]] = field(default_factory=dict)  # by instrument
    archived: Recent[Surface] = field(default_factory=Recent)  # means that were made before
    rain: Gauges = field(default_factory=Gauges)
    closed_s: float = -inf

    def add(self, name: str, block: Surface) -> None:
        fresh = block.time_s > self.closed_s
        held = (
            self.archived if isinstance(block, Series) else self.records.setdefault(name, Recent())
        )
        held.add(block if fresh.all() else block[fresh])

    def close(self, streams: Streams) -> Series | None:
        """The next means of the preferred sensors."""
        until_s = streams.passed_s([Surface.kind], [Surface.kind])
        until_s = min(until_s, streams.horizon_s - INSTANT_S)  # a record may wait just there
        if not streams.complete:
            until_s = min(until_s, streams.newest_s([Surface.kind]))
        if self.archived:  # these have closed before
            archived_s = self.archived.blocks[-1].time_s[-1]
            until_s = max(until_s, min(archived_s, streams.horizon_s - INSTANT_S))
        if until_s == -inf or until_s < self.closed_s + SERIES_S:
            return None
        self.closed_s = until_s // SERIES_S * SERIES_S
        archived = self.archived.take_before(self.closed_s + INSTANT_S)
        means = {
            name: _means(records, archived)
            for name in streams.by_preference({name: name for name in self.records})
            if (records := self.records[name].take_before(self.closed_s + INSTANT_S))
        }
        if archived:
            means[""] = archived
        if not means:
            return None
        time_s = np.unique(np.concatenate([each.time_s for each in means.values()]))
        return Series(**self.rain.preferred(means, time_s).arrays())


def _means(records: Surface, archived: Surface | None) -> Surface:
    """A period that the records cover only in part is left to the archive, if that has it."""
    periods = Periods(records.time_s - INSTANT_S, SERIES_S)
    means = surface_means(records, periods)
    if not archived:
        return means
    first, count = periods.first, periods.count
    span_s = records.time_s[first + count - 1] - records.time_s[first]
    is_partial = span_s * count < _WHOLE_SHARE * SERIES_S * (count - 1)
    return means[~(is_partial & np.isin(means.time_s, archived.time_s))]
