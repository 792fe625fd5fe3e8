"""The instrument's end of a cable: a pseudo-terminal, or a TCP port on loopback.

Like a real line, a port never holds up its instrument: what nobody takes is lost.
"""

import os
import socket
import tty
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

_CHUNK_BYTES = 4096
_HOST = "127.0.0.1"


class Port(Protocol):
    keys: dict[str, Any]  # that lead the daemon to it

    def plug(self) -> None: ...

    def unplug(self) -> None: ...

    def descriptors(self) -> list[int]:
        """Readable when `receive` has work."""

    def receive(self) -> bytes: ...

    def send(self, data: bytes) -> None: ...


class Terminal:
    """Behind a symbolic link, as in /dev/serial/by-id: the device differs each time it returns."""

    def __init__(self, path: Path) -> None:
        self.keys: dict[str, Any] = {"port": str(path), "framing": "8N1"}  # a pty has no parity
        self._path = path
        self._ends: tuple[int, ...] = ()
        self.plug()

    def plug(self) -> None:
        if not self._ends:
            # Both ends stay open here, or the line would hang up whenever the daemon lets go.
            near, far = self._ends = os.openpty()
            tty.setraw(far)
            os.set_blocking(near, False)
            self._path.symlink_to(os.ttyname(far))

    def unplug(self) -> None:
        if self._ends:
            self._path.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def descriptors(self) -> list[int]:
        return list(self._ends[:1])

    def receive(self) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._ends[0], _CHUNK_BYTES) if self._ends else b""
        return b""

    def send(self, data: bytes) -> None:
        if self._ends:
            with suppress(BlockingIOError):
                os.write(self._ends[0], data)


class TcpPort:
    """Serves one client, the newest, as a serial-to-Ethernet converter does."""

    def __init__(self, *, as_url: bool) -> None:
        self._port = 0
        self._listener: socket.socket | None = None
        self._client: socket.socket | None = None
        self.plug()
        self.keys: dict[str, Any] = {"host": _HOST, "port": self._port}
        if as_url:
            self.keys = {"port": f"socket://{_HOST}:{self._port}"}

    def plug(self) -> None:
        if not self._listener:
            self._listener = socket.create_server((_HOST, self._port))
            self._listener.setblocking(False)
            self._port = self._listener.getsockname()[1]

    def unplug(self) -> None:
        self._hang_up()
        if self._listener:
            self._listener.close()
        self._listener = None

    def descriptors(self) -> list[int]:
        return [end.fileno() for end in (self._listener, self._client) if end]

    def receive(self) -> bytes:
        if self._listener:
            with suppress(BlockingIOError, ConnectionError):
                client, _ = self._listener.accept()
                self._hang_up()
                self._client = client
                client.setblocking(False)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            if self._client and (data := self._client.recv(_CHUNK_BYTES)):
                return data
        except BlockingIOError:
            return b""
        except ConnectionError:
            pass
        self._hang_up()
        return b""

    def send(self, data: bytes) -> None:
        if self._client:
            with suppress(BlockingIOError, ConnectionError):
                self._client.send(data)

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
