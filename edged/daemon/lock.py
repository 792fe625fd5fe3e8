"""One daemon and one reprocessing to a data folder. A lock ends with its process, in any case."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from edged.errors import EdgedError

_NAME = "edged.lock"


@contextmanager
def sole_daemon(data_dir: Path) -> Iterator[None]:
    data_dir.mkdir(parents=True, exist_ok=True)
    with (data_dir / _NAME).open("a") as file:
        for _ in range(10):  # `is_running` may hold it for a moment
            if _take(file, fcntl.LOCK_EX):
                break
            time.sleep(0.03)
        else:
            raise EdgedError(f"another edged is running on {data_dir}; stop it, or change data_dir")
        yield


@contextmanager
def sole_reprocessing(data_dir: Path) -> Iterator[None]:
    data_dir.mkdir(parents=True, exist_ok=True)
    with (data_dir / "reprocess.lock").open("a") as file:
        if not _take(file, fcntl.LOCK_EX):
            raise EdgedError(f"another `edged reprocess` is running on {data_dir}")
        yield


def is_running(data_dir: Path) -> bool:
    try:
        with (data_dir / _NAME).open() as file:
            return not _take(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _take(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
