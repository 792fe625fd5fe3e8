"""`edged-train temperature-forecast`."""

from pathlib import Path
from zoneinfo import ZoneInfo

import click

from edged.cli.options import site_option, timezone_option
from edged.science.site import Site
from edged_train.cli import options
from edged_train.cli.options import say, say_written


@click.command()
@options.tables_argument
@options.out_option
@site_option
@options.stations_option
@timezone_option
@options.column_option
@options.test_from_option
@click.option(
    "--also-score",
    type=options.A_FILE,
    help="Another table, to repeat the study and try the model on. No weights come from it.",
)
@click.option(
    "--updates",
    default=700,
    show_default=True,
    type=click.IntRange(20, 100_000),
    help="The most steps of the optimiser for each improved network.",
)
@options.notes_option
@options.seed_option
def command(
    tables: tuple[Path, ...],
    out: Path,
    site: Site | None,
    listing: Path | None,
    timezone: ZoneInfo | None,
    headings: dict[str, str],
    test_from_s: float | None,
    also_score: Path | None,
    updates: int,
    notes: str,
    seed: int,
) -> None:
    """Train, score and export the 24-hour temperature forecast.

    TABLES hold 60 days or more of the columns valid_utc, run_utc, temperature_2m_c (the NWP's) and
    observed_c. More NWP fields help, such as relative_humidity_2m_percent and wind_speed_10m_m_s.
    Forecasts and observations may be in separate files.
    """
    from edged_train.report import command_line
    from edged_train.temperature.card import export
    from edged_train.temperature.stations import read_forecasts
    from edged_train.temperature.study import study

    stations = read_forecasts(tables, site, listing, timezone, headings)
    others = also_score and read_forecasts([also_score], site, listing, timezone, headings)
    own = study(stations, test_from_s, seed, updates, say)
    other = study(others, None, seed, updates, say) if others else None
    click.echo(export(own, other, out, command_line(), notes))
    say_written(out)
