"""Keeps the station's record, and asks each hourly or daily product what has fallen due."""

from collections.abc import Iterator
from math import inf

import numpy as np

from edged.pipeline.memory import Memory
from edged.pipeline.streams import INSTANT_S, Streams
from edged.products.product import Results, ScheduledProduct
from edged.science.days import DAY_S
from edged.science.record import RECORD_S, SERIES_S, Record, VapourColumns
from edged.science.series import trusted
from edged.science.site import Site
from edged.science.steps import STEP_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast, Surface, ZenithDelay

COLUMN_WAIT_S = 2 * 3600  # a GNSS column waits this long for the radiometer's
_COLUMNS_KEPT_S = 12 * 3600
_LONGEST_WAIT_S = 2 * DAY_S  # of a product for its inputs, as for daily GNSS solutions


class Schedule:
    def __init__(self, site: Site, streams: Streams, memory: Memory) -> None:
        self._site, self._streams, self._memory = site, streams, memory
        self._has_gnss = any("gnss" in feed.kinds for feed in streams.feeds)
        self._asked: dict[str, tuple[float, ...]] = {}
        self._arrivals = 0

    def add(self, block: Block) -> None:
        """Delays and forecasts, as they arrive. Other kinds are passed over."""
        if isinstance(block, ZenithDelay | Forecast):
            self._memory.add(key := f"record/{block.kind}", block)
            joined = block.join(self._memory.blocks[key])
            merged = (
                _merged_runs(joined) if isinstance(joined, Forecast) else joined.in_time_order()
            )
            self._memory.blocks[key] = [merged]
            self._arrivals += 1

    def add_series(self, series: Surface) -> None:
        self._memory.add("record/surface", series)

    def add_columns(self, column: Results) -> None:
        if self._has_gnss:
            iwv_kg_m2 = column.values["iwv_kg_m2"]
            columns = VapourColumns(time_s=column.time_s, iwv_kg_m2=iwv_kg_m2)
            self._memory.add("record/vapour_columns", columns[column.usable])

    def due(self, products: list[ScheduledProduct]) -> Iterator[tuple[str, Record]]:
        """Each product that may have something new, with the record to make it from."""
        memory, oldest_s = self._memory, inf
        for product in products:
            name = product.name
            if any(self._streams.newest_s([kind]) == -inf for kind in product.needs):
                continue
            until_s = self._until_s(product)
            oldest_s = min(oldest_s, until_s)
            # Delays and runs need not fall on the series' marks, so count those that are due.
            passed = [
                int(np.searchsorted(block.time_s, until_s, side="right"))
                for kind in ("gnss", "nwp")
                for block in memory.blocks[f"record/{kind}"]
            ]
            occasion = (until_s // SERIES_S, self._arrivals, *passed)
            if until_s > -inf and occasion != self._asked.get(name):
                self._asked[name] = occasion
                surface = memory.recall("record/surface", Surface)
                yield (
                    name,
                    Record(
                        site=self._site,
                        after_s=memory.times_s[f"published/{name}"],
                        until_s=until_s,
                        surface=surface and trusted(surface),
                        delays=memory.recall("record/gnss", ZenithDelay),
                        forecasts=memory.recall("record/nwp", Forecast),
                        columns=memory.recall("record/vapour_columns", VapourColumns),
                    ),
                )
        self._forget(oldest_s)

    def _until_s(self, product: ScheduledProduct) -> float:
        streams, kinds = self._streams, product.waits_for
        until_s = streams.newest_s(kinds)
        if until_s == -inf:
            return until_s
        if streams.complete:
            until_s = (until_s // STEP_S + 1) * STEP_S
        until_s = min(until_s, streams.passed_s(kinds, kinds), streams.horizon_s - INSTANT_S)
        awaits_columns = "vapour_columns" in kinds and streams.newest_s(["gnss"]) > -inf
        awaits_columns &= not streams.has_ended
        if awaits_columns and streams.is_within("radiometer", kinds, COLUMN_WAIT_S):
            return min(until_s, self._memory.times_s["joined"])
        return until_s

    def _forget(self, oldest_due_s: float) -> None:
        """In whole days and hours, so that the record is seldom rewritten."""
        for kind in ("surface", "gnss", "nwp", "vapour_columns"):
            if blocks := self._memory.blocks[f"record/{kind}"]:
                newest_s = min(blocks[-1].time_s[-1], self._streams.horizon_s)
                now_s = max(min(newest_s, oldest_due_s), newest_s - _LONGEST_WAIT_S)
                is_column = kind == "vapour_columns"
                kept_s, unit_s = (_COLUMNS_KEPT_S, 3600) if is_column else (RECORD_S, DAY_S)
                if now_s > -inf:
                    self._memory.keep_after(f"record/{kind}", (now_s - kept_s) // unit_s * unit_s)


def _merged_runs(runs: Forecast) -> Forecast:
    """A run may come as many files: later values fill in or replace earlier ones."""
    time_s, index = np.unique(runs.time_s, return_inverse=True)
    values = np.full((len(time_s), *runs.values.shape[1:]), np.nan, runs.values.dtype)
    for row, part in zip(index, runs.values, strict=True):
        np.copyto(values[row], part, where=~np.isnan(part))
    return Forecast(time_s=time_s, values=values)
