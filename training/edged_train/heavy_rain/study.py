"""Fits every model for one hour, chooses one by cross-validation, and only then scores the test."""

from collections.abc import Callable
from functools import partial

import numpy as np
from torch import nn

from edged.science.days import DAY_S
from edged.science.rain_features import NEARLY_DRY_MM
from edged_train.card import EXPORTED, Job, Table
from edged_train.events import Call, Candidate, best_of
from edged_train.heavy_rain import paper, recent
from edged_train.heavy_rain.cases import Cases

Method = Callable[[Cases, Cases, str, np.random.Generator], nn.Module]
PERSISTENCE = "Persistence, tuned"
METHODS: dict[str, Method] = {
    PERSISTENCE: recent.persistence,
    "Logistic regression on the same inputs": recent.logistic_regression,
    "Recent-weather network": recent.recent_weather_network,
}
PAPER_METHODS: dict[str, Method] = {
    "The paper's logistic regression": paper.logistic_regression,
    "The paper's SVM": paper.svm,
    "The paper's deep belief network": paper.belief_network,
    "The same without pre-training": partial(paper.belief_network, pretrained=False),
}


class Study:
    """A case's `group` is left out in turn, to show what the model does where it has not been."""

    def __init__(self, job: Job, training: Cases, hour: str, random: np.random.Generator) -> None:
        self._training, self._hour, self._random = training, hour, random
        self._methods = METHODS | (PAPER_METHODS if job.papers else {})
        self._candidates = {}
        for name, method in self._methods.items():
            job.say(f"Fitting {hour.replace('_', ' ')}: {name}")
            self._candidates[name] = self._fitted(method, training)
        self.method = best_of(self._candidates, but=PERSISTENCE)
        self.chosen = self._candidates[self.method]
        ungauged = self.chosen.held_out_probability(training.without("rain_").features)
        self.thresholds = {
            "with_gauge": self.chosen.threshold,
            "without_gauge": training.outcomes(hour).best_threshold(ungauged),
        }

    def scores(self, test: Cases, groups: list[str]) -> dict[str, Table]:
        hour, title = self._hour, self._hour.replace("_", " ").capitalize()
        heavy = test.last_known_mm(hour) > test.threshold_mm
        calls = {"Persistence": (heavy, heavy * 1.0)}
        calls |= {name: each.call(test.features) for name, each in self._candidates.items()}
        calls[EXPORTED] = calls.pop(self.method)
        ungauged = self.chosen.call(test.without("rain_").features)[1]
        calls["The same without a gauge"] = ungauged >= self.thresholds["without_gauge"], ungauged
        elsewhere, by_group = self._left_out(test, groups)
        calls |= elsewhere
        outcomes = test.outcomes(hour)
        tables = {
            title: outcomes.table(calls, PERSISTENCE, DAY_S),
            **self._onsets_apart(test, calls, title),
            f"{title}: calibration": outcomes.reliability(calls[EXPORTED][1]),
            f"{title}: validation": {n: each.validation for n, each in self._candidates.items()},
        }
        return tables | (
            {f"{title}: left out, in the fitting period": by_group} if by_group else {}
        )

    def _onsets_apart(self, test: Cases, calls: dict[str, Call], title: str) -> dict[str, Table]:
        hour, tables = self._hour, {}
        onset = test.last_known_mm(hour) < NEARLY_DRY_MM
        known = self._training.last_known_mm(hour) < NEARLY_DRY_MM
        lower = self._training.outcomes(hour)[known].best_threshold(self.chosen.probability[known])
        calls = {name: calls[name] for name in calls if name in METHODS or name == EXPORTED}
        probability = calls[EXPORTED][1]
        eager = {
            f"The same with an alarm from {100 * lower:.1f} %": (probability >= lower, probability)
        }
        for name, rows, more in ("onsets", onset, eager), ("rain that goes on", ~onset, {}):
            part = {each: (alarm[rows], p[rows]) for each, (alarm, p) in (calls | more).items()}
            tables[f"{title}: {name}"] = test.outcomes(hour)[rows].table(part, PERSISTENCE, DAY_S)
        return tables

    def _left_out(self, test: Cases, groups: list[str]) -> tuple[dict[str, Call], Table]:
        """Weights, calibration and threshold all come from the other groups."""
        training, hour = self._training, self._hour
        others = [training[training.group != number] for number in range(len(groups))]
        if not all(
            len(part) < len(training) and part.outcomes(hour).are_enough() for part in others
        ):
            return {}, {}
        alarm, probability = np.zeros(len(test), bool), np.zeros(len(test))
        by_group = {}
        for number, name in enumerate(groups):
            stranger = self._fitted(self._methods[self.method], others[number])
            rows, own = test.group == number, training[training.group == number]
            alarm[rows], probability[rows] = stranger.call(test.features[rows])
            rival = self._candidates[PERSISTENCE].call(own.features)
            for label, call in (PERSISTENCE, rival), ("left out", stranger.call(own.features)):
                by_group[f"{name}: {label.lower()}"] = own.outcomes(hour).row(call, rival, DAY_S)
        return {"The same where left out": (alarm, probability)}, by_group

    def _fitted(self, method: Method, cases: Cases) -> Candidate:
        return Candidate(
            lambda held: method(cases[~held], cases[held], self._hour, self._random),
            cases.features,
            cases.outcomes(self._hour),
        )
