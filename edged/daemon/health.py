"""What the stored products say of the station's health."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from edged.daemon.trends import trends
from edged.outputs.messages import iso_time
from edged.outputs.status import DayTrend, ProductStatus
from edged.pipeline.memory import Memory
from edged.products import all_products
from edged.science.days import DAY_S
from edged.science.flags import Flag, Input, words
from edged.store.writer import Store

GNSS_DRIFT_KG_M2 = 2.0  # the two usually agree to about 1
_DRIFT_DAYS = 3

# Flags that call for an engineer. The others are weather.
_FAULTS = {
    Flag.RAIN_SENSOR_STUCK: "the rain sensor is stuck",
    Flag.FROZEN_SIGNAL: "the radiometer's signal is frozen",
    Flag.MODEL_FAILED: "a model has failed; see the log, and `edged models verify`",
    Flag.OUTSIDE_MODEL_RANGE: "the site or the measurements are outside the model's range",
}


@dataclass(frozen=True)
class ProductHealth:
    products: dict[str, ProductStatus] = field(default_factory=dict)
    trends: list[DayTrend] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def product_health(store: Store, memory: Memory) -> ProductHealth:
    """Raises StoreError."""
    products, problems = {}, []
    for name in all_products():
        if (last_s := memory.times_s[f"published/{name}"]) == -inf:
            continue
        groups = store.rows(
            "SELECT usable, flags, inputs, count(*), max(time_s) FROM products"
            " WHERE product = ? AND time_s > ? AND time_s <= ? GROUP BY 1, 2, 3",
            *(name, last_s - DAY_S, last_s),
        )
        tally: Counter[str] = Counter()
        flags: Counter[str] = Counter()
        for usable, bits, inputs, count, newest_s in groups:
            tally.update(all=count, usable=count * usable, radar=count * bool(inputs & Input.RADAR))
            flags.update(dict.fromkeys(words(Flag, bits), count))
            if newest_s == last_s and name in ("humidity_profile", "column"):
                problems += [text for flag, text in _FAULTS.items() if bits & flag]
        if groups:
            products[name] = ProductStatus(
                last_time=iso_time(last_s),
                count=tally["all"],
                usable_share=round(tally["usable"] / tally["all"], 3),
                radar_share=round(tally["radar"] / tally["all"], 3),
                flags=dict(flags.most_common()),
            )
    days = trends(memory)
    recent = [abs(day["gnss_difference_kg_m2"] or 0) for day in days[-_DRIFT_DAYS:]]
    if len(recent) == _DRIFT_DAYS and min(recent) > GNSS_DRIFT_KG_M2:
        problems.append("the radiometer's vapour column has drifted from that of GNSS")
    return ProductHealth(products, days, list(dict.fromkeys(problems)))
