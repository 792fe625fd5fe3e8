"""Keeps the station's record, and asks each hourly or daily product what has fallen due."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from edged.models.runner import Model
from edged.pipeline.streams import INSTANT_S, Streams
from edged.products import all_products
from edged.products.product import Product, Results
from edged.products.recent_weather import RECENT_S, RecentWeather, VapourColumns
from edged.retrieval.retrieval import Surroundings
from edged.science.days import DAY_S
from edged.science.recent import Recent
from edged.science.runs import merged_runs
from edged.science.screening.radiometer import RadiometerSettings
from edged.science.series import SERIES_S, trusted
from edged.science.site import Site
from edged.science.steps import STEP_S
from edged_drivers.blocks import Block
from edged_drivers.samples import Forecast, Surface, ZenithDelay

COLUMN_WAIT_S = 180  # a GNSS column waits this long for the radiometer's
_COLUMNS_KEPT_S = 12 * 3600
_LONGEST_WAIT_S = 2 * DAY_S  # of a product for its inputs, as for daily GNSS solutions


@dataclass
class ScheduleState:
    surface: Recent[Surface] = field(default_factory=Recent)
    delays: Recent[ZenithDelay] = field(default_factory=Recent)
    forecasts: Recent[Forecast] = field(default_factory=Recent)
    columns: Recent[VapourColumns] = field(default_factory=Recent)
    columns_until_s: float = -inf  # the radiometer's steps have come this far
    published_s: dict[str, float] = field(default_factory=dict)  # by product


class Schedule:
    def __init__(self, site: Site, streams: Streams, state: ScheduleState) -> None:
        self._site, self._streams, self._state = site, streams, state
        self._asked: dict[str, tuple[object, ...]] = {}
        self._arrivals = 0

    def add(self, block: ZenithDelay | Forecast) -> Block:
        """As they arrive. Gives what is now known for their times."""
        self._arrivals += 1
        if isinstance(block, ZenithDelay):
            self._state.delays.add(block)
            return block.in_time_order()
        runs = merged_runs([*self._state.forecasts.blocks, block])
        self._state.forecasts.blocks = [runs]
        return runs[np.isin(runs.time_s, block.time_s)]

    def add_series(self, series: Surface) -> None:
        self._state.surface.add(series)

    def note_steps(self, until_s: float) -> None:
        self._state.columns_until_s = until_s

    def note_results(self, product: Product, results: Results) -> None:
        """Before they are rounded."""
        self._state.published_s[product.name] = float(results.time_s[-1])
        if product.name == "column":
            columns = VapourColumns(time_s=results.time_s, iwv_kg_m2=results.values["iwv_kg_m2"])
            self._state.columns.add(columns[results.usable])

    def surroundings(self, settings: RadiometerSettings) -> Surroundings:
        state = self._state
        return Surroundings(self._site, settings, state.forecasts.joined(), state.delays.joined())

    def due(self, models: Mapping[str, Model | None]) -> Iterator[tuple[Product, RecentWeather]]:
        """Each of the named products that may have something new, with the record for it."""
        state, oldest_s = self._state, inf
        delays, forecasts = state.delays.joined(), state.forecasts.joined()
        for name, model in models.items():
            product = all_products()[name]
            if any(self._streams.newest_s([kind]) == -inf for kind in product.needs):
                continue
            until_s = self._until_s(product)
            oldest_s = min(oldest_s, until_s)
            # Delays and runs need not fall on the series' marks, so count those that are due.
            passed = [b.time_s.searchsorted(until_s, "right") for b in (delays, forecasts) if b]
            occasion = (until_s // SERIES_S, self._arrivals, *passed)
            if until_s > -inf and occasion != self._asked.get(name):
                self._asked[name] = occasion
                surface = state.surface.joined()
                record = RecentWeather(
                    site=self._site,
                    model=model,
                    after_s=state.published_s.get(name, -inf),
                    until_s=until_s,
                    surface=surface and trusted(surface),
                    delays=delays,
                    forecasts=forecasts,
                    columns=state.columns.joined(),
                )
                yield product, record
        for records in (state.surface, state.delays, state.forecasts):
            self._forget(records, oldest_s, RECENT_S, DAY_S)
        self._forget(state.columns, oldest_s, _COLUMNS_KEPT_S, 3600)

    def _until_s(self, product: Product) -> float:
        streams, kinds = self._streams, product.waits_for
        until_s = streams.newest_s(kinds)
        if until_s == -inf:
            return until_s
        if streams.complete:
            until_s = (until_s // STEP_S + 1) * STEP_S
        until_s = min(until_s, streams.passed_s(kinds, kinds), streams.horizon_s - INSTANT_S)
        awaits_columns = "vapour_columns" in kinds and streams.newest_s(["gnss"]) > -inf
        awaits_columns &= not streams.complete
        if awaits_columns and streams.is_within("radiometer", kinds, COLUMN_WAIT_S):
            return min(until_s, self._state.columns_until_s)
        return until_s

    def _forget(self, records: Recent[Any], due_s: float, kept_s: float, unit_s: float) -> None:
        """In whole days or hours, so that the record is seldom copied."""
        if records:
            newest_s = min(records.blocks[-1].time_s[-1], self._streams.horizon_s)
            now_s = max(min(newest_s, due_s), newest_s - _LONGEST_WAIT_S)
            if now_s > -inf:
                records.keep_after((now_s - kept_s) // unit_s * unit_s)
