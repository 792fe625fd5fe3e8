"""`edged quicklook`"""

from importlib.util import find_spec
from pathlib import Path

import click

from edged.errors import ConfigError, EdgedError

FORMATS = ("png", "pdf", "svg")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    help="A .png, .pdf or .svg file, or a folder. Default: FILE's name with .png, here.",
)
def command(file: Path, out: Path | None) -> None:
    """Draw the day in an archive FILE, and print the picture's path."""
    if out is None or out.is_dir() or not out.suffix:
        out = (out or Path()) / file.with_suffix(".png").name
    if (image_format := out.suffix[1:].lower()) not in FORMATS:
        raise ConfigError(f"{out}: its name must end in .png, .pdf or .svg")
    if find_spec("matplotlib") is None:
        raise EdgedError("quicklooks need matplotlib: `pip install matplotlib` beside edged")
    from edged.archive.folder import read_day
    from edged.atomic import replacing
    from edged.reports.quicklook import draw_day

    day = read_day(file)
    with replacing(out) as picture:
        draw_day(day, picture, image_format)
    click.echo(out)
