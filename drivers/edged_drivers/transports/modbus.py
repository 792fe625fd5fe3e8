"""Modbus RTU and TCP: the only module that uses pymodbus, whose interface changes often."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import Any

from pymodbus import FramerType, ModbusException
from pymodbus.client.base import ModbusBaseSyncClient
from pymodbus.transport import CommParams

from edged_drivers.blocks import Block
from edged_drivers.driver import Clock, Delivery, Settings
from edged_drivers.errors import DriverError
from edged_drivers.transports.links import Link, open_link

_MOST_BYTES = 600  # two of the longest frames; more in answer to one request is noise
_EXCEPTIONS = {1: "no such function", 2: "no such address", 3: "bad value", 4: "device failure"}
_GATEWAY_EXCEPTIONS = (10, 11)  # the device behind it did not answer

# It logs an error for every stray byte. What matters reaches the status as a problem.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

Words = dict[tuple[int, int], int]  # by function and address


class NoAnswer(DriverError):
    """Nothing valid came in time. The answer may yet come."""


class Garbled(NoAnswer):
    """Bytes came, but not the answer."""


class Refused(DriverError):
    """The device answered, but not with the registers."""


class Bus(ModbusBaseSyncClient):
    """pymodbus's framing over our own link.

    Its ready-made clients hide why a port did not open, have no keepalive, and wait for a reply
    by waking every millisecond or two.
    """

    def __init__(self, settings: Settings, *, baud: int, framing: str, timeout_s: float) -> None:
        framer = FramerType.SOCKET if settings.host else FramerType.RTU
        super().__init__(framer, 0, CommParams(timeout_connect=timeout_s), None, None, None)
        self._timeout_s = timeout_s
        # RTU frames are parted by 3.5 characters of silence; USB adapters need longer to show it.
        self._gap_s = max(0.02, 40 / (settings.baud or baud))
        self._link: Link = open_link(settings, baud=baud, framing=framing, timeout_s=self._gap_s)
        self._deadline = 0.0
        self._heard_bytes = 0

    def registers(self, device_id: int, function: int, address: int, count: int) -> list[int]:
        """OSError if the link is lost."""
        read = self.read_holding_registers if function == 3 else self.read_input_registers
        try:
            reply = read(address, count=count, device_id=device_id)
        except ModbusException:
            if self._heard_bytes:
                raise Garbled("a garbled answer: check baud, framing and wiring") from None
            raise NoAnswer("no answer") from None
        code = getattr(reply, "exception_code", 0)
        if code in _GATEWAY_EXCEPTIONS:
            raise NoAnswer("no answer behind the gateway")
        if reply.isError():
            raise Refused(f"address {address}: {_EXCEPTIONS.get(code, f'exception {code}')}")
        if len(reply.registers) != count:
            raise Garbled(f"{len(reply.registers)} registers in answer to a read of {count}")
        return list(reply.registers)

    def connect(self) -> bool:
        return True

    def close(self) -> None:
        self._link.close()

    def send(self, request: bytes, addr: tuple[Any, ...] | None = None) -> int:
        """Waits for the line to fall quiet, and drops whatever came unasked."""
        give_up_at = time.monotonic() + self._timeout_s
        while self._link.receive() and time.monotonic() < give_up_at:
            time.sleep(self._gap_s)
        self._link.send(request)
        self._deadline, self._heard_bytes = time.monotonic() + self._timeout_s, 0
        return len(request)

    def recv(self, size: int | None) -> bytes:
        while time.monotonic() < self._deadline and self._heard_bytes < _MOST_BYTES:
            if data := self._link.receive()[:_MOST_BYTES]:
                self._heard_bytes += len(data)
                return data
        return b""


class Poller:
    """Asks each device in turn. `requests` has a function, an address and a count for each read."""

    def __init__(
        self,
        bus: Bus,
        requests: Mapping[int, Sequence[tuple[int, int, int]]],
        decode: Callable[[Sequence[Words], float], Sequence[Block]],
        poll_s: float,
        clock: Clock,
    ) -> None:
        self._bus, self._requests, self._decode = bus, requests, decode
        self._poll_s, self._clock = poll_s, clock
        self._polled_at = -inf
        self._owing: set[int] = set()  # whose answer to an earlier request may still come

    def read(self) -> Delivery:
        time.sleep(max(0, self._polled_at + self._poll_s - time.monotonic()))
        self._polled_at = time.monotonic()
        errors: list[tuple[int, DriverError]] = []
        answers = [self._poll(device_id, errors) for device_id in self._requests]
        return Delivery(
            blocks=self._decode(answers, self._clock()),
            damaged=sum(isinstance(error, Garbled) for _, error in errors),
            problems=[f"device {device_id}: {error}" for device_id, error in errors],
        )

    def close(self) -> None:
        self._bus.close()

    def _poll(self, device_id: int, errors: list[tuple[int, DriverError]]) -> Words:
        words: Words = {}
        for function, address, count in self._requests[device_id]:
            try:
                found = self._bus.registers(device_id, function, address, count)
                words |= {(function, address + at): word for at, word in enumerate(found)}
            except Refused as error:
                errors.append((device_id, error))
            except NoAnswer as error:
                errors.append((device_id, error))
                self._owing.add(device_id)
                return {}
        # An RTU reply does not say which address it holds, so a late one passes for the answer
        # to another request. The first full round after a miss only clears the line.
        if device_id in self._owing and len(self._requests[device_id]) > 1:
            self._owing.remove(device_id)
            return {}
        return words
