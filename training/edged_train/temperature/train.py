"""From runs and observations to an exported, scored temperature forecast."""

from collections.abc import Sequence

import numpy as np

from edged.science.recent_errors import first_known
from edged.science.series import HOUR_S
from edged.science.temperature_forecast import NWP_FIELDS, STEPS_H, TEMPERATURE
from edged_train import split
from edged_train.card import EXPORTED, Job, Row, Table, period, publish
from edged_train.fitting import seed_everything
from edged_train.report import region_around
from edged_train.temperature import networks
from edged_train.temperature.cases import Cases, cases_of
from edged_train.temperature.forecasts import RunsAndHours
from edged_train.temperature.networks import LINEAR, Forecaster
from edged_train.temperature.scores import Estimate, by_lead, score_table

REACH_DEG, REACH_M = 1.5, 400
RANGE_MARGIN_K = 10
FEWEST_DAYS = 60
_HAVING = "a run with temperature_2m up to 24 h ahead and an observation"
UNTRAINED = "NWP corrected by its recent errors (needs no model)"

_SUMMARY = """\
Turns one NWP run into the station's air temperature at eight three-hour steps, after Ni and \
Liang (2018), *A preliminary study of fine-scale air temperature forecasting with a deep LSTM \
network*."""
_SCORING = """\
The inputs are the forecasts and observations that were given. Runs overlap, so an observation is \
scored once for each run that reaches it. After the choice, the models are fitted again with the \
validation period. The gain is in the share within 2 K, over the linear regression or, in a table \
without it, over the corrected NWP. Ideally 68 % of the errors are within one standard deviation \
(sd). The simulated faults are an added NWP bias, and spells without runs, observations, fields or \
leads. Intervals come from resampling three-day blocks."""


def train(
    job: Job,
    stations: Sequence[RunsAndHours],
    others: Sequence[RunsAndHours],
    test_from_s: float | None,
    updates: int,
) -> str:
    """`others` give scores, and no weights."""
    rng = seed_everything(job.seed)
    whole, faulty = cases_of(stations), cases_of(stations, rng)
    test_s = split.start_of_test_s(whole.start_s, test_from_s, FEWEST_DAYS, _HAVING)
    earlier, test = whole.during(-np.inf, test_s), whole.during(test_s, np.inf)
    validation_s = split.start_of_last_s(earlier.start_s)
    fitted, mae_k = fit_all(job, earlier, faulty.during(-np.inf, test_s), validation_s, updates)
    method = min(mae_k, key=mae_k.__getitem__)
    network, validation = fitted[method], earlier.during(validation_s, np.inf)
    fitted = {name: each for name, each in fitted.items() if name == LINEAR or name != method}
    error_k = _baselines(validation)[UNTRAINED][0] - validation.observed_k
    mae_k[UNTRAINED] = float(np.nanmean(abs(error_k)))
    if mae_k[UNTRAINED] < mae_k[method]:
        job.say("Warning: in validation, the model did worse than the forecast without a model.")

    scores = {
        "Validation": {name: {"MAE, K": round(each, 2)} for name, each in mae_k.items()},
        **_tables("The test period", test, fitted | {EXPORTED: network}),
    }
    periods = {
        "Fitting": _period(earlier.during(-np.inf, validation_s)),
        "Validation": _period(validation),
        "Test": _period(test),
    }
    if len(faulty := faulty.during(test_s, np.inf)):
        estimates = _baselines(faulty) | {EXPORTED: network.predict(faulty)}
        scores["With simulated faults"] = score_table(estimates, UNTRAINED, faulty)
    if others:
        other = cases_of(others)
        test_s = split.start_of_test_s(other.start_s, None, FEWEST_DAYS, _HAVING)
        after = other.during(test_s, np.inf)
        scores |= _tables("Another table", after, {EXPORTED: network})
        periods["Another table"] = _period(after)

    nwp_k = earlier.features[TEMPERATURE]
    # Made-up cases, spread about the training mean, so that no row of the user's is given away.
    spread = rng.normal(0, 0.5, (3, len(STEPS_H), len(network.names)))
    steps = network.mean.numpy() + network.sd.numpy() * spread
    return publish(
        job,
        network,
        {"steps": steps, "present": np.ones_like(steps)},
        product="temperature_forecast",
        summary=_SUMMARY,
        method=method,
        periods=periods,
        scoring=_SCORING,
        scores=scores,
        regions=(
            region_around(stations[number].site, REACH_DEG, REACH_M)
            for number in np.unique(earlier.station)
        ),
        inputs={
            "steps": "(8 leads, parameters.features), in the units of their names; 0 if missing",
            "present": "as steps: 1 where there is a value, else 0",
        },
        outputs={"temperature_k": "K", "temperature_sd_k": "K"},
        input_ranges={
            TEMPERATURE: (round(nwp_k.min() - RANGE_MARGIN_K), round(nwp_k.max() + RANGE_MARGIN_K))
        },
        parameters={
            "features": network.names,
            "nwp_fields": [name for name in NWP_FIELDS if name in network.names],
        },
    )


def fit_all(
    job: Job, whole: Cases, faulty: Cases, validation_s: float, updates: int
) -> tuple[dict[str, Forecaster], dict[str, float]]:
    """Each candidate, and its mean absolute error in validation."""
    both = Cases.join([whole, faulty])
    training, validation = whole.during(-np.inf, validation_s), whole.during(validation_s, np.inf)
    fitted, mae_k = {}, {}
    for recipe in networks.RECIPES + networks.PAPER_RECIPES * job.papers:
        job.say(f"Fitting: {recipe.label}")
        cases = both.during(-np.inf, validation_s) if recipe.improved else training
        network = fitted[recipe.label] = Forecaster(recipe, training, cases)
        if recipe.improved:
            networks.fit_improved(network, cases, updates)
        else:
            networks.fit_as_in_paper(network, cases, validation, updates)
        error_k = network.predict(validation)[0] - validation.observed_k
        mae_k[recipe.label] = float(np.nanmean(abs(error_k)))
        networks.fit_uncertainty(network, both.during(validation_s, np.inf))
        if recipe.improved:
            networks.fit_improved(network, both, updates)
    return fitted, mae_k


def _baselines(cases: Cases) -> dict[str, Estimate]:
    """Each falls back on the raw NWP where it lacks an input, so all are scored on equal cases."""
    given, nwp_k = cases.features, cases.features[TEMPERATURE]
    return {
        "Raw NWP": (nwp_k, None),
        "Persistence": (first_known(given["yesterday_k"], nwp_k), None),
        "NWP less its 7-day mean error": (nwp_k + np.nan_to_num(given["error_week_k"]), None),
        UNTRAINED: (nwp_k + given["correction_k"], given["correction_sd_k"]),
    }


def _tables(title: str, test: Cases, fitted: dict[str, Forecaster]) -> dict[str, Table]:
    estimates = _baselines(test) | {name: each.predict(test) for name, each in fitted.items()}
    rival = LINEAR if LINEAR in fitted else UNTRAINED
    leads = {name: by_lead(estimates[name][0], test) for name in (rival, EXPORTED)}
    return {title: score_table(estimates, rival, test), f"{title}: within 2 K by lead, %": leads}


def _period(cases: Cases) -> Row:
    run, step = np.nonzero(np.isfinite(cases.observed_k))
    observed = np.c_[cases.station[run], cases.start_s[run] + STEPS_H[step] * HOUR_S]
    stations, observations = len(np.unique(cases.station)), len(np.unique(observed, axis=0))
    return period(cases.start_s, stations=stations, runs=len(cases), observations=observations)
