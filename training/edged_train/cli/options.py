"""Options of the commands that train from a user's own table."""

from pathlib import Path

import click


def _headings(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write NAME=HEADING, such as rain_mm=RR1")
    return dict(pair.split("=", 1) for pair in pairs)


tables_argument = click.argument(
    "tables", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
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
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Markdown to end the model card with, such as the data's credits and limits.",
)
