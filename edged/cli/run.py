"""`edged run`."""

import faulthandler
import signal

import click

from edged.cli.options import config_option
from edged.config import Config
from edged.daemon.daemon import Daemon
from edged.heap import share_one_arena
from edged.logs import log_to_stderr


@click.command()
@config_option
def command(config: Config) -> None:
    """Run the daemon, until SIGTERM or Ctrl-C."""
    config.mqtt.require_files()
    log_to_stderr()
    faulthandler.enable()  # the watchdog's SIGABRT then shows where each thread was stuck
    share_one_arena()
    daemon = Daemon(config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop())
    daemon.run()
