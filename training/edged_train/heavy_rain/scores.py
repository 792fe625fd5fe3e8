"""Scores of alarms and of probabilities."""

from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from edged.science.days import DAY_S
from edged_drivers.blocks import Booleans, Floats
from edged_train.card import Row, Table
from edged_train.heavy_rain.cases import Cases
from edged_train.report import bootstrap_interval

PROBABILITY_EDGES = (0, 0.001, 0.01, 0.03, 0.1, 0.3, 1)
_THRESHOLD_BLUR = 0.25  # in log-odds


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


def alarm_scores(alarm: Booleans, cases: Cases, hour: str) -> Row:
    event = cases.heavy(hour)
    hit, counted = alarm & event, alarm | event
    low, high = bootstrap_interval(
        cases.time_s // DAY_S, [hit, counted], lambda hits, total: hits / np.maximum(total, 1)
    )
    return {
        "Hits": int(hit.sum()),
        "Misses": int((event & ~alarm).sum()),
        "False alarms": int((alarm & ~event).sum()),
        "CSI": round(csi(alarm, cases, hour), 3),
        "Interval": [round(low, 3), round(high, 3)],
    }


def reliability(probability: Floats, event: Booleans) -> Table:
    """For each band of probability: its hours, the events that it foretold, and those seen."""
    band = np.digitize(probability, PROBABILITY_EDGES[1:-1])
    return {
        f"{100 * low:g} to {100 * high:g} %": {
            "Cases": int((band == number).sum()),
            "Events foretold": round(float(probability[band == number].sum()), 1),
            "Events seen": int(event[band == number].sum()),
        }
        for number, (low, high) in enumerate(pairwise(PROBABILITY_EDGES))
    }
