"""A study as a model folder: the manifest's description, and the card."""

from pathlib import Path
from typing import Any

import numpy as np

from edged.science.temperature_forecast import NWP_FIELDS, STEPS_H, TEMPERATURE
from edged_drivers.blocks import Floats
from edged_train.export import export_model
from edged_train.report import iso_date, markdown_table, region_around
from edged_train.temperature.cases import Cases
from edged_train.temperature.study import Study, gain_interval_points, score, within_one_sd_percent

REACH_DEG, REACH_M = 1.5, 400
RANGE_MARGIN_K = 10
_EXPORTED = "This model, unchanged"
# Ni and Liang (2018): Baoji, March 2018, with another NWP model.
_PAPER_ROW = ("*Reported in the paper, on its own data*", "", "68.75", "", "", "", "84.62", "61.54")


def export(own: Study, other: Study | None, folder: Path, command: str, notes: str) -> str:
    """Writes the folder and returns its card. Of `other`, only scores are kept."""
    network = own.chosen
    scores = {"test": _scores(own, {})}
    if other:
        scores["other_table"] = _scores(other, {_EXPORTED: network.predict(other.test)[0]})
    nwp_k = own.earlier.features[TEMPERATURE]
    sites = [own.stations[number].site for number in np.unique(own.earlier.station)]
    regions = [region_around(site, REACH_DEG, REACH_M) for site in sites]
    description: dict[str, Any] = {
        "name": folder.resolve().name,
        "version": "1",
        "feature_set": "temperature_forecast",
        "products": ["temperature_forecast"],
        "inputs": {
            "steps": "(8 leads, parameters.features), in the units of their names; 0 if missing",
            "present": "as steps: 1 where there is a value, else 0",
        },
        "outputs": {"temperature_k": "K", "temperature_sd_k": "K"},
        "regions": [region for at, region in enumerate(regions) if region not in regions[:at]],
        "input_ranges": {
            TEMPERATURE: (round(nwp_k.min() - RANGE_MARGIN_K), round(nwp_k.max() + RANGE_MARGIN_K))
        },
        "parameters": {
            "features": network.names,
            "nwp_fields": [name for name in NWP_FIELDS if name in network.names],
        },
        "training": {
            "method": network.recipe.label,
            "inputs": "NWP output and measured temperatures",
            "stations": len(sites),
            "period": _period(own.earlier),
            "command": command,
        },
        "scores": scores,
    }
    card = _card(own, other, description, notes)
    # Made-up cases, spread about the training mean, so that no row of the user's is given away.
    spread = np.random.default_rng(0).normal(0, 0.5, (3, len(STEPS_H), len(network.names)))
    steps = network.mean.numpy() + network.sd.numpy() * spread
    export_model(
        network, {"steps": steps, "present": np.ones_like(steps)}, description, card, folder
    )
    return card


def _scores(study: Study, extra_k: dict[str, Floats]) -> dict[str, Any]:
    forecasts_k = study.baselines_k | study.candidates_k | extra_k
    methods = {label: score(forecast_k, study.test) for label, forecast_k in forecasts_k.items()}
    best = max(study.baselines_k, key=lambda label: methods[label]["within_2_percent"])
    for label in study.chosen.recipe.label, *extra_k:
        methods[label]["gain_points"] = gain_interval_points(
            forecasts_k[label], forecasts_k[best], study.test
        )
    return {"period": _period(study.test), "best_baseline": best, "methods": methods}


def _period(cases: Cases) -> str:
    return f"{iso_date(cases.start_s.min())} to {iso_date(cases.start_s.max())}"


def _card(own: Study, other: Study | None, description: dict[str, Any], notes: str) -> str:
    network, scores = own.chosen, description["scores"]
    low_k, high_k = description["input_ranges"][TEMPERATURE]
    parts = [
        f"# {description['name']}",
        "Turns one NWP run into the station's air temperature at eight three-hour steps, after "
        "Ni and Liang (2018), *A preliminary study of fine-scale air temperature forecasting with "
        "a deep LSTM network*.",
        f"- **Model:** {network.recipe.label}, which had the lowest validation error.\n"
        f"- **NWP fields:** {', '.join(description['parameters']['nwp_fields'])}.\n"
        f"- **Valid** within {REACH_DEG} degrees and {REACH_M} m of altitude of a training station "
        f"(`regions` in the manifest), while the NWP's temperature is {low_k} to {high_k} K.",
        "## Scores",
        "Inputs are real NWP output and measured temperatures. Intervals hold 90 %, from "
        "resampling three-day blocks. The models with recent errors also see the error at the "
        "run's start. After the choice they are fitted again, with the validation period too.",
        *_results(own, scores["test"], [_PAPER_ROW]),
        f"{within_one_sd_percent(network, own.test)} % of its errors are within the standard "
        f"deviation that it gives (68.3 % would be ideal). {_with_faults(own)}",
    ]
    if other:
        parts += [
            "## On another table",
            "The same study from the start, with its weights thrown away, and in the last row the "
            "exported model, which has seen nothing of this table.",
            *_results(other, scores["other_table"], []),
            f"{within_one_sd_percent(network, other.test)} % of the exported model's errors are "
            "within its standard deviation here.",
        ]
    parts += [notes.strip(), "## Rebuild", f"```sh\n{description['training']['command']}\n```"]
    return "\n\n".join(filter(None, parts)) + "\n"


def _with_faults(study: Study) -> str:
    if not len(cases := study.faulty_test):
        return ""
    found = score(study.chosen.predict(cases)[0], cases)
    return (
        "With simulated faults (an added NWP bias, and spells without runs, observations, fields "
        f"or leads) that share is {within_one_sd_percent(study.chosen, cases)} %, and "
        f"{found['within_2_percent']} % are within 2 °C."
    )


def _results(study: Study, scores: dict[str, Any], quoted: list[tuple[str, ...]]) -> list[str]:
    methods, best, chosen = scores["methods"], scores["best_baseline"], study.chosen.recipe.label
    header = ["Method", "Validation MAE, K", "Within 2 °C, %", "Interval", "MAE, K", "RMSE, K"]
    header += ["Minimum within 2 °C, %", "Maximum within 2 °C, %"]
    rows = [
        (
            f"**{label}**" if label == chosen else label,
            f"{study.validation_mae_k[label]:.2f}" if label in study.validation_mae_k else "",
            found["within_2_percent"],
            "{} to {}".format(*found["interval_percent"]),
            f"{found['mae_k']:.2f}",
            f"{found['rmse_k']:.2f}",
            *(
                "" if share is None else share
                for share in (found["minimum_within_2_percent"], found["maximum_within_2_percent"])
            ),
        )
        for label, found in methods.items()
    ]
    stations = len(np.unique(study.earlier.station))
    compared = [label for label in methods if "gain_points" in methods[label]]
    by_lead = [
        (label, *methods[label]["by_lead_percent"], gain and "{:+} to {:+}".format(*gain))
        for label in (best, *compared)
        for gain in [methods[label].get("gain_points", "")]
    ]
    cut = (
        ""
        if all(station.has_run_times for station in study.stations)
        else (" The table has no run times, so its series was cut into a run at every third hour.")
    )
    return [
        f"{stations} station(s). Fitted on {_period(study.earlier)}, with validation "
        f"from {iso_date(study.validation_from_s)}. Tested on {scores['period']}: "
        f"{len(study.test):,} runs, {np.isfinite(study.test.observed_k).sum():,} values.{cut}",
        markdown_table(header, [*quoted, *rows]),
        markdown_table(
            ["Within 2 °C, %", *(f"{lead} h" for lead in STEPS_H), "Gain over all leads, points"],
            by_lead,
        ),
    ]
