"""The air temperature at the station for the 24 hours after the start of each NWP run.

Where no trained model is valid, it is the run corrected by the recent errors of the runs before.
"""

import numpy as np

from edged.products.common import estimate
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.products.recent_weather import RecentWeather
from edged.science import temperature_forecast as science
from edged.science.features import outside
from edged.science.flags import Flag, Input
from edged.science.series import HOUR_S, hourly
from edged.science.temperature_forecast import STEPS_H, TEMPERATURE
from edged_drivers.blocks import Floats
from edged_drivers.formats.nwp.layout import field
from edged_drivers.samples import Surface

# Global models publish their first day within some eight hours of a run's start.
OVERDUE_S = 12 * HOUR_S
RECENT_ERRORS = ModelStamp("recent-errors", "1", sha256="")


def compute(recent: RecentWeather) -> Results | None:
    if not recent.forecasts:
        return None
    model, new = recent.model, recent.forecasts.between(recent.after_s, recent.until_s)
    new = new[np.flatnonzero(np.isfinite(field(new, TEMPERATURE)).any(axis=1))]  # or profiles only
    if not new:
        return None
    needed = model.manifest["parameters"]["nwp_fields"] if model else [TEMPERATURE]
    ready = science.is_complete(new, needed)
    ready |= new.time_s + OVERDUE_S <= recent.until_s
    if not ready.any():
        return None
    time_s = new.time_s[new.time_s <= new.time_s[ready][-1]]  # a later run ends the wait

    since_s = time_s[0] - science.LOOKS_BACK_S
    runs = recent.forecasts.between(since_s, time_s[-1])
    hours = hourly((recent.surface or Surface.of([])).between(since_s, time_s[-1]))
    features = science.step_features(recent.site, runs, hours, runs.time_s.searchsorted(time_s))
    if model:
        inputs = science.model_inputs(features, model.manifest["parameters"]["features"])
        found = model.run(**inputs)
        temperature_k, sd_k = found["temperature_k"], found["temperature_sd_k"]
        lacking = ~inputs["present"].all(axis=(1, 2))
    else:
        temperature_k = features[TEMPERATURE] + features["correction_k"]
        sd_k = features["correction_sd_k"]
        lacking = np.isnan(features["error_week_k"] + features["error_now_k"]).any(axis=1)

    has_nwp = np.isfinite(features[TEMPERATURE]).all(axis=1)
    unfit = outside(features, model.manifest["input_ranges"] if model else {})
    lacking |= features["interpolated"].any(axis=1)
    observed = np.isfinite(features["error_week_k"]) | np.isfinite(features["error_now_k"])
    return Results(
        time_s=time_s,
        window_start_s=time_s - science.REMEMBERED_DAYS * 24 * HOUR_S,
        usable=has_nwp & ~unfit,
        flags=lacking * Flag.MISSING_INPUT.value + unfit * Flag.OUTSIDE_MODEL_RANGE.value,
        inputs=np.where(observed.any(axis=1), Input.NWP | Input.SURFACE, Input.NWP),
        values={
            **_with_extremes(temperature_k, sd_k),
            "nwp_temperature_k": features[TEMPERATURE],
        },
        axes={"lead_h": STEPS_H.astype(np.float64)},
        model=ModelStamp.of(model) if model else RECENT_ERRORS,
    )


def _with_extremes(temperature_k: Floats, sd_k: Floats) -> dict[str, Floats]:
    values = {"temperature_k": temperature_k, "temperature_sd_k": sd_k}
    runs = np.arange(len(temperature_k))
    for name, step in ("minimum", temperature_k.argmin(1)), ("maximum", temperature_k.argmax(1)):
        values[f"{name}_temperature_k"] = temperature_k[runs, step]
        values[f"{name}_temperature_sd_k"] = sd_k[runs, step]
    return values


def _temperature(
    stem: str, meaning: str, dimension: str | None = None
) -> tuple[Variable, Variable]:
    variable = Variable(f"{stem}_k", "K", 2, meaning, dimension, "air_temperature")
    return estimate(variable, f"{stem}_sd_k")


PRODUCT = Product(
    name="temperature_forecast",
    meaning="Air temperature at the station for the 24 hours after the start of an NWP run",
    axes=(Variable("lead_h", "h", 0, "Hours after `time`", "lead_h", "forecast_period"),),
    variables=(
        *_temperature("temperature", "Forecast air temperature", "lead_h"),
        *_temperature("minimum_temperature", "The lowest of the eight steps"),
        *_temperature("maximum_temperature", "The highest of the eight steps"),
        Variable("nwp_temperature_k", "K", 2, "The NWP run's own 2 m temperature", "lead_h"),
    ),
    needs=("nwp", "surface"),
    waits_for=("surface",),
    made_from=RecentWeather,
    compute=compute,
    is_every_step=False,
    training_command="edged-train temperature-forecast",
)
