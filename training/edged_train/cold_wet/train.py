"""From a station's winters to an exported, scored outlook and its card."""

import numpy as np
import torch

from edged.errors import EdgedError
from edged.science.cold_wet import SEVERE_INDEX
from edged.science.site import Site
from edged_drivers.blocks import Floats
from edged_train import events
from edged_train.card import EXPORTED, Job, Row, Table, period, publish
from edged_train.cold_wet import networks
from edged_train.cold_wet.days import Winters
from edged_train.events import Candidate
from edged_train.fitting import Mean, predict, seed_everything, tensor
from edged_train.report import bootstrap_interval, region_around
from edged_train.split import FOLD_S

# The index is measured against one station's normals, which do not carry far: 100 m is 0.65 K.
REACH_DEG, REACH_M = 0.5, 100.0
WARMTH_LIMIT_SD = 6.0
PERSISTENCE, CALIBRATED = "Persistence", "Persistence, tuned and calibrated"
WITH_OTHERS = "The same with other predictors, which a running station lacks"

_SUMMARY = f"""\
Tomorrow's cold-wet index at one station in winter, and the probability that it is \
{SEVERE_INDEX:g} or more. The index is the day's rain less its mean temperature, each in standard \
deviations from the normal for the date, after Qin, Shi, Lu and Jin, *A comparison of three \
machine-learning algorithms for forecasting cold, wet weather in Guangxi*."""
_SCORING = f"""\
The inputs are the daily records that were given, and every winter day is scored. The normals are \
from the fitting period. {events.SCORING} Persistence forecasts today's index. Gains are over \
its tuned and calibrated form. Intervals come from resampling fortnights."""


def train(job: Job, winters: Winters, site: Site, day_ends_utc_h: int) -> str:
    random, fitting, test = seed_everything(job.seed), winters.fitting, winters.test
    known, index = winters.outcomes[fitting], winters.index_tomorrow[fitting]
    if not known.are_enough():
        raise EdgedError("too few cold, wet days come before the test period; add more winters")
    own, candidates, tested = winters.own.to_numpy(), {}, {}

    def fit(name: str, method: networks.Method, inputs: Floats) -> None:
        job.say(f"Fitting: {name}")
        features, tested[name] = inputs[fitting], inputs[test]
        candidates[name] = Candidate(
            lambda held: method(features[~held], index[~held], random), features, known
        )

    fit(CALIBRATED, networks.regression, winters.index_today[:, None])
    methods = networks.METHODS | (networks.PAPER_METHODS if job.papers else {})
    for name, method in methods.items():
        fit(name, method, own)
    best = events.best_of(candidates, but=CALIBRATED)
    validation = {name: candidate.validation for name, candidate in candidates.items()}
    chosen, scored = candidates[best], known.weight > 0
    outlook = networks.Outlook(chosen, chosen.held_out(own[fitting])[scored], index[scored])
    candidates[EXPORTED], tested[EXPORTED] = candidates.pop(best), tested[best]
    if not winters.others.empty:
        fit(WITH_OTHERS, methods[best], winters.own.join(winters.others).to_numpy())

    parts = {"Fitting": known[scored], "Test": winters.outcomes[test]}
    return publish(
        job,
        outlook,
        {"features": np.quantile(own[fitting], [0.5, 0.2, 0.9], axis=0).round(1)},
        product="cold_wet_outlook",
        summary=_SUMMARY,
        method=best,
        periods={name: period(p.time_s, cold_wet_days=p.event.sum()) for name, p in parts.items()},
        scoring=_SCORING,
        scores=_scores(winters, candidates, tested, outlook) | {"Validation": validation},
        regions=[region_around(site, REACH_DEG, REACH_M)],
        inputs={"features": f"(batch, feature): {', '.join(winters.own.columns)}"},
        outputs=dict.fromkeys(("index_tomorrow", "index_tomorrow_sd", "probability_tomorrow"), "1"),
        input_ranges=_input_ranges(winters),
        parameters={
            "day_ends_utc_h": day_ends_utc_h,
            "alarm_probability": chosen.threshold,
            "normals": winters.normals,
        },
    )


def _scores(
    winters: Winters,
    candidates: dict[str, Candidate],
    tested: dict[str, Floats],
    outlook: networks.Outlook,
) -> dict[str, Table]:
    outcomes = winters.outcomes[winters.test]
    today, tomorrow = winters.index_today[winters.test], winters.index_tomorrow[winters.test]
    calls = {PERSISTENCE: (today >= SEVERE_INDEX, (today >= SEVERE_INDEX) * 1.0)}
    forecasts = {"Climatology": np.zeros(len(today)), PERSISTENCE: today}
    for name, candidate in candidates.items():
        calls[name] = candidate.call(tested[name])
        forecasts[name] = predict(Mean(candidate.members), tested[name])[:, 1]

    def errors(error: Floats) -> Row:
        terms = [abs(error), outcomes.weight]
        ends = bootstrap_interval(outcomes.time_s // FOLD_S, terms, np.divide)
        return {
            "MAE": round(float(abs(error).mean()), 3),
            "Interval": [round(end, 2) for end in ends],
            "RMSE": round(float(np.sqrt(np.mean(error**2))), 2),
        }

    values = {name: errors(forecast - tomorrow) for name, forecast in forecasts.items()}
    with torch.no_grad():
        within = abs(forecasts[EXPORTED] - tomorrow) <= outlook(tensor(tested[EXPORTED]))[1].numpy()
    values[EXPORTED]["Within one sd, %"] = round(100 * float(within.mean()), 1)
    return {
        "Cold, wet days": outcomes.table(calls, CALIBRATED, FOLD_S),
        "Calibration": outcomes.reliability(calls[EXPORTED][1]),
        "The index": values,
    }


def _input_ranges(winters: Winters) -> dict[str, tuple[float, float]]:
    warmth, wetness = (
        winters.own[winters.fitting].filter(regex=name) for name in ("^warmth", r"^wetness_\d")
    )
    wettest = round(1.5 * float(wetness.to_numpy().max()), 1)
    return {
        **dict.fromkeys(warmth.columns, (-WARMTH_LIMIT_SD, WARMTH_LIMIT_SD)),
        **dict.fromkeys(wetness.columns, (-wettest, wettest)),
    }
