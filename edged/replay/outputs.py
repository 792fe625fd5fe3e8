"""A replay's results as lines in time order, and as daily files."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from edged.archive.folder import archived_days, day_path, is_other_sky, read_day, write_day
from edged.errors import EdgedError
from edged.identity import Identity
from edged.messages.encoding import Message, messages
from edged.pipeline.pipeline import Output
from edged.products import all_products
from edged.products.product import Results, rows_of
from edged.science.days import DAY_S, by_day
from edged.science.steps import Steps
from edged_drivers.blocks import Block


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
        self._inputs: dict[float, list[Block]] = defaultdict(list)

    def add(self, output: Output) -> None:
        for name, results in output.results:
            for day_s, rows in by_day(results.time_s):
                self._results[day_s][name].append(rows_of(results, rows))
        for block in output.inputs:
            for day_s, rows in by_day(block.time_s):
                self._inputs[day_s].append(block[rows])

    def write_until(self, settled_s: float) -> None:
        for day_s in sorted(s for s in {*self._results, *self._inputs} if s + DAY_S <= settled_s):
            results_of_day, inputs = self._results.pop(day_s, {}), self._inputs.pop(day_s, [])
            self._require_same_sky(day_s, [block for block in inputs if isinstance(block, Steps)])
            write_day(self._folder, self._identity, day_s, results_of_day, inputs)

    def existing(self, start_s: float, end_s: float) -> list[Path]:
        """The files of the days that the span touches."""
        days_s = archived_days(self._folder, self._identity.id)
        return [self._path(day_s) for day_s in days_s if start_s - DAY_S < day_s < end_s]

    def _require_same_sky(self, day_s: float, steps: list[Steps]) -> None:
        if not (path := self._path(day_s)).exists():
            return
        try:
            old = read_day(path)
        except EdgedError:  # it is kept beside the new one
            return
        if is_other_sky(old.steps, steps):
            raise EdgedError(
                f"{path} holds other measurements for the same times, so it is left as it is; "
                "give --out a folder for each station"
            )

    def _path(self, day_s: float) -> Path:
        return day_path(self._folder, self._identity.id, day_s)
