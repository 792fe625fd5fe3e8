"""Bytes to and from an instrument, over a serial device, a pyserial URL or TCP.

Whatever goes wrong with a link is an OSError whose message names it.
"""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from edged_drivers.driver import Settings

_CHUNK_BYTES = 16_384
_CONNECT_S = 5
_FRAMING = re.compile(r"([5-8])([NEOMS])([12])", re.IGNORECASE)
# A converter that loses power never says goodbye. These Linux options find it out in 25 s.
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3, "TCP_USER_TIMEOUT": 25_000}


@dataclass(frozen=True, kw_only=True)
class PortSettings(Settings):
    """For a driver that has a port, so that a mistake shows when the configuration is read."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _tcp_address(self)
        _framing(self.framing or "8N1")
        if self.baud is not None and not 50 <= self.baud <= 4_000_000:
            raise ValueError("baud must be from 50 to 4000000")


class Link(Protocol):
    def receive(self) -> bytes:
        """What has arrived, as soon as anything has; nothing after the link's timeout."""

    def send(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_link(settings: Settings, *, baud: int, framing: str, timeout_s: float) -> Link:
    """`baud` and `framing` are the instrument's factory values, which the settings override."""
    name = f"{settings.host}:{settings.port}" if settings.host else str(settings.port)
    with _named(name):
        if address := _tcp_address(settings):
            return _Tcp(name, address, timeout_s)
        return _Serial(name, settings.baud or baud, settings.framing or framing, timeout_s)


def _tcp_address(settings: Settings) -> tuple[str, int] | None:
    host, port = settings.host, str(settings.port or "")
    if not host and port.lower().startswith("socket://"):
        url = urlsplit(port)
        host, port = url.hostname, str(url.port)
    elif not host and not port.isdecimal():
        return None
    if not (host and port.isdecimal() and 0 < int(port) < 65_536):
        raise ValueError(
            "TCP needs a host and a port from 1 to 65535; "
            'a serial line needs only its device, such as port = "/dev/ttyUSB0"'
        )
    return host, int(port)


def _framing(text: str) -> tuple[int, str, int]:
    if not (parts := _FRAMING.fullmatch(text)):
        raise ValueError(f'framing is data bits, parity and stop bits, such as "8N1", not {text!r}')
    return int(parts[1]), parts[2].upper(), int(parts[3])


@contextmanager
def _named(name: str) -> Iterator[None]:
    # Besides OSError, pyserial raises termios.error, ValueError and NotImplementedError.
    try:
        yield
    except Exception as error:
        number = error.args[0] if error.args else None
        cause = os.strerror(number) if isinstance(number, int) and number > 0 else str(error)
        if "exclusively lock" in str(error):
            cause = "another program is using it"
        elif "device disconnected" in cause:
            cause = "it was unplugged, or another program is reading it"
        elif cause == "Permission denied":
            cause += "; serial ports usually need the group dialout"
        raise OSError(f"{name}: {cause}") from error


class _Serial:
    def __init__(self, name: str, baud: int, framing: str, timeout_s: float) -> None:
        import serial

        self._name = name
        self._port = serial.serial_for_url(
            name,
            baud,
            *_framing(framing),
            timeout=timeout_s,
            write_timeout=None if name.lower().startswith("rfc2217:") else _CONNECT_S,
            exclusive=True,
        )

    def receive(self) -> bytes:
        with _named(self._name):
            first = self._port.read(1)
            return first and first + self._port.read(min(self._port.in_waiting, _CHUNK_BYTES))

    def send(self, data: bytes) -> None:
        with _named(self._name):
            self._port.write(data)

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()


class _Tcp:
    """Not pyserial's socket://, which has no keepalive and drops the first bytes that arrive."""

    def __init__(self, name: str, address: tuple[str, int], timeout_s: float) -> None:
        self._name = name
        self._socket = socket.create_connection(address, _CONNECT_S)
        self._socket.settimeout(timeout_s)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEPALIVE.items():
            if hasattr(socket, option):
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    def receive(self) -> bytes:
        with _named(self._name):
            try:
                data = self._socket.recv(_CHUNK_BYTES)
            except TimeoutError as error:
                if error.errno:  # the kernel gave up on the peer; our own timeout has no number
                    raise
                return b""
            if not data:
                raise OSError("the other end closed the connection")
            return data

    def send(self, data: bytes) -> None:
        with _named(self._name):
            self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()
