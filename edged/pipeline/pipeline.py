"""Readings in, results out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from edged.models.library import Library
from edged.outputs.messages import as_published
from edged.pipeline import sky
from edged.pipeline.memory import Memory
from edged.pipeline.schedule import Schedule
from edged.pipeline.stepper import Stepper
from edged.pipeline.streams import Feed, Streams
from edged.products import all_products, cloud_layers
from edged.products.product import Results, ScheduledProduct
from edged.science.channels import on_channels
from edged.science.guards import CheckedSteps
from edged.science.site import Site
from edged.science.steps import Steps
from edged_drivers.blocks import Block

log = logging.getLogger(__name__)

_MOST_STEPS_AT_ONCE = 480  # bounds the memory of the windows


@dataclass
class Output:
    results: list[tuple[str, Results]] = field(default_factory=list)  # as published, by product
    steps: list[CheckedSteps] = field(default_factory=list)


class Pipeline:
    """`add` what an instrument gave, tell `streams` how far it has come, then `advance`."""

    def __init__(
        self,
        site: Site,
        feeds: Sequence[Feed],
        library: Library,
        memory: Memory,
        *,
        complete: bool = False,
    ) -> None:
        self.memory = memory
        self.streams = Streams(feeds, memory, complete=complete)
        self.stepper = Stepper(site, library.frequency_ghz(), self.streams, memory)
        self.failures: dict[str, str] = {}  # by product, while they last
        self._site = site
        self._schedule = Schedule(site, self.streams, memory)
        self.use(library)

    def use(self, library: Library) -> None:
        """Switch models. The window starts again only if their channels differ."""
        self.radiometer_models = library.radiometer_models()
        self.scheduled = {
            name: (product, model)
            for name, product in all_products().items()
            if isinstance(product, ScheduledProduct) and (model := library.get(name))
        }
        self.models = [*self.radiometer_models.values(), *(m for _, m in self.scheduled.values())]
        self.stepper.frequency_ghz = frequency_ghz = library.frequency_ghz()
        blocks = self.memory.blocks
        for key in ("samples/radiometer", "steps/radiometer"):
            blocks[key] = [on_channels(block, frequency_ghz) for block in blocks[key]]
        blocks["past"] = [
            b for b in blocks["past"] if np.array_equal(b.frequency_ghz, frequency_ghz)
        ]

    def add(self, name: str, block: Block) -> None:
        """Records with finite times, in any order. Raises ChannelMismatch."""
        if not len(block):
            return
        self.stepper.add(name, block)
        self._schedule.add(block)
        self.streams.note_records(name, block)

    def advance(self) -> Output:
        """Everything that may close now. A product that fails costs only itself."""
        output = Output()
        if radar := self.stepper.close_radar():
            with self._isolating("cloud_layers"):
                self._publish(output, "cloud_layers", cloud_layers.compute(radar))
        if steps := self.stepper.close_steps():
            for first in range(0, len(steps), _MOST_STEPS_AT_ONCE):
                with self._isolating("the retrieval"):
                    self._retrieve(output, steps[first : first + _MOST_STEPS_AT_ONCE])
        if series := self.stepper.close_series():
            self._schedule.add_series(series)
        for name, record in self._schedule.due([product for product, _ in self.scheduled.values()]):
            product, model = self.scheduled[name]
            with self._isolating(name):
                self._publish(output, name, product.compute(record, model))
        return output

    def _retrieve(self, output: Output, steps: Steps) -> None:
        past = self.memory.recall("past", CheckedSteps)
        checked, results = sky.retrieve(past, steps, self.radiometer_models, self._site)
        self.memory.add("past", checked)
        self.memory.keep_after("past", steps.time_s[-1] - sky.PAST_S)
        output.steps.append(checked)
        for name, result in results.items():
            self._publish(output, name, result)
        if "column" in results:
            self._schedule.add_columns(results["column"])

    def _publish(self, output: Output, name: str, results: Results | None) -> None:
        if results and len(results.time_s):
            output.results.append((name, as_published(all_products()[name], results)))
            self.memory.times_s[f"published/{name}"] = float(results.time_s[-1])

    @contextmanager
    def _isolating(self, name: str) -> Iterator[None]:
        try:
            yield
            self.failures.pop(name, None)
        except Exception as error:
            self.failures[name] = f"{name} failed: {error}"
            log.error("%s", self.failures[name])
