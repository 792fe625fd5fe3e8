"""Daily means of the figures that show an instrument ageing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edged.outputs.messages import iso_time
from edged.outputs.status import DayTrend
from edged.pipeline.memory import Memory
from edged.pipeline.pipeline import Output
from edged.science.days import DAY_S, by_day
from edged.science.flags import Flag
from edged.science.steps import STEP_S
from edged_drivers.blocks import Block, Floats

KEPT_DAYS = 30
_DRYING, _GNSS = -1.0, -2.0  # figures that are not a channel's residual


@dataclass(frozen=True, kw_only=True, eq=False)
class DaySums(Block):
    kind = "day_sums"

    figure: Floats  # a channel's GHz, _DRYING or _GNSS
    total: Floats
    count: Floats


def add_to_trends(memory: Memory, output: Output) -> None:
    for steps in output.steps:
        drying = (steps.findings & Flag.WET_RADOME > 0) & (steps.findings & Flag.RAIN == 0)
        drying_s = steps.time_s[drying]
        # A spell ends with a pause longer than any scan.
        starts = np.diff(drying_s, prepend=memory.times_s["trends/drying"]) > 4 * STEP_S
        for day_s, rows in by_day(drying_s):
            _add(
                memory, day_s, [_DRYING], [len(drying_s[rows]) * STEP_S / 60], [starts[rows].sum()]
            )
            memory.times_s["trends/drying"] = float(drying_s[-1])
        _add_means(memory, steps.time_s, steps.frequency_ghz, steps.residual_k)
    for name, results in output.results:
        if name == "precipitable_water":
            difference = results.values["radiometer_minus_gnss_kg_m2"]
            _add_means(memory, results.time_s, np.array([_GNSS]), difference[:, None])


def trends(memory: Memory) -> list[DayTrend]:
    if not (sums := memory.recall("trends", DaySums)):
        return []
    days = []
    for day_s in sorted(set(sums.time_s.tolist())):
        counted = sums[(sums.time_s == day_s) & (sums.count > 0)]
        means = dict(
            zip(
                counted.figure.tolist(),
                (counted.total / counted.count).round(2).tolist(),
                strict=True,
            )
        )
        days.append(
            DayTrend(
                day=iso_time(day_s)[:10],
                residual_k={f"{ghz:g}": mean for ghz, mean in means.items() if ghz > 0},
                drying_min=means.get(_DRYING),
                gnss_difference_kg_m2=means.get(_GNSS),
            )
        )
    return days


def _add_means(memory: Memory, time_s: Floats, figures: Floats, values: Floats) -> None:
    for day_s, rows in by_day(time_s):
        _add(
            memory,
            day_s,
            figures,
            np.nansum(values[rows], axis=0),
            np.isfinite(values[rows]).sum(axis=0),
        )


def _add(
    memory: Memory, day_s: float, figure: ArrayLike, total: ArrayLike, count: ArrayLike
) -> None:
    rows = np.column_stack([np.full(np.shape(figure), day_s), figure, total, count]).astype(float)
    if before := memory.recall("trends", DaySums):
        rows = np.vstack([np.column_stack(list(before.columns().values())), rows])
    rows = rows[rows[:, 0] > day_s - KEPT_DAYS * DAY_S]
    keys, index = np.unique(rows[:, :2], axis=0, return_inverse=True)
    sums = np.zeros((len(keys), 2))
    np.add.at(sums, index, rows[:, 2:])
    memory.blocks["trends"] = [
        DaySums(time_s=keys[:, 0], figure=keys[:, 1], total=sums[:, 0], count=sums[:, 1])
    ]
