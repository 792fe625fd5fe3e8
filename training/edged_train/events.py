"""Forecasts of rare events: their cross-validation, calibration, alarms and scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import nn

from edged_drivers.blocks import Block, Booleans, Floats
from edged_train.card import Row, Table
from edged_train.fitting import Mean, Select, linear, predict
from edged_train.report import bootstrap_interval
from edged_train.split import FOLDS, folds

EVENTS_A_FOLD = 5
SCORING = """\
Validation is three-fold, in blocks of 14 days, within the fitting period. It chose the model by \
its Brier skill, calibrated the probabilities and set the alarm's threshold. The critical success \
index (CSI) is hits over hits, misses and false alarms. Brier skill is over always giving the \
share of events in the scored cases. A ROC area of 0.5 is chance."""
_PROBABILITY_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 1)
_THRESHOLD_BLUR = 0.25  # in log-odds
_CHUNK = 2048  # of cases, which bounds an SVM's table of kernels

Call = tuple[Booleans, Floats]  # alarms and probabilities


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes(Block):
    kind = "outcomes"

    event: Booleans
    weight: Floats  # the number of cases that a row stands for

    def are_enough(self) -> bool:
        in_folds = np.sum(folds(self.time_s[self.event & (self.weight > 0)]), axis=1)
        return bool(in_folds.min() >= EVENTS_A_FOLD)

    def csi(self, alarm: Floats | Booleans) -> float:
        counted = float(self.weight @ np.maximum(alarm, self.event))
        return float(self.weight @ (alarm * self.event) / max(counted, 1))

    def brier_skill(self, probability: Floats) -> float:
        return float(_brier_skill(*np.sum(self._brier_terms(probability), axis=1)))

    def best_threshold(self, probability: Floats) -> float:
        """The CSI of a few events is jagged, so the alarms are blurred before its peak is found."""
        odds, candidates = logit(probability), np.linspace(-7, 2, 91)
        scores = [self.csi(expit((odds - each) / _THRESHOLD_BLUR)) for each in candidates]
        return round(float(expit(candidates[np.argmax(scores)])), 4)

    def table(self, calls: Mapping[str, Call], rival: str, resampled_s: float) -> Table:
        """Each method's scores, with its gain over the one named `rival`."""
        return {name: self.row(call, calls[rival], resampled_s) for name, call in calls.items()}

    def row(self, call: Call, rival: Call, resampled_s: float) -> Row:
        (alarm, probability), event = call, self.event
        counts = {"Hits": alarm & event, "Misses": ~alarm & event, "False alarms": alarm & ~event}
        row: Row = {name: round(float(self.weight @ rows)) for name, rows in counts.items()}
        if event.all() or not event.any():
            return row

        def interval(terms: list[Floats], score: Callable[..., Floats]) -> list[float]:
            with np.errstate(invalid="ignore", divide="ignore"):
                ends = bootstrap_interval(self.time_s // resampled_s, terms, score)
            return [round(end, 3) for end in ends]

        ours, theirs = (
            [self.weight * (each & event), self.weight * (each | event)]
            for each in (alarm, rival[0])
        )
        brier = self._brier_terms(probability)
        rivals_squares = self._brier_terms(rival[1])[0]
        return row | {
            "CSI": round(self.csi(alarm), 3),
            "CSI interval": interval(ours, np.divide),
            "CSI gain": interval(ours + theirs, lambda a, b, c, d: a / b - c / d),
            "Brier skill": round(self.brier_skill(probability), 3),
            "Brier interval": interval(brier, _brier_skill),
            "Brier gain": interval(
                [brier[0] - rivals_squares, *brier[1:]], lambda *sums: _brier_skill(*sums) - 1
            ),
            "ROC area": round(roc_auc_score(event, probability, sample_weight=self.weight), 2),
        }

    def reliability(self, probability: Floats) -> Table:
        band = np.digitize(probability, _PROBABILITY_EDGES[1:-1])
        return {
            f"{100 * low:g} to {100 * high:g} %": {
                "Cases": int(rows.sum()),
                "Events foretold": round(float(probability[rows].sum()), 1),
                "Events seen": int(self.event[rows].sum()),
            }
            for number, (low, high) in enumerate(pairwise(_PROBABILITY_EDGES))
            if (rows := band == number).any()
        }

    def _brier_terms(self, probability: Floats) -> list[Floats]:
        squares = (probability - self.event) ** 2
        return [self.weight * squares, self.weight * self.event, self.weight]


def _brier_skill(squares: Floats, events: Floats, cases: Floats) -> Floats:
    return 1 - squares / np.where(events > 0, events * (1 - events / cases), np.nan)


class Candidate:
    """A member for each fold. The first output of a member is the event's log-odds.

    Calibration and threshold come from cases that the member which scored them never fitted.
    """

    def __init__(
        self, fit_without: Callable[[Booleans], nn.Module], features: Floats, outcomes: Outcomes
    ) -> None:
        self._folds = folds(outcomes.time_s)
        self.members = [fit_without(held) for held in self._folds]
        # Platt scaling, at the real frequency of events: SMOTE's models overstate it.
        platt = LogisticRegression(C=100, tol=1e-8)
        platt.fit(self.held_out(features)[:, :1], outcomes.event, outcomes.weight)
        scaling = linear(platt.coef_, platt.intercept_)
        self.calibration = nn.Sequential(Select([0]), scaling, nn.Sigmoid(), nn.Flatten(0))
        self.network = nn.Sequential(Mean(self.members), self.calibration)
        self.probability = self.held_out_probability(features)
        self.threshold = outcomes.best_threshold(self.probability)
        self.validation: Row = {
            "CSI": round(outcomes.csi(self.probability >= self.threshold), 3),
            "Brier skill": round(outcomes.brier_skill(self.probability), 4),
        }

    def held_out(self, features: Floats) -> Floats:
        """The members' outputs for the cases of the fitting period."""
        parts = [_run(self.members[at], features[self._folds[at]]) for at in range(FOLDS)]
        rows = np.concatenate([np.flatnonzero(held) for held in self._folds])
        return np.concatenate(parts)[np.argsort(rows)]

    def held_out_probability(self, features: Floats) -> Floats:
        return predict(self.calibration, self.held_out(features))

    def call(self, features: Floats) -> Call:
        probability = _run(self.network, features)
        return probability >= self.threshold, probability


def best_of(candidates: Mapping[str, Candidate], but: str) -> str:
    names = [name for name in candidates if name != but]
    return max(names, key=lambda name: candidates[name].validation["Brier skill"])


def _run(network: nn.Module, features: Floats) -> Floats:
    chunks = np.array_split(features, len(features) // _CHUNK + 1)
    return np.concatenate([predict(network, chunk) for chunk in chunks])
