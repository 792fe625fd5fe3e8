"""The heavy-rain model's card."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from edged_train.heavy_rain.scores import PROBABILITY_EDGES
from edged_train.heavy_rain.study import Findings
from edged_train.report import command_line, markdown_table

_INTRODUCTION = """\
# {name}

The probability of more than 20 mm of rain in the hour that has just ended, and in the next, from \
one station's surface sensors. The method is that of Lu, Ren, Sun and Jia (2018), *Recognition of \
Short-Time Heavy Rainfall Based on Deep Learning*, doi:10.11784/tdxbz201703106.

It runs only near the stations that it was fitted at (`regions` in the manifest). Made by:

    {command}

## Method of scoring

All inputs are measured. Each station's test period follows its training period.

{periods}

Validation is three-fold, in blocks of 14 days, within the training period. It stopped the fits, \
calibrated the probabilities, set the alarm thresholds and chose the model (in bold). POD is the \
share of events with an alarm, FAR the share of alarms that were false, and CSI is hits over hits, \
misses and false alarms. Intervals are 90 %, from resampling test days.

Persistence raises an alarm after an hour of over 20 mm, or, tuned, over the amount that did best \
in training. The paper's models see no rain, and no model sees the hour that it is asked about. \
"At stations left out" refits the chosen model three times, each without a third of the stations.
"""


def model_card(description: Mapping[str, Any], findings: Mapping[str, Findings]) -> str:
    periods = markdown_table(
        ["period", "stations", "first day", "last day", "hours over 20 mm"],
        [[part, *description["training"][part].values()] for part in ("fitted", "test")],
    )
    parts = [
        _INTRODUCTION.format(name=description["name"], command=command_line(), periods=periods)
    ]
    for hour, found in findings.items():
        parts += [f"## {hour.replace('_', ' ').capitalize()}\n", score_table(found) + "\n"]
    return "\n".join([*parts, "## Calibration\n", _calibration(findings), "\n"])


def score_table(found: Findings) -> str:
    rows = [
        [
            f"**{name}**" if name == found.chosen else name,
            f"{found.validation_csi[name]:.3f}" if name in found.validation_csi else "",
            f"{score.hits} / {score.misses} / {score.false_alarms}",
            f"{score.hits / (score.hits + score.misses):.2f}",
            f"{score.false_alarms / max(1, score.hits + score.false_alarms):.2f}",
            f"{score.csi:.3f}",
            "{:.2f} to {:.2f}".format(*score.csi_interval),
        ]
        for name, score in found.test.items()
    ]
    header = ["model", "validation CSI", "test hits / misses / false alarms", "POD", "FAR", "CSI"]
    return markdown_table([*header, "interval"], rows)


def _calibration(findings: Mapping[str, Findings]) -> str:
    names = [hour.replace("_", " ") for hour in findings]
    columns = [
        [f"{foretold:g} / {seen} in {hours:,}" for hours, foretold, seen in found.reliability]
        + [f"{found.brier_skill:.3f}"]
        for found in findings.values()
    ]
    labels = [f"{100 * low:g} to {100 * high:g} %" for low, high in pairwise(PROBABILITY_EDGES)]
    rows = zip([*labels, "Brier skill over a constant"], *columns, strict=True)
    caption = "Events foretold (the sum of the probabilities) / events seen, in so many test hours."
    return f"{caption}\n\n{markdown_table(['probability', *names], rows)}"
