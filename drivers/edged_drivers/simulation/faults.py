"""What can go wrong with a simulated instrument, and what each fault does to its output."""

from dataclasses import dataclass, replace
from math import inf
from random import Random

import numpy as np

from edged_drivers.blocks import Block, Booleans, Floats
from edged_drivers.samples import Brightness, Housekeeping, Infrared, Radar, Surface
from edged_drivers.simulation.weather import HOUR_S, Recording, Weather, between

FAULTS = {
    "unplug": "the device, socket or folder goes away, and comes back when the fault ends",
    "silent": "the link stays, but nothing is measured or answered",
    "late": "a port sends 1.5 real seconds late; a folder is written 10 minutes late",
    "noise": "random bytes come between the records",
    "checksum": "every checksum is wrong",
    "torn": "records are cut short",
    "drift": "a channel (23.84 GHz, or drift=GHZ) or the air temperature rises by 10 K an hour",
    "rain": "10 mm of rain fall an hour",
}
LATE_PORT_S, LATE_FILE_S = 1.5, 600
_DRIFT_K_H = 10
_LONGEST_INTERVAL_S = 600
_RAIN_MM_H, _RAIN_DBZ, _RAIN_TOP_M = 10, 30, 4000
_RAIN_EMISSIVITY, _RAIN_K = 0.5, 285  # of the drops and the wet radome together


@dataclass(frozen=True)
class Fault:
    """It lasts while start_s < time <= end_s, in simulated time."""

    kind: str
    start_s: float
    end_s: float = inf
    channel_ghz: float = 23.84

    def covers(self, time_s: Floats) -> Booleans:
        return (time_s > self.start_s) & (time_s <= self.end_s)


class Sensor:
    """The weather as one instrument has it, faults and all."""

    def __init__(self, weather: Weather, seed: int = 0) -> None:
        self.faults: list[Fault] = []
        self.is_synthetic = not isinstance(weather, Recording)
        self._weather = weather
        self._random = Random(seed)

    def has(self, kind: str, now_s: float) -> bool:
        return any(f.kind == kind and f.start_s < now_s <= f.end_s for f in self.faults)

    def mend(self, now_s: float) -> None:
        """Ends the faults that have begun."""
        self.faults = [
            replace(f, end_s=now_s) if f.start_s <= now_s < f.end_s else f for f in self.faults
        ]

    def records(self, kind: str, start_s: float, end_s: float) -> Block | None:
        # A rain amount is for the time since the record before, which may precede the period.
        lead_s = _LONGEST_INTERVAL_S if kind == "surface" and self.faults else 0
        if (block := self._weather.records(kind, start_s - lead_s, end_s)) is None:
            return None
        for fault in self.faults:
            if (rows := fault.covers(block.time_s)).any():
                if fault.kind == "silent":
                    block = block[~rows]
                elif fault.kind == "drift":
                    block = _drifted(block, rows, fault)
                elif fault.kind == "rain":
                    block = _rained_on(block, rows)
        return between(block, start_s, end_s)

    def garbled(self, data: bytes, now_s: float) -> bytes:
        if self.has("checksum", now_s):
            data = _with_wrong_checksums(data)
        if self.has("torn", now_s) and data:
            data = data[: self._random.randrange(max(len(data) - 40, 0), max(len(data) - 3, 1))]
        if self.has("noise", now_s):
            data = self._random.randbytes(self._random.randint(1, 60)) + data
        return data


def _with_wrong_checksums(data: bytes) -> bytes:
    """A checksum ends each line of text, or else the frame."""
    ending = b"\r\n" if data.endswith(b"\r\n") else b""
    messages = data.split(ending)[:-1] if ending else [data]
    return b"".join(each[:-1] + bytes([each[-1] ^ 1]) + ending for each in messages if each)


def _drifted(block: Block, rows: Booleans, fault: Fault) -> Block:
    drift_k = (rows * (block.time_s - fault.start_s) * _DRIFT_K_H / HOUR_S).astype(np.float32)
    match block:
        case Brightness():
            tb_k = block.tb_k.copy()
            tb_k[:, abs(block.frequency_ghz - fault.channel_ghz).argmin()] += drift_k
            return replace(block, tb_k=tb_k)
        case Surface():
            return replace(block, temperature_k=block.temperature_k + drift_k)
    return block


def _rained_on(block: Block, rows: Booleans) -> Block:
    match block:
        case Brightness():
            wet_k = block.tb_k + _RAIN_EMISSIVITY * (_RAIN_K - block.tb_k).clip(0)
            tb_k = np.where(rows[:, None], wet_k, block.tb_k)
            return replace(block, tb_k=tb_k, rain=block.rain | rows)
        case Housekeeping():
            return replace(block, rain=block.rain | rows)
        case Infrared():
            sky_k = np.where(rows[:, None], np.float32(_RAIN_K), block.sky_temperature_k)
            return replace(block, sky_temperature_k=sky_k)
        case Radar():
            gates = rows[:, None] & (block.height_m <= _RAIN_TOP_M)
            echo_dbz = np.where(gates, _RAIN_DBZ, block.reflectivity_dbz)
            return replace(block, reflectivity_dbz=echo_dbz)
        case Surface():
            since_s = np.diff(block.time_s, prepend=block.time_s[0]).clip(max=_LONGEST_INTERVAL_S)
            rain_mm = np.where(rows, np.float32(_RAIN_MM_H * since_s / HOUR_S), block.rain_mm)
            rate_mm_h = np.where(rows, _RAIN_MM_H, block.rain_rate_mm_h)
            return replace(block, rain_rate_mm_h=rate_mm_h, rain_mm=rain_mm)
    return block
