"""edged-train fine-tune"""

from pathlib import Path
from zoneinfo import ZoneInfo

import click
import numpy as np

from edged.cli.options import optional_config_option, site_option, timezone_option
from edged.config import Config
from edged.errors import ConfigError, EdgedError
from edged.models.library import Library
from edged.models.manifest import covers
from edged.replay.replay import read_steps
from edged.science.inputs import on_channels
from edged.science.site import Site
from edged_train.cli.options import out_option, seed_option
from edged_train.profile import options
from edged_train.profile.fine_tuning.pairs import around_launches
from edged_train.profile.fine_tuning.tuning import export, fine_tune
from edged_train.profile.learning.from_onnx import radiometer_models
from edged_train.profile.progress import track
from edged_train.profile.weather.ascents import Ascents, read_ascents
from edged_train.profile.writing.cards import score_table
from edged_train.report import command_line

_FURTHEST_DEG = 1.0


@click.command()
@options.soundings_argument
@click.option(
    "--archive",
    required=True,
    multiple=True,
    type=options.EXISTING,
    help="The instruments' files or folders, or edged's own archive. May be repeated.",
)
@site_option
@optional_config_option
@timezone_option
@options.models_option
@out_option
@click.option("--batches", default=1000, show_default=True, type=click.IntRange(10, 10**5))
@options.version_option
@seed_option
def command(
    soundings: tuple[Path, ...],
    archive: tuple[Path, ...],
    site: Site | None,
    config: Config | None,
    timezone: ZoneInfo | None,
    models: Path | None,
    out: Path,
    batches: int,
    model_version: str,
    seed: int,
) -> None:
    """Adapt the models to the measurements of the 30 minutes from each launch in SOUNDINGS.

    They are written only if they beat the starting ones on the latest launches. With -c, those
    are the models that the station runs.
    """
    if config and not site:
        site = config.station.site
    if site is None:
        raise ConfigError("give the station with --site LAT,LON,ALT or -c station.toml")
    ascents = _launches(read_ascents(soundings, options.warn), site)
    click.echo("Reading the archive", err=True)
    steps = around_launches(read_steps(archive, site, None, timezone, config), ascents)
    if config and not models:
        start = Library(site, config.station.data_dir).radiometer_models(steps.frequency_ghz)
    else:
        start = radiometer_models(models, tuple(steps.frequency_ghz))
    if not covers(start.profile.manifest, site):
        raise ConfigError("the starting model is not valid at this site; use `train` first")
    frequency_ghz = start.frequency_ghz
    steps = on_channels(steps, frequency_ghz)

    tuning = fine_tune(start, steps, ascents, site, batches, seed, track)
    bias = {
        f"{frequency:g}": {"measured less simulated (K)": float(median), "sd (K)": float(sd)}
        for frequency, median, sd in zip(
            frequency_ghz, tuning.bias.median_k, tuning.bias.sd_k, strict=True
        )
    }
    click.echo(f"Bias in {tuning.bias.launches} clear launches:\n\n{score_table(bias, 'GHz')}\n")
    click.echo(f"{tuning.account}\n\n{score_table(tuning.scores)}\n")
    if not tuning.is_better:
        raise EdgedError("the fine-tuned model does not beat the starting one; nothing is written")
    export(tuning, start, model_version, command_line(), out)
    click.echo(f"To use them: edged models install {out} -c station.toml")


def _launches(ascents: Ascents, site: Site) -> Ascents:
    """The dated ones from near the site, in time order."""
    east_deg = ((ascents.longitude - site.longitude + 180) % 360 - 180) * np.cos(
        np.radians(site.latitude)
    )
    far = np.hypot(ascents.latitude - site.latitude, east_deg) > _FURTHEST_DEG
    if unfit := np.count_nonzero(far | np.isnan(ascents.time_s)):
        options.warn(f"{unfit} ascents have no date, or were launched over 110 km from the site")
    ascents = ascents[~far & np.isfinite(ascents.time_s)]
    if not ascents:
        raise EdgedError("no ascent is left to pair with the archive")
    return ascents[np.argsort(ascents.time_s)]
