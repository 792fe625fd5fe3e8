"""From stations' hourly records to an exported, scored heavy-rain model."""

from collections.abc import Sequence

import numpy as np

from edged.science.rain_features import HISTORY_H, as_matrix, rain_features
from edged.science.series import HOUR_S
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Floats
from edged_drivers.samples import Surface
from edged_train.card import Job, Row, period, publish
from edged_train.fitting import seed_everything
from edged_train.heavy_rain import study
from edged_train.heavy_rain.cases import (
    HOURS,
    Cases,
    Gauge,
    feature_names,
    later_cases,
    training_cases,
)
from edged_train.report import region_around

REACH_DEG, REACH_M = 1.0, 200.0  # around each station: the model knows its absolute pressure
RANGE_MARGINS = {"pressure_hpa": 25.0, "temperature_k": 5.0}  # beyond the training extremes

_SUMMARY = """\
The probability of more than 20 mm of rain in the hour that has just ended, and in the next, from \
one station's surface sensors. The method is that of Lu, Ren, Sun and Jia (2018), *Recognition of \
Short-Time Heavy Rainfall Based on Deep Learning*, doi:10.11784/tdxbz201703106."""
_SCORING = """\
Validation is three-fold, in blocks of 14 days, within the fitting period. CSI is hits over hits, \
misses and false alarms. Persistence raises an alarm after an hour of over 20 mm, or, tuned, over \
the amount that did best in fitting. Intervals come from resampling days."""


def train(job: Job, gauges: Sequence[Gauge]) -> str:
    random = seed_everything(job.seed)
    training, test = training_cases(gauges, random), later_cases(gauges)
    study.check_events(training, test)
    scores, chosen, methods = {}, {}, []
    for hour in HOURS:
        candidates = {}
        for name, method in study.METHODS.items():
            job.say(f"Fitting {hour.replace('_', ' ')}: {name}")
            candidates[name] = study.cross_validated(method, training, hour, random)
        methods.append(max(candidates, key=lambda name: candidates[name].validation_csi))
        scores |= study.evaluate(candidates, training, test, hour, random, methods[-1])
        chosen[hour] = candidates[methods[-1]]

    fitted = [gauges[number] for number in np.unique(training.station)]
    return publish(
        job,
        study.BothHours([chosen[hour].network for hour in HOURS]),
        {"features": _made_up_shower(fitted[0].site)},
        product="heavy_rain",
        summary=_SUMMARY,
        method=", and ".join(dict.fromkeys(methods)),
        periods={"Fitting": _period(training), "Test": _period(test)},
        scoring=_SCORING,
        scores=scores,
        regions=(region_around(gauge.site, REACH_DEG, REACH_M) for gauge in fitted),
        inputs={"features": f"(batch, feature): {', '.join(feature_names())}"},
        outputs={f"probability_{hour}": "1" for hour in HOURS},
        input_ranges=_input_ranges(fitted),
        parameters={"alarm_thresholds": {hour: chosen[hour].thresholds for hour in HOURS}},
    )


def _input_ranges(stations: Sequence[Gauge]) -> dict[str, tuple[int, int]]:
    hours = Surface.join([each.hours.between(-np.inf, each.test_from_s) for each in stations])
    ranges = {}
    for name, margin in RANGE_MARGINS.items():
        low, high = np.nanquantile(getattr(hours, name), [1e-5, 1 - 1e-5])
        ranges[name] = round(low - margin), round(high + margin)
    return ranges


def _period(cases: Cases) -> Row:
    stations, events = len(np.unique(cases.station)), int(cases.heavy("this_hour").sum())
    return period(cases.time_s, stations=stations, heavy_hours=events)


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
