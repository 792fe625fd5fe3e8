"""From stations' hourly records to an exported, scored heavy-rain model."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from edged.science.rain_features import HISTORY_H, as_matrix, rain_features
from edged.science.series import HOUR_S
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Floats
from edged_drivers.samples import Surface
from edged_train.export import export_model
from edged_train.fitting import seed_everything
from edged_train.heavy_rain import card, study
from edged_train.heavy_rain.cases import (
    HOURS,
    Cases,
    Station,
    feature_names,
    later_cases,
    training_cases,
)
from edged_train.report import iso_date, region_around

REACH_DEG, REACH_M = 1.0, 200.0  # around each station: the model knows its absolute pressure
RANGE_MARGINS = {"pressure_hpa": 25.0, "temperature_k": 5.0}  # beyond the training extremes


def train(
    stations: Sequence[Station], folder: Path, seed: int, notes: str, tell: Callable[[str], None]
) -> dict[str, study.Findings]:
    random = seed_everything(seed)
    training, test = training_cases(stations, random), later_cases(stations)
    study.check_events(training, test)
    findings, chosen = {}, {}
    for hour in HOURS:
        candidates = {}
        for name, method in study.METHODS.items():
            tell(f"{hour.replace('_', ' ')}: {name}")
            candidates[name] = study.cross_validated(method, training, hour, random)
        findings[hour] = study.evaluate(candidates, training, test, hour, random)
        chosen[hour] = candidates[findings[hour].chosen]

    fitted = [stations[number] for number in np.unique(training.station)]
    description = {
        "name": folder.resolve().name,
        "version": "1",
        "feature_set": "heavy_rain",
        "products": ["heavy_rain"],
        "inputs": {"features": f"(batch, feature): {', '.join(feature_names())}"},
        "outputs": {f"probability_{hour}": "1" for hour in HOURS},
        "regions": [region_around(station.site, REACH_DEG, REACH_M) for station in fitted],
        "input_ranges": _input_ranges(fitted),
        "parameters": {"alarm_thresholds": {hour: chosen[hour].thresholds for hour in HOURS}},
        "training": {
            "inputs": "measured",
            "seed": seed,
            "fitted": _span(training),
            "test": _span(test),
        },
        "scores": {hour: asdict(findings[hour]) for hour in HOURS},
    }
    network = study.BothHours([chosen[hour].network for hour in HOURS])
    text = card.model_card(description, findings) + notes
    export_model(network, {"features": _made_up_shower(fitted[0].site)}, description, text, folder)
    return findings


def _input_ranges(stations: Sequence[Station]) -> dict[str, tuple[int, int]]:
    hours = Surface.join([each.hours.between(-np.inf, each.test_from_s) for each in stations])
    ranges = {}
    for name, margin in RANGE_MARGINS.items():
        low, high = np.nanquantile(getattr(hours, name), [1e-5, 1 - 1e-5])
        ranges[name] = round(low - margin), round(high + margin)
    return ranges


def _span(cases: Cases) -> dict[str, Any]:
    return {
        "stations": len(np.unique(cases.station)),
        "first": iso_date(cases.time_s.min()),
        "last": iso_date(cases.time_s.max()),
        "heavy_hours": int(cases.heavy("this_hour").sum()),
    }


def _made_up_shower(site: Site) -> Floats:
    time_s = HOUR_S * np.arange(HISTORY_H, dtype=float)
    onset = np.exp(np.arange(1 - HISTORY_H, 1))
    hours = Surface.of(
        time_s,
        pressure_hpa=standard_pressure_hpa(site.altitude_m) - 8 + 2 * onset,
        temperature_k=301 - 5 * onset,
        relative_humidity_percent=75 + 22 * onset,
        wind_speed_m_s=2 + 4 * onset,
        wind_direction_deg=180 + 90 * onset,
        rain_mm=np.floor(15 * onset),
    )
    return as_matrix(rain_features(hours, site, time_s[::-1][:4]))
