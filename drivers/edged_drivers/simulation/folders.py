"""Simulated instruments that write files, in each of the ways that vendors' programs do."""

import time
from collections.abc import Sequence
from math import inf
from pathlib import Path
from typing import Any

from edged_drivers.blocks import Block
from edged_drivers.simulation.catalogue import Output
from edged_drivers.simulation.faults import LATE_FILE_S, Sensor
from edged_drivers.simulation.forecast import nwp_run
from edged_drivers.simulation.weather import HOUR_S

_INSTANT_S = 1e-3  # periods leave out their start, and a file's hour leaves out its end
_TORN_BYTES = 7
_REWRITE_EVERY_S = 1.0  # of real time
_RUN_EVERY_S = 12 * HOUR_S


class InFolder:
    """Unplugged, the folder is gone as a lost share is, while the instrument goes on writing."""

    def __init__(self, sensor: Sensor, path: Path) -> None:
        self.keys: dict[str, Any] = {"path": str(path)}
        self._sensor = sensor
        self._path = self._folder = path
        path.mkdir(parents=True, exist_ok=True)

    def advance(self, now_s: float) -> None:
        away = self._path.with_name(f".{self._path.name}.unplugged")
        self._move_to(away if self._sensor.has("unplug", now_s) else self._path)
        self._write(now_s - LATE_FILE_S * self._sensor.has("late", now_s), now_s)

    def descriptors(self) -> list[int]:
        return []

    def serve(self, now_s: float) -> None:
        """Nobody talks to a folder."""

    def close(self) -> None:
        self._move_to(self._path)

    def _write(self, until_s: float, now_s: float) -> None:
        raise NotImplementedError

    def _move_to(self, path: Path) -> None:
        if path != self._folder:
            self._folder = self._folder.rename(path)

    def _file(self, name: str) -> Path:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self._folder / name


class HourlyFiles(InFolder):
    """A file is `growing` by appends, `rewritten` in place, or appears when it is `finished`."""

    def __init__(
        self, sensor: Sensor, path: Path, outputs: Sequence[Output], manner: str, start_s: float
    ) -> None:
        super().__init__(sensor, path)
        self._outputs, self._manner = outputs, manner
        self._start_s = self._written_s = self._seen_s = start_s
        self._rewritten_at = -inf
        # By file: the rest of a torn last record, and the header that counts it.
        self._owed: dict[str, tuple[bytes, bytes]] = {}

    def close(self) -> None:
        """As when the vendor's program is stopped: every file is left whole."""
        if self._manner != "growing":
            self._write_hour(self._seen_s, self._seen_s)
        self._settle()
        super().close()

    def _write(self, until_s: float, now_s: float) -> None:
        self._settle()
        self._seen_s = max(self._seen_s, until_s)
        while (hour_end_s := self._hour_s() + HOUR_S - _INSTANT_S) <= until_s:
            self._write_hour(hour_end_s, now_s)
        is_due = time.monotonic() >= self._rewritten_at + _REWRITE_EVERY_S
        if self._manner == "growing" or (self._manner == "rewritten" and is_due):
            self._rewritten_at = time.monotonic()
            self._write_hour(until_s, now_s)

    def _hour_s(self) -> float:
        return (self._written_s + 2 * _INSTANT_S) // HOUR_S * HOUR_S

    def _write_hour(self, until_s: float, now_s: float) -> None:
        self._settle()
        for output in self._outputs:
            new = output.records(self._sensor, self._written_s, until_s)
            if new is None or not len(new):
                continue
            start_s = max(self._start_s, self._hour_s() - _INSTANT_S)
            if (hour := output.records(self._sensor, start_s, until_s)) is None:
                continue
            if self._manner == "growing":
                self._append(output, new, hour, now_s)
                continue
            for block in output.pieces(hour):
                header, records = output.encode(block, self._sensor)
                path = self._file(output.file_name(block, self._hour_s()))
                path.write_bytes(header + self._sensor.garbled(records, now_s))
        self._written_s = max(self._written_s, until_s)

    def _append(self, output: Output, new: Block, hour: Block, now_s: float) -> None:
        header, records = output.encode(new, self._sensor)
        records = self._sensor.garbled(records, now_s)
        name = output.file_name(new, self._hour_s())
        with self._file(name).open("ab") as file:
            file.write((b"" if file.tell() else header) + records[:-_TORN_BYTES])
        counted = output.encode(hour, self._sensor)[0] if output.counts else b""
        self._owed[name] = records[-_TORN_BYTES:], counted

    def _settle(self) -> None:
        while self._owed:
            name = next(iter(self._owed))
            rest, header = self._owed.pop(name)
            with self._file(name).open("r+b") as file:
                file.seek(0, 2)
                file.write(rest)
                file.seek(0)
                file.write(header)


class NwpFiles(InFolder):
    """A file for each run, at 00:00 and 12:00 UTC, from the last one before the start."""

    def __init__(
        self, sensor: Sensor, path: Path, position_deg: tuple[float, float], start_s: float
    ) -> None:
        super().__init__(sensor, path)
        self._position_deg = position_deg
        self._run_s = start_s // _RUN_EVERY_S * _RUN_EVERY_S

    def _write(self, until_s: float, now_s: float) -> None:
        while self._run_s <= until_s:
            is_known = self._sensor.is_synthetic  # a recording has no profiles
            if data := nwp_run(
                self._sensor, self._run_s, self._position_deg, has_profiles=is_known
            ):
                name = time.strftime("run_%Y%m%d_%H.json", time.gmtime(self._run_s))
                self._file(name).write_bytes(self._sensor.garbled(data, now_s))
            self._run_s += _RUN_EVERY_S
