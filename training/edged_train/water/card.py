"""A study as a model folder: the manifest's description, and the card."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edged.models.manifest import Region
from edged_train.export import export_model
from edged_train.report import iso_date, markdown_table, region_around
from edged_train.sites import site_of
from edged_train.water.columns import SAME_SITE_DEG, features, joined
from edged_train.water.scores import score, score_chain
from edged_train.water.study import Study

REACH_DEG, REACH_M = 1.5, 400
# To count as worldwide: this many sites in each 30-degree belt from 60 S to 90 N.
SITES_A_BELT = 3
_BELTS_DEG = np.arange(-60, 91, 30)
_WORLD = Region(latitude=(-90, 90), longitude=(-180, 180), altitude_m=(-500, 9000))
_MARGINS = {"temperature_k": 5, "altitude_m": REACH_M, "degrees_from_equator": 5}
OTHER = "Another table"


def export(
    study: Study,
    other: pd.DataFrame | None,
    mean_temperature: tuple[float, float],
    folder: Path,
    command: str,
    notes: str,
) -> str:
    """Writes the folder and returns its card."""
    network, training = study.candidates[study.chosen], study.training
    tests = study.tests | ({} if other is None else {OTHER: joined([other])})
    found = features(training)
    description: dict[str, Any] = {
        "name": folder.resolve().name,
        "version": "1",
        "feature_set": "precipitable_water",
        "products": ["precipitable_water"],
        "inputs": {"surface": "parameters.features, in the units of their names"},
        "outputs": {"pwv_kg_m2": "kg m-2", "pwv_sd_kg_m2": "kg m-2"},
        "regions": _regions(training),
        # They hold for the surface estimate alone: the GNSS chain is physics.
        "input_ranges": {
            name: (round(found[name].min() - margin), round(found[name].max() + margin))
            for name, margin in _MARGINS.items()
        },
        "parameters": {
            "features": network.names,
            "mean_temperature_a_k": mean_temperature[0],
            "mean_temperature_b": mean_temperature[1],
        },
        "training": {
            "method": study.chosen,
            "inputs": "measured",
            "sites": training["site"].nunique(),
            "rows": len(training),
            "period": " to ".join(map(iso_date, training["time_s"].agg(["min", "max"]))),
            "command": command,
        },
        "scores": {
            "surface": {name: score(study, part) for name, part in tests.items()},
            "gnss_chain": {} if other is None else score_chain(other, *mean_temperature),
        },
    }
    card = _card(study, description, notes)
    made_up = np.linspace(network.low.numpy(), network.high.numpy(), 5)[[2, 1, 3]]
    export_model(network, {"surface": made_up}, description, card, folder)
    return card


def _regions(training: pd.DataFrame) -> list[Region]:
    sites = [site_of(rows) for _, rows in training.groupby("site")]
    if np.histogram([site.latitude for site in sites], _BELTS_DEG)[0].min() >= SITES_A_BELT:
        return [_WORLD]
    return [region_around(site, REACH_DEG, REACH_M) for site in sites]


def _card(study: Study, description: dict[str, Any], notes: str) -> str:
    training, ranges = description["training"], description["input_ranges"]
    where = (
        "anywhere"
        if description["regions"] == [_WORLD]
        else f"within {REACH_DEG} degrees and {REACH_M} m of altitude of a training site"
    )
    refitted = study.validation.index.isin(study.training.index).all()
    added = "; the chosen model and the baselines were then fitted with them too" * bool(refitted)
    parts = [
        f"# {description['name']}",
        "Estimates the water vapour above a station from the weather at the ground, after Huang, "
        "Wei and Ren, *An improved BP neural network model for predicting precipitable water "
        "vapour*. Its manifest also sets the mean temperature of the GNSS chain: "
        "Tm = {mean_temperature_a_k} K + {mean_temperature_b} Ts.".format(
            **description["parameters"]
        ),
        f"- **Model:** {study.chosen}, which had the lowest validation error.\n"
        f"- **Inputs:** {', '.join(description['parameters']['features'])}.\n"
        f"- **Valid** {where}. The surface estimate needs "
        + ", ".join(f"{name} from {low} to {high}" for name, (low, high) in ranges.items())
        + ".",
        "## Scores",
        f"Inputs and columns are measured. Fitted to {training['rows']:,} rows from "
        f"{training['sites']} site(s), {training['period']}. The choice was made on "
        f"{len(study.validation):,} rows that no candidate had been fitted to{added}. "
        f'"Later" is from {iso_date(study.test_from_s)}, after all of them. Figures are RMSE in '
        "kg/m² (mm), with each site weighted by the square root of its rows. Intervals hold 90 %, "
        "from resampling sites, or months where there are few sites. Stations within "
        f"{SAME_SITE_DEG} degrees are one site.",
        _surface_table(study, description["scores"]["surface"]),
        "The paper reports 5.985 for the plain network and 5.142 for the warm start, at one "
        "radiosonde station in south-east China, on the days that it fitted at five others. Its "
        "warm start had seen that station; here no model has seen a site that is left out.",
    ]
    if chain := description["scores"]["gnss_chain"]:
        parts += [
            "## The GNSS chain",
            "From the other table's measured delay, pressure and temperature, against its own "
            "column. Nothing is fitted.",
            markdown_table(
                ["Station", "Rows", "Bias, kg/m²", "RMSE, kg/m²"],
                [
                    (name, f"{one['rows']:,}", f"{one['bias_kg_m2']:+}", f"{one['rmse_kg_m2']:.2f}")
                    for name, one in chain.items()
                ],
            ),
        ]
    parts += [notes.strip(), "## Rebuild", f"```sh\n{training['command']}\n```"]
    return "\n\n".join(filter(None, parts)) + "\n"


def _surface_table(study: Study, scores: dict[str, Any]) -> str:
    tests = list(scores.values())
    rows: list[list[object]] = [
        ["Sites; rows", "", *(f"{t['sites']}; {t['rows']:,}" for t in tests)]
    ]
    for label in tests[0]["rmse_kg_m2"]:
        validation = study.validation_rmse.get(label)
        cells = [
            "{:.2f} ({:.2f} to {:.2f})".format(
                test["rmse_kg_m2"][label], *test["interval_kg_m2"][label]
            )
            for test in tests
        ]
        name = f"**{label}**" if label == study.chosen else label
        rows.append([name, "" if validation is None else f"{validation:.2f}", *cells])
    shares = ("{:.2f} to {:.2f}".format(*test["share_of_climatology"]) for test in tests)
    rows += [
        ["Its RMSE over the training climatology's", "", *shares],
        ["Its bias", "", *(f"{test['bias_kg_m2']:+}" for test in tests)],
        [
            "Its errors within one standard deviation, %",
            "",
            *(t["within_one_sd_percent"] for t in tests),
        ],
    ]
    return markdown_table(["Method", "Validation", *scores], rows)
