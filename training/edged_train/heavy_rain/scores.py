"""Scores of alarms and of probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from edged.science.days import DAY_S
from edged_drivers.blocks import Booleans, Floats
from edged_train.heavy_rain.cases import Cases
from edged_train.report import bootstrap_interval

PROBABILITY_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 1)
_THRESHOLD_BLUR = 0.25  # in log-odds


@dataclass(frozen=True)
class AlarmScores:
    hits: int
    misses: int
    false_alarms: int
    csi: float
    csi_interval: tuple[float, float]


def csi(alarm: Floats | Booleans, cases: Cases, hour: str) -> float:
    """The critical success index: hits over hits, misses and false alarms."""
    event = cases.heavy(hour)
    return float(
        (cases.weight * alarm)[event].sum() / (cases.weight * np.maximum(alarm, event)).sum()
    )


def best_threshold(probability: Floats, cases: Cases, hour: str) -> float:
    """The CSI of a few events is jagged, so the alarms are blurred before its peak is sought."""
    odds, candidates = logit(probability), np.linspace(-7, 2, 91)
    scores = [csi(expit((odds - each) / _THRESHOLD_BLUR), cases, hour) for each in candidates]
    return round(float(expit(candidates[np.argmax(scores)])), 4)


def alarm_scores(alarm: Booleans, cases: Cases, hour: str) -> AlarmScores:
    event = cases.heavy(hour)
    hit, counted = alarm & event, alarm | event
    low, high = bootstrap_interval(
        cases.time_s // DAY_S, [hit, counted], lambda hits, total: hits / np.maximum(total, 1)
    )
    counts = (int(each.sum()) for each in (hit, event & ~alarm, alarm & ~event))
    hits, misses, false_alarms = counts
    score = round(csi(alarm, cases, hour), 3)
    return AlarmScores(hits, misses, false_alarms, score, (round(low, 3), round(high, 3)))


def reliability(probability: Floats, event: Booleans) -> list[tuple[int, float, int]]:
    """For each band of probability: its hours, the events that it foretold, and those seen."""
    band = np.digitize(probability, PROBABILITY_EDGES[1:-1])
    bands = [band == number for number in range(len(PROBABILITY_EDGES) - 1)]
    return [
        (int(rows.sum()), round(float(probability[rows].sum()), 1), int(event[rows].sum()))
        for rows in bands
    ]


def brier_skill(probability: Floats, event: Booleans) -> float:
    """Against always giving the share of events in these same cases."""
    return round(1 - float(np.mean((probability - event) ** 2) / np.var(event)), 3)
