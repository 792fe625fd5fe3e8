"""`edged reprocess`."""

import logging
from math import inf

import click

from edged.cli.options import config_option, from_option, to_option
from edged.cli.progress import Progress
from edged.config import Config
from edged.daemon.lock import is_running
from edged.daemon.reprocessing import Reprocessing
from edged.errors import ConfigError, EdgedError
from edged.logs import log_to_stderr

log = logging.getLogger(__name__)


@click.command()
@config_option
@from_option
@to_option
def command(config: Config, start_s: float, end_s: float) -> None:
    """Work a past period again with today's models and settings, and revise what changes.

    It reads the instruments' files, and the archive for what they lack. The daemon may be running.
    """
    if start_s == -inf:
        raise ConfigError("give --from TIME, such as 2027-01-03 or 2027-01-03T06:00 (UTC)")
    if start_s >= end_s:
        raise ConfigError("--to must be later than --from")
    log_to_stderr()
    work = Reprocessing(config, Progress().show)
    work.run(start_s, end_s)
    for line in work.summary.lines():
        log.info("%s", line)
    if not work.summary.made:
        raise EdgedError("neither the instruments' files nor the archive have data for that period")
    is_waiting = work.changed and not is_running(config.station.data_dir)
    click.echo(
        f"{work.changed:,} of {work.summary.made.total():,} products are new or revised."
        + " They are sent when the daemon starts." * bool(is_waiting)
    )
