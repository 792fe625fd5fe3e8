"""From a description such as "wxt:tcp:polled" to a running simulated instrument."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self

from edged_drivers.errors import DriverError
from edged_drivers.formats.surface import nmea, wxt
from edged_drivers.formats.surface.registers import PRESETS
from edged_drivers.samples import Brightness
from edged_drivers.simulation import port_instruments
from edged_drivers.simulation.catalogue import PORT_LINKS, TWINS, WITHOUT, Output
from edged_drivers.simulation.faults import Sensor
from edged_drivers.simulation.folders import HourlyFiles, NwpFiles
from edged_drivers.simulation.ports import TcpPort, Terminal
from edged_drivers.simulation.weather import LATITUDE, LONGITUDE, Scenario, Weather

_ON_THE_BUS = ("vaisala-hmp", "lufft-ws")


class Instrument(Protocol):
    keys: dict[str, Any]  # of its [[instrument]] table

    def advance(self, now_s: float) -> None: ...

    def descriptors(self) -> list[int]:
        """Readable when `serve` has work."""

    def serve(self, now_s: float) -> None: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Spec:
    name: str
    driver: str
    link: str
    variants: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, text: str) -> Self:
        """From [NAME=]DRIVER[:LINK][:VARIANT]..."""
        name, _, rest = text.rpartition("=")
        driver, *words = rest.lower().split(":")
        if driver not in TWINS:
            raise DriverError(f"{driver!r} cannot be simulated; use one of {', '.join(TWINS)}")
        if name and not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
            raise DriverError(f"{name!r}: a name holds only letters, digits, - and _")
        twin = TWINS[driver]
        links = [word for word in words if word not in twin.variants] or twin.links[:1]
        if len(links) > 1 or links[0] not in twin.links:
            more = f", and any of {', '.join(twin.variants)}" if twin.variants else ""
            raise DriverError(f"{text}: {driver} takes one of {', '.join(twin.links)}{more}")
        return cls(name or driver, driver, links[0], frozenset(words) - set(links))

    @property
    def outputs(self) -> tuple[Output, ...]:
        lacking = {kind for variant, kind in WITHOUT.items() if variant in self.variants}
        # On a line, RPG's infrared rows could not be told from those of weather.
        no_files = lacking | ({"infrared"} if self.link in PORT_LINKS else set())
        outputs = (each for each in TWINS[self.driver].outputs if each.kind not in no_files)
        return tuple(replace(each, also=each.also - lacking) for each in outputs)

    @property
    def has_checksum(self) -> bool:
        is_rtu = self.driver == "modbus" and self.link != "tcp"
        return is_rtu or (self.driver in ("wxt", "nmea") and "no-crc" not in self.variants)


def build(
    spec: Spec,
    sensor: Sensor,
    path: Path,
    start_s: float,
    position_deg: tuple[float, float] = (LATITUDE, LONGITUDE),
) -> Instrument:
    """Its folder or terminal is made at `path`, and its first record comes after `start_s`."""
    instrument: Instrument
    if spec.link in PORT_LINKS:
        protocol, keys = _protocol(spec, sensor, start_s)
        port = Terminal(path) if spec.link == "pty" else TcpPort(as_url=spec.link == "socket")
        instrument = port_instruments.OnPort(sensor, protocol, port, start_s)
        instrument.keys |= keys
    elif spec.driver == "nwp":
        instrument = NwpFiles(sensor, path, position_deg, start_s)
    else:
        instrument = HourlyFiles(sensor, path, spec.outputs, spec.link, start_s)
    instrument.keys |= TWINS[spec.driver].keys
    return instrument


def write_files(
    driver: str, folder: Path, start_s: float, end_s: float, weather: Weather | None = None
) -> dict[str, Any]:
    """The files of a driver for start_s < time <= end_s. Gives the keys that configure it."""
    spec = Spec.parse(driver)
    if spec.link in PORT_LINKS:
        raise DriverError(f"{driver} writes no files")
    instrument = build(spec, Sensor(weather or Scenario()), folder, start_s)
    instrument.advance(end_s)
    instrument.close()
    return instrument.keys


def _protocol(
    spec: Spec, sensor: Sensor, start_s: float
) -> tuple[port_instruments.PortProtocol, dict[str, Any]]:
    if spec.driver == "modbus":
        devices = {PRESETS[name].id: PRESETS[name].registers for name in _ON_THE_BUS}
        tables = [{"id": PRESETS[name].id, "preset": name} for name in _ON_THE_BUS]
        line = {"baud": 19_200} if spec.link == "pty" else {}
        return port_instruments.ModbusDevices(devices, is_tcp=spec.link == "tcp"), line | {
            "device": tables
        }
    if spec.driver == "wxt":
        crc = "no-crc" not in spec.variants
        if "polled" in spec.variants:
            return port_instruments.PolledWxt(), {"polled": True, "crc": crc}
        return port_instruments.SurfaceSensor(partial(wxt.encode, messages="123", crc=crc)), {
            "crc": crc
        }
    if spec.driver == "nmea":
        sentence = "MDA" if "mda" in spec.variants else "XDR"
        return port_instruments.SurfaceSensor(partial(nmea.encode, sentence=sentence)), {}
    spectra = sensor.records("radiometer", start_s, start_s)
    channels = spectra.frequency_ghz.tolist() if isinstance(spectra, Brightness) else []
    lines = partial(_lines, spec.outputs)
    return port_instruments.Streamer(lines), {"frequency_ghz": channels}


def _lines(outputs: tuple[Output, ...], sensor: Sensor, start_s: float, end_s: float) -> bytes:
    blocks = ((output, output.records(sensor, start_s, end_s)) for output in outputs)
    return b"".join(output.encode(block, sensor)[1] for output, block in blocks if block)
