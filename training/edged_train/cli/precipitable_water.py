"""`edged-train precipitable-water`."""

from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from edged.cli.options import site_option, timezone_option
from edged.science.precipitable_water import BEVIS_A_K, BEVIS_B
from edged.science.site import Site
from edged_train.cli import options
from edged_train.cli.options import say, say_written


@click.command()
@click.argument("tables", nargs=-1, type=options.A_FILE)
@click.option(
    "--soundings",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file or folder of radiosonde ascents. May be repeated.",
)
@options.out_option
@site_option
@options.stations_option
@timezone_option
@options.column_option
@options.test_from_option
@click.option(
    "--also-score",
    type=options.A_FILE,
    help="Another table to try the model on, and the GNSS chain if it has ztd_mm and pressure_hpa.",
)
@click.option(
    "--restarts",
    default=20,
    show_default=True,
    type=click.IntRange(1, 1000),
    help="The N of the best-of-N warm start.",
)
@click.option(
    "--mean-temperature",
    nargs=2,
    type=float,
    default=(BEVIS_A_K, BEVIS_B),
    show_default=True,
    metavar="A B",
    help="For the GNSS chain: Tm = A + B Ts, in kelvin.",
)
@options.notes_option
@options.seed_option
def command(
    tables: tuple[Path, ...],
    soundings: tuple[Path, ...],
    out: Path,
    site: Site | None,
    listing: Path | None,
    timezone: ZoneInfo | None,
    headings: dict[str, str],
    test_from_s: float | None,
    also_score: Path | None,
    restarts: int,
    mean_temperature: tuple[float, float],
    notes: str,
    seed: int,
) -> None:
    """Train, score and export the estimate of precipitable water from the surface weather.

    It learns from --soundings, from TABLES with the columns time, pwv_mm, temperature_c and
    relative_humidity_percent, or from both.
    """
    from edged_train.report import command_line
    from edged_train.water import card, columns
    from edged_train.water.study import study

    if not (tables or soundings):
        raise click.UsageError("give one or more TABLES, or --soundings")
    if not 260 <= mean_temperature[0] + mean_temperature[1] * 288 <= 295:
        raise click.UsageError("--mean-temperature must give 260 to 295 K for a surface at 288 K")
    read = partial(
        columns.from_tables, site=site, listing=listing, zone=timezone, headings=headings
    )
    parts = [read(tables)] if tables else []
    parts += [columns.from_soundings(soundings, site, listing, say)] if soundings else []
    other = read([also_score]) if also_score else None
    found = study(columns.joined(parts), test_from_s, restarts, seed, say)
    click.echo(card.export(found, other, mean_temperature, out, command_line(), notes))
    say_written(out)
