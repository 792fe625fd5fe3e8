"""The real daemon and the real network, each in a thread of the demo."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from edged.config import load_config
from edged.daemon.daemon import Daemon
from edged.demo.broker import HOST
from edged_drivers.simulation.station import SimulatedStation
from edged_drivers.simulation.weather import HOUR_S, SUMMER_DAY_S

START_S = SUMMER_DAY_S + 1.5 * HOUR_S  # cloud is thickening, and a shower is near


class Service(Protocol):
    def run(self) -> None: ...

    def stop(self) -> None: ...


def mqtt_table(port: int, messages_per_s: float = 1000) -> dict[str, object]:
    return {"host": HOST, "port": port, "protocol": "3.1.1", "messages_per_s": messages_per_s}


def daemon_of(
    station: SimulatedStation, station_id: str, folder: Path, mqtt: dict[str, object]
) -> Daemon:
    path = folder / "station.toml"
    path.write_text(station.configuration(mqtt, station_id), encoding="utf-8")
    return Daemon(load_config(path))


@contextmanager
def running(service: Service) -> Iterator[Future[None]]:
    with ThreadPoolExecutor(1, "service") as pool:
        try:
            yield pool.submit(service.run)
        finally:
            service.stop()
