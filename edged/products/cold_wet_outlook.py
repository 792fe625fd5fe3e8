"""How cold and wet a winter day was, and how the next will be."""

import numpy as np

from edged.products.common import estimate
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.products.recent_weather import RecentWeather
from edged.science import cold_wet
from edged.science.days import DAY_S
from edged.science.features import outside
from edged.science.flags import Flag, Input
from edged.science.series import HOUR_S, daily, hourly, period_end_s
from edged_drivers.blocks import Floats

# The models of release 0.1.0 give no probability.
_OUTPUTS = ("index_tomorrow", "index_tomorrow_sd", "probability_tomorrow")


def compute(recent: RecentWeather) -> Results | None:
    if not (model := recent.model):
        return None
    parameters = model.manifest["parameters"]
    day_ends_s = parameters["day_ends_utc_h"] * HOUR_S
    time_s = _due_s(recent, day_ends_s)
    if recent.surface is None or not len(time_s):
        return None
    first_s = time_s[0] - (cold_wet.HISTORY_DAYS + 1) * DAY_S
    days = daily(hourly(recent.surface.between(first_s, time_s[-1])), day_ends_s)
    days = days.set_axis(cold_wet.date_of_day_ending(days.index.to_numpy(), recent.site))
    date_s = cold_wet.date_of_day_ending(time_s, recent.site)
    today = cold_wet.anomalies(days, parameters["normals"]).reindex(date_s)
    features = cold_wet.cold_wet_features(days, parameters["normals"], date_s)

    complete = features.notna().all(axis=1).to_numpy()
    columns = {name: features[name].to_numpy() for name in features.columns}
    unfit = outside(columns, model.manifest["input_ranges"])
    usable = complete & ~unfit
    values = {name: np.full(len(time_s), np.nan) for name in _OUTPUTS}
    forecast = usable & cold_wet.in_winter(date_s + DAY_S, recent.site)
    if forecast.any():
        for name, output in model.run(features=features.to_numpy()[forecast]).items():
            values[name][forecast] = output
    excess = values["probability_tomorrow"] - parameters.get("alarm_probability", np.nan)
    values["alarm_tomorrow"] = np.heaviside(excess, 1)
    values["index_today"] = today["index"].to_numpy()
    values["mean_temperature_k"] = today["temperature_k"].to_numpy()
    values["rain_mm"] = today["rain_mm"].to_numpy()
    return Results(
        time_s=time_s,
        window_start_s=time_s - DAY_S,
        usable=usable,
        flags=Flag.TOO_FEW_SAMPLES * ~complete | Flag.OUTSIDE_MODEL_RANGE * unfit,
        inputs=np.full(len(time_s), Input.SURFACE),
        values=values,
        model=ModelStamp.of(model),
    )


def _due_s(recent: RecentWeather, day_ends_s: float) -> Floats:
    """The ends of the new days, from the eve of winter to its end, on which a gauge reported."""
    if recent.surface is None:
        return np.empty(0)
    new = recent.surface.between(recent.after_s, recent.until_s)
    gauged = np.isfinite(new.rain_mm) | np.isfinite(new.rain_rate_mm_h)
    end_s = np.unique(period_end_s(new.time_s[gauged], DAY_S, day_ends_s))
    date_s = cold_wet.date_of_day_ending(end_s, recent.site)
    today, tomorrow = (cold_wet.in_winter(date_s + day_s, recent.site) for day_s in (0, DAY_S))
    return end_s[(end_s <= recent.until_s) & (today | tomorrow)]


PRODUCT = Product(
    name="cold_wet_outlook",
    meaning="The cold-wet index of the winter day that has just ended, and of the next",
    variables=(
        Variable("index_today", "1", 2, "Cold-wet index: higher is colder and wetter", always=True),
        *estimate(
            Variable("index_tomorrow", "1", 2, "Forecast of the next day's cold-wet index"),
            "index_tomorrow_sd",
        ),
        Variable(
            "probability_tomorrow",
            "1",
            3,
            f"Probability that the next day's index is {cold_wet.SEVERE_INDEX:g} or more",
        ),
        Variable("alarm_tomorrow", "1", 0, "1 if probability_tomorrow calls for an alarm, else 0"),
        Variable("mean_temperature_k", "K", 2, "The day's mean air temperature", always=True),
        Variable("rain_mm", "mm", 1, "The day's rain", always=True),
    ),
    needs=("surface",),
    waits_for=("surface",),
    made_from=RecentWeather,
    compute=compute,
    is_every_step=False,
    needs_model=True,
    training_command="edged-train cold-wet",
)
