"""A study of precipitable water as an exported model."""

import numpy as np
import pandas as pd

from edged.models.manifest import Region
from edged_train.card import Job, period, publish
from edged_train.report import WORLD, region_around
from edged_train.sources import site_of
from edged_train.water.columns import features, joined
from edged_train.water.scores import score, score_chain
from edged_train.water.study import Study

REACH_DEG, REACH_M = 1.5, 400
MOUNTAIN_M = 2000
# To count as worldwide: this many sites in each 30-degree belt from 60 S to 90 N.
SITES_A_BELT = 3
_BELTS_DEG = np.arange(-60, 91, 30)
_MARGINS = {"temperature_k": 5, "altitude_m": REACH_M, "degrees_from_equator": 5}

_SUMMARY = """\
Estimates the water vapour above a station from the weather at the ground, after Huang, Wei and \
Ren, *An improved BP neural network model for predicting precipitable water vapour*. Its manifest \
also sets the mean temperature of the GNSS chain: Tm = {} K + {} Ts."""
_SCORING = """\
The inputs and columns are those that were given. With many sites, the chosen model and the \
baselines are fitted again with the validation data. Errors are in kg/m², and a site counts by the \
square root of its rows. Ideally 68 % of the errors are within one standard deviation (sd). \
Intervals come from resampling sites, or months where there are few sites."""


def export(
    job: Job, study: Study, other: pd.DataFrame | None, mean_temperature: tuple[float, float]
) -> str:
    """`other` gives scores, and no weights."""
    network, found = study.candidates[study.chosen], features(study.training)
    tests = dict(study.tests)
    if other is not None:
        tests["Another table"] = joined([other])
        if 0 < (high := other["altitude_m"] > MOUNTAIN_M).mean() < 1:
            tests[f"Another table, above {MOUNTAIN_M:,} m"] = joined([other[high]])
    validation = {name: {"RMSE": round(each, 2)} for name, each in study.validation_rmse.items()}
    scores = {"Validation": validation} | {name: score(study, rows) for name, rows in tests.items()}
    if other is not None and (chain := score_chain(other, *mean_temperature)):
        scores["The GNSS chain, against the other table's own column"] = chain
    parts = {"Fitting": study.training, "Validation": study.validation} | tests
    return publish(
        job,
        network,
        {"surface": np.linspace(network.low.numpy(), network.high.numpy(), 5)[[2, 1, 3]]},
        product="precipitable_water",
        summary=_SUMMARY.format(*mean_temperature),
        method=study.chosen,
        periods={
            name: period(rows["time_s"].to_numpy(), sites=rows["site"].nunique(), rows=len(rows))
            for name, rows in parts.items()
        },
        scoring=_SCORING,
        scores=scores,
        regions=_regions(study.training),
        inputs={"surface": "parameters.features, in the units of their names"},
        outputs={"pwv_kg_m2": "kg m-2", "pwv_sd_kg_m2": "kg m-2"},
        # They hold for the surface estimate alone: the GNSS chain is physics.
        input_ranges={
            name: (round(found[name].min() - margin), round(found[name].max() + margin))
            for name, margin in _MARGINS.items()
        },
        parameters={
            "features": network.names,
            "mean_temperature_a_k": mean_temperature[0],
            "mean_temperature_b": mean_temperature[1],
        },
    )


def _regions(training: pd.DataFrame) -> list[Region]:
    sites = [site_of(rows) for _, rows in training.query("is_raised == 0").groupby("site")]
    if np.histogram([site.latitude for site in sites], _BELTS_DEG)[0].min() >= SITES_A_BELT:
        return [WORLD]
    return [region_around(site, REACH_DEG, REACH_M) for site in sites]
