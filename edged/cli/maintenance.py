"""`edged maintenance`."""

import click

from edged.cli.options import config_option
from edged.config import Config
from edged.daemon.clock import station_clock
from edged.errors import EdgedError
from edged.maintenance import Work, read_work, write_work
from edged.messages.encoding import iso_time


@click.group()
def command() -> None:
    """Mark work on the radiometer, so that what it sees meanwhile is not taken for sky."""


@command.command()
@config_option
@click.option(
    "--kind",
    type=click.Choice(["calibration", "wash", "other"], case_sensitive=False),
    default="other",
    help="The status shows how long ago each kind was last done.",
)
def start(config: Config, kind: str) -> None:
    """From now until `stop`, products have no values and the flag `maintenance`."""
    work = read_work(config.station.data_dir)
    if work and work[-1]["stop_s"] is None:
        raise EdgedError(f"maintenance has been marked since {iso_time(work[-1]['start_s'])}")
    now_s = station_clock(config).now_s()
    write_work(config.station.data_dir, [*work, Work(kind=kind, start_s=now_s, stop_s=None)])
    click.echo(f"Maintenance started at {iso_time(now_s)}. End it with `edged maintenance stop`.")


@command.command()
@config_option
def stop(config: Config) -> None:
    """The radiometer sees the sky again."""
    work = read_work(config.station.data_dir)
    if not work or work[-1]["stop_s"] is not None:
        raise EdgedError("no maintenance is marked")
    work[-1]["stop_s"] = now_s = station_clock(config).now_s()
    write_work(config.station.data_dir, work)
    click.echo(f"Maintenance ended at {iso_time(now_s)}.")
