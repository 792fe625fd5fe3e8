"""Options of the commands that place stations and split their records by time."""

from datetime import UTC, datetime
from pathlib import Path

import click

A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _midnight_s(
    _context: click.Context, _option: click.Parameter, day: datetime | None
) -> float | None:
    return None if day is None else day.replace(tzinfo=UTC).timestamp()


stations_option = click.option(
    "--stations",
    "listing",
    type=A_FILE,
    help="A table of station, latitude, longitude and altitude_m, in place of --site.",
)
test_from_option = click.option(
    "--test-from",
    "test_from_s",
    type=click.DateTime(["%Y-%m-%d"]),
    callback=_midnight_s,
    help="The first day of the test period.  [default: the last quarter of the data]",
)
