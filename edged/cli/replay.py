"""`edged replay`."""

import gc
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from edged.cli.options import (
    from_option,
    optional_config_option,
    site_option,
    timezone_option,
    to_option,
)
from edged.cli.progress import Progress
from edged.errors import ConfigError, EdgedError
from edged.heap import keep_for_reuse
from edged.identity import Identity
from edged.logs import log_to_stderr
from edged.models.library import Library
from edged.pipeline.setup import Setup, require_known_channels, station_setup
from edged.replay.batch import Targets, replay_all
from edged.replay.parts import usable_cores
from edged.replay.recordings import Recordings
from edged.science.site import Site

if TYPE_CHECKING:
    from edged.config import Config

log = logging.getLogger(__name__)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@site_option
@optional_config_option
@timezone_option
@from_option
@to_option
@click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Try the model in this folder, or those in its subfolders.",
)
@click.option("--jsonl", is_flag=True, help="Print the MQTT payloads, one a line, in time order.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="For daily netCDF.")
@click.option(
    "--jobs", type=click.IntRange(1), help="Processes for a long record. Default: the cores."
)
@click.option("-v", "--verbose", is_flag=True, help="Also name the files that are passed over.")
def command(
    paths: tuple[Path, ...],
    site: Site | None,
    config: "Config | None",
    timezone: ZoneInfo | None,
    start_s: float,
    end_s: float,
    models: Path | None,
    jsonl: bool,
    out: Path | None,
    jobs: int | None,
    verbose: bool,
) -> None:
    """Turn files or folders of any supported format into products."""
    if site and not config:
        identity, setup = Identity("replay", site), Setup(site, Library(site, tried=models))
    elif config and not site:
        identity, setup = config.station.identity, station_setup(config, tried=models)
        require_known_channels(setup)
    else:
        raise click.UsageError("Give either --site LAT,LON,ALT or -c station.toml.")
    if start_s >= end_s:
        raise ConfigError("--to must be later than --from")
    log_to_stderr(verbose)
    keep_for_reuse()
    gc.set_threshold(50_000)  # little of its garbage is cyclic
    instruments = config.instruments if config else ()
    jobs = jobs or usable_cores()
    recordings = Recordings(paths, identity.site, instruments, timezone, Progress().show, jobs)
    targets = Targets(identity=identity, lines=sys.stdout.buffer if jsonl else None, folder=out)
    summary = replay_all(recordings, setup, targets, (start_s, end_s), jobs)
    sys.stdout.flush()

    files = ", ".join(f"{count:,} {fate}" for fate, count in summary.files.items())
    log.info("Files: %s", files or "none")
    for line in summary.lines():
        log.info("%s", line)
    if summary.files["unfit"] and not summary.made["temperature_profile"]:
        raise EdgedError("no profiles: the radiometer's channels do not fit the model")
    if not summary.made:
        hint = "; --verbose says why files are passed over" * (summary.files["passed over"] > 0)
        raise EdgedError(f"nothing in these files gives a product{'' if verbose else hint}")
    if summary.files["unreadable folder"]:
        raise EdgedError("a folder could not be read, so its files are missing from the results")
    if not (jsonl or out):
        log.info("Nothing was written: add --jsonl or --out DIR.")
