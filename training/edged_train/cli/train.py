"""edged-train train"""

import re
from pathlib import Path

import click
import numpy as np

from edged.cli.options import site_option
from edged.errors import ConfigError
from edged.science.site import Site
from edged_train.cli.options import out_option, seed_option
from edged_train.profile import options
from edged_train.profile.learning.networks import WIDTH
from edged_train.profile.progress import track
from edged_train.profile.recipe import Recipe, train, train_on_all
from edged_train.profile.simulation.absorption import HATPRO_GHZ, Channels
from edged_train.profile.weather.ascents import Ascents, read_ascents
from edged_train.profile.writing.cards import score_table
from edged_train.report import command_line

_ONE_PLACE_DEG = 3.0
_A_YEAR_OF_ASCENTS = 700


def _suffix(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]{0,40}", text):
        raise click.BadParameter("use up to 40 lower-case letters, digits and hyphens")
    return text


@click.command()
@options.soundings_argument
@out_option
@site_option
@click.option("--worldwide", is_flag=True, help="For any site up to 3,000 m, instead of one.")
@options.frequencies_option
@click.option(
    "--noise",
    "noise_k",
    default=0.0,
    type=click.FloatRange(0, 5),
    metavar="K",
    help="The noise of one sample, if the radiometer takes only one or two in 90 s.",
)
@options.hold_out_option
@click.option(
    "--then-all",
    is_flag=True,
    help="After scoring on --hold-out, train further on all SOUNDINGS and export that.",
)
@click.option(
    "--batches",
    type=click.IntRange(10, 10**6),
    help="Of 256 cases.  [default: 4 an ascent, from 1,000 to 12,000]",
)
@click.option(
    "--width",
    default=WIDTH,
    show_default=True,
    type=click.IntRange(16, 1024),
    help="Of the profile model's dense layers.",
)
@click.option(
    "--suffix",
    default="",
    callback=_suffix,
    help="Ends the models' names, so that those of several radiometers can share a folder.",
)
@options.version_option
@seed_option
def command(
    soundings: tuple[Path, ...],
    out: Path,
    site: Site | None,
    worldwide: bool,
    channels: Channels | None,
    noise_k: float,
    hold_out: tuple[Path, ...],
    then_all: bool,
    batches: int | None,
    width: int,
    suffix: str,
    model_version: str,
    seed: int,
) -> None:
    """Train the radiometer's two models from SOUNDINGS, which are files or folders.

    The models are for the radiometer at --site, or else for where the sondes were launched.
    """
    if site and worldwide:
        raise ConfigError("give --site or --worldwide, not both")
    out.mkdir(parents=True, exist_ok=True)  # fail now, not after the training
    ascents = read_ascents(soundings, options.warn)
    recipe = Recipe(
        ascents=ascents,
        held_out=read_ascents(hold_out, options.warn) if hold_out else None,
        site=None if worldwide else site or _launch_site(ascents),
        channels=channels or HATPRO_GHZ,
        # Longer training learns a short record by heart.
        batches=batches or int(np.clip(4 * len(ascents), 1000, 12_000)),
        seed=seed,
        noise_k=noise_k,
        width=width,
        suffix=suffix,
    )
    run = train_on_all if then_all else train
    for model in run(recipe, model_version, command_line(), out, track):
        click.echo(f"\n{model.folder}, on simulated measurements:")
        for name, rows in model.manifest["scores"].items():
            click.echo(f"\n{score_table(rows, name)}")
    if len(ascents) < _A_YEAR_OF_ASCENTS:
        options.warn(
            f"{len(ascents)} ascents are few. With under {_A_YEAR_OF_ASCENTS}, or without all "
            "seasons, the shipped models are likely to be better; add neighbouring stations"
        )
    click.echo(f"\nTo use them: edged models install {out} -c station.toml")


def _launch_site(ascents: Ascents) -> Site:
    places = np.c_[ascents.latitude, ascents.longitude, ascents.altitude_m]
    places = places[np.isfinite(places).all(axis=1)]
    if not len(places) or np.ptp(places[:, :2], axis=0).max() > _ONE_PLACE_DEG:
        raise ConfigError(
            "the soundings do not name one place; give the radiometer's with --site LAT,LON,ALT"
        )
    return Site(*np.median(places, axis=0).tolist())
