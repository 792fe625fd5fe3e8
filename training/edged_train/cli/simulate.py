"""edged-train simulate"""

from pathlib import Path

import click
import numpy as np

from edged.errors import ConfigError
from edged.science.channels import listed, match_channels
from edged_drivers.blocks import Floats
from edged_train.cli.options import seed_option
from edged_train.profile import options
from edged_train.profile.simulation.absorption import HATPRO_GHZ, Channels
from edged_train.profile.simulation.demo_day import demo_day
from edged_train.profile.simulation.station_files import station_files
from edged_train.profile.weather.ascents import read_ascents


@click.command()
@click.argument("soundings", nargs=-1, type=options.EXISTING)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The demo day's .npz file, or the folder for a station's files.",
)
@options.frequencies_option
@click.option(
    "--bias",
    "biases",
    multiple=True,
    metavar="GHZ=K",
    help="A calibration error to plant, such as 23.84=1.5. May be repeated.",
)
@seed_option
def command(
    soundings: tuple[Path, ...],
    out: Path,
    channels: Channels | None,
    biases: tuple[str, ...],
    seed: int,
) -> None:
    """Write the RPG files of a radiometer under one station's SOUNDINGS, to try `fine-tune` on.

    Without SOUNDINGS, compute the made-up day that `edged demo` and `edged simulate` play.
    """
    if soundings:
        channels = channels or HATPRO_GHZ
        bias_k = _bias_k(biases, channels)
        ascents = read_ascents(soundings, options.warn)
        if len(np.unique(ascents.station)) > 1 or np.isnan(ascents.time_s).any():
            raise ConfigError("give the dated soundings of one station")
        out.mkdir(parents=True, exist_ok=True)
        for name, data in station_files(
            ascents[np.argsort(ascents.time_s)], channels, bias_k, seed
        ):
            (out / name).write_bytes(data)
    elif channels or biases:
        raise ConfigError("--frequencies and --bias need SOUNDINGS; the demo's day is fixed")
    else:
        with out.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **demo_day())
    click.echo(f"Wrote {out}")


def _bias_k(biases: tuple[str, ...], channels: Channels) -> Floats:
    bias_k = np.zeros(len(channels))
    for text in biases:
        try:
            frequency_ghz, kelvin = map(float, text.split("="))
        except ValueError:
            raise ConfigError(f"--bias {text}: write GHZ=K, such as 23.84=1.5") from None
        (index,) = match_channels(np.array(channels), np.array([frequency_ghz]))
        if index < 0:
            raise ConfigError(f"--bias {text}: the channels are {listed(channels)} GHz")
        bias_k[index] = kelvin
    return bias_k
