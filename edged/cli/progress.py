"""Progress on standard error."""

import time

import click

_PROGRESS_EVERY_S = 2.0


class Progress:
    """A line every few seconds, so that short work shows none."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def show(self, text: str) -> None:
        if time.monotonic() - self._shown_at >= _PROGRESS_EVERY_S:
            self._shown_at = time.monotonic()
            click.echo(text, err=True)
