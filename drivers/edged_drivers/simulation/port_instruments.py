"""Simulated instruments on a port: what each says by itself, and how it answers."""

import re
import struct
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edged_drivers.formats.surface import wxt
from edged_drivers.formats.surface.readings import rows_of
from edged_drivers.formats.surface.registers import Register
from edged_drivers.samples import Surface
from edged_drivers.simulation.faults import LATE_PORT_S, Sensor
from edged_drivers.simulation.ports import Port

_LONGEST_REQUEST_BYTES = 512
_FRESH_S = 600  # a polled sensor repeats its last record for this long
_WXT_POLL = re.compile(r"0R([0-3]?)|0r([0-3]?)[@-\x7f]{3}")


class PortProtocol:
    """An instrument's protocol. This one has nothing to say."""

    def tell(self, sensor: Sensor, start_s: float, end_s: float) -> bytes:
        """What it sends unasked in a period."""
        return b""

    def answer(self, heard: bytearray) -> Iterator[bytes]:
        """Takes the whole requests out of `heard`."""
        heard.clear()
        return iter(())


class OnPort:
    """A protocol joined to a port, with the faults of the line between them."""

    def __init__(self, sensor: Sensor, protocol: PortProtocol, port: Port, start_s: float) -> None:
        self.keys: dict[str, Any] = port.keys
        self._sensor, self._protocol, self._port = sensor, protocol, port
        self._told_to_s = start_s
        self._heard = bytearray()
        self._outgoing: deque[tuple[float, bytes]] = deque()

    def advance(self, now_s: float) -> None:
        (self._port.unplug if self._sensor.has("unplug", now_s) else self._port.plug)()
        told = self._protocol.tell(self._sensor, self._told_to_s, now_s)
        self._told_to_s = now_s
        self._send(told, now_s)

    def descriptors(self) -> list[int]:
        return self._port.descriptors()

    def serve(self, now_s: float) -> None:
        self._heard += self._port.receive()
        for answer in self._protocol.answer(self._heard):
            self._send(answer, now_s)
        del self._heard[:-_LONGEST_REQUEST_BYTES]

    def close(self) -> None:
        self._port.unplug()

    def _send(self, data: bytes, now_s: float) -> None:
        if data and not self._sensor.has("silent", now_s):
            due = time.monotonic() + LATE_PORT_S * self._sensor.has("late", now_s)
            self._outgoing.append((due, self._sensor.garbled(data, now_s)))
        while self._outgoing and self._outgoing[0][0] <= time.monotonic():
            self._port.send(self._outgoing.popleft()[1])


class Streamer(PortProtocol):
    """Sends the lines that it would write to a file."""

    def __init__(self, lines: Callable[[Sensor, float, float], bytes]) -> None:
        self._lines = lines

    def tell(self, sensor: Sensor, start_s: float, end_s: float) -> bytes:
        return self._lines(sensor, start_s, end_s)


class SurfaceSensor(PortProtocol):
    """Keeps a rain total and its newest record. With `encode`, it sends each record unasked."""

    def __init__(self, encode: Callable[..., bytes] | None = None) -> None:
        self._encode = encode
        self._newest = Surface.of([np.nan])
        self._total_mm = 0.0

    def tell(self, sensor: Sensor, start_s: float, end_s: float) -> bytes:
        recent = sensor.records("surface", min(start_s, end_s - _FRESH_S), end_s)
        assert isinstance(recent, Surface), "the plan has checked that"
        new = recent.between(start_s, end_s)
        told = self._encode(new, rain_total_mm=self._total_mm) if self._encode else b""
        self._total_mm += float(np.nansum(new.rain_mm))
        newest = recent[-1:] if len(recent) else Surface.of([end_s])
        self._newest = replace(newest, rain_mm=0 * newest.rain_mm)  # it is in the total already
        return told


class PolledWxt(SurfaceSensor):
    def answer(self, heard: bytearray) -> Iterator[bytes]:
        *lines, heard[:] = heard.split(b"\r\n")
        for line in (line.decode("latin-1") for line in lines):
            poll, crc = _WXT_POLL.fullmatch(line), line.startswith("0r")
            if not poll:
                yield b"0TX,Unknown cmd error\r\n"
            elif crc and wxt.with_crc(line[:-3]) != line:
                advice = wxt.with_crc(f"0tX,Use chksum {wxt.with_crc(line[:-3])[-3:]}")
                yield f"{advice}\r\n".encode()
            else:
                numbers, total_mm = poll[1] or poll[2] or "123", self._total_mm
                yield wxt.encode(self._newest, messages=numbers, crc=crc, rain_total_mm=total_mm)


class ModbusDevices(SurfaceSensor):
    """Devices that share a line or a gateway. They answer reads, functions 3 and 4."""

    def __init__(self, devices: Mapping[int, tuple[Register, ...]], *, is_tcp: bool) -> None:
        super().__init__()
        self._devices = devices
        self._is_tcp = is_tcp

    def answer(self, heard: bytearray) -> Iterator[bytes]:
        return self._answer_tcp(heard) if self._is_tcp else self._answer_rtu(heard)

    def _answer_tcp(self, heard: bytearray) -> Iterator[bytes]:
        while len(heard) >= 8 and len(heard) >= (size := 6 + int.from_bytes(heard[4:6])):
            request, heard[:] = bytes(heard[:size]).ljust(12, b"\0"), heard[size:]
            no_such_device = bytes([request[6], request[7] | 0x80, 11])
            reply = self._reply(request[6:12]) or no_such_device
            yield request[:4] + len(reply).to_bytes(2) + reply

    def _answer_rtu(self, heard: bytearray) -> Iterator[bytes]:
        while len(heard) >= 8:
            if wxt.crc16(bytes(heard[:8]), 0xFFFF):  # a frame with its CRC gives 0
                del heard[0]
                continue
            reply, heard[:] = self._reply(bytes(heard[:6])), heard[8:]
            if reply:
                yield reply + wxt.crc16(reply, 0xFFFF).to_bytes(2, "little")

    def _reply(self, request: bytes) -> bytes:
        device, function, address, count = struct.unpack(">2B2H", request)
        if device not in self._devices:
            return b""
        values = next(rows_of(self._newest, self._total_mm))
        words: dict[tuple[int, int], int] = {}
        for register in self._devices[device]:
            words |= register.encode(values.get(register.field, np.nan))
        last = max((at for used, at in words if used == function), default=None)
        if last is None or not 1 <= count <= 125 or address + count - 1 > last:
            code = 1 if last is None else 2 if 1 <= count <= 125 else 3
            return bytes([device, function | 0x80, code])
        found = [words.get((function, at), 0) for at in range(address, address + count)]
        return struct.pack(f">3B{count}H", device, function, 2 * count, *found)
