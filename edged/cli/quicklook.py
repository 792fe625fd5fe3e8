"""`edged quicklook`"""

import re
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

import click

from edged.errors import ConfigError, EdgedError

FORMATS = ("png", "pdf", "svg")
_LEAST_TOP_M, _MOST_TOP_KM = 100, 20


def _top_m(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?(m|km)?", text.strip().lower()):
        number = float(found[1])
        in_km = found[2] == "km" or (not found[2] and number <= _MOST_TOP_KM)
        if _LEAST_TOP_M <= (top_m := number * (1000 if in_km else 1)) <= 1000 * _MOST_TOP_KM:
            return top_m
    raise click.BadParameter("give a height from 100 m to 20 km, such as 1500 or 1.5km")


def _hour(option: str, text: str, day_s: float) -> float:
    """A time of the day, or a whole ISO 8601 time, in hours from the day's start."""
    text = text.strip().upper()
    if found := re.fullmatch(r"(\d\d?)(?::?([0-5]\d)(?::\d\d)?)? ?(Z|UTC)?", text):
        return int(found[1]) + int(found[2] or 0) / 60
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ConfigError(f"{option}: write {text!r} as 06:30 or 2027-01-03T06:30 (UTC)") from None
    is_whole_day = option == "--to" and len(text) <= len("2027-01-03")
    return (
        moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - day_s
    ) / 3600 + 24 * is_whole_day


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path),
    help="A .png, .pdf or .svg file, or a folder. Default: FILE's name with .png, here.",
)
@click.option("--from", "start", metavar="TIME", default="00:00", help="In UTC, such as 06:30.")
@click.option("--to", "end", metavar="TIME", default="24:00", help="In UTC, such as 12:00.")
@click.option("--top", "top_m", metavar="HEIGHT", callback=_top_m, help="Such as 1500m or 2km.")
def command(file: Path, out: Path | None, start: str, end: str, top_m: float | None) -> None:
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
    hours = max(_hour("--from", start, day.start_s), 0), min(_hour("--to", end, day.start_s), 24)
    if hours[1] - hours[0] < 0.1:
        raise ConfigError("--from and --to must enclose at least six minutes of the file's day")
    with replacing(out) as picture:
        draw_day(day, picture, image_format, hours, top_m)
    click.echo(out)
