"""`edged network`."""

import faulthandler
import signal
from pathlib import Path

import click

from edged.config import load_toml
from edged.heap import share_one_arena
from edged.logs import log_to_stderr
from edged.network.config import NetworkConfig
from edged.network.network import Network


@click.command()
@click.option(
    "-c",
    "--config",
    "path",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="The network's file.",
)
def command(path: Path) -> None:
    """Follow many stations on a broker, until SIGTERM or Ctrl-C.

    It serves one page and /metrics for all of them, and writes each one's daily netCDF files.
    The file needs data_dir under [network], and host under [mqtt].
    """
    config = load_toml(path, NetworkConfig)
    config.mqtt.require_files()
    log_to_stderr()
    faulthandler.enable()
    share_one_arena()
    network = Network(config)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: network.stop())
    network.run()
