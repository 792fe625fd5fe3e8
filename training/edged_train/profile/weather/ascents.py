"""Radiosonde ascents on the common heights: reading them, splitting them and weighting them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edged.errors import EdgedError
from edged.science.atmosphere import COLUMN_M
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.soundings import read_soundings, sounding_files
from edged_drivers.soundings.sounding import release_for
from edged_train.profile.weather.air import Air

Warn = Callable[[str], None]

LOWEST_TOP_M = 9000
_WIDEST_GAP_M = 3000
_SAME_SITE_DEG = 0.3
_TABLE_COLUMNS = (
    "station", "latitude", "longitude", "elevation_m",
    "height_m", "pressure_hpa", "temperature_k", "relative_humidity_percent",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True, eq=False)
class Ascents(Air):
    source: NDArray[np.str_]  # a table's name, or else the station's
    station: NDArray[np.str_]
    time_s: Floats  # of the release. NaN if undated; ascents are then in launch order
    latitude: Floats
    longitude: Floats


def read_ascents(paths: Sequence[Path], warn: Warn) -> Ascents:
    """Every whole ascent in these files and folders, once. A bad file is named and passed over."""
    found: list[Ascents] = []
    for path in sounding_files(paths):
        try:
            parts = list(_from_table(path) if path.suffix == ".parquet" else _from_file(path))
        except PassedOver:
            continue
        except (DriverError, EdgedError) as error:
            warn(str(error))
            continue
        whole = [part for part in parts if part is not None]
        if len(whole) < len(parts):
            short = f"{len(parts) - len(whole)} of {len(parts)} ascents"
            warn(f"{path}: {short} lack temperature and humidity from the ground to 9 km")
        found += whole
    if not found:
        raise EdgedError(f"no usable ascent in {', '.join(map(str, paths))}")
    ascents = Ascents.join(found)
    launch = pd.DataFrame({"station": ascents.station, "time_s": ascents.time_s})
    ascents = ascents[~(launch.duplicated() & launch["time_s"].notna()).to_numpy()]
    return ascents[np.lexsort((ascents.time_s, ascents.station, ascents.source))]


def at_sites_of(ascents: Ascents, others: Ascents) -> Booleans:
    """By name or by place, since one site can have several numbers."""
    same = np.isin(ascents.station, others.station) & (ascents.station != "")
    for latitude, longitude in np.unique(np.c_[others.latitude, others.longitude], axis=0):
        apart_deg = np.hypot(ascents.latitude - latitude, ascents.longitude - longitude)
        same |= apart_deg < _SAME_SITE_DEG
    return np.asarray(same)


def for_validation(ascents: Ascents) -> Booleans:
    """A tenth of each source, in runs of launches, because neighbouring launches are alike."""
    chosen = np.zeros(len(ascents), bool)
    for source in np.unique(ascents.source):
        (rows,) = np.nonzero(ascents.source == source)
        run = np.clip(len(rows) // 40, 1, 30)
        chosen[rows] = rows // run % 10 == 5
    return chosen


def climate_weights(ascents: Ascents) -> Floats:
    """Chances of being drawn. No long record dominates, and mid-latitudes count most."""
    _, source, count = np.unique(ascents.source, return_inverse=True, return_counts=True)
    by_latitude = np.interp(np.abs(ascents.latitude), [20, 30, 36], [0.08, 0.2, 1])
    weights = np.nan_to_num(by_latitude, nan=1) / (count[source] + 300)
    return np.asarray(weights / weights.sum())


def _from_file(path: Path) -> Iterator[Ascents | None]:
    for sonde in read_soundings(path):
        yield _ascent(
            (sonde.station or "unnamed", sonde.station, sonde.release_s),
            (sonde.latitude, sonde.longitude, sonde.altitude_m),
            np.c_[
                sonde.height_m,
                sonde.pressure_hpa,
                sonde.temperature_k,
                sonde.relative_humidity_percent,
            ],
        )


def _from_table(path: Path) -> Iterator[Ascents | None]:
    """One row a level. `time`, or else `ascent`, tells a station's ascents apart."""
    try:
        table = pd.read_parquet(path)
        key = "ascent" if "ascent" in table and "time" not in table else "time"
        if missing := [name for name in (*_TABLE_COLUMNS, key) if name not in table]:
            raise EdgedError(f"{path}: no column {', '.join(missing)}")
        table = table.sort_values(["station", key, "height_m"], ignore_index=True)
        numbers = table[list(_TABLE_COLUMNS[1:])].to_numpy(float, copy=True)
        time_s = np.full(len(table), np.nan)
        if key == "time":
            elapsed = pd.to_datetime(table["time"], utc=True) - pd.Timestamp(0, tz="UTC")
            time_s = elapsed.dt.total_seconds().to_numpy()
    except (ValueError, TypeError, OSError) as error:
        raise EdgedError(f"{path}: not a table of ascents: {error}") from error
    numbers[:, 3] -= numbers[:, 2]
    stations = table["station"].to_numpy(str)
    for rows in table.groupby(["station", key]).indices.values():
        first = rows[0]
        name = path.stem, stations[first], release_for(time_s[first])[0]
        yield _ascent(name, tuple(numbers[first, :3]), numbers[rows, 3:])


def _ascent(
    name: tuple[str, str, float], place: tuple[float, ...], levels: Floats
) -> Ascents | None:
    """From rows of height above the ground, hPa, K and %. None unless they span the troposphere."""
    height_m, pressure_hpa, temperature_k, humidity_percent = levels.T
    warm = np.isfinite(height_m) & (temperature_k > 160) & (temperature_k < 335)
    humid = warm & (humidity_percent >= 0) & (humidity_percent < 120)
    reported_m = height_m[humid]
    if not (humid[0] and height_m[0] < 50 and 400 < pressure_hpa[0] < 1100):
        return None
    gaps_m = np.diff(reported_m)[reported_m[:-1] < LOWEST_TOP_M]
    if reported_m[-1] < LOWEST_TOP_M or gaps_m.max() > _WIDEST_GAP_M:
        return None
    altitude_m = place[2] if np.isfinite(place[2]) else 8400 * np.log(1013.25 / pressure_hpa[0])

    # Above the last report air cools until it is as cold as a tropopause, and dries out.
    top_m, top_k = height_m[warm][-1], temperature_k[warm][-1]
    aloft_k = np.maximum(top_k - 0.0065 * (COLUMN_M - top_m), min(top_k, 215))
    column_k = np.interp(COLUMN_M, height_m[warm], temperature_k[warm])
    drying = np.exp(-(COLUMN_M - reported_m[-1]).clip(0) / 3000)
    column_percent = np.interp(COLUMN_M, reported_m, humidity_percent[humid]) * drying
    return Ascents(
        altitude_m=np.array([altitude_m], np.float32),
        surface_pressure_hpa=np.array([pressure_hpa[0]], np.float32),
        temperature_k=np.where(top_m < COLUMN_M, aloft_k, column_k)[None].astype(np.float32),
        relative_humidity_percent=column_percent.clip(0.5, 100)[None].astype(np.float32),
        source=np.array([name[0]]),
        station=np.array([name[1]]),
        time_s=np.array([name[2]], float),
        latitude=np.array([place[0]], float),
        longitude=np.array([place[1]], float),
    )
