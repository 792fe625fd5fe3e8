"""Fits every candidate, chooses on the validation period, and scores the test period."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edged.science.days import DAY_S
from edged_drivers.blocks import Floats
from edged_train.fitting import seed_everything
from edged_train.report import bootstrap_interval
from edged_train.temperature import networks
from edged_train.temperature.baselines import baseline_forecasts_k
from edged_train.temperature.cases import Cases, cases_of, split_times_s
from edged_train.temperature.networks import Forecaster
from edged_train.temperature.stations import Station

CORRECT_K = 2.0  # the paper's rule, and the China Meteorological Administration's
_RESAMPLED_S = 3 * DAY_S  # all stations share the weather of a few days


@dataclass(frozen=True)
class Study:
    stations: Sequence[Station]
    earlier: Cases  # training and validation
    test: Cases
    faulty_test: Cases
    validation_from_s: float
    validation_mae_k: dict[str, float]
    chosen: Forecaster
    baselines_k: dict[str, Floats]  # on the test cases, as are the candidates
    candidates_k: dict[str, Floats]


def study(
    stations: Sequence[Station],
    test_from_s: float | None,
    seed: int,
    updates: int,
    say: Callable[[str], None],
) -> Study:
    rng = seed_everything(seed)
    whole, faulty = cases_of(stations), cases_of(stations, rng)
    validation_s, test_s = split_times_s(whole, test_from_s)
    both = Cases.join([whole, faulty])
    training, validation = whole.during(-np.inf, validation_s), whole.during(validation_s, test_s)
    earlier, test = whole.during(-np.inf, test_s), whole.during(test_s, np.inf)

    fitted, mae_k = {}, {}
    for recipe in networks.RECIPES:
        if recipe.improved:
            with_faults = both.during(-np.inf, validation_s)
            network = Forecaster(recipe, training, with_faults)
            networks.fit_improved(network, with_faults, updates)
        else:
            network = Forecaster(recipe, training, training)
            networks.fit_as_in_paper(network, training, validation, updates)
        error_k = network.predict(validation)[0] - validation.observed_k
        fitted[recipe.label], mae_k[recipe.label] = network, float(np.nanmean(abs(error_k)))
        say(f"{recipe.label}: validation MAE {mae_k[recipe.label]:.2f} K")

    chosen = fitted[min(mae_k, key=mae_k.__getitem__)]
    networks.fit_uncertainty(chosen, both.during(validation_s, test_s))
    for network in fitted.values():
        if network.recipe.improved:
            networks.fit_improved(network, both.during(-np.inf, test_s), updates)
    return Study(
        stations=stations,
        earlier=earlier,
        test=test,
        faulty_test=faulty.during(test_s, np.inf),
        validation_from_s=validation_s,
        validation_mae_k=mae_k,
        chosen=chosen,
        baselines_k=baseline_forecasts_k(earlier, test),
        candidates_k={label: network.predict(test)[0] for label, network in fitted.items()},
    )


def score(forecast_k: Floats, cases: Cases) -> dict[str, Any]:
    """Extremes are those of the eight steps, of the runs that have all eight observed."""
    error_k = forecast_k - cases.observed_k
    correct = abs(error_k) <= CORRECT_K
    known = np.isfinite(error_k)

    def extreme_percent(extreme: Callable[..., Floats]) -> float | None:
        miss_k = (extreme(forecast_k, axis=1) - extreme(cases.observed_k, axis=1))[
            known.all(axis=1)
        ]
        return round(100 * float(np.mean(abs(miss_k) <= CORRECT_K)), 1) if len(miss_k) else None

    return {
        "within_2_percent": round(100 * float(correct[known].mean()), 1),
        "interval_percent": _interval_percent(correct.sum(axis=1), cases),
        "mae_k": round(float(np.nanmean(abs(error_k))), 2),
        "rmse_k": round(float(np.sqrt(np.nanmean(error_k**2))), 2),
        "minimum_within_2_percent": extreme_percent(np.min),
        "maximum_within_2_percent": extreme_percent(np.max),
        "by_lead_percent": np.round(100 * correct.sum(0) / known.sum(0).clip(1), 1).tolist(),
    }


def gain_interval_points(forecast_k: Floats, baseline_k: Floats, cases: Cases) -> list[float]:
    ours, theirs = (abs(each - cases.observed_k) <= CORRECT_K for each in (forecast_k, baseline_k))
    return _interval_percent(ours.sum(axis=1) - theirs.sum(axis=1), cases)


def within_one_sd_percent(network: Forecaster, cases: Cases) -> float:
    forecast_k, sd_k = network.predict(cases)
    known = np.isfinite(cases.observed_k)
    return round(100 * float((abs(forecast_k - cases.observed_k) <= sd_k)[known].mean()), 1)


def _interval_percent(count: Floats, cases: Cases) -> list[float]:
    terms = [count, np.isfinite(cases.observed_k).sum(axis=1)]
    interval = bootstrap_interval(cases.start_s // _RESAMPLED_S, terms, np.divide)
    return [round(100 * end, 1) for end in interval]
