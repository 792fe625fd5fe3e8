"""`edged simulate`: the simulated instruments alone."""

import os
import select
import signal
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from edged.atomic import replacing
from edged.cli.options import site_option, timezone_option
from edged.errors import ConfigError
from edged.messages.encoding import iso_time
from edged.science.site import Site
from edged_drivers.blocks import Block
from edged_drivers.driver import Origin, Settings
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.registry import all_formats
from edged_drivers.simulation.catalogue import TWINS
from edged_drivers.simulation.faults import FAULTS
from edged_drivers.simulation.instruments import Spec
from edged_drivers.simulation.station import Plan, SimulatedStation, seconds
from edged_drivers.simulation.weather import DAY_S, Recording, Scenario, Weather
from edged_drivers.transports.files import decode_file

MAX_SPEED = 3600
MAX_HISTORY_S = 400 * DAY_S
_USUAL = {"radiometer": "rpg", "radar": "yccr", "surface": "wxt"}
_EPILOG = "\n".join(
    [
        "\b\nDrivers, with their links (the first is the default) and variants:",
        *(f"  {name:16}{' '.join(twin.links + twin.variants)}" for name, twin in TWINS.items()),
        "\n\b\nFaults:",
        *(f"  {name:10}{text}" for name, text in FAULTS.items()),
    ]
)


@click.command(epilog=_EPILOG)
@click.argument("instruments", nargs=-1, metavar="[[NAME=]DRIVER[:LINK][:VARIANT]]...")
@click.option("--dir", "folder", type=click.Path(path_type=Path), help="Default: a new one.")
@click.option("--speed", type=float, default=1, help=f"Times real time, up to {MAX_SPEED}.")
@click.option("--start", metavar="TIME", help="Such as 2026-07-15T00:30, in UTC. Default: now.")
@click.option("--history", metavar="LENGTH", help="Already in the files. Default: 1h.")
@click.option("--duration", metavar="LENGTH", help="In simulated time, such as 90m or 2h.")
@click.option("--fault", "faults", multiple=True, metavar="[NAME:]FAULT[@AFTER][+LASTING]")
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the noise.")
@click.option(
    "--from",
    "recorded",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Play recorded files, or a folder of them, instead of the synthetic day.",
)
@site_option
@timezone_option
@click.option("--mqtt", metavar="HOST[:PORT]", default="127.0.0.1", help="For the configuration.")
def command(
    instruments: tuple[str, ...],
    folder: Path | None,
    speed: float,
    start: str | None,
    history: str | None,
    duration: str | None,
    faults: tuple[str, ...],
    seed: int,
    recorded: tuple[Path, ...],
    site: Site | None,
    timezone: ZoneInfo | None,
    mqtt: str,
) -> None:
    """Run simulated instruments, and print the configuration that connects to them.

    The default is `rpg yccr wxt`, on a summer day with a shower near 03:00 UTC. While it runs, type
    a fault such as `wxt:unplug` to start it, and `wxt:ok` to end it.
    """
    if recorded and site is None:
        raise ConfigError("give --site LAT,LON,ALT: where the files were recorded")
    weather = _recording(recorded, timezone, site) if recorded and site else Scenario(seed)
    broker = _broker(mqtt)
    try:
        plan = Plan(instruments=_specs(instruments, weather), weather=weather)
        plan = _timed(plan, speed, start, history, duration)
        for fault in faults:
            plan.faults(fault, 0)
    except DriverError as error:
        raise ConfigError(str(error)) from None
    if site:
        plan = replace(plan, site=(site.latitude, site.longitude, site.altitude_m))
    _run(plan, _new_folder(folder, plan), faults, broker)


def _specs(instruments: tuple[str, ...], weather: Weather) -> list[Spec]:
    usual = [name for kind, name in _USUAL.items() if weather.records(kind, 0, 0) is not None]
    return [Spec.parse(text) for text in instruments or usual or ["suominet"]]


def _timed(
    plan: Plan, speed: float, start: str | None, history: str | None, duration: str | None
) -> Plan:
    if not 0 < speed <= MAX_SPEED:
        raise ConfigError(f"--speed must be above 0 and at most {MAX_SPEED}")
    if (history_s := seconds(history or "1h")) > MAX_HISTORY_S:
        raise ConfigError(f"--history is limited to {MAX_HISTORY_S // DAY_S} days")
    start_s, end_s = None if start is None else _moment_s(start), inf
    if isinstance(recording := plan.weather, Recording):
        if start_s is None:
            start_s = min(recording.start_s - 1 + (history_s if history else 0), recording.end_s)
        elif not recording.start_s - DAY_S <= start_s <= recording.end_s:
            raise ConfigError("--start is outside the recording; `edged inspect` shows its times")
        end_s = recording.end_s
    if duration:
        end_s = min(end_s, (start_s or time.time()) + seconds(duration))
    return replace(plan, speed=speed, start_s=start_s, history_s=history_s, end_s=end_s)


def _moment_s(text: str) -> float:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        if 2004 <= moment.year <= 2060:  # what the stamps of every format can hold
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    raise ConfigError(f"--start: {text!r} is no time from 2004 to 2060, such as 2026-07-15T00:30")


def _broker(text: str) -> dict[str, str | int]:
    host, _, port = text.rpartition(":") if ":" in text else (text, "", "1883")
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise ConfigError(f"--mqtt: {text!r} is not HOST or HOST:PORT")
    return {"host": host.strip("[]"), "port": int(port)}


def _recording(paths: tuple[Path, ...], timezone: ZoneInfo | None, site: Site) -> Recording:
    position_deg = site.latitude, site.longitude
    blocks: list[Block] = []
    for path in sorted(file for root in paths for file in (root, *root.rglob("*"))):
        if path.is_file():
            origin = Origin(path.name, Settings(timezone=timezone), position_deg, site.altitude_m)
            try:
                blocks += decode_file(path, all_formats(), origin)[1]
            except PassedOver:
                pass
            except DriverError as error:
                click.echo(f"{path} is left out: {error}", err=True)
    return Recording(blocks)


def _new_folder(folder: Path | None, plan: Plan) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="edged-simulate-"))
    for name in ("station.toml", ".state", *(spec.name for spec in plan.instruments)):
        if os.path.lexists(folder / name):
            raise ConfigError(f"{folder / name} is already there: remove it, or give another --dir")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _run(plan: Plan, folder: Path, faults: tuple[str, ...], broker: dict[str, str | int]) -> None:
    with closing(SimulatedStation(plan, folder)) as station:
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        for fault in faults:
            station.order(fault, station.start_s)
        text = station.configuration(broker)
        with replacing(folder / "station.toml") as draft:
            draft.write(text.encode())
        click.echo(text, nl=False)
        click.echo(f"\nConnect with: edged run -c {folder / 'station.toml'}", err=True)
        orders = _Orders()
        while station.tick() and not stopping.is_set():
            for order in orders.typed():
                try:
                    station.order(order)
                    click.echo(f"{iso_time(station.now_s())} {order}", err=True)
                except DriverError as error:
                    click.echo(f"Error: {error}", err=True)


class _Orders:
    """The lines on standard input, without ever waiting for one."""

    def __init__(self) -> None:
        self._pending = b""
        self._is_open = sys.stdin is not None
        # A background job that reads its terminal would be stopped. This way the read fails.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)

    def typed(self) -> list[str]:
        with suppress(OSError):
            if self._is_open and select.select([sys.stdin], [], [], 0)[0]:
                data = os.read(sys.stdin.fileno(), 4096)
                self._is_open = bool(data)
                *lines, self._pending = (self._pending[-4096:] + (data or b"\n")).split(b"\n")
                return [line.decode(errors="replace").strip() for line in lines if line.strip()]
        return []
