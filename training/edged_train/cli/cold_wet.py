"""`edged-train cold-wet`"""

import math
from functools import partial
from typing import TYPE_CHECKING

import click

from edged.errors import ConfigError
from edged_train.cli import options

if TYPE_CHECKING:
    from edged_train.card import Job
    from edged_train.sources import Sources


def _chosen_station(names: list[str], wanted: str | None) -> str:
    found = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if len(found) != 1:
        listed = ", ".join(map(repr, names[:20]))
        raise ConfigError(f"say which station to forecast for with --station: one of {listed}")
    return found[0]


@options.trainer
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
@click.option("--since", "since_s", type=options.Day(), help="Leave out the days before this.")
@click.option("--until", "until_s", type=options.Day(), help="Leave out the days after this.")
@options.test_from_option
def command(
    job: "Job",
    sources: "Sources",
    station: str | None,
    indices: tuple[str, ...],
    day_ends: int | None,
    since_s: float | None,
    until_s: float | None,
    test_from_s: float | None,
) -> str:
    """Train, score and export the cold-wet outlook for the station at --site.

    DATA are eight winters or more of a station's archive, of its instruments' files, or of daily
    tables (CSV, parquet or GHCN-Daily's .dly): date, temperature_c (the day's mean) and rain_mm.
    """
    from edged_train.cold_wet.days import daily_rows, day_end_utc_h, winters_of
    from edged_train.cold_wet.train import train
    from edged_train.sources import site_of
    from edged_train.tables import Column, columns

    extra = [Column(columns.plain(heading)) for heading in indices]
    required = [columns.TEMPERATURE, columns.RAIN, *extra]
    table = sources.read(required, [], partial(daily_rows, day_ends), dates=True)
    station = _chosen_station(sorted(set(table.dropna(subset="temperature_c")["station"])), station)
    site = site_of(table[table["station"] == station])
    first_s = -math.inf if since_s is None else since_s
    table = table[table["time_s"].between(first_s, math.inf if until_s is None else until_s)]
    winters = winters_of(table, station, site, test_from_s, [each.name for each in extra])
    return train(job, winters, site, day_end_utc_h(day_ends, site))
