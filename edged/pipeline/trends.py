"""Daily means of the figures that show an instrument ageing."""

from dataclasses import dataclass, field
from math import inf

import numpy as np

from edged.products.product import Product, Results
from edged.science.days import DAY_S, by_day
from edged.science.flags import Flag
from edged.science.guards import CheckedSteps
from edged.science.steps import STEP_S
from edged_drivers.blocks import Floats

KEPT_DAYS = 30
_SPELL_PAUSE_S = 4 * STEP_S  # longer than any scan


@dataclass
class Mean:
    total: float = 0.0
    count: float = 0.0

    def add(self, total: float, count: float) -> None:
        self.total, self.count = self.total + float(total), self.count + float(count)

    def add_numbers(self, values: Floats) -> None:
        self.add(float(np.nansum(values)), np.isfinite(values).sum())

    def rounded(self) -> float | None:
        return round(self.total / self.count, 2) if self.count else None


@dataclass
class DayMeans:
    day_s: float
    residual_k: dict[str, Mean] = field(default_factory=dict)  # by channel in GHz
    drying_min: Mean = field(default_factory=Mean)
    gnss_difference_kg_m2: Mean = field(default_factory=Mean)


@dataclass
class Trends:
    days: list[DayMeans] = field(default_factory=list)  # oldest first
    drying_s: float = -inf  # the latest step in which the radome was drying

    def add_steps(self, steps: CheckedSteps) -> None:
        is_drying = steps.findings & (Flag.WET_RADOME | Flag.RAIN) == Flag.WET_RADOME
        for day_s, rows in by_day(steps.time_s):
            day, residual_k = self._day(day_s), steps.residual_k[rows]
            totals, counts = np.nansum(residual_k, axis=0), np.isfinite(residual_k).sum(axis=0)
            for ghz, total, count in zip(steps.frequency_ghz, totals, counts, strict=True):
                day.residual_k.setdefault(f"{ghz:g}", Mean()).add(total, count)
            if len(drying_s := steps.time_s[rows][is_drying[rows]]):
                spells = (np.diff(drying_s, prepend=self.drying_s) > _SPELL_PAUSE_S).sum()
                day.drying_min.add(len(drying_s) * STEP_S / 60, spells)
                self.drying_s = float(drying_s[-1])

    def note_results(self, product: Product, results: Results) -> None:
        if product.name == "precipitable_water":
            difference_kg_m2 = results.values["radiometer_minus_gnss_kg_m2"]
            for day_s, rows in by_day(results.time_s):
                self._day(day_s).gnss_difference_kg_m2.add_numbers(difference_kg_m2[rows])

    def _day(self, day_s: float) -> DayMeans:
        if not (found := next((day for day in self.days if day.day_s == day_s), None)):
            kept = [day for day in self.days if day.day_s > day_s - KEPT_DAYS * DAY_S]
            self.days = sorted([*kept, found := DayMeans(day_s)], key=lambda day: day.day_s)
        return found
