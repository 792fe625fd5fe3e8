"""What the radiometer's commands share: options and warnings."""

import re
from datetime import UTC, datetime
from pathlib import Path

import click

_LOWEST_GHZ, _HIGHEST_GHZ = 10.0, 200.0
_FEWEST_CHANNELS, _MOST_CHANNELS = 2, 64
EXISTING = click.Path(exists=True, path_type=Path)


def _channels(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        channels = tuple(float(word) for word in re.findall(r"[^\s,;\[\]]+", text))
    except ValueError:
        raise click.BadParameter("give numbers in GHz, such as 22.24,23.04,31.4") from None
    if outside := [f for f in channels if not _LOWEST_GHZ <= f <= _HIGHEST_GHZ]:
        raise click.BadParameter(f"{outside[0]:g} is not {_LOWEST_GHZ:g} to {_HIGHEST_GHZ:g} GHz")
    if len(set(channels)) < len(channels):
        raise click.BadParameter("a frequency is given twice")
    if not _FEWEST_CHANNELS <= len(channels) <= _MOST_CHANNELS:
        raise click.BadParameter(f"give {_FEWEST_CHANNELS} to {_MOST_CHANNELS} channels")
    return tuple(sorted(channels))


soundings_argument = click.argument("soundings", nargs=-1, required=True, type=EXISTING)
frequencies_option = click.option(
    "--frequencies",
    "channels",
    metavar="GHZ,GHZ,...",
    callback=_channels,
    help="The radiometer's channels.  [default: the 14 of a HATPRO or HTG3]",
)
hold_out_option = click.option(
    "--hold-out",
    multiple=True,
    type=EXISTING,
    help="Soundings to score on. Their sites are kept out of training. May be repeated.",
)
version_option = click.option(
    "--model-version",
    default=lambda: f"site-{datetime.now(UTC).date()}",
    help="Named in every message.  [default: site-<today>]",
)
models_option = click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that `train` wrote.  [default: the shipped models]",
)


def warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
