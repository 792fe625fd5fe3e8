"""`edged demo`."""

import signal
import time
from math import inf

import click


@click.command()
@click.option(
    "--duration",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop after this long. Default: at Ctrl-C.",
)
@click.option(
    "--stations",
    type=click.IntRange(1, 30),
    metavar="N",
    help="Run N stations, some with a fault, and the network's page.",
)
def command(duration: float | None, stations: int | None) -> None:
    """Run simulated instruments, a broker and the real daemon, and show what a subscriber gets.

    Everything stays on this computer, and nothing is left behind.
    """
    end_at = time.monotonic() + (duration or inf)
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _frame: signals.append(number))

    def is_over() -> bool:
        return bool(signals) or not time.monotonic() < end_at

    if stations:
        from edged.demo.network import run_network

        run_network(stations, is_over)
    else:
        from edged.demo.show import run

        run(is_over)
