"""The demo in a terminal: the hours gone by, the newest profile, and a line for each product."""

from collections.abc import Iterator

import numpy as np
from rich.console import Console, ConsoleOptions
from rich.text import Text

from edged.demo.broker import Message
from edged.demo.lines import at_heights, clock, summary
from edged.reports.colours import HUMIDITY_COLOURS

PROFILE = "humidity_profile"
_KEPT = 400
_TOP_M = 10_000
_BAR = 20  # characters for 100 %
_AXIS = len("10.0 km ")
_BESIDE = 2 + _BAR + len(" 100 ±10 %")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_GAP_MARKS = {"rain": "╎", "wet_radome": "·"}


class Screen:
    """A rich renderable that fills the terminal, whatever its size."""

    def __init__(self, headings: list[str]) -> None:
        self.headings = headings
        self._profiles: dict[str, Message] = {}  # by time
        self._newest: dict[str, Message] = {}

    def take(self, message: Message) -> None:
        """A revision takes the place of the message of its time."""
        if message["product"] == PROFILE:
            self._profiles[message["time"]] = message
            if len(self._profiles) > _KEPT:
                del self._profiles[min(self._profiles)]
        elif message["time"] >= self._newest.get(message["product"], message)["time"]:
            self._newest[message["product"]] = message

    def __rich_console__(self, _console: Console, options: ConsoleOptions) -> Iterator[Text]:
        products = [
            Text.assemble(
                (f"{clock(message)[:5]} ", "dim"), (f"{name:21}", "bold"), summary(message)
            )
            for name, message in sorted(self._newest.items())
        ]
        lines = [Text(heading) for heading in self.headings]
        rows = min(max(options.size.height - len(lines) - len(products) - 4, 5), 30)
        columns = max(options.max_width - _AXIS - _BESIDE, 0)
        lines += self._chart(rows, columns) if self._profiles else [Text("Starting...", "dim")]
        for text in [*lines, *products, Text()]:  # the last line takes the echo of Ctrl-C
            text.truncate(options.max_width, overflow="ellipsis")
            yield text

    def _chart(self, rows: int, columns: int) -> list[Text]:
        """A cell holds two levels. They lie closer near the ground, as the retrieval's do."""
        levels_m = (_TOP_M * np.linspace(1, 0, 2 * rows) ** 1.5).tolist()
        profiles = [profile for _, profile in sorted(self._profiles.items())]
        shown, newest = profiles[max(len(profiles) - columns, 0) :], profiles[-1]
        strip = [_cells(profile, levels_m) for profile in shown]
        title = (
            f"{'':{_AXIS}}{'Relative humidity over time'[:columns]:{columns}}  {clock(newest)} UTC"
        )
        lines = [Text(title, "bold")]
        row_levels_m = [levels_m[0], *levels_m[3::2]]
        for row, bar in enumerate(_bars(newest, row_levels_m)):
            text = Text.assemble((f"{row_levels_m[row] / 1000:4.1f} km ", "dim"))
            text.append(" " * (columns - len(shown)))
            text.append_tokens(cells[row] for cells in strip)
            lines.append(text + "  " + bar)
        return [*lines, Text(" " * (_AXIS + columns - len(shown)) + _time_axis(shown), "dim")]


def _colour(percent: float) -> str:
    return HUMIDITY_COLOURS[round(min(max(percent, 0), 100) / 100 * (len(HUMIDITY_COLOURS) - 1))]


def _cells(profile: Message, levels_m: list[float]) -> list[tuple[str, str]]:
    if not profile["quality"]["usable"]:
        marks = (mark for flag, mark in _GAP_MARKS.items() if flag in profile["quality"]["flags"])
        return [(next(marks, " "), "blue")] * (len(levels_m) // 2)
    values = at_heights(profile, "relative_humidity_percent", levels_m)
    return [
        ("▀", f"{_colour(upper)} on {_colour(lower)}")
        for upper, lower in zip(values[::2], values[1::2], strict=True)
    ]


def _bars(profile: Message, levels_m: list[float]) -> list[Text]:
    if not profile["quality"]["usable"]:
        words = ["no values:", *profile["quality"]["flags"]]
        return [Text(word, "yellow") for word in (words + [""] * len(levels_m))[: len(levels_m)]]
    values = at_heights(profile, "relative_humidity_percent", levels_m)
    errors = at_heights(profile, "relative_humidity_sd_percent", levels_m)
    bars = []
    for percent, sd in zip(values, errors, strict=True):
        whole, eighths = divmod(round(min(max(percent, 0), 100) / 100 * _BAR * 8), 8)
        bar = f"{'█' * whole + _EIGHTHS[eighths].strip():{_BAR}}"
        bars.append(
            Text.assemble((bar, _colour(percent)), f" {percent:3.0f}", (f" ±{sd:2.0f} %", "dim"))
        )
    return bars


def _time_axis(shown: list[Message]) -> str:
    axis = ""
    for column, profile in enumerate(shown):
        if clock(profile).endswith((":00:00", ":30:00")) and column >= len(axis):
            axis = f"{axis:{column}}╵{clock(profile)[:5]}"
    return axis
