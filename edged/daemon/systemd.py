"""Messages to systemd, as sd_notify(3) describes them."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    """Does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = address.startswith("@")
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(message.encode(), "\0" + address[1:] if abstract else address)


def watchdog_interval_s() -> float:
    """A quarter of the time that systemd allows, to leave room for a slow pass."""
    return int(os.environ.get("WATCHDOG_USEC", 120_000_000)) / 4e6
