"""Readings in, results out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import inf

import numpy as np

from edged.errors import ConfigError
from edged.models.library import RadiometerModels
from edged.models.runner import Model
from edged.pipeline.schedule import Schedule
from edged.pipeline.setup import Setup, require_channels_among
from edged.pipeline.state import State
from edged.pipeline.stepper import Stepper
from edged.pipeline.streams import INSTANT_S, Feed, Streams
from edged.pipeline.trends import DayMeans
from edged.problems import Problem
from edged.products import all_products
from edged.products.product import Product, Results, as_published, rows_of
from edged.products.recent_weather import RECENT_S, RecentWeather
from edged.retrieval import calibration
from edged.retrieval.faults import lasting_faults
from edged.retrieval.retrieval import retrieve
from edged.science.channels import ChannelMismatch
from edged.science.days import DAY_S
from edged.science.flags import Flag
from edged.science.inputs import on_channels
from edged.science.screening.corrections import as_configured
from edged.science.steps import Steps
from edged_drivers.blocks import Block, Floats
from edged_drivers.samples import Brightness, Forecast, Surface, ZenithDelay

log = logging.getLogger(__name__)

_LEAD_IN_S = RECENT_S + 2 * DAY_S  # of older data that a result can rest on
_FORECAST_LEAD_IN_S = calibration.MEMORY_S + 8 * DAY_S  # with the runs and delays that it rests on
# Not every radiometer gives these: its models must list the product named.
_RESTS_ON = {
    "column": "column",
    "humidity_profile": "humidity_profile",
    "stability": "humidity_profile",
}
_MOST_STEPS_AT_ONCE = 480  # bounds the memory of the windows


def lead_in_s(feeds: Sequence[Feed] | None) -> float:
    """How much older data a pipeline needs to give the results of the whole record.

    With unknown feeds, or an archive among them, there may be forecasts.
    """
    if feeds is None or any(Forecast.kind in feed.kinds or not feed.kinds for feed in feeds):
        return _FORECAST_LEAD_IN_S
    return _LEAD_IN_S


@dataclass
class Output:
    results: list[tuple[str, Results]] = field(default_factory=list)  # as published, by product
    # Steps, ten-minute means, delays and runs: enough to make nearly all products again.
    inputs: list[Block] = field(default_factory=list)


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
        # The others are only worked through for what they leave in the state.
        self.wanted_s = (-inf, inf)  # results with start < time <= end
        self.state = state = state or State()
        self._arrived: list[Block] = []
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
        if isinstance(block, Steps) and self._setup.is_configured:
            block = as_configured(block, self._setup.settings)
        elif type(block) is Surface:
            block = self.state.series.rain.with_amounts(name, block)
        self._stepper.add(name, block)
        if isinstance(block, ZenithDelay | Forecast):
            self._arrived.append(self._schedule.add(block))
        if isinstance(block, Surface):
            self.state.series.add(name, block)
        self.streams.note_records(name, block)

    def closed_s(self, name: str, block: Block) -> float:
        """An older record of this kind and instrument could change what has been given out."""
        closed_s = self._stepper.closed_s(name, block.kind)
        if isinstance(block, Surface):
            return max(closed_s, self.state.series.closed_s + INSTANT_S)
        if isinstance(block, ZenithDelay | Forecast):
            return max([closed_s, *self.state.schedule.published_s.values()]) + INSTANT_S
        return closed_s

    def require_fit(self, block: Block) -> None:
        """Raises ChannelMismatch for spectra that no model takes."""
        if isinstance(block, Brightness):
            self._models_for(block.frequency_ghz)

    def leave_out_products(self) -> None:
        """The hourly and daily ones, for a caller that wants only their inputs."""
        self._scheduled = {}

    def settle(self, until_s: float) -> None:
        """The steps up to that time have closed before, so nothing is waited for."""
        self._stepper.settled_s = until_s

    def advance(self) -> Output:
        """Everything that may close now. A product that fails costs only itself."""
        output, self._arrived = Output(inputs=self._arrived), []
        for closed in self._stepper.close_followers():
            self._make_all(output, closed)
        for steps in self._stepper.close_steps():
            for first in range(0, len(steps), _MOST_STEPS_AT_ONCE):
                self._retrieve(output, steps[first : first + _MOST_STEPS_AT_ONCE])
        if series := self.state.series.close(self.streams):
            self._schedule.add_series(series)
            output.inputs.append(series)
        for product, record in self._schedule.due(self._scheduled):
            self._make(output, product, record)
        output.inputs = list(filter(None, (b.between(*self.wanted_s) for b in output.inputs)))
        return output

    def products(self) -> list[Product]:
        """Those that these instruments and models can give."""
        kinds = {kind for feed in self.streams.feeds for kind in feed.kinds}
        listed = {name for model in self.models()[:2] for name in model.manifest["products"]}
        lacking = {name for name, basis in _RESTS_ON.items() if basis not in listed}
        return [
            product
            for name, product in all_products().items()
            if kinds >= set(product.needs)
            and name not in lacking
            and (product.made_from is not RecentWeather or name in self._scheduled)
        ]

    def models(self) -> list[Model]:
        """Those in use. Until the radiometer has shown its channels, the first models stand in."""
        past = self.state.retrieval.past.blocks
        pair = self._setup.library.first_radiometer_models()
        with suppress(ChannelMismatch):
            pair = self._models_for(past[-1].frequency_ghz) if past else pair
        return [pair.profile, pair.spectrum, *filter(None, self._scheduled.values())]

    def newest_s(self) -> float:
        """Of any product."""
        return max(self.state.schedule.published_s.values(), default=0.0)

    def published_s(self, product: str) -> float:
        return self.state.schedule.published_s.get(product, -inf)

    def trends(self) -> list[DayMeans]:
        return self.state.trends.days

    def failures(self) -> list[Problem]:
        return [Problem("product_failed", text, name) for name, text in self._failures.items()]

    def lasting_faults(self) -> list[Problem]:
        found = lasting_faults(self.state.retrieval, self._setup.settings.excluded_ghz)
        return found + self.state.series.rain.problems() + self._unknown_channels()

    def _unknown_channels(self) -> list[Problem]:
        """The configuration may name a channel that only another kind of radiometer has."""
        if not (past := self.state.retrieval.past.blocks):
            return []
        try:
            require_channels_among(self._setup.settings, past[-1].frequency_ghz)
        except ConfigError as error:
            return [Problem("channel_unknown", str(error))]
        return []

    def _models_for(self, have_ghz: Floats) -> RadiometerModels:
        return self._radiometer_models(tuple(have_ghz.tolist()))

    def _channels_for(self, have_ghz: Floats) -> Floats:
        return self._models_for(have_ghz).frequency_ghz

    def _retrieve(self, output: Output, steps: Steps) -> None:
        output.inputs.append(steps)  # the measurements are kept, whatever becomes of the rest
        self._schedule.note_steps(float(steps.time_s[-1]))
        with self._isolating("the retrieval"):
            models, surroundings = (
                self._models_for(steps.frequency_ghz),
                self._schedule.surroundings(self._setup.settings),
            )
            steps = on_channels(steps, models.frequency_ghz)
            retrieval = retrieve(self.state.retrieval, steps, models, surroundings)
            output.inputs[-1] = retrieval.measured
            start_s, end_s = self.wanted_s
            if steps.time_s[-1] > start_s and steps.time_s[0] <= end_s:
                self._make_all(output, retrieval)
            elif steps.time_s[-1] > start_s - 3600:  # a GNSS column is set beside these
                self._make(output, all_products()["column"], retrieval)
            self.state.trends.add_steps(retrieval.steps)

    def _make_all(self, output: Output, source: object) -> None:
        for product in all_products().values():
            if isinstance(source, product.made_from):
                self._make(output, product, source)

    def _make(self, output: Output, product: Product, source: object) -> None:
        with self._isolating(product.name):
            if (results := product.compute(source)) and len(results.time_s):
                if wanted := self._wanted(results):
                    output.results.append((product.name, as_published(product, wanted)))
                self._schedule.note_results(product, results)
                self.state.trends.note_results(product, results)

    def _wanted(self, results: Results) -> Results | None:
        for start_s, end_s in self._setup.doubted_s:
            doubted = (results.time_s > start_s) & (results.window_start_s < end_s)
            results = replace(results, flags=results.flags | doubted * int(Flag.TIME_IN_DOUBT))
        first, last = np.searchsorted(results.time_s, self.wanted_s, side="right")
        return rows_of(results, slice(first, last)) if first < last else None

    @contextmanager
    def _isolating(self, name: str) -> Iterator[None]:
        try:
            yield
            self._failures.pop(name, None)
        except Exception as error:
            self._failures[name] = f"{name} failed: {error}"
            log.error("%s", self._failures[name])
