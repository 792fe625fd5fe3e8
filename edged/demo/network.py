"""Several simulated stations, some with a fault, and the network that follows them."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from edged.daemon.daemon import Daemon
from edged.demo.broker import HOST, Message, embedded_broker
from edged.demo.running import START_S, daemon_of, mqtt_table, running
from edged.demo.screen import PROFILE
from edged.errors import EdgedError
from edged.messages.status import seconds
from edged.network.config import NetworkConfig
from edged.network.network import Network
from edged_drivers.blocks import Block
from edged_drivers.simulation.instruments import Spec
from edged_drivers.simulation.station import Plan, SimulatedStation
from edged_drivers.simulation.weather import HOUR_S, Scenario

_PACE = 120  # of all stations together, as a multiple of real time
_MESSAGES_PER_S = 300  # of all stations together; the embedded broker is slow
_INSTRUMENTS = ("radiometer=rpg", "radar=yccr")
_UNPLUGGED = "site-02"  # its radar
_STOPPED = "site-03"  # once it has sent its history


@dataclass(frozen=True)
class _Elsewhere:
    """The simulated day some hours on, so that the stations differ."""

    ahead_s: float
    weather = Scenario()

    def records(self, kind: str, start_s: float, end_s: float) -> Block | None:
        block = self.weather.records(kind, start_s + self.ahead_s, end_s + self.ahead_s)
        return None if block is None else replace(block, time_s=block.time_s - self.ahead_s)


def run_network(count: int, is_over: Callable[[], bool]) -> None:
    """EdgedError if no product came."""
    logging.getLogger("edged").setLevel(logging.ERROR)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="edged-demo-")))
        port = stack.enter_context(embedded_broker())
        mqtt = mqtt_table(port, _MESSAGES_PER_S / count)
        tables = {"network": {"data_dir": folder / "network"}, "page": {"port": 0}}
        network = Network(NetworkConfig.model_validate(tables | {"mqtt": mqtt}))
        services = [stack.enter_context(running(network))]
        while not network.is_receiving and not services[0].done():
            time.sleep(0.05)
        print(f"{count} simulated stations, at {_PACE // count} times their pace. Ctrl-C ends it.")
        print(f"Network page: {network.url}\nMetrics:      {network.url}metrics")
        print(f"Subscribe:    mosquitto_sub -h {HOST} -p {port} -t 'edged/+/status'", flush=True)

        stations: list[SimulatedStation] = []
        shown: dict[str, str] = {}
        daemons: dict[str, Daemon] = {}
        while not is_over() and not any(each.done() and each.exception() for each in services):
            if (number := len(stations) + 1) <= count:
                own = folder / f"site-{number:02}"
                stations.append(stack.enter_context(closing(_station(number, count, own))))
                daemons[own.name] = daemon_of(stations[-1], own.name, own, mqtt)
                services.append(stack.enter_context(running(daemons[own.name])))
            for station in stations:
                station.tick()
            if (stopped := network.stations.get(_STOPPED)) and _is_live(stopped.newest):
                daemons[_STOPPED].stop()
            _show_changes(network, shown)
        for daemon in daemons.values():  # all at once, which is quicker than in turn
            daemon.stop()
    for service in services:
        service.result()
    if not (heard := sum(bool(station.newest) for station in network.stations.values())):
        raise EdgedError("the demo ended before a product came: it was too short")
    print(f"The network stored products of {heard} stations.")


def _is_live(newest: dict[str, Message]) -> bool:
    return PROFILE in newest and seconds(newest[PROFILE]["time"]) > START_S


def _station(number: int, count: int, folder: Path) -> SimulatedStation:
    plan = Plan(
        instruments=[Spec.parse(text) for text in _INSTRUMENTS],
        weather=_Elsewhere((number - 1) * HOUR_S),
        start_s=START_S,
        speed=_PACE // count,
        history_s=min(4, 24 / count) * HOUR_S,  # so that many stations start soon too
    )
    station = SimulatedStation(plan, folder)
    if folder.name == _UNPLUGGED:
        station.order("radar:unplug@2m")
    return station


def _show_changes(network: Network, shown: dict[str, str]) -> None:
    for station in list(network.stations.values()):
        text = "; ".join(station.status()["problems"]) or "healthy"
        if station.newest and shown.get(station.id) != text:
            shown[station.id] = text
            print(f"{station.id}: {text}", flush=True)
