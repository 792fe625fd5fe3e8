"""What tests of every part need: shared data, outside programs, and the real command."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"
EDGED = str(Path(sys.executable).with_name("edged"))


def _missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(what)


def shared(relative):
    """A path in the shared data beside the project. Without it a test skips, but fails in CI."""
    if not (SHARED / relative).exists():
        _missing(f"../shared/{relative} is absent")
    return SHARED / relative


def program(name):
    """The path of an outside program. Without it the test is skipped, but fails in CI."""
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        _missing(f"{name} is not installed")
    return path


def edged(*arguments, **options):
    command = [EDGED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=120):
    """The first true value of `condition()`. A key or an item that is not there yet is false."""
    deadline = time.monotonic() + timeout_s
    while True:
        with suppress(LookupError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(0.05)
