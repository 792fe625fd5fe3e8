"""Splits by site and time, fits every candidate, and chooses on the validation part."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.science.days import DAY_S
from edged_drivers.blocks import Floats
from edged_train.card import Job
from edged_train.fitting import seed_everything
from edged_train.split import start_of_last_s, start_of_test_s
from edged_train.water.columns import weights
from edged_train.water.networks import (
    PLACE_INPUTS,
    WEATHER_INPUTS,
    Estimator,
    PaperNetwork,
    VapourNetwork,
)

FEWEST_DAYS = 60
SITES_TO_LEAVE_OUT = 4  # with this many, every fourth is left out
SITES_FOR_GEOGRAPHY = 12  # with fewer, what differs between them cannot be put down to place
MOST_ROWS_A_SITE = 3000
IMPROVED = "With surface humidity, mean of three"


@dataclass(frozen=True)
class Study:
    training: pd.DataFrame
    validation: pd.DataFrame
    tests: dict[str, pd.DataFrame]
    candidates: dict[str, Estimator]
    validation_rmse: dict[str, float]
    chosen: str


def study(job: Job, table: pd.DataFrame, test_from_s: float | None, restarts: int) -> Study:
    rng = seed_everything(job.seed)
    having = "a column with the temperature and humidity below it"
    test_from_s = start_of_test_s(table["time_s"].to_numpy(), test_from_s, FEWEST_DAYS, having)
    training, validation, tests = split(table, test_from_s, rng)
    training = (
        training.sample(frac=1, random_state=rng)
        .groupby(["site", "is_raised"])
        .head(MOST_ROWS_A_SITE)
    )
    job.say("Fitting")
    candidates = _paper_networks(training, validation, restarts) if job.papers else {}
    many = training["site"].nunique() >= SITES_FOR_GEOGRAPHY
    names = WEATHER_INPUTS + PLACE_INPUTS * many
    candidates[IMPROVED] = _improved(training, validation, names)

    errors = {label: _rmse_of_network(network, validation) for label, network in candidates.items()}
    chosen = min(errors, key=errors.__getitem__)
    candidates[chosen].fit_uncertainty(validation)
    if chosen == IMPROVED and many:  # climates are scarce, so those of the validation are added
        training = pd.concat([training, validation])
        network = _improved(training, training, names)
        network.spread = candidates[chosen].spread
        candidates[chosen] = network
    return Study(training, validation, tests, candidates, errors, chosen)


def split(
    table: pd.DataFrame, test_from_s: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, pd.DataFrame]]:
    """Training, validation, and the tests by name. Sites are dealt out by length of record."""
    sizes = table[table["is_raised"] == 0].groupby("site").size().sample(frac=1, random_state=rng)
    rank = table["site"].map(sizes.rank(method="first", ascending=False))
    later = table["time_s"] >= test_from_s
    learnt = ~later & ~((rank % 4 == 3) & (len(sizes) >= SITES_TO_LEAVE_OUT))
    if table["site"][learnt].nunique() >= SITES_FOR_GEOGRAPHY:
        validates = rank % 4 == 0
    else:
        validates = table["time_s"] >= start_of_last_s(table["time_s"][learnt].to_numpy())
    left_out = ~table["site"].isin(table["site"][learnt])
    training, validation = table[learnt & ~validates], table[learnt & validates]
    if training.empty or validation.empty:
        raise EdgedError("too few sites have rows before the test period; move --test-from")
    real = table["is_raised"] == 0
    tests = {
        "Sites left out": table[real & left_out],
        "Sites left out, later": table[real & left_out & later],
        "Known sites, later": table[real & ~left_out & later],
        "Simulated mountain tops, at sites left out": table[~real & left_out],
    }
    return training, validation, {name: part for name, part in tests.items() if len(part)}


def rmse(estimate: Floats, table: pd.DataFrame) -> float:
    error = estimate - table["pwv_mm"].to_numpy()
    return float(np.sqrt(np.average(error**2, weights=weights(table))))


def _paper_networks(
    training: pd.DataFrame, validation: pd.DataFrame, restarts: int
) -> dict[str, Estimator]:
    """The paper fits ten days in every ninety, from random weights or from the best of N fits to
    the other days. The third shows how much of the gain is only that of more data.
    """
    short = (training["time_s"] - training["time_s"].min()) // (10 * DAY_S) % 9 == 0
    period, record = training[short], training[~short]

    def ranked(part: pd.DataFrame, count: int) -> list[PaperNetwork]:
        networks = [PaperNetwork(training).fitted(part, validation) for _ in range(count)]
        return sorted(networks, key=lambda network: _rmse_of_network(network, validation))

    few = min(restarts, 5)  # the middling one of these stands for a typical random start
    return {
        "The paper's plain BP network": ranked(period, few)[few // 2],
        f"The paper's warm start, best of {restarts}": ranked(record, restarts)[0].fitted(
            period, validation
        ),
        "The plain network on all training days": ranked(training, few)[few // 2],
    }


def _improved(
    training: pd.DataFrame, validation: pd.DataFrame, names: tuple[str, ...]
) -> Estimator:
    members = [VapourNetwork(training, names).fitted(training, validation) for _ in range(3)]
    return VapourNetwork.mean_of(members)


def _rmse_of_network(network: Estimator, table: pd.DataFrame) -> float:
    return rmse(network.predict(table)[0], table)
