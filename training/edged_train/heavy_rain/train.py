"""From stations' hourly records to an exported, scored heavy-rain model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor, nn

from edged.errors import EdgedError
from edged.science.rain_features import HISTORY_H, NEARLY_DRY_MM, as_matrix, rain_features
from edged.science.series import HOUR_S
from edged.science.site import Site
from edged.science.thermodynamics import standard_pressure_hpa
from edged_drivers.blocks import Floats
from edged_drivers.samples import Surface
from edged_train import events
from edged_train.card import Job, Row, period, publish
from edged_train.fitting import seed_everything
from edged_train.heavy_rain.cases import (
    HOURS,
    Cases,
    Gauge,
    feature_names,
    later_cases,
    training_cases,
)
from edged_train.heavy_rain.study import Study
from edged_train.report import WORLD, region_around

REACH_DEG, REACH_M = 1.0, 200.0  # around each station: the model knows its absolute pressure
RANGE_MARGINS = {"pressure_hpa": 25.0, "temperature_k": 5.0}  # beyond the training extremes

# What belongs to a place, and so would mislead a model for all places.
LOCAL_FEATURES = ("latitude", "longitude", "pressure_0h", "wind_from")

_SUMMARY = """\
The probability of more than {:g} mm of rain in the hour that has just ended, and in the next, \
from one station's surface sensors, after Lu, Ren, Sun and Jia (2018), *Recognition of Short-Time \
Heavy Rainfall Based on Deep Learning*, doi:10.11784/tdxbz201703106."""
_SCORING = f"""\
The inputs are the hourly records that were given, and no model sees the rain of the hour that it \
is asked about. {events.SCORING} Persistence raises an alarm after a heavy hour. Tuned, it is a \
calibrated probability from the latest hour's rain, and gains are over that. An onset follows an \
hour with less than {NEARLY_DRY_MM:g} mm. A model that is left out takes its weights, calibration \
and threshold from the other groups of stations. Intervals come from resampling days."""


class BothHours(nn.Module):
    def __init__(self, networks: list[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        return tuple(network(features) for network in self.networks)


def train(job: Job, regions: Mapping[str, list[Gauge]], threshold_mm: float, anywhere: bool) -> str:
    """A model for `anywhere` leaves out each region in turn, and another a third of the gauges."""
    random = seed_everything(job.seed)
    gauges = [gauge for region in regions.values() for gauge in region]
    if not anywhere:
        regions = {f"Third {at + 1} of the stations": gauges[at::3] for at in range(3)}
    gauges = [replace(g, group=at) for at, region in enumerate(regions.values()) for g in region]
    training, test = training_cases(gauges, threshold_mm, random), later_cases(gauges, threshold_mm)
    _require_events(training, test, threshold_mm)
    if anywhere:
        training = training.without(LOCAL_FEATURES)
    studies = {hour: Study(job, training, hour, random) for hour in HOURS}
    job.say("Scoring")
    scores = [study.scores(test, list(regions)) for study in studies.values()]

    fitted = [gauges[number] for number in np.unique(training.station)]
    return publish(
        job,
        BothHours([study.chosen.network for study in studies.values()]),
        {"features": _made_up_shower(fitted[0].site)},
        product="heavy_rain",
        summary=_SUMMARY.format(threshold_mm),
        method=", and ".join(dict.fromkeys(study.method for study in studies.values())),
        periods={"Fitting": _period(training), "Test": _period(test)},
        scoring=_SCORING,
        scores=scores[1] | scores[0],
        regions=[WORLD]
        if anywhere
        else [region_around(g.site, REACH_DEG, REACH_M) for g in fitted],
        inputs={"features": f"(batch, feature): {', '.join(feature_names())}"},
        outputs={f"probability_{hour}": "1" for hour in HOURS},
        input_ranges=_input_ranges(fitted),
        parameters={
            "threshold_mm": threshold_mm,
            "alarm_thresholds": {hour: study.thresholds for hour, study in studies.items()},
        },
    )


def _require_events(training: Cases, test: Cases, threshold_mm: float) -> None:
    for hour in HOURS:
        if not (training.outcomes(hour).are_enough() and test.heavy(hour).any()):
            raise EdgedError(
                f"too little heavy rain: with complete readings, {training.heavy(hour).sum()} "
                f"hours before the test period have over {threshold_mm:g} mm, and "
                f"{test.heavy(hour).sum()} in it. It takes about 30 from many storms before it, "
                "and some in it. Lower --threshold, or add more years or nearby stations."
            )


def _input_ranges(stations: Sequence[Gauge]) -> dict[str, tuple[int, int]]:
    hours = Surface.join([each.hours.between(-np.inf, each.test_from_s) for each in stations])
    ranges = {}
    for name, margin in RANGE_MARGINS.items():
        low, high = np.nanquantile(getattr(hours, name), [1e-5, 1 - 1e-5])
        ranges[name] = round(low - margin), round(high + margin)
    return ranges


def _period(cases: Cases) -> Row:
    stations, heavy = len(np.unique(cases.station)), int(cases.heavy("this_hour").sum())
    return period(cases.time_s, stations=stations, heavy_hours=heavy)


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
