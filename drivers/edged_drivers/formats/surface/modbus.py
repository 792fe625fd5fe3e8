"""Surface sensors on a Modbus line or behind a Modbus TCP server, each with its register map."""

import time
from dataclasses import dataclass
from math import inf, isnan
from typing import Any, ClassVar

from edged_drivers.driver import Clock, Driver, Reading, Settings
from edged_drivers.formats.surface.readings import Values, surface_of
from edged_drivers.formats.surface.registers import PRESETS, Register, reads
from edged_drivers.rain_counter import RainCounter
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


class ModbusSource:
    """One record a poll. Each quantity comes from the first device that has it."""

    def __init__(self, settings: ModbusSettings, clock: Clock) -> None:
        from edged_drivers.transports.modbus import Bus

        baud, framing = settings.factory_line
        self._bus = Bus(settings, baud=baud, framing=framing, timeout_s=settings.timeout_s)
        self._settings, self._clock = settings, clock
        self._polled_at = -inf
        self._damaged = 0
        self._counters = {device: RainCounter() for device in settings.device}
        self._owing: set[Device] = set()  # whose answer to an earlier request may still come

    def read(self) -> Reading:
        time.sleep(max(0, self._polled_at + self._settings.poll_s - time.monotonic()))
        self._polled_at = time.monotonic()
        values: Values = {}
        problems: list[str] = []
        for device in self._settings.device:
            values = self._poll(device, problems) | values
        blocks = [surface_of([values], self._clock())] if values else []
        damaged, self._damaged = self._damaged, 0
        return Reading(blocks=blocks, damaged=damaged, problems=problems)

    def close(self) -> None:
        self._bus.close()

    def _poll(self, device: Device, problems: list[str]) -> Values:
        from edged_drivers.transports.modbus import Garbled, NoAnswer, Refused

        requests = reads(device.register_map)
        words: dict[tuple[int, int], int] = {}
        for function, address, count in requests:
            try:
                found = self._bus.registers(device.unit_id, function, address, count)
                words |= {(function, address + at): word for at, word in enumerate(found)}
            except Refused as error:
                problems.append(f"device {device.unit_id}: {error}")
            except NoAnswer as error:
                problems.append(f"device {device.unit_id}: {error}")
                self._damaged += isinstance(error, Garbled)
                self._owing.add(device)
                return {}
        # An RTU reply does not say which address it holds, so a late one passes for the answer
        # to another request. The first full round after a miss only clears the line.
        if device in self._owing and len(requests) > 1:
            self._owing.remove(device)
            return {}
        decoded = ((each.field, each.decode(words)) for each in device.register_map)
        values = {name: value for name, value in decoded if not isnan(value)}
        if "rain_mm" in values:
            values["rain_mm"] = self._counters[device].amount_mm(values["rain_mm"])
        return values


DRIVER = Driver(kinds=("surface",), wait_s=30, settings=ModbusSettings, connect=ModbusSource)
