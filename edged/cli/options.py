"""Options that several commands share."""

from datetime import UTC, date, datetime
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

if TYPE_CHECKING:
    from edged.config import Config
    from edged.science.site import Site


def _config(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> "Config | None":
    if path is None:
        return None
    from edged.config import load_config

    return load_config(path)


def _site(_context: click.Context, _option: click.Parameter, text: str | None) -> "Site | None":
    if text is None:
        return None
    from edged.science.site import Site

    try:
        latitude, longitude, altitude_m = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give three numbers, such as 46.813,6.943,491") from None
    if not (abs(latitude) <= 90 and abs(longitude) <= 180 and -500 <= altitude_m <= 9000):
        raise click.BadParameter("the limits are ±90 degrees, ±180 degrees and -500 to 9000 m")
    return Site(latitude, longitude, altitude_m)


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> ZoneInfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(
            f"{name!r} is no time zone; write one like Asia/Shanghai"
        ) from None


def moment_s(_context: click.Context, option: click.Parameter, text: str | None) -> float:
    """A date alone stands for the whole of its day."""
    is_end = option.name == "end_s"
    if text is None:
        return inf if is_end else -inf
    text = text.strip().upper()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            f"write {text!r} year first, as 2027-01-03 or 2027-01-03T06:00 (UTC)"
        ) from None
    is_date = len(text) <= len(date.min.isoformat())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + 86_400 * (is_date and is_end)


_CONFIG = {"type": click.Path(path_type=Path), "callback": _config, "help": "The station's file."}
config_option = click.option("-c", "--config", required=True, **_CONFIG)  # type: ignore[arg-type]
optional_config_option = click.option("-c", "--config", **_CONFIG)  # type: ignore[arg-type]
site_option = click.option(
    "--site", metavar="LAT,LON,ALT", callback=_site, help="Degrees north, degrees east, metres."
)
timezone_option = click.option(
    "--timezone", metavar="ZONE", callback=_zone, help="For files that stamp local time."
)
from_option = click.option(
    "--from",
    "start_s",
    metavar="TIME",
    callback=moment_s,
    help="A date or a time, in UTC. Default: the oldest.",
)
to_option = click.option(
    "--to",
    "end_s",
    metavar="TIME",
    callback=moment_s,
    help="A date counts whole. Default: the newest.",
)
