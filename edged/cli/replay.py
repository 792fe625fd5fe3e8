"""`edged replay`."""

import logging
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import click

from edged.cli.options import optional_config_option, site_option, timezone_option
from edged.errors import EdgedError
from edged.identity import Identity
from edged.logs import log_to_stderr
from edged.models.library import Library
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.setup import Setup, require_known_channels, station_setup
from edged.replay.recordings import Recordings
from edged.replay.replay import DailyFiles, InTimeOrder, replay
from edged.science.flags import Flag, words
from edged.science.site import Site

if TYPE_CHECKING:
    from edged.config import Config

log = logging.getLogger(__name__)

_PROGRESS_EVERY_S = 2.0


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@site_option
@optional_config_option
@timezone_option
@click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Try the model in this folder, or those in its subfolders.",
)
@click.option("--jsonl", is_flag=True, help="Print the MQTT payloads, one a line, in time order.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="For daily netCDF.")
@click.option("-v", "--verbose", is_flag=True, help="Also name the files that are passed over.")
def command(
    paths: tuple[Path, ...],
    site: Site | None,
    config: "Config | None",
    timezone: ZoneInfo | None,
    models: Path | None,
    jsonl: bool,
    out: Path | None,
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
    log_to_stderr(verbose)
    instruments = config.instruments if config else ()
    recordings = Recordings(paths, identity.site, instruments, timezone, _Progress().show)
    pipeline = Pipeline(setup, recordings.feeds, complete=True)

    ordered = InTimeOrder(identity.id) if jsonl else None
    daily = DailyFiles(out, identity) if out else None
    made: Counter[str] = Counter()
    usable: Counter[str] = Counter()
    reasons: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for output, settled_s in replay(recordings, pipeline):
        if ordered:
            sys.stdout.buffer.writelines(
                line + b"\n" for line in ordered.release(output, settled_s)
            )
        if daily:
            daily.write(output, settled_s)
        for name, results in output.results:
            made[name] += len(results.time_s)
            usable[name] += int(results.usable.sum())
            for bits in results.flags[~results.usable].tolist():
                reasons[name].update(words(Flag, bits))
    sys.stdout.flush()

    files = ", ".join(f"{count:,} {fate}" for fate, count in recordings.counts.items())
    log.info("Files: %s", files or "none")
    for name, count in sorted(made.items()):
        flags = ", ".join(f"{flag} {times:,}" for flag, times in reasons[name].most_common(3))
        others = f"; the others: {flags}" if flags else ""
        log.info("%s: %s, of which %s usable%s", name, f"{count:,}", f"{usable[name]:,}", others)
    if recordings.counts["unfit"] and not made["humidity_profile"]:
        raise EdgedError("no profiles: the radiometer's channels do not fit the model")
    if not made:
        hint = "; --verbose says why files are passed over" * (recordings.counts["passed over"] > 0)
        raise EdgedError(f"nothing in these files gives a product{'' if verbose else hint}")
    if not (jsonl or out):
        log.info("Nothing was written: add --jsonl or --out DIR.")


class _Progress:
    """A line every few seconds, so that short work shows none."""

    def __init__(self) -> None:
        self._shown_at = time.monotonic()

    def show(self, text: str) -> None:
        if time.monotonic() - self._shown_at >= _PROGRESS_EVERY_S:
            self._shown_at = time.monotonic()
            click.echo(text, err=True)
