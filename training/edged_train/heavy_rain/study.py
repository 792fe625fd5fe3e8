"""Fits every model, chooses one by cross-validation, and only then scores the test period."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from edged.errors import EdgedError
from edged.science.rain_features import HEAVY_MM
from edged_drivers.blocks import Floats
from edged_train.card import Table
from edged_train.fitting import Mean, linear, predict
from edged_train.heavy_rain import paper, scores
from edged_train.heavy_rain.cases import HOURS, Cases
from edged_train.heavy_rain.recent import recent_weather_network
from edged_train.split import FOLDS, folds

Method = Callable[[Cases, Cases, str, np.random.Generator], nn.Module]
METHODS: dict[str, Method] = {
    "logistic regression (paper)": paper.logistic_regression,
    "SVM (paper)": paper.svm,
    "deep belief network (paper)": paper.belief_network,
    "the same without pre-training": partial(paper.belief_network, pretrained=False),
    "recent-weather network": recent_weather_network,
}
EVENTS_A_FOLD = 5
_CHUNK = 2048  # of cases, which bounds the SVM's table of kernels


@dataclass(frozen=True)
class Candidate:
    members: list[nn.Module]  # one for each fold, giving log-odds
    calibration: nn.Module  # log-odds to probability
    thresholds: dict[str, float]
    validation_csi: float

    @property
    def network(self) -> nn.Module:
        return nn.Sequential(Mean(self.members), self.calibration, nn.Flatten(0))


class BothHours(nn.Module):
    def __init__(self, networks: list[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, features: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(network(features) for network in self.networks)


def check_events(training: Cases, test: Cases) -> None:
    for hour in HOURS:
        by_fold = np.sum(folds(training.time_s[training.heavy(hour)]), axis=1)
        if by_fold.min() < EVENTS_A_FOLD or not test.heavy(hour).any():
            raise EdgedError(
                f"too little heavy rain: with complete readings, {by_fold.sum()} hours before the "
                f"test period have over {HEAVY_MM:g} mm, and {test.heavy(hour).sum()} in it. "
                f"It takes about {2 * FOLDS * EVENTS_A_FOLD} from many storms before it, and some "
                "in it. Add more years or nearby stations."
            )


def cross_validated(
    method: Method, cases: Cases, hour: str, random: np.random.Generator
) -> Candidate:
    """Calibration and thresholds come from cases that the member which scored them never fitted."""
    parts = folds(cases.time_s)
    members = [method(cases[~held], cases[held], hour, random) for held in parts]
    odds = _held_out(members, cases, parts)
    # Platt scaling, at the real frequency of events: SMOTE's models overstate it.
    platt = LogisticRegression(C=100, tol=1e-8).fit(odds, cases.heavy(hour), cases.weight)
    calibration = nn.Sequential(linear(platt.coef_, platt.intercept_), nn.Sigmoid())
    probability = predict(calibration, odds)[:, 0]
    ungauged = predict(calibration, _held_out(members, cases.without("rain_"), parts))[:, 0]
    thresholds = {
        "with_gauge": scores.best_threshold(probability, cases, hour),
        "without_gauge": scores.best_threshold(ungauged, cases, hour),
    }
    score = scores.csi(probability >= thresholds["with_gauge"], cases, hour)
    return Candidate(members, calibration, thresholds, round(score, 3))


def evaluate(
    candidates: dict[str, Candidate],
    training: Cases,
    test: Cases,
    hour: str,
    random: np.random.Generator,
    chosen: str,
) -> dict[str, Table]:
    validation, alarms = {}, {}
    by_amount = {
        amount_mm: round(scores.csi(training.last_known_mm(hour) > amount_mm, training, hour), 3)
        for amount_mm in np.arange(1, 2 * HEAVY_MM)
    }
    tuned_mm = max(by_amount, key=by_amount.__getitem__)
    for name, amount_mm in {"persistence": HEAVY_MM, "persistence, tuned": tuned_mm}.items():
        validation[name] = by_amount[amount_mm]
        alarms[name] = test.last_known_mm(hour) > amount_mm
    probabilities = {name: _run(each.network, test.features) for name, each in candidates.items()}
    for name, candidate in candidates.items():
        validation[name] = candidate.validation_csi
        alarms[name] = probabilities[name] >= candidate.thresholds["with_gauge"]

    best = candidates[chosen]
    ungauged = _run(best.network, test.without("rain_").features)
    alarms["chosen, without a gauge"] = ungauged >= best.thresholds["without_gauge"]
    elsewhere = _at_stations_left_out(METHODS[chosen], training, test, hour, random)
    if elsewhere is not None:
        alarm = predict(best.calibration, elsewhere)[:, 0] >= best.thresholds["with_gauge"]
        alarms["chosen, at stations left out"] = alarm
    rows = {
        name: {"Validation CSI": validation.get(name, "")} | scores.alarm_scores(alarm, test, hour)
        for name, alarm in alarms.items()
    }
    title = hour.replace("_", " ").capitalize()
    calibration = scores.reliability(probabilities[chosen], test.heavy(hour))
    return {title: rows, f"{title}: calibration": calibration}


def _at_stations_left_out(
    method: Method, training: Cases, test: Cases, hour: str, random: np.random.Generator
) -> Floats | None:
    """Log-odds from members that each lack a third of the stations; None if there are too few."""
    members = []
    for group in range(FOLDS):
        others = training[training.station % FOLDS != group]
        held = folds(others.time_s)[group]
        parts = others[~held], others[held]
        if len(others) == len(training) or any(p.heavy(hour).sum() < EVENTS_A_FOLD for p in parts):
            return None
        members.append(method(*parts, hour, random))
    return _held_out(members, test, [test.station % FOLDS == group for group in range(FOLDS)])


def _held_out(members: list[nn.Module], cases: Cases, parts: list[np.ndarray]) -> Floats:
    odds = np.empty((len(cases), 1))
    for member, rows in zip(members, parts, strict=True):
        odds[rows] = _run(member, cases.features[rows])
    return odds


def _run(network: nn.Module, features: Floats) -> Floats:
    chunks = np.array_split(features, len(features) // _CHUNK + 1)
    return np.concatenate([predict(network, chunk) for chunk in chunks])
