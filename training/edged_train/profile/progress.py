"""Shows the progress of a long loop under a title."""

from collections.abc import Callable, Iterable

import click
from rich.console import Console
from rich.progress import track as rich_track

Track = Callable[[range, str], Iterable[int]]


def track(steps: range, title: str) -> Iterable[int]:
    """A bar on a terminal, and a line for each tenth in a log."""
    console = Console(stderr=True)
    if console.is_terminal:
        yield from rich_track(steps, title, console=console)
        return
    for index, step in enumerate(steps):
        if index % max(len(steps) // 10, 200) == 0:
            click.echo(f"{title}: {100 * index // len(steps)} %", err=True)
        yield step
