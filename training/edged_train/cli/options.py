"""Options of the commands that train from a user's own table."""

from datetime import UTC, datetime
from pathlib import Path

import click

A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _headings(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write NAME=HEADING, such as rain_mm=RR1")
    return dict(pair.split("=", 1) for pair in pairs)


def _midnight_s(
    _context: click.Context, _option: click.Parameter, day: datetime | None
) -> float | None:
    return None if day is None else day.replace(tzinfo=UTC).timestamp()


def _text(_context: click.Context, _option: click.Parameter, path: Path | None) -> str:
    return path.read_text("utf-8-sig", "replace") if path else ""


def say(text: str) -> None:
    click.echo(text, err=True)


def say_written(out: Path) -> None:
    say(f"Wrote {out}. Read its README.md, then: edged models install {out} -c station.toml")


tables_argument = click.argument("tables", nargs=-1, required=True, type=A_FILE)
column_option = click.option(
    "--column",
    "headings",
    multiple=True,
    metavar="NAME=HEADING",
    callback=_headings,
    help="Your own heading for a column. May be repeated.",
)
out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The model folder to write.",
)
seed_option = click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**31))
notes_option = click.option(
    "--notes",
    type=A_FILE,
    callback=_text,
    help="Markdown to end the model card with, such as the data's credits and limits.",
)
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
