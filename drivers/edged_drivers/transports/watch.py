"""Notices new and changed files by polling, at a cost that does not grow with the folder's age.

Instrument folders are often network shares, where change events miss remote writes.
"""

import errno
import os
import time
from collections import deque
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from edged_drivers.blocks import Integers

MAX_DEPTH = 8
_RECENT = 24  # files, and folders, that are looked at in every poll
_IN_TURN = 4  # others that are
_COARSE_TIME_S = 3.0  # a folder's time may not move for a change this soon after the last
_RELIST_S = 600.0  # a share may serve a folder's time from its cache

Version = tuple[int, int]  # size, and time of change in ns


class _Rota:
    """Paths: the most recently changed are due every time, and the others in turn."""

    def __init__(self) -> None:
        self._by_recency: dict[str, None] = {}
        self._turns: deque[str] = deque()

    def touch(self, path: str) -> None:
        self.forget(path)
        self._by_recency[path] = None

    def forget(self, path: str) -> None:
        self._by_recency.pop(path, None)

    def due(self) -> list[str]:
        self._turns = self._turns or deque(self._by_recency)
        turns = [self._turns.popleft() for _ in range(min(_IN_TURN, len(self._turns)))]
        recent = islice(reversed(self._by_recency), _RECENT)
        return [path for path in dict.fromkeys([*recent, *turns]) if path in self._by_recency]


@dataclass
class _Listing:
    changed_ns: int
    name_hashes: Integers  # years of names would take tens of megabytes
    list_again_at: float


def version_of(path: str) -> Version:
    status = os.stat(path)  # noqa: PTH116 - a Path costs more than the call
    return status.st_size, status.st_mtime_ns


class Watcher:
    """Reports each file under `root` once, and then the changes of those that are followed."""

    def __init__(self, root: Path) -> None:
        self.unreadable: dict[str, OSError] = {}  # subfolders, while they are
        self._root = str(root)
        self._listings: dict[str, _Listing] = {}
        self._versions: dict[str, Version] = {}
        self._folders = _Rota()
        self._files = _Rota()

    def new_files(self) -> list[str]:
        """Raises OSError if the root cannot be read."""
        if self._root not in self._listings and Path(self._root).is_file():
            return [] if self._root in self._versions else [self._root]
        found = self._new_in(self._root)
        for folder in self._folders.due():
            found += self._new_in_subfolder(folder)
        return found

    def changed_files(self) -> list[tuple[str, Version | None]]:
        """Followed files that differ from the version last given to `follow`; None if gone."""
        changed: list[tuple[str, Version | None]] = []
        for path in self._files.due():
            try:
                if (version := version_of(path)) != self._versions[path]:
                    changed.append((path, version))
            except FileNotFoundError:
                changed.append((path, None))
        return changed

    def follow(self, path: str, version: Version) -> None:
        self._versions[path] = version
        self._files.touch(path)
        while len(path := os.path.dirname(path)) > len(self._root):  # noqa: PTH120
            self._folders.touch(path)

    def forget(self, path: str) -> None:
        self._versions.pop(path, None)
        self._files.forget(path)

    def _new_in_subfolder(self, folder: str) -> list[str]:
        self.unreadable.pop(folder, None)
        try:
            return self._new_in(folder)
        except FileNotFoundError:
            self._folders.forget(folder)
            self._listings.pop(os.path.dirname(folder), None)  # noqa: PTH120
        except OSError as error:  # it may pass, so the rota comes back
            self.unreadable[folder] = error
        self._listings.pop(folder, None)
        return []

    def _new_in(self, folder: str) -> list[str]:
        now, before = time.monotonic(), self._listings.get(folder)
        changed_ns = version_of(folder)[1]
        is_changed = before is None or before.changed_ns != changed_ns
        if before and not is_changed and now < before.list_again_at:
            return []
        names = os.listdir(folder)  # noqa: PTH208
        hashes = np.fromiter(map(hash, names), np.int64, len(names))
        pause_s = _COARSE_TIME_S if is_changed else _RELIST_S
        self._listings[folder] = _Listing(changed_ns, hashes, now + pause_s)
        if names and not os.access(folder, os.X_OK):  # its files would seem to be none
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), folder)
        if before:
            names = [names[index] for index in np.flatnonzero(~np.isin(hashes, before.name_hashes))]
        found = []
        for name in sorted(names):
            path = f"{folder}/{name}"
            if name.startswith("."):  # such as a copy in progress
                continue
            if os.path.isfile(path):  # noqa: PTH113
                found.append(path)
            elif os.path.isdir(path) and path[len(self._root) :].count("/") <= MAX_DEPTH:  # noqa: PTH112
                self._folders.touch(path)
                found += self._new_in_subfolder(path)
        return found
