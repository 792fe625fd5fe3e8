"""`edged maintenance`."""

from math import inf

import click

from edged.cli.options import config_option, moment_s
from edged.config import Config
from edged.daemon.clock import station_clock
from edged.errors import ConfigError, EdgedError
from edged.maintenance import Work, read_work, write_work
from edged.messages.encoding import iso_time

_at_option = click.option(
    "--at", "at_s", metavar="TIME", callback=moment_s, help="A past time, in UTC. Default: now."
)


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
@_at_option
def start(config: Config, kind: str, at_s: float) -> None:
    """From now until `stop`, products have no values and the flag `maintenance`."""
    work = read_work(config.station.data_dir)
    if work and work[-1]["stop_s"] is None:
        raise EdgedError(f"maintenance has been marked since {iso_time(work[-1]['start_s'])}")
    start_s = _not_in_future(config, at_s)
    write_work(config.station.data_dir, [*work, Work(kind=kind, start_s=start_s, stop_s=None)])
    click.echo(f"Maintenance started at {iso_time(start_s)}. End it with `edged maintenance stop`.")


@command.command()
@config_option
@_at_option
def stop(config: Config, at_s: float) -> None:
    """The radiometer sees the sky again."""
    work = read_work(config.station.data_dir)
    if not work or work[-1]["stop_s"] is not None:
        raise EdgedError("no maintenance is marked")
    start_s, stop_s = work[-1]["start_s"], _not_in_future(config, at_s)
    if at_s > -inf and stop_s <= start_s:
        raise ConfigError(f"--at must be after the start, {iso_time(start_s)}")
    work[-1]["stop_s"] = stop_s
    write_work(config.station.data_dir, sorted(work, key=lambda each: each["start_s"]))
    click.echo(f"Maintenance ended at {iso_time(stop_s)}.")
    click.echo(
        f"If you marked it afterwards, run: edged reprocess -c FILE --from {iso_time(start_s)}"
    )


def _not_in_future(config: Config, at_s: float) -> float:
    now_s = station_clock(config).now_s()
    if at_s > now_s:
        raise ConfigError(f"--at is in the future; it is {iso_time(now_s)} now")
    return now_s if at_s == -inf else at_s
