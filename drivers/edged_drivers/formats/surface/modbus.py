"""Surface sensors on a Modbus line or behind a Modbus TCP server, each with its register map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan
from typing import Any, ClassVar

from edged_drivers.driver import Clock, Driver, Settings, Source
from edged_drivers.formats.surface.readings import Values, surface_of
from edged_drivers.formats.surface.registers import PRESETS, Register, Words, reads
from edged_drivers.samples import Surface
from edged_drivers.transports.links import PortSettings

MAX_DEVICES = 16
_TCP_PORT = 502
_STANDARD_LINE = (19_200, "8E1")  # the default of "Modbus over serial line", section 2.5.1


@dataclass(frozen=True, kw_only=True)
class Device:
    """An `[[instrument.device]]` table. Its own registers replace the preset's for a quantity."""

    __pydantic_config__: ClassVar[Any] = Settings.__pydantic_config__

    id: int | None = None
    preset: str | None = None
    registers: tuple[Register, ...] = ()

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in PRESETS:
            raise ValueError(f"no preset is called {self.preset!r}; use {', '.join(PRESETS)}")
        if not self.register_map:
            raise ValueError("give it a preset or registers")
        if len({each.quantity for each in self.registers}) < len(self.registers):
            raise ValueError("give each quantity one register")
        if not 0 <= self.unit_id <= 255:
            raise ValueError("id must be from 0 to 255")

    @property
    def unit_id(self) -> int:
        if self.id is not None:
            return self.id
        return PRESETS[self.preset].id if self.preset else 1

    @property
    def register_map(self) -> tuple[Register, ...]:
        preset = PRESETS[self.preset].registers if self.preset else ()
        return tuple({each.quantity: each for each in (*preset, *self.registers)}.values())


@dataclass(frozen=True, kw_only=True)
class ModbusSettings(PortSettings):
    """`host` is Modbus TCP. `port` alone is RTU, on a serial line or through socket://."""

    device: tuple[Device, ...]
    timeout_s: float = 1.0
    poll_s: float = 5.0

    def __post_init__(self) -> None:
        if self.host and self.port is None:
            object.__setattr__(self, "port", _TCP_PORT)
        super().__post_init__()
        ids = [device.unit_id for device in self.device]
        if not 1 <= len(ids) <= MAX_DEVICES or len(set(ids)) < len(ids):
            raise ValueError(f"give 1 to {MAX_DEVICES} devices, each with an id of its own")
        if 0 in ids and not self.host:
            raise ValueError("id 0 is the broadcast of a serial line, which no device answers")
        if not 0.05 <= self.timeout_s <= 10:
            raise ValueError("timeout_s must be from 0.05 to 10")
        is_serial = not self.host and not str(self.port).startswith("socket://")
        if is_serial and len(self._factory_lines()) > 1 and not (self.baud and self.framing):
            raise ValueError("these presets differ in baud or framing: give both, as set on all")

    def _factory_lines(self) -> set[tuple[int, str]]:
        presets = [PRESETS[device.preset] for device in self.device if device.preset]
        return {(preset.baud, preset.framing) for preset in presets}

    @property
    def factory_line(self) -> tuple[int, str]:
        return min(self._factory_lines(), default=_STANDARD_LINE)


def _decode(devices: Sequence[Device], answers: Sequence[Words], time_s: float) -> list[Surface]:
    """One record from a round of answers. Each quantity comes from the first device that has it.

    But one gauge's total cannot stand in for another's.
    """
    record: Values = {}
    has_gauge = False
    for device, words in zip(devices, answers, strict=True):
        registers = [r for r in device.register_map if not (has_gauge and r.field == "rain_mm")]
        has_gauge |= any(each.field == "rain_mm" for each in registers)
        decoded = ((each.field, each.decode(words)) for each in registers)
        record = {name: value for name, value in decoded if not isnan(value)} | record
    if "rain_mm" in record:
        record["rain_total_mm"] = record.pop("rain_mm")
    return [surface_of([record], time_s)] if record else []


def _connect(settings: ModbusSettings, clock: Clock) -> Source:
    from edged_drivers.transports.modbus import Bus, Poller

    baud, framing = settings.factory_line
    bus = Bus(settings, baud=baud, framing=framing, timeout_s=settings.timeout_s)
    requests = {device.unit_id: reads(device.register_map) for device in settings.device}
    return Poller(bus, requests, partial(_decode, settings.device), settings.poll_s, clock)


DRIVER = Driver(kinds=("surface",), wait_s=30, settings=ModbusSettings, connect=_connect)
