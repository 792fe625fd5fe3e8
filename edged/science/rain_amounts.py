"""The one rule that turns amounts, running totals and rates into the rain since the last record."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf, nan

import numpy as np

from edged.problems import Problem
from edged.science.periods import at_times
from edged.science.screening.surface import preferred
from edged_drivers.blocks import Booleans, Floats
from edged_drivers.columns import RAIN_RATE
from edged_drivers.samples import Surface

LONGEST_REPORT_S = 3600  # a gauge reports at least this often
# More between two readings is a garbled digit. The rate is the WMO's record for an hour.
_LARGEST_STEP_MM, _RECORD_MM_H = 50, 305
_FEWEST_RISES = 2
_CLEARING_S = 6 * 3600  # no total is reset twice within this time
_IS_TOTAL = (
    "its rain looks like a running total, and is left out: "
    "if it is one, set the instrument's rain_is_counter = true"
)

log = logging.getLogger(__name__)


@dataclass
class RainCounter:
    total_mm: float = nan
    before_fall_mm: float = nan

    def amount_mm(self, total_mm: float, elapsed_s: float) -> float:
        """The first reading and a reset give none."""
        # A total that falls and at once comes back was garbled, not reset.
        base_mm = self.before_fall_mm if total_mm >= self.before_fall_mm else self.total_mm
        self.before_fall_mm = base_mm if total_mm < base_mm else nan
        self.total_mm = total_mm
        largest_mm = max(_LARGEST_STEP_MM, _RECORD_MM_H * elapsed_s / 3600)
        return total_mm - base_mm if 0 <= total_mm - base_mm <= largest_mm else nan


@dataclass
class TotalTest:
    """Whether amounts are really a running total: that rests between showers, and rain does not."""

    is_total: bool = False
    last_mm: float = 0
    rises: int = 0  # from one amount to a larger one, since the last fall
    repeats: int = 0
    changed_s: float = -inf
    fell_s: float = -inf

    def follow(self, time_s: float, mm: float) -> bool:
        if mm == self.last_mm:
            self.repeats += 1
            self.is_total |= mm > 0 and self._has_rested(time_s - self.changed_s, mm)
            return self.is_total
        if mm < self.last_mm:
            self.is_total &= time_s - self.fell_s > _CLEARING_S
            self.fell_s = time_s
        self.rises = self.rises + 1 if mm > self.last_mm > 0 else 0
        self.last_mm, self.repeats, self.changed_s = mm, 0, time_s
        return self.is_total

    def _has_rested(self, for_s: float, mm: float) -> bool:
        """For longer than rain stays even. Drizzle does so longest, at one tip of the bucket."""
        repeats, rate_mm_h = self.repeats, mm * self.repeats * 3600 / for_s
        return (
            (self.rises >= _FEWEST_RISES and for_s >= 900 and repeats >= 8)
            or (rate_mm_h > 100 and for_s >= 600 and repeats >= 3)
            or (for_s >= (6 if mm > 0.3 else 12) * 3600 and repeats >= 18)
        )


@dataclass
class Gauge:
    """One instrument's rain. It goes on from file to file."""

    counter: RainCounter = field(default_factory=RainCounter)
    total_test: TotalTest = field(default_factory=TotalTest)
    newest_s: float = -inf
    counted_s: float = -inf  # the time of its last total
    amount_s: float = -inf  # of its last amount, given or from a total
    reported_s: float = -inf  # of its last amount or rate

    def with_amounts(self, records: Surface) -> Surface:
        """In time order, with `rain_mm` from whatever the instrument gives.

        A record that is no newer than those before has none, unless it gives an amount.
        """
        records = records.in_time_order()
        first = int(np.searchsorted(records.time_s, self.newest_s, side="right"))
        new, rain_mm = records[first:], records.rain_mm.copy()
        if len(new):
            self.newest_s = float(new.time_s[-1])
            amounts_mm = np.where(np.isnan(new.rain_mm), self._from_totals(new), new.rain_mm)
            from_rates_mm = self._from_rates(new, ~np.isnan(amounts_mm))
            amounts_mm[self._are_totals(new)] = np.nan
            rain_mm[first:] = np.where(np.isnan(amounts_mm), from_rates_mm, amounts_mm)
        return replace(records, rain_mm=rain_mm)

    def _are_totals(self, records: Surface) -> Booleans:
        """Amounts in rain that the instrument's own rate confirms are not doubted."""
        found = np.zeros(len(records), bool)
        rows = np.flatnonzero((records.rain_mm >= 0) & ~(records.rain_rate_mm_h > 0))
        mm = records.rain_mm[rows]
        rows = rows[(mm > 0) | (np.append(self.total_test.last_mm, mm)[:-1] > 0)]
        pairs = zip(records.time_s[rows].tolist(), records.rain_mm[rows].tolist(), strict=True)
        found[rows] = [self.total_test.follow(time_s, mm) for time_s, mm in pairs]
        return found & (records.rain_mm > 0)

    def _from_totals(self, records: Surface) -> Floats:
        amounts_mm = np.full(len(records), np.nan, np.float32)
        for row in np.flatnonzero(~np.isnan(records.rain_total_mm)).tolist():
            time_s, total_mm = float(records.time_s[row]), float(records.rain_total_mm[row])
            # After a gap, nothing tells when the rain fell, or whether the total was reset.
            amount_mm = self.counter.amount_mm(total_mm, gap_s := time_s - self.counted_s)
            amounts_mm[row] = amount_mm if gap_s <= LONGEST_REPORT_S else np.nan
            self.counted_s = time_s
        return amounts_mm

    def _from_rates(self, records: Surface, has_amount: Booleans) -> Floats:
        """A rate holds since the report before. It stands in only while there are no amounts."""
        time_s, rate_mm_h = records.time_s, records.rain_rate_mm_h
        has_rate = (rate_mm_h >= 0) & (rate_mm_h <= RAIN_RATE.limits[1])
        amount_s = _latest_s(self.amount_s, time_s, has_amount)
        reported_s = _latest_s(self.reported_s, time_s, has_amount | has_rate)
        self.amount_s, self.reported_s = float(amount_s[-1]), float(reported_s[-1])
        span_s = time_s - reported_s[:-1]
        used = has_rate & (span_s <= LONGEST_REPORT_S) & (time_s - amount_s[1:] > LONGEST_REPORT_S)
        return rate_mm_h * np.where(used, span_s, np.nan) / 3600


@dataclass
class Gauges:
    """A station's instruments, by name."""

    gauges: dict[str, Gauge] = field(default_factory=dict)
    reported_s: dict[str, float] = field(default_factory=dict)  # the last period with an amount

    def with_amounts(self, name: str, records: Surface) -> Surface:
        gauge = self.gauges.setdefault(name, Gauge())
        was_total, records = gauge.total_test.is_total, gauge.with_amounts(records)
        if gauge.total_test.is_total and not was_total:
            log.warning("%s: %s", name, _IS_TOTAL)
        return records

    def preferred(self, sensors: Mapping[str, Surface], time_s: Floats) -> Surface:
        """Of periods' means. Rain is from the first sensor that reported it in the hour before.

        Were the gaps between an hourly gauge's reports filled from another, rain would count twice.
        """
        merged = preferred(list(sensors.values()), time_s)
        rain_mm, is_open = merged.rain_mm.copy(), np.ones(len(time_s), bool)
        for name, sensor in sensors.items():
            amounts_mm = at_times(sensor.rain_mm, sensor.time_s, time_s, np.nan)
            last_s = _latest_s(self.reported_s.get(name, -inf), time_s, ~np.isnan(amounts_mm))
            self.reported_s[name] = float(last_s[-1])
            is_its_turn = is_open & (time_s - last_s[:-1] <= LONGEST_REPORT_S)
            rain_mm[is_its_turn], is_open = amounts_mm[is_its_turn], is_open & ~is_its_turn
        return replace(merged, rain_mm=rain_mm)

    def problems(self) -> list[Problem]:
        names = [name for name, gauge in self.gauges.items() if gauge.total_test.is_total]
        return [Problem("rain_is_total", f"{name}: {_IS_TOTAL}", name) for name in names]


def _latest_s(before_s: float, time_s: Floats, chosen: Booleans) -> Floats:
    """`before_s`, and then the latest chosen time up to each."""
    return np.maximum.accumulate(np.append(before_s, np.where(chosen, time_s, -inf)))
