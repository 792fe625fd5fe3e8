"""Readings in, results out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

import numpy as np

from edged.models.library import RadiometerModels
from edged.models.runner import Model
from edged.pipeline.schedule import Schedule
from edged.pipeline.setup import Setup
from edged.pipeline.state import State
from edged.pipeline.stepper import Stepper
from edged.pipeline.streams import Feed, Streams
from edged.pipeline.trends import DayMeans
from edged.problems import Problem
from edged.products import all_products
from edged.products.product import Product, Results, as_published
from edged.products.recent_weather import RecentWeather
from edged.retrieval.faults import lasting_faults
from edged.retrieval.retrieval import retrieve
from edged.science.channels import ChannelMismatch
from edged.science.inputs import on_channels
from edged.science.steps import Steps
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Surface

log = logging.getLogger(__name__)

_MOST_STEPS_AT_ONCE = 480  # bounds the memory of the windows


@dataclass
class Output:
    results: list[tuple[str, Results]] = field(default_factory=list)  # as published, by product
    steps: list[Steps] = field(default_factory=list)


class Pipeline:
    """`add` what an instrument gave, tell `streams` how far it has come, then `advance`."""

    def __init__(
        self,
        setup: Setup,
        feeds: Sequence[Feed],
        state: State | None = None,
        *,
        complete: bool = False,
    ) -> None:
        self.state = state = state or State()
        self.streams = Streams(feeds, state.streams, complete=complete)
        self._stepper = Stepper(
            setup.site, self.streams, state.stepper, self._channels_for, setup.settings
        )
        self._schedule = Schedule(setup.site, self.streams, state.schedule)
        self._failures: dict[str, str] = {}  # by product, while they last
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Switch models and settings. The window starts again only if the channels differ."""
        self._setup, self._stepper.settings = setup, setup.settings
        self._radiometer_models = lru_cache(8)(
            lambda have_ghz: setup.library.radiometer_models(np.array(have_ghz))
        )
        self._scheduled = {
            name: model
            for name, product in all_products().items()
            if product.made_from is RecentWeather
            and ((model := setup.library.get(name)) or not product.needs_model)
        }

    def add(self, name: str, block: Block) -> None:
        """Records with finite times, in any order. Raises ChannelMismatch."""
        if not len(block):
            return
        self._stepper.add(name, block)
        self._schedule.add(block)
        if isinstance(block, Surface):
            self.state.series.add(name, block)
        self.streams.note_records(name, block)

    def advance(self) -> Output:
        """Everything that may close now. A product that fails costs only itself."""
        output = Output()
        for closed in self._stepper.close_followers():
            self._make_all(output, closed)
        for steps in self._stepper.close_steps():
            for first in range(0, len(steps), _MOST_STEPS_AT_ONCE):
                self._retrieve(output, steps[first : first + _MOST_STEPS_AT_ONCE])
        if series := self.state.series.close(self.streams):
            self._schedule.add_series(series)
        for product, record in self._schedule.due(self._scheduled):
            self._make(output, product, record)
        return output

    def products(self) -> list[Product]:
        """Those that these instruments and models can give."""
        kinds = {kind for feed in self.streams.feeds for kind in feed.kinds}
        return [
            product
            for name, product in all_products().items()
            if product.made_from is not RecentWeather
            or (name in self._scheduled and kinds >= set(product.needs))
        ]

    def models(self) -> list[Model]:
        """Those in use. Until the radiometer has shown its channels, the first models stand in."""
        past = self.state.retrieval.past.blocks
        pair = self._setup.library.first_radiometer_models()
        with suppress(ChannelMismatch):
            pair = self._models_for(past[-1].frequency_ghz) if past else pair
        return [pair.profile, pair.spectrum, *filter(None, self._scheduled.values())]

    def published_s(self, product: str) -> float:
        return self.state.schedule.published_s.get(product, -inf)

    def trends(self) -> list[DayMeans]:
        return self.state.trends.days

    def failures(self) -> list[Problem]:
        return [Problem("product_failed", text, name) for name, text in self._failures.items()]

    def lasting_faults(self) -> list[Problem]:
        return lasting_faults(self.state.retrieval, self._setup.settings.excluded_ghz)

    def _models_for(self, have_ghz: Floats) -> RadiometerModels:
        return self._radiometer_models(tuple(have_ghz.tolist()))

    def _channels_for(self, have_ghz: Floats) -> Floats:
        return self._models_for(have_ghz).frequency_ghz

    def _retrieve(self, output: Output, steps: Steps) -> None:
        output.steps.append(steps)  # the measurements are kept, whatever becomes of the rest
        self._schedule.note_steps(float(steps.time_s[-1]))
        with self._isolating("the retrieval"):
            models, surroundings = (
                self._models_for(steps.frequency_ghz),
                self._schedule.surroundings(self._setup.settings),
            )
            steps = on_channels(steps, models.frequency_ghz)
            retrieval = retrieve(self.state.retrieval, steps, models, surroundings)
            output.steps[-1] = retrieval.measured
            self._make_all(output, retrieval)
            self.state.trends.add_steps(retrieval.steps)

    def _make_all(self, output: Output, source: object) -> None:
        for product in all_products().values():
            if isinstance(source, product.made_from):
                self._make(output, product, source)

    def _make(self, output: Output, product: Product, source: object) -> None:
        with self._isolating(product.name):
            if (results := product.compute(source)) and len(results.time_s):
                output.results.append((product.name, as_published(product, results)))
                self._schedule.note_results(product, results)
                self.state.trends.note_results(product, results)

    @contextmanager
    def _isolating(self, name: str) -> Iterator[None]:
        try:
            yield
            self._failures.pop(name, None)
        except Exception as error:
            self._failures[name] = f"{name} failed: {error}"
            log.error("%s", self._failures[name])
