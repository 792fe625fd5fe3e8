"""Scores of temperature forecasts."""

from collections.abc import Mapping

import numpy as np

from edged.science.days import DAY_S
from edged.science.temperature_forecast import STEPS_H
from edged_drivers.blocks import Floats
from edged_train.card import Row, Table
from edged_train.report import bootstrap_interval
from edged_train.temperature.cases import Cases

CORRECT_K = 2.0  # the paper's rule, and the China Meteorological Administration's
_RESAMPLED_S = 3 * DAY_S  # all stations share the weather of a few days

Estimate = tuple[Floats, Floats | None]  # the forecast, and its standard deviation if it has one


def score_table(estimates: Mapping[str, Estimate], rival: str, cases: Cases) -> Table:
    """Each method's gain is over the one named `rival`."""
    return {name: score(*each, estimates[rival][0], cases) for name, each in estimates.items()}


def score(forecast_k: Floats, sd_k: Floats | None, rival_k: Floats, cases: Cases) -> Row:
    """Extremes are those of the eight steps, of the runs that have all eight observed."""
    error_k, known = abs(forecast_k - cases.observed_k), np.isfinite(cases.observed_k)
    correct = (error_k <= CORRECT_K).sum(axis=1)
    gained = correct - (abs(rival_k - cases.observed_k) <= CORRECT_K).sum(axis=1)

    def interval(count: Floats) -> list[float]:
        ends = bootstrap_interval(cases.start_s // _RESAMPLED_S, [count, known.sum(1)], np.divide)
        return [round(100 * end, 1) for end in ends]

    row: Row = {
        "Within 2 K, %": _percent(error_k <= CORRECT_K, error_k),
        "Interval": interval(correct),
        "Gain, points": interval(gained),
        "MAE, K": round(float(np.nanmean(error_k)), 2),
    }
    for name, extreme in ("Minimum", np.min), ("Maximum", np.max):
        miss_k = abs(extreme(forecast_k, axis=1) - extreme(cases.observed_k, axis=1))
        row[f"{name} within 2 K, %"] = _percent(miss_k <= CORRECT_K, miss_k)
    return row if sd_k is None else row | {"Within one sd, %": _percent(error_k <= sd_k, error_k)}


def by_lead(forecast_k: Floats, cases: Cases) -> Row:
    errors_k = abs(forecast_k - cases.observed_k).T
    return {f"{h} h": _percent(k <= CORRECT_K, k) for h, k in zip(STEPS_H, errors_k, strict=True)}


def _percent(within: np.ndarray, error_k: Floats) -> float | str:
    known = np.isfinite(error_k)
    return round(100 * float(within[known].mean()), 1) if known.any() else ""
