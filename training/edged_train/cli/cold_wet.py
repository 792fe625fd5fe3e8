"""`edged-train cold-wet`"""

import math
from datetime import UTC, datetime
from pathlib import Path

import click

from edged.cli.options import site_option
from edged.errors import ConfigError
from edged.science.site import Site
from edged_train.cli import options
from edged_train.cli.options import say, say_written

_DATE = click.DateTime(["%Y-%m-%d"])


def _seconds(day: datetime | None, default_s: float) -> float:
    return day.replace(tzinfo=UTC).timestamp() if day else default_s


def _chosen_station(names: list[str], wanted: str | None) -> str:
    found = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if len(found) != 1:
        listed = ", ".join(map(repr, names[:20]))
        raise ConfigError(f"say which station to forecast for with --station: one of {listed}")
    return found[0]


@click.command()
@options.tables_argument
@options.out_option
@site_option
@click.option("--station", help="The one to forecast for. The others are tried as predictors.")
@click.option(
    "--predictor",
    "indices",
    multiple=True,
    metavar="HEADING",
    help="Another column to try, such as a circulation index. May be repeated.",
)
@click.option(
    "--day-ends",
    type=click.IntRange(0, 23),
    metavar="UTC_HOUR",
    help="When the tables' days end: 12 in mainland China. [default: midnight by the sun]",
)
@options.column_option
@click.option("--since", type=_DATE, help="Leave out the days before this.")
@click.option("--until", type=_DATE, help="Leave out the days after this.")
@options.test_from_option
@options.notes_option
@options.seed_option
def command(
    tables: tuple[Path, ...],
    out: Path,
    site: Site | None,
    station: str | None,
    indices: tuple[str, ...],
    day_ends: int | None,
    headings: dict[str, str],
    since: datetime | None,
    until: datetime | None,
    test_from_s: float | None,
    notes: str,
    seed: int,
) -> None:
    """Train, score and export the cold-wet outlook for the station at --site.

    TABLES are daily records of eight winters or more, as CSV, parquet or GHCN-Daily's .dly: date,
    temperature_c (the day's mean) and rain_mm. Optional: station.
    """
    if site is None:
        raise click.UsageError("give the station's position with --site LAT,LON,ALT")
    from edged_train.cold_wet.days import winters_of
    from edged_train.tables import Column, columns, read_table

    extra = [Column(columns.plain(heading)) for heading in indices]
    table = read_table(
        tables, [columns.TEMPERATURE, columns.RAIN, *extra], headings=headings, dates=True
    )
    names = sorted(set(table.dropna(subset="temperature_c")["station"]))
    table = table[table["time_s"].between(_seconds(since, -math.inf), _seconds(until, math.inf))]
    station = _chosen_station(names, station)
    winters = winters_of(table, station, site, test_from_s, [each.name for each in extra])

    from edged_train.cold_wet.train import TITLES, score_table, train

    day_ends = round(-site.longitude / 15) % 24 if day_ends is None else day_ends
    findings = train(
        winters,
        site,
        day_ends,
        out,
        seed,
        notes,
        lambda step: say(f"Fitting {step}"),
    )
    for name, found in findings.items():
        click.echo(f"\n{TITLES[name]}\n{score_table(found)}")
    say_written(out)
