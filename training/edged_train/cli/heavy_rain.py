"""`edged-train heavy-rain`"""

from datetime import UTC, datetime
from itertools import zip_longest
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
@click.option(
    "--test-from",
    multiple=True,
    type=click.DateTime(["%Y-%m-%d"]),
    help="The first UTC day of the test period: once, or once a table. [default: the last quarter]",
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
    test_from: tuple[datetime, ...],
    notes: str,
    seed: int,
) -> None:
    """Train, score and export the heavy-rain model.

    TABLES are hourly records, as CSV or parquet: time, pressure_hpa (at the station),
    temperature_c, relative_humidity_percent or dew_point_c, and rain_mm (in the hour up to that
    time). Optional: wind_speed_m_s, wind_direction_deg, station, latitude, longitude, altitude_m.
    They need about 40 hours with over 20 mm, so pool nearby stations.
    """
    if len(test_from) not in (0, 1, len(tables)):
        raise click.UsageError("give --test-from once, or once for each table")
    from edged_train.heavy_rain import cases
    from edged_train.sites import with_positions
    from edged_train.tables import read_table

    groups = [(table,) for table in tables] if len(test_from) > 1 else [tables]
    found: list[cases.Station] = []
    for paths, day in zip_longest(groups, test_from):
        start_s = day.replace(tzinfo=UTC).timestamp() if day else None
        table = read_table(
            paths, cases.REQUIRED, cases.OPTIONAL, timezone=timezone, headings=headings
        )
        found += cases.stations_in(with_positions(table, site, listing), start_s)

    from edged_train.heavy_rain.card import score_table
    from edged_train.heavy_rain.train import train

    findings = train(found, out, seed, notes, lambda step: say(f"Fitting {step}"))
    for hour, each in findings.items():
        click.echo(f"\n{hour.replace('_', ' ').capitalize()}\n{score_table(each)}")
    say_written(out)
