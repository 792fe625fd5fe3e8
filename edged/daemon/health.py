"""What the stored products say of the station's health."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from math import inf

import numpy as np

from edged.outputs.messages import iso_time
from edged.outputs.status import DayTrend, ProductStatus
from edged.pipeline.memory import Memory
from edged.pipeline.trends import trends
from edged.products import all_products
from edged.science.channels import listed, match_channels
from edged.science.days import DAY_S
from edged.science.flags import Flag, Input, words
from edged.science.guards import SPOILING, CheckedSteps
from edged.science.guards.inputs import CHANNELS, SENSORS, SURFACE, inputs_of
from edged.store.writer import Store

GNSS_DRIFT_KG_M2 = 2.0  # the two usually agree to about 1
_DRIFT_DAYS = 3
_LASTING_STEPS = 30
_EXCUSES = Flag.RAIN | Flag.WET_RADOME | Flag.HEAVY_CLOUD | Flag.SUN_IN_BEAM | Flag.MAINTENANCE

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


def product_health(store: Store, memory: Memory, excluded_ghz: tuple[float, ...]) -> ProductHealth:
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
    if past := memory.recall("past", CheckedSteps):
        problems += _lasting_faults(past, excluded_ghz)
    days = trends(memory)
    recent = [abs(day["gnss_difference_kg_m2"] or 0) for day in days[-_DRIFT_DAYS:]]
    if len(recent) == _DRIFT_DAYS and min(recent) > GNSS_DRIFT_KG_M2:
        problems.append("the radiometer's vapour column has drifted from that of GNSS")
    return ProductHealth(products, days, list(dict.fromkeys(problems)))


def _lasting_faults(past: CheckedSteps, excluded_ghz: tuple[float, ...]) -> list[str]:
    """What has held for most of an hour, and is neither weather nor the engineer's own doing."""
    steps = past[past.findings & _EXCUSES == 0]
    if len(steps) < _LASTING_STEPS:
        return []
    sampled = steps[steps.samples > 0]
    if not sampled:
        return ["the radiometer has stopped looking at the zenith"]
    faults = []
    if (sampled.findings & SPOILING != 0).all():
        reasons = ", ".join(words(Flag, int(sampled.findings[-1] & SPOILING)))
        faults.append(f"the radiometer has given nothing usable for an hour: {reasons}")
    channels = sampled.left_out[CHANNELS].mean(axis=0) > 0.75
    configured = match_channels(sampled.frequency_ghz, np.array(excluded_ghz))
    channels[configured[configured >= 0]] = False
    if channels.any():
        faults.append(f"these channels are left out: {listed(sampled.frequency_ghz[channels])} GHz")
    present = np.isfinite(inputs_of(sampled)[SENSORS])
    refused = (sampled.left_out[SENSORS] & present).sum(axis=0) > 0.75 * present.sum(axis=0)
    return faults + [f"the surface {name} is not believed" for name in compress(SURFACE, refused)]
