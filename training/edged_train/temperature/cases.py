"""Runs with what was then observed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edged.science.days import DAY_S
from edged.science.series import HOUR_S, lookup
from edged.science.temperature_forecast import STEPS_H, TEMPERATURE, step_features
from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.formats.nwp.layout import FIELDS, LEADS_H
from edged_train.temperature.forecasts import RunsAndHours

_SPELL_S = 9 * DAY_S  # longer than the features remember


@dataclass(frozen=True)
class Cases:
    station: Integers
    start_s: Floats
    observed_k: Floats  # (run, step), NaN where missing
    features: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.start_s)

    def __getitem__(self, rows: Booleans) -> Self:
        features = {name: values[rows] for name, values in self.features.items()}
        return type(self)(self.station[rows], self.start_s[rows], self.observed_k[rows], features)

    def during(self, from_s: float, to_s: float) -> Self:
        """The runs that lie wholly in a period, so that no observation is in two parts."""
        return self[(self.start_s >= from_s) & (self.start_s + DAY_S <= to_s)]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.station for part in parts]),
            np.concatenate([part.start_s for part in parts]),
            np.concatenate([part.observed_k for part in parts]),
            {
                name: np.concatenate([part.features[name] for part in parts])
                for name in parts[0].features
            },
        )


def cases_of(stations: Sequence[RunsAndHours], rng: np.random.Generator | None = None) -> Cases:
    """With `rng`, the inputs have the faults of a running station; the observed outcome has not."""
    parts = []
    for number, whole in enumerate(stations):
        station = whole if rng is None else _with_faults(whole, rng)
        start_s = station.runs.time_s
        features = step_features(station.site, station.runs, station.hours, np.arange(len(start_s)))
        valid_s = start_s[:, None] + STEPS_H * HOUR_S
        observed_k = lookup(whole.hours.time_s, whole.hours.temperature_k, valid_s)
        usable = np.asarray(
            np.isfinite(features[TEMPERATURE]).all(1) & np.isfinite(observed_k).any(1)
        )
        parts.append(Cases(np.full(len(start_s), number), start_s, observed_k, features)[usable])
    return Cases.join(parts)


def _with_faults(station: RunsAndHours, rng: np.random.Generator) -> RunsAndHours:
    """Another NWP model's bias, and spells without runs, observations, fields or leads."""
    runs, hours = station.runs, station.hours
    faults = rng.choice(
        ["none", "runs", "hours", "fields", "leads"], 997, p=[0.4, 0.25, 0.15, 0.1, 0.1]
    )
    in_run, in_hour = (
        faults[(block.time_s // _SPELL_S).astype(int) % len(faults)] for block in (runs, hours)
    )
    values = runs.values.copy()
    day = (runs.time_s[:, None] + LEADS_H * HOUR_S) / DAY_S
    bias_k = rng.normal(0, 1.5) + rng.normal(0, 1) * np.sin(2 * np.pi * (day + rng.random()))
    temperature = FIELDS.index(TEMPERATURE)
    values[:, :, temperature] += bias_k
    lost = (in_run == "fields")[:, None, None] & (rng.random(len(FIELDS)) < 0.7)
    lost[:, :, temperature] = False
    values[lost | ((in_run == "leads")[:, None, None] & (LEADS_H % 6 > 0)[:, None])] = np.nan
    runs = replace(runs, values=values)[in_run != "runs"]
    return replace(station, runs=runs, hours=hours[in_hour != "hours"])
