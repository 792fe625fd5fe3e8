"""Files that are either whole or not there, through a crash, a power cut or a full disk."""

import errno
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is written. Writers in a folder take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name is fixed, so what a killed writer left goes with the next write.
    draft = path.with_name(f".{path.name}.part")
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network share may have no locks
            fcntl.flock(folder, fcntl.LOCK_EX)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        except BaseException as error:
            draft.unlink(missing_ok=True)
            if isinstance(error, OSError) and error.filename in (None, str(draft)):
                error.filename = str(path)
            raise
        try:
            os.fsync(folder)
        except OSError as error:
            if error.errno != errno.EINVAL:  # a share that cannot flush a folder
                raise
    finally:
        os.close(folder)
