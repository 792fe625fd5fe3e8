"""What simulated instruments measure: the shipped synthetic day, or recorded samples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from typing import Protocol

import numpy as np

from edged_drivers.blocks import Block, Floats, Integers
from edged_drivers.errors import DriverError
from edged_drivers.samples import (
    Brightness,
    Housekeeping,
    Infrared,
    Radar,
    Scan,
    Surface,
    ZenithDelay,
)

LATITUDE, LONGITUDE, ALTITUDE_M = 39.81, 116.47, 32.0
SUMMER_DAY_S = 1_784_073_600  # 2026-07-15 00:00 UTC: a date that suits the scenario's weather
HOUR_S, DAY_S = 3600, 86_400
INTERVALS_S = {"radiometer": 5, "housekeeping": 5, "surface": 10, "radar": 30, "gnss": 300}
INTERVALS_S |= {"infrared": 5, "scan": 300}
SCAN_DEG = (90.0, 42.0, 30.0, 19.2, 10.2, 5.4)  # RPG's usual scan
_INFRARED_UM, _INFRARED_NOISE_K = 10.5, 0.2
_TB_NOISE_K = 0.15
_RADAR_NOISE_DB = 0.5
_SURFACE_NOISE = {
    "pressure_hpa": 0.03,
    "temperature_k": 0.05,
    "relative_humidity_percent": 0.3,
    "wind_speed_m_s": 0.2,
}
_DELAY_NOISE_MM = 2.0


class Weather(Protocol):
    def records(self, kind: str, start_s: float, end_s: float) -> Block | None:
        """The records of a kind with start_s < time <= end_s. None if it never has that kind."""


def between(block: Block, start_s: float, end_s: float) -> Block:
    """As `Block.between`, but a scan stays whole and goes by its last view."""
    if not isinstance(block, Scan):
        return block.between(start_s, end_s)
    last = block.last_views()
    ended = np.searchsorted(block.time_s[last], [start_s, end_s], side="right")
    return block[slice(*np.append(0, last + 1)[ended])]


@cache
def _table() -> dict[str, Floats]:
    with (files(__package__) / "demo_day.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def _at(name: str, time_s: Floats) -> Floats:
    table = _table()
    return np.interp(time_s % DAY_S, table["time_s"], table[name], period=DAY_S)


def _between_rows(table_s: Floats, rows: Floats, time_s: Floats) -> Floats:
    series = rows.reshape(len(rows), -1).T
    found = [np.interp(time_s % DAY_S, table_s, values, period=DAY_S) for values in series]
    return np.column_stack(found).reshape(len(time_s), *rows.shape[1:])


def _nearest_rows(time_s: Floats) -> Integers:
    table_s = _table()["time_s"]
    rows: Integers = np.rint((time_s % DAY_S - table_s[0]) * len(table_s) / DAY_S).astype(np.int64)
    return rows % len(table_s)


def _brightness(time_s: Floats, random: np.random.Generator) -> Block:
    table = _table()
    tb_k = _between_rows(table["time_s"], table["tb_k"], time_s)
    return Brightness(
        time_s=time_s,
        frequency_ghz=table["frequency_ghz"].astype(np.float64).round(4),
        tb_k=random.normal(tb_k, _TB_NOISE_K).astype(np.float32),
        elevation_deg=np.full(len(time_s), 90.0),
        azimuth_deg=np.zeros(len(time_s)),
        rain=_at("rain_rate_mm_h", time_s) > 0,
    )


def _scans(start_s: Floats, random: np.random.Generator) -> Block:
    """Each is in the middle of its interval, and differs from the zenith as the table's do."""
    table, time_s = _table(), (start_s + np.append(start_s[1:], start_s[0] + HOUR_S)) // 2
    views = [abs(table["elevation_deg"] - angle).argmin() for angle in SCAN_DEG]
    slant_k = table["scan_tb_k"][:, views] - table["scan_tb_k"][:, :1]
    tb_k = _between_rows(table["slow_time_s"], slant_k, time_s)
    tb_k += _between_rows(table["time_s"], table["tb_k"], time_s)[:, None]
    return Scan.of_whole_scans(
        time_s,
        table["frequency_ghz"].astype(np.float64).round(4),
        random.normal(tb_k, _TB_NOISE_K),
        np.array(SCAN_DEG),
        np.zeros(1),
        _at("rain_rate_mm_h", time_s) > 0,
    )


def _infrared(time_s: Floats, random: np.random.Generator) -> Block:
    sky_k = random.normal(_at("infrared_k", time_s), _INFRARED_NOISE_K)
    return Infrared.of(time_s, sky_k, [_INFRARED_UM])


def _housekeeping(time_s: Floats, _random: np.random.Generator) -> Block:
    none_failed = np.zeros((len(time_s), 7), np.bool_)
    return Housekeeping(
        time_s=time_s,
        humidity_channel_failed=none_failed,
        temperature_channel_failed=none_failed,
        rain=_at("rain_rate_mm_h", time_s) > 0,
    )


def _surface(time_s: Floats, random: np.random.Generator) -> Block:
    noisy = {
        name: random.normal(_at(name, time_s), sd).clip(0) for name, sd in _SURFACE_NOISE.items()
    }
    noisy["relative_humidity_percent"] = noisy["relative_humidity_percent"].clip(max=100)
    rate_mm_h = _at("rain_rate_mm_h", time_s)
    return Surface.of(
        time_s,
        **noisy,
        wind_direction_deg=_table()["wind_direction_deg"][_nearest_rows(time_s)],
        rain_rate_mm_h=rate_mm_h,
        rain_mm=rate_mm_h * (time_s[1] - time_s[0]) / HOUR_S,
    )


def _radar(time_s: Floats, random: np.random.Generator) -> Block:
    echo_dbz = _table()["reflectivity_dbz"][_nearest_rows(time_s)]
    noise_db = random.normal(0, _RADAR_NOISE_DB, echo_dbz.shape)
    return Radar(
        time_s=time_s,
        height_m=_table()["gate_height_m"].astype(np.float64),
        reflectivity_dbz=(echo_dbz + noise_db).astype(np.float32),
    )


def _delay(time_s: Floats, random: np.random.Generator) -> Block:
    """Saastamoinen (1972) for the dry air; Bevis et al. (1992) for the vapour."""
    pressure_hpa, temperature_k = _at("pressure_hpa", time_s), _at("temperature_k", time_s)
    gravity = 1 - 0.00266 * np.cos(np.radians(2 * LATITUDE)) - 2.8e-7 * ALTITUDE_M
    mm_per_kg_m2 = 461.5e-5 * (3.776e5 / (70.2 + 0.72 * temperature_k) + 17)
    delay_mm = 2.2768 * pressure_hpa / gravity + mm_per_kg_m2 * _at("iwv_kg_m2", time_s)
    return ZenithDelay(
        time_s=time_s,
        delay_mm=random.normal(delay_mm, _DELAY_NOISE_MM),
        delay_sd_mm=np.full(len(time_s), _DELAY_NOISE_MM),
        pressure_hpa=pressure_hpa,
        temperature_k=temperature_k,
    )


_MEASURE: dict[str, Callable[[Floats, np.random.Generator], Block]] = {
    "radiometer": _brightness,
    "housekeeping": _housekeeping,
    "surface": _surface,
    "radar": _radar,
    "gnss": _delay,
    "infrared": _infrared,
    "scan": _scans,
}


@lru_cache(maxsize=16)
def _hour(kind: str, hour: int, interval_s: int, seed: int) -> Block:
    """Noise is drawn by the hour, so a record is the same whatever period it is asked for in."""
    random = np.random.default_rng([seed, hour, list(_MEASURE).index(kind)])
    return _MEASURE[kind](hour * HOUR_S + np.arange(0.0, HOUR_S, interval_s), random)


class Scenario:
    """The same day over and over, by UTC: cloud from 01:00 to 04:00 and a shower near 03:00."""

    def __init__(self, seed: int = 0, intervals_s: Mapping[str, int] | None = None) -> None:
        self._seed = seed
        self._intervals_s = INTERVALS_S | dict(intervals_s or {})

    def records(self, kind: str, start_s: float, end_s: float) -> Block | None:
        if kind not in _MEASURE:
            return None
        hours = range(int(start_s // HOUR_S), int(max(start_s, end_s) // HOUR_S) + 1)
        blocks = [
            between(_hour(kind, hour, self._intervals_s[kind], self._seed), start_s, end_s)
            for hour in hours
        ]
        return type(blocks[0]).join(blocks)

    def blocks(self, start_s: float, end_s: float) -> list[Block]:
        """One block of each kind."""
        found = (self.records(kind, start_s, end_s) for kind in _MEASURE)
        return [block for block in found if block is not None]


class Recording:
    """Samples from files, under their own times."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        by_kind: dict[str, list[Block]] = {}
        for block in blocks:
            if len(timed := block[np.isfinite(block.time_s)]):
                by_kind.setdefault(block.kind, []).append(timed)
        self._blocks = {kind: _joined(found) for kind, found in by_kind.items()}
        if not self._blocks:
            raise DriverError("the files hold no records with a time")
        pace = [self._blocks["radiometer"]] if "radiometer" in by_kind else self._blocks.values()
        self.start_s = min(float(block.time_s[0]) for block in pace)
        self.end_s = max(float(block.time_s[-1]) for block in pace)

    def records(self, kind: str, start_s: float, end_s: float) -> Block | None:
        return between(self._blocks[kind], start_s, end_s) if kind in self._blocks else None


def _joined(blocks: list[Block]) -> Block:
    first = blocks[0]
    for axis in first.axes:
        wanted = getattr(first, axis)
        if not all(np.array_equal(getattr(b, axis), wanted, equal_nan=True) for b in blocks):
            raise DriverError(f"the {first.kind} files differ in {axis}: play one set at a time")
    block = type(first).join(blocks).in_time_order()
    return _with_rain_amounts(block) if isinstance(block, Surface) else block


def _with_rain_amounts(block: Surface) -> Surface:
    """A simulated rain counter needs amounts, and some files have only the rate."""
    hours = np.diff(block.time_s, prepend=block.time_s[0]).clip(max=600) / HOUR_S
    from_rate_mm = (block.rain_rate_mm_h * hours).astype(np.float32)
    return replace(block, rain_mm=np.where(np.isnan(block.rain_mm), from_rate_mm, block.rain_mm))
