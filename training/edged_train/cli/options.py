"""Options that the commands share."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from edged.cli.options import optional_config_option, site_option, timezone_option
from edged.logs import log_to_stderr
from edged_train.profile.options import EXISTING, version_option

A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _headings(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write NAME=HEADING, such as rain_mm=RR1")
    return dict(pair.split("=", 1) for pair in pairs)


class Day(click.DateTime):
    """Given as its 00:00 UTC, in Unix time."""

    def __init__(self) -> None:
        super().__init__(["%Y-%m-%d"])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        day: datetime = super().convert(value, param, ctx)
        return day.replace(tzinfo=UTC).timestamp()


def _text(_context: click.Context, _option: click.Parameter, path: Path | None) -> str:
    return path.read_text("utf-8-sig", "replace") if path else ""


def say(text: str) -> None:
    click.echo(text, err=True)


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
    type=Day(),
    help="The first day of the test period.  [default: the last quarter of the data]",
)


def trainer(train: Callable[..., str]) -> click.Command:
    """The command for `train(job, sources, **its own options)`, which returns the model's card."""

    @click.command()
    @click.argument("paths", metavar="DATA...", nargs=-1, type=EXISTING)
    @out_option
    @optional_config_option
    @site_option
    @stations_option
    @timezone_option
    @column_option
    @version_option
    @click.option("--papers", is_flag=True, help="Also fit the published method's models.")
    @notes_option
    @seed_option
    @wraps(train)
    def command(
        out: Path, model_version: str, papers: bool, seed: int, notes: str, **given: Any
    ) -> None:
        from edged.archive.folder import FOLDER
        from edged_train.card import Job  # torch is slow to import
        from edged_train.sources import Sources, site_of_archive

        log_to_stderr(False)
        paths, site, config = given.pop("paths"), given.pop("site"), given.pop("config")
        if site and config:
            raise click.UsageError("give either --site or -c station.toml")
        if not (paths or given.get("soundings")):
            if not config:
                raise click.UsageError("give the DATA to learn from, or -c for a station's archive")
            paths = [config.station.data_dir / FOLDER]
        site = config.station.site if config else site or site_of_archive(paths)
        listing, timezone, headings = map(given.pop, ("listing", "timezone", "headings"))
        sources = Sources(paths, site, listing, timezone, headings, config)
        click.echo(train(Job(out, model_version, papers, seed, notes, say), sources, **given))
        say(f"Wrote {out}. Read its README.md, then: edged models install {out} -c station.toml")

    return command
