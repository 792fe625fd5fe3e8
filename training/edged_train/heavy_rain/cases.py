"""Hourly tables to cases: the daemon's features, and the rain that fell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.science.rain_features import as_matrix, has_readings, rain_features
from edged.science.series import HOUR_S, SERIES_S, hourly, lookup, period_end_s, trusted
from edged.science.site import Site
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.blocks import Block, Booleans, Floats, Integers
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Surface
from edged_train.events import Outcomes
from edged_train.sources import Sources, site_of
from edged_train.split import start_of_test_s
from edged_train.tables import columns

REQUIRED = (columns.PRESSURE, columns.TEMPERATURE, columns.RAIN)
OPTIONAL = (
    columns.HUMIDITY,
    columns.DEW_POINT,
    columns.WIND_SPEED,
    columns.WIND_DIRECTION,
)
HOURS = ("this_hour", "next_hour")
FEWEST_DAYS = 60
DRY_CASES = 25_000
RECORD_HOURLY_MM = 305  # the WMO's record for an hour; more is a sentinel or a total


@dataclass(frozen=True)
class Gauge:
    site: Site
    hours: Surface
    test_from_s: float
    group: int = 0


@dataclass(frozen=True, kw_only=True, eq=False)
class Cases(Block):
    kind = "heavy_rain_cases"

    station: Integers
    group: Integers  # of stations that are left out together
    features: Floats
    rain_mm: Floats  # (case, 3): the hour before, this hour, the next
    weight: Floats  # the number of hours that a case stands for
    threshold_mm: Floats  # the same for all

    def amount_mm(self, hour: str) -> Floats:
        return self.rain_mm[:, HOURS.index(hour) + 1]

    def last_known_mm(self, hour: str) -> Floats:
        return self.rain_mm[:, HOURS.index(hour)]

    def heavy(self, hour: str) -> Booleans:
        return self.amount_mm(hour) > self.threshold_mm

    def outcomes(self, hour: str) -> Outcomes:
        return Outcomes(time_s=self.time_s, event=self.heavy(hour), weight=self.weight)

    def without(self, prefix: str | tuple[str, ...], rows: Booleans | bool = True) -> Self:
        """As the daemon would give these rows without the sensor behind the named features."""
        lost = np.outer(rows, [name.startswith(prefix) for name in feature_names()])
        return type(self)(**self.arrays() | {"features": np.where(lost, 0, self.features)})


def feature_names() -> list[str]:
    return list(rain_features(Surface.of([]), Site(0, 0, 0), np.empty(0)))


def read_gauges(sources: Sources, test_from_s: float | None) -> list[Gauge]:
    table = sources.read(REQUIRED, OPTIONAL)
    if table[["relative_humidity_percent", "dew_point_c"]].isna().all(axis=None):
        raise EdgedError("the tables need a column of relative_humidity_percent or dew_point_c")
    test_from_s = start_of_test_s(table["time_s"].to_numpy(), test_from_s, FEWEST_DAYS, "records")
    return [Gauge(site_of(rows), _hours(rows), test_from_s) for _, rows in table.groupby("station")]


def _hours(rows: pd.DataFrame) -> Surface:
    temperature_k = rows["temperature_c"].to_numpy() + FREEZING_K
    dew_point_k = rows["dew_point_c"].to_numpy() + FREEZING_K
    humidity = 100 * saturation_hpa(dew_point_k) / saturation_hpa(temperature_k)
    rows = rows.assign(temperature_k=temperature_k, humidity=humidity)
    periods = rows.groupby(period_end_s(rows["time_s"].to_numpy(), SERIES_S))
    last, rain_mm = periods.last(), periods["rain_mm"].sum(min_count=1)
    series = Surface.of(
        last.index,
        **last[["pressure_hpa", "temperature_k", "wind_speed_m_s", "wind_direction_deg"]],
        relative_humidity_percent=last["relative_humidity_percent"].fillna(last["humidity"]),
        rain_mm=rain_mm.where(rain_mm <= RECORD_HOURLY_MM),
    )
    return hourly(trusted(series))


def training_cases(
    stations: Sequence[Gauge], threshold_mm: float, random: np.random.Generator
) -> Cases:
    """Every hour near real rain, and a weighted sample of the others."""
    dry_share = min(1, DRY_CASES / sum(len(station.hours) for station in stations))
    parts = []
    for number, station in enumerate(stations):
        time_s, rain_mm = _complete_hours(station.hours)
        wettest_mm = rain_mm.max(axis=1)
        wet = wettest_mm > threshold_mm / 4
        share = np.select([wet, wettest_mm > 0], [1, min(1, 8 * dry_share)], dry_share)
        kept = (random.random(len(time_s)) < share) & (time_s + HOUR_S < station.test_from_s)
        parts.append(
            _cases(number, station, threshold_mm, time_s[kept], rain_mm[kept], 1 / share[kept])
        )
    return Cases.join(parts)


def later_cases(stations: Sequence[Gauge], threshold_mm: float) -> Cases:
    """Every hour of the test period."""
    parts = []
    for number, station in enumerate(stations):
        time_s, rain_mm = _complete_hours(station.hours)
        kept = time_s >= station.test_from_s
        parts.append(
            _cases(number, station, threshold_mm, time_s[kept], rain_mm[kept], np.ones(kept.sum()))
        )
    return Cases.join(parts)


def _complete_hours(hours: Surface) -> tuple[Floats, Floats]:
    around_s = hours.time_s[:, None] + HOUR_S * np.arange(-2, 2)
    rain_mm = lookup(hours.time_s, hours.rain_mm, around_s)
    complete = has_readings(hours, hours.time_s) & np.isfinite(rain_mm).all(axis=1)
    return hours.time_s[complete], rain_mm[complete, 1:]


def _cases(
    number: int,
    station: Gauge,
    threshold_mm: float,
    time_s: Floats,
    rain_mm: Floats,
    weight: Floats,
) -> Cases:
    return Cases(
        time_s=time_s,
        station=np.full(len(time_s), number),
        features=as_matrix(rain_features(station.hours, station.site, time_s)),
        rain_mm=rain_mm,
        weight=weight,
        group=np.full(len(time_s), station.group),
        threshold_mm=np.full(len(time_s), threshold_mm),
    )
