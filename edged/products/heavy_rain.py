"""The chance of heavy rain in the hour that has just ended, and in the next."""

import numpy as np

from edged.products.product import ModelStamp, Product, Results, Variable
from edged.products.recent_weather import RecentWeather
from edged.science.features import outside
from edged.science.flags import Flag, Input
from edged.science.rain_features import (
    HISTORY_H,
    NEARLY_DRY_MM,
    as_matrix,
    has_readings,
    rain_features,
)
from edged.science.series import HOUR_S, hourly, lookup

_HOURS = {"this_hour": "the hour that ends at this time", "next_hour": "the hour after this time"}


def compute(recent: RecentWeather) -> Results | None:
    if not (model := recent.model):
        return None
    last_s = recent.until_s // HOUR_S * HOUR_S
    if recent.surface is None or not len(recent.surface.between(recent.after_s, last_s)):
        return None
    hours = hourly(recent.surface.between(recent.after_s - (HISTORY_H + 3) * HOUR_S, last_s))
    due = hours.between(recent.after_s, last_s)

    complete = has_readings(hours, due.time_s)
    unfit = outside(due.columns(), model.manifest["input_ranges"])
    usable = complete & ~unfit
    # The latest rain that each model is given: without it, the probabilities run lower.
    gauged = {
        "this_hour": np.isfinite(lookup(hours.time_s, hours.rain_mm, due.time_s - HOUR_S)),
        "next_hour": np.isfinite(due.rain_mm),
    }
    whole = gauged["this_hour"] & gauged["next_hour"] & np.isfinite(due.wind_speed_m_s)
    flags = Flag.TOO_FEW_SAMPLES * ~complete | Flag.OUTSIDE_MODEL_RANGE * unfit

    values = {f"probability_{hour}": np.full(len(due), np.nan) for hour in _HOURS}
    if usable.any():
        features = as_matrix(rain_features(hours, recent.site, due.time_s[usable]))
        for name, probability in model.run(features=features).items():
            values[name][usable] = probability
    for hour in _HOURS:
        thresholds = model.manifest["parameters"]["alarm_thresholds"][hour]
        threshold = np.where(gauged[hour], thresholds["with_gauge"], thresholds["without_gauge"])
        values[f"alarm_{hour}"] = (values[f"probability_{hour}"] >= threshold) * 1.0
    values["next_hour_foreseeable"] = (due.rain_mm >= NEARLY_DRY_MM) * 1.0
    values["threshold_mm"] = np.full(len(due), model.manifest["parameters"]["threshold_mm"])
    return Results(
        time_s=due.time_s,
        window_start_s=due.time_s - HOUR_S,
        usable=usable,
        flags=flags | Flag.MISSING_INPUT * ~whole,
        inputs=np.full(len(due), Input.SURFACE),
        values=values | {"rain_mm": due.rain_mm},
        model=ModelStamp.of(model),
    )


PRODUCT = Product(
    name="heavy_rain",
    meaning=(
        "The chance of heavy rain in an hour, from the surface sensors. It can foresee that rain "
        "goes on or grows heavy, but gives almost no warning of a downpour after a dry hour"
    ),
    variables=(
        *(
            Variable(f"probability_{hour}", "1", 4, f"Probability of heavy rain in {meaning}")
            for hour, meaning in _HOURS.items()
        ),
        *(
            Variable(f"alarm_{hour}", "1", 0, f"1 if probability_{hour} calls for an alarm, else 0")
            for hour in _HOURS
        ),
        Variable(
            "next_hour_foreseeable",
            "1",
            0,
            f"1 after {NEARLY_DRY_MM:g} mm of rain or more. 0 after less, or without a gauge: "
            "heavy rain then almost always comes without an alarm",
        ),
        Variable("threshold_mm", "mm", 1, "Rain is heavy above this much in an hour", always=True),
        Variable("rain_mm", "mm", 1, "Rain that the gauge measured in this hour", always=True),
    ),
    needs=("surface",),
    waits_for=("surface",),
    made_from=RecentWeather,
    compute=compute,
    is_every_step=False,
    needs_model=True,
    training_command="edged-train heavy-rain",
)
