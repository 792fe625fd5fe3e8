"""From a station's winters to an exported, scored outlook and its card."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from edged.science.days import DAY_S
from edged.science.site import Site
from edged_train.cold_wet import study
from edged_train.cold_wet.days import Winters
from edged_train.export import export_model
from edged_train.fitting import seed_everything, tensor
from edged_train.report import command_line, iso_date, markdown_table, region_around

# The index is measured against one station's normals, which do not carry far: 100 m is 0.65 K.
REACH_DEG, REACH_M = 0.5, 100.0
WARMTH_LIMIT_SD = 6.0
OWN, WITH_OTHERS = "own_record", "with_other_predictors"
TITLES = {
    OWN: "From the station's own record (exported)",
    WITH_OTHERS: "With other predictors (not exported: a station has only its own record)",
}

_INTRODUCTION = """\
# {name}

Tomorrow's cold-wet index at one station, in winter. The index is the day's rain less its mean \
temperature, each in standard deviations from the normal for the date. The method is that of Qin, \
Shi, Lu and Jin, *A comparison of three machine-learning algorithms for forecasting cold, wet \
weather in Guangxi*.

It runs only near the station whose normals it holds (`regions` in the manifest). Made by:

    {command}

## Method of scoring

All inputs are measured, and every winter day is scored.

{periods}

The normals are from the years before the test period. The validation winters stopped the median \
network's fits, chose the model (in bold) and gave its standard deviation. Intervals are 90 %, \
from resampling fortnights. The last column is the paper's score, mean relative error, on the days \
whose index was {severe:g} or more.

The exported forecast was within one standard deviation on {within_sd:.0%} of the test days.
"""


def train(
    winters: Winters,
    site: Site,
    day_ends_utc_h: int,
    folder: Path,
    seed: int,
    notes: str,
    tell: Callable[[str], None],
) -> dict[str, study.Findings]:
    random = seed_everything(seed)
    sets = {OWN: winters.own}
    if not winters.others.empty:
        sets[WITH_OTHERS] = winters.own.join(winters.others)
    findings, best = {}, {}
    for name, predictors in sets.items():
        tell(f"five models to {predictors.shape[1]} predictors")
        models, selected = study.fit_models(predictors, winters, random)
        findings[name] = study.evaluate(models, selected, predictors, winters)
        best[name] = models[findings[name].chosen]

    outlook = study.Outlook(best[OWN], winters)
    description = {
        "name": folder.resolve().name,
        "version": "1",
        "feature_set": "cold_wet_outlook",
        "products": ["cold_wet_outlook"],
        "inputs": {"features": f"(batch, feature): {', '.join(winters.own.columns)}"},
        "outputs": {"index_tomorrow": "1", "index_tomorrow_sd": "1"},
        "regions": [region_around(site, REACH_DEG, REACH_M)],
        "input_ranges": _input_ranges(winters),
        "parameters": {"day_ends_utc_h": day_ends_utc_h, "normals": winters.normals},
        "training": {"inputs": "measured", "seed": seed, "periods": _periods(winters)},
        "scores": {name: asdict(found) for name, found in findings.items()}
        | {"within_one_sd": _share_within_sd(outlook, winters)},
    }
    made_up = np.quantile(winters.own[winters.fitting], [0.5, 0.2, 0.9], axis=0).round(1)
    export_model(
        outlook, {"features": made_up}, description, _card(description, findings) + notes, folder
    )
    return findings


def score_table(found: study.Findings) -> str:
    rows = [
        [
            f"**{name}**" if name == found.chosen else name,
            f"{score.validation_mae:.3f}",
            f"{score.mae:.3f}",
            "{:.2f} to {:.2f}".format(*score.mae_interval),
            f"{score.rmse:.2f}",
            "" if score.severe_relative_error is None else f"{score.severe_relative_error:.0%}",
        ]
        for name, score in found.scores.items()
    ]
    header = ["model", "validation MAE", "test MAE", "interval", "RMSE", "cold, wet days"]
    return markdown_table(header, rows)


def _card(description: Mapping[str, Any], findings: Mapping[str, study.Findings]) -> str:
    periods = [[name, *span.values()] for name, span in description["training"]["periods"].items()]
    parts = [
        _INTRODUCTION.format(
            name=description["name"],
            command=command_line(),
            periods=markdown_table(["period", "first day", "last day", "days"], periods),
            severe=study.SEVERE_INDEX,
            within_sd=description["scores"]["within_one_sd"],
        )
    ]
    for name, found in findings.items():
        selected = ", ".join(
            f"`{' '.join(each.replace('`', ' ').split())}`" for each in found.selected
        )
        parts += [f"## {TITLES[name]}\n", score_table(found), f"\nSelected stepwise: {selected}.\n"]
    return "\n".join([*parts, ""])


def _input_ranges(winters: Winters) -> dict[str, tuple[float, float]]:
    warmth, wetness = (
        winters.own[~winters.test].filter(regex=name) for name in ("^warmth", r"^wetness_\d")
    )
    wettest = round(1.5 * float(wetness.to_numpy().max()), 1)
    return {
        **dict.fromkeys(warmth.columns, (-WARMTH_LIMIT_SD, WARMTH_LIMIT_SD)),
        **dict.fromkeys(wetness.columns, (-wettest, wettest)),
    }


def _periods(winters: Winters) -> dict[str, dict[str, Any]]:
    parts = {"fitting": winters.fitting, "validation": winters.validation, "test": winters.test}
    dates_s = {name: winters.date_s[rows] + DAY_S for name, rows in parts.items()}
    return {
        name: {"first": iso_date(date_s[0]), "last": iso_date(date_s[-1]), "days": len(date_s)}
        for name, date_s in dates_s.items()
    }


@torch.no_grad()
def _share_within_sd(outlook: study.Outlook, winters: Winters) -> float:
    forecast, sd = outlook(tensor(winters.own[winters.test]))
    within = abs(forecast - tensor(winters.index_tomorrow[winters.test])) <= sd
    return round(float(within.float().mean()), 3)
