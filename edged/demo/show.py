"""Starts the demo's instruments, broker, daemon and subscriber, and stops them in turn."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.live import Live

from edged.demo.broker import HOST, Message, embedded_broker, subscription
from edged.demo.lines import line
from edged.demo.running import START_S, daemon_of, mqtt_table, running
from edged.demo.screen import PROFILE, Screen
from edged.errors import EdgedError
from edged_drivers.simulation.instruments import Spec
from edged_drivers.simulation.station import Plan, SimulatedStation
from edged_drivers.simulation.weather import HOUR_S, Scenario

SPEED = 180  # two profiles a second
_INSTRUMENTS = ("surface=wxt:tcp", "radiometer=rpg", "radar=yccr", "gnss=suominet", "nwp")
_HISTORY_S = 4 * HOUR_S
_FIRST_PROFILE_S = 60
_REDRAW_S = 0.25


class _Viewer:
    """Draws in a terminal, and otherwise prints a line for each message."""

    def __init__(self, stack: ExitStack, port: int) -> None:
        self.is_usable: dict[str, bool] = {}  # each profile's, by its time
        self.problems: list[str] = []
        self._screen = Screen([])
        self._live: Live | None = None
        self._drawn_at = 0.0
        self._has_page = False
        console = Console()
        if console.is_terminal and not (console.is_dumb_terminal or console.options.ascii_only):
            self._live = stack.enter_context(
                Live(self._screen, console=console, auto_refresh=False)
            )
        self._say(f"A simulated summer day in Beijing, at {SPEED} times its pace. Ctrl-C ends it.")
        self._say(f"Subscribe:    mosquitto_sub -h {HOST} -p {port} -t 'edged/demo/#'")

    @property
    def usable(self) -> int:
        return sum(self.is_usable.values())

    def take(self, message: Message) -> None:
        self.problems = message.get("problems", self.problems)
        if message.get("page_url") and not self._has_page:
            self._has_page = True
            self._say(f"Station page: {message['page_url']}")
        if "product" not in message:
            return
        if message["product"] == PROFILE:
            self.is_usable[message["time"]] = message["quality"]["usable"]
        if self._live:
            self._screen.take(message)
        else:
            print(line(message), flush=True)

    def draw(self) -> None:
        if self._live and time.monotonic() - self._drawn_at >= _REDRAW_S:
            self._drawn_at = time.monotonic()
            self._live.refresh()

    def _say(self, text: str) -> None:
        if self._live:
            self._screen.headings.append(text)
        else:
            print(text, flush=True)


def run(is_over: Callable[[], bool]) -> None:
    """EdgedError if no usable profile came."""
    logging.getLogger("edged").setLevel(logging.ERROR)
    specs = [Spec.parse(text) for text in _INSTRUMENTS]
    plan = Plan(
        instruments=specs, weather=Scenario(), start_s=START_S, speed=SPEED, history_s=_HISTORY_S
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="edged-demo-")))
        port = stack.enter_context(embedded_broker())
        arrived = stack.enter_context(subscription(port, "edged/demo/#"))
        station = stack.enter_context(closing(SimulatedStation(plan, folder)))
        daemon = stack.enter_context(running(daemon_of(station, "demo", folder, mqtt_table(port))))
        viewer = _Viewer(stack, port)
        give_up_at = time.monotonic() + _FIRST_PROFILE_S
        while not is_over() and (viewer.usable or time.monotonic() < give_up_at):
            station.tick()
            for _ in range(arrived.qsize()):
                viewer.take(arrived.get())
            viewer.draw()
            if daemon.done():
                break
    daemon.result()
    if not viewer.usable:
        causes = "; ".join(viewer.problems) or "it was too short"
        raise EdgedError(f"the demo ended before a usable profile came: {causes}")
    print(f"{len(viewer.is_usable)} humidity profiles came, {viewer.usable} of them with values.")
