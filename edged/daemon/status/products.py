"""What the stored products say of the station's health."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from edged.messages.encoding import iso_time
from edged.messages.status import DayTrend, ProductStatus
from edged.pipeline.pipeline import Pipeline
from edged.pipeline.trends import DayMeans
from edged.problems import Problem
from edged.products import all_products
from edged.science.days import DAY_S
from edged.science.flags import Flag, Input, words
from edged.store.writer import Store

GNSS_DRIFT_KG_M2 = 2.0  # the two usually agree to about 1
_DRIFT_DAYS = 3

# Flags that call for an engineer. The others are weather.
_FAULTS = {
    Flag.RAIN_SENSOR_STUCK: Problem("rain_sensor_stuck", "the rain sensor is stuck"),
    Flag.FROZEN_SIGNAL: Problem("frozen_signal", "the radiometer's signal is frozen"),
    Flag.MODEL_FAILED: Problem(
        "model_failed", "a model has failed; see the log, and `edged models verify`"
    ),
    Flag.OUTSIDE_MODEL_RANGE: Problem(
        "outside_model_range", "the site or the measurements are outside the model's range"
    ),
}


@dataclass(frozen=True)
class ProductHealth:
    products: dict[str, ProductStatus] = field(default_factory=dict)
    trends: list[DayTrend] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def product_health(store: Store, pipeline: Pipeline) -> ProductHealth:
    """Raises StoreError."""
    products, problems = {}, []
    for name in all_products():
        if (last_s := pipeline.published_s(name)) == -inf:
            continue
        groups = store.tally(name, last_s - DAY_S, last_s)
        tally: Counter[str] = Counter()
        flags: Counter[str] = Counter()
        for usable, bits, inputs, count, newest_s in groups:
            tally.update(all=count, usable=count * usable, radar=count * bool(inputs & Input.RADAR))
            flags.update(dict.fromkeys(words(Flag, bits), count))
            if newest_s == last_s and name in ("humidity_profile", "column"):
                problems += [problem for flag, problem in _FAULTS.items() if bits & flag]
        if groups:
            products[name] = ProductStatus(
                last_time=iso_time(last_s),
                count=tally["all"],
                usable_share=round(tally["usable"] / tally["all"], 3),
                radar_share=round(tally["radar"] / tally["all"], 3),
                flags=dict(flags.most_common()),
            )
    problems += pipeline.lasting_faults()
    days = [_day_trend(day) for day in pipeline.trends()]
    recent = [abs(day["gnss_difference_kg_m2"] or 0) for day in days[-_DRIFT_DAYS:]]
    if len(recent) == _DRIFT_DAYS and min(recent) > GNSS_DRIFT_KG_M2:
        text = "the radiometer's vapour column has drifted from that of GNSS"
        problems.append(Problem("gnss_drift", text))
    return ProductHealth(products, days, problems)


def _day_trend(day: DayMeans) -> DayTrend:
    residual_k = {ghz: mean.rounded() for ghz, mean in day.residual_k.items()}
    return DayTrend(
        day=iso_time(day.day_s)[:10],
        residual_k={ghz: mean_k for ghz, mean_k in residual_k.items() if mean_k is not None},
        drying_min=day.drying_min.rounded(),
        gnss_difference_kg_m2=day.gnss_difference_kg_m2.rounded(),
    )
