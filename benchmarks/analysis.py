"""The analysis and self-calibration, on stations simulated from real ascents.

    python -m benchmarks.analysis MODELS SOUNDING... [--parts analysis calibration no_forecast]

MODELS is a folder of models that have not seen these ascents. The measurements are simulated, and
the forecast's errors are assumed. This needs the training project.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.made_up_station import forecasts, station
from edged.models.library import Library
from edged.products import analysis_profile
from edged.retrieval.residuals import bias_faults
from edged.retrieval.retrieval import RetrievalState, Surroundings, retrieve
from edged.science.atmosphere import HEIGHT_M
from edged.science.flags import Flag
from edged.science.scores import score
from edged.science.site import Site
from edged_train.profile.scores.protocol import sonde_rain
from edged_train.profile.weather.ascents import read_ascents

HATPRO_GHZ = np.array(
    [22.24, 23.04, 23.84, 25.44, 26.24, 27.84, 31.4, 51.26, 52.28, 53.86, 54.94, 56.66, 57.3, 58]
)
ERRORS_K = [2, 1.5, 0, -1, -1, 0, 0, -1.5, -2, -1.5, -1, 0, 0, 0]
BAND_EDGES_M = (-1, 500, 1000, 2000, 3000, 4000, 6000, 8000, 10_000)
LEARNT_FROM, SCORED = 60, 60  # launches: 30 days each
QUANTITIES = ("temperature_k", "relative_humidity_percent")


class Cases(defaultdict):
    """Rows of errors and of deviations, by name."""

    def __init__(self):
        super().__init__(list)

    def note(self, name, found, sd, truth):
        self[name].append(found - truth)
        self[name, "sd"].append(sd)

    def scores(self, name, levels=slice(None)):
        """For temperature and for humidity."""
        errors, sd = (np.reshape(self[key], (-1, 2, len(HEIGHT_M))) for key in (name, (name, "sd")))
        errors, sd = errors[..., levels], sd[..., levels]
        return [score(errors[:, at], 0 * errors[:, at], sd[:, at]) for at in (0, 1)]

    def cells(self, name):
        found = self.scores(name)
        inside = (f"{100 * each.within_90:.0f}" for each in found)
        return f"{found[0].rmse:.2f} | {found[1].rmse:.1f} | {' and '.join(inside)}"


def run(place, models, runs, cases, *, first=0):
    """Through the daemon's own code. Each window from `first` on is scored at its last step."""
    state, surroundings = RetrievalState(), Surroundings(place.site, forecasts=runs)
    for case in range(0 if runs else first, len(place.truth)):
        found = retrieve(state, place.window(case), models, surroundings)
        found = replace(found, steps=found.steps[-1:], excess=found.excess[-1:])
        if case < first or not found.profiles.usable[0]:
            continue
        truth = np.hstack([getattr(place.truth, name)[case] for name in QUANTITIES])
        alone, sd = found.profiles.estimate.mean[0].copy(), found.profiles.estimate.sd[0]
        alone[len(HEIGHT_M) :] = alone[len(HEIGHT_M) :].clip(0, 100)
        cases.note("instruments", alone, sd, truth)
        cases["iwv"].append(found.steps.iwv_kg_m2[0] - place.truth.iwv_kg_m2[case, -1])
        cases["named"].append(bool(bias_faults(state.residuals)))
        yield found, alone, truth


def analysed(found, alone, truth, runs, cases, label=""):
    other = replace(found, surroundings=replace(found.surroundings, forecasts=runs))
    vars(other)["profiles"] = found.profiles  # no need to run the model again
    results = analysis_profile.compute(other)
    values = results.values
    mean, sd, departure = (
        np.r_[values[f"temperature{part}_k"][0], values[f"relative_humidity{part}_percent"][0]]
        for part in ("", "_sd", "_departure")
    )
    cases.note(f"analysis{label}", mean, sd, truth)
    cases.note(f"forecast{label}", alone - departure, np.nan * sd, truth)
    for flag in (Flag.FORECAST_DOUBTED, Flag.FORECAST_REJECTED):
        cases[flag, label].append(bool(results.flags[0] & flag))


def by_station(ascents, count=None):
    """Each station's ascents without rain: all of them, or runs of `count`, repeated if need be."""
    dry = ascents[~sonde_rain(ascents.relative_humidity_percent)]
    for name in np.unique(dry.station):
        own = dry[dry.station == name]
        for start in range(0, max(len(own) - SCORED, 1), count or len(own)):
            yield own[(start + np.arange(count or len(own))) % len(own)]


def analysis(ascents, models, generator):
    kinds = {"": {}, ", 1.5 times the errors": {"size": 1.5}, ", 12 h late": {"shift": 1}}
    found = {"without radar": Cases(), "with radar": Cases()}
    for own in by_station(ascents):
        place = station(own, tuple(HATPRO_GHZ), generator, lasting=False)
        runs = {label: forecasts(place, generator, **kind) for label, kind in kinds.items()}
        for each, cases in zip((place.without_radar(), place), found.values(), strict=True):
            for case in run(each, models, None, cases):
                for label in kinds:
                    analysed(*case, runs[label], cases, label)
    print("| | T (K) | RH (points) | inside 90 % | doubted, rejected (%) |")
    for radar, cases in found.items():
        print(
            f"| instruments, {radar} ({len(cases['iwv'])} cases) | {cases.cells('instruments')} |"
        )
        for label in kinds:
            flagged = (
                cases[flag, label] for flag in Flag.FORECAST_DOUBTED | Flag.FORECAST_REJECTED
            )
            shares = ", ".join(f"{100 * np.mean(each):.1f}" for each in flagged)
            print(f"| forecast{label} | {cases.cells(f'forecast{label}')} |")
            print(f"| analysis{label}, {radar} | {cases.cells(f'analysis{label}')} | {shares} |")
    for label in list(kinds)[:2]:
        print(f"| without radar{label}: K and points | instruments | forecast | analysis |")
        for base_m, top_m in pairwise(BAND_EDGES_M):
            levels = (base_m < HEIGHT_M) & (top_m >= HEIGHT_M)
            cells = (
                "{.rmse:.2f}, {.rmse:.1f}".format(*found["without radar"].scores(name, levels))
                for name in ("instruments", f"forecast{label}", f"analysis{label}")
            )
            print(f"| {max(base_m, 0)}-{top_m} m | {' | '.join(cells)} |")


def calibration(ascents, models, generator):
    rows = defaultdict(Cases)
    for own in by_station(ascents, LEARNT_FROM + SCORED):
        good = station(own, tuple(HATPRO_GHZ), generator, lasting=True).without_radar()
        fair, biased = (
            forecasts(good, generator, **kind) for kind in ({}, {"warmer_k": 0.5, "moister": 1.05})
        )
        for label, place, runs in (
            ("well calibrated, self-calibration off", good, None),
            ("well calibrated", good, fair),
            ("well calibrated, a moist and warm forecast", good, biased),
            ("1 to 2 K off", good.with_errors(ERRORS_K), fair),
        ):
            for _ in run(place, models, runs, rows[label], first=LEARNT_FROM):
                pass
    print_instruments(rows)


def no_forecast(ascents, models, generator):
    rows = defaultdict(Cases)
    for own in by_station(ascents, SCORED):
        good = station(own, tuple(HATPRO_GHZ), generator, lasting=True).without_radar()
        for label, place in (
            ("well calibrated, no forecast", good),
            ("1 to 2 K off at 22 to 26 GHz", good.with_errors(ERRORS_K * (HATPRO_GHZ < 40))),
            ("1 to 2 K off, no forecast", good.with_errors(ERRORS_K)),
        ):
            for _ in run(place, models, None, rows[label]):
                pass
    print_instruments(rows)


def print_instruments(rows):
    print("| the instruments | T (K) | RH | inside 90 % | IWV bias, RMSE | named (%) | cases |")
    for label, cases in rows.items():
        iwv = score(np.array(cases["iwv"]), np.zeros(len(cases["iwv"])))
        print(
            f"| {label} | {cases.cells('instruments')} | {iwv.bias:+.2f}, {iwv.rmse:.2f} "
            f"| {100 * np.mean(cases['named']):.0f} | {iwv.count} |"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (analysis, calibration, no_forecast)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.analysis", description=__doc__)
    parser.add_argument("models", type=Path)
    parser.add_argument("soundings", type=Path, nargs="+")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    launches = read_ascents(options.soundings, print)
    pair = Library(Site(45, 0, 0), tried=options.models).radiometer_models(HATPRO_GHZ)
    for name in options.parts:
        parts[name](launches, pair, np.random.default_rng(0))
