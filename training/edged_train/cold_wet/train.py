"""From a station's winters to an exported, scored outlook and its card."""

import numpy as np

from edged.science.days import DAY_S
from edged.science.site import Site
from edged_train.card import Job, period, publish
from edged_train.cold_wet import study
from edged_train.cold_wet.days import Winters
from edged_train.fitting import predict, seed_everything
from edged_train.report import region_around

# The index is measured against one station's normals, which do not carry far: 100 m is 0.65 K.
REACH_DEG, REACH_M = 0.5, 100.0
WARMTH_LIMIT_SD = 6.0
OWN = "From the station's own record"
WITH_OTHERS = "With other predictors (not exported: a station has only its own record)"

_SUMMARY = """\
Tomorrow's cold-wet index at one station, in winter. The index is the day's rain less its mean \
temperature, each in standard deviations from the normal for the date. The method is that of Qin, \
Shi, Lu and Jin, *A comparison of three machine-learning algorithms for forecasting cold, wet \
weather in Guangxi*."""
_SCORING = """\
Every winter day is scored. The normals are from the years before the test period. Intervals come \
from resampling fortnights."""


def train(job: Job, winters: Winters, site: Site, day_ends_utc_h: int) -> str:
    random = seed_everything(job.seed)
    sets = {OWN: winters.own}
    if not winters.others.empty:
        sets[WITH_OTHERS] = winters.own.join(winters.others)
    scores, models = {}, {}
    for title, predictors in sets.items():
        job.say(f"Fitting five models to {predictors.shape[1]} predictors")
        models[title], _ = study.fit_models(predictors, winters, random)
        forecasts = {"climatology": np.zeros(len(predictors)), "persistence": winters.index_today}
        forecasts |= {name: predict(each, predictors)[:, 0] for name, each in models[title].items()}
        scores[title] = {name: study.scores(each, winters) for name, each in forecasts.items()}
    method = min(models[OWN], key=lambda name: scores[OWN][name]["Validation MAE"])
    parts = {"Fitting": winters.fitting, "Validation": winters.validation, "Test": winters.test}
    return publish(
        job,
        study.Outlook(models[OWN][method], winters),
        {"features": np.quantile(winters.own[winters.fitting], [0.5, 0.2, 0.9], axis=0).round(1)},
        product="cold_wet_outlook",
        summary=_SUMMARY,
        method=method,
        periods={name: period(winters.date_s[rows] + DAY_S) for name, rows in parts.items()},
        scoring=_SCORING,
        scores=scores,
        regions=[region_around(site, REACH_DEG, REACH_M)],
        inputs={"features": f"(batch, feature): {', '.join(winters.own.columns)}"},
        outputs={"index_tomorrow": "1", "index_tomorrow_sd": "1"},
        input_ranges=_input_ranges(winters),
        parameters={"day_ends_utc_h": day_ends_utc_h, "normals": winters.normals},
    )


def _input_ranges(winters: Winters) -> dict[str, tuple[float, float]]:
    warmth, wetness = (
        winters.own[~winters.test].filter(regex=name) for name in ("^warmth", r"^wetness_\d")
    )
    wettest = round(1.5 * float(wetness.to_numpy().max()), 1)
    return {
        **dict.fromkeys(warmth.columns, (-WARMTH_LIMIT_SD, WARMTH_LIMIT_SD)),
        **dict.fromkeys(wetness.columns, (-wettest, wettest)),
    }
