"""Temperature and humidity by height, from the instruments and a forecast together."""

from dataclasses import replace

import numpy as np

from edged.products.common import HEIGHT, WINDOW_EXCLUSIONS, estimate, window_results
from edged.products.product import Product, Results, Variable, rows_of
from edged.retrieval.retrieval import Retrieval
from edged.science.analysis import analyse
from edged.science.flags import Input, bits
from edged.science.forecast_profiles import forecast_profiles
from edged.science.runs import usable_runs
from edged.science.series import HOUR_S
from edged_drivers.blocks import Floats

# Each quantity's value, deviation, share from the instruments, and departure from the forecast.
_NAMES = [
    (
        f"{stem}_{unit}",
        f"{stem}_sd_{unit}",
        f"{stem}_instrument_share",
        f"{stem}_departure_{unit}",
    )
    for stem, unit in (("temperature", "k"), ("relative_humidity", "percent"))
]


def compute(retrieval: Retrieval) -> Results | None:
    """A result for each step for which the station can have had a run with profiles."""
    time_s = retrieval.steps.time_s
    if not (runs := usable_runs(retrieval.surroundings.forecasts, time_s[0], time_s[-1])):
        return None
    profiles, site = retrieval.profiles, retrieval.surroundings.site
    usable = profiles.usable
    surface_hpa = np.full(len(time_s), np.nan)
    surface_hpa[usable] = profiles.surface_hpa
    forecast = forecast_profiles(runs, time_s, surface_hpa, site.altitude_m, profiles.height_m)
    lead_h = (time_s - forecast.run_s) / HOUR_S
    values: dict[str, Floats] = {}
    flags, inputs = profiles.flags.copy(), profiles.inputs.copy()
    if instruments := profiles.estimate:
        state = np.hstack([forecast.temperature_k, forecast.relative_humidity_percent])[usable]
        found = analyse(instruments, state, np.nan_to_num(lead_h[usable]), profiles.height_m)
        flags[usable] |= bits(
            FORECAST_DOUBTED=found.is_doubted, FORECAST_REJECTED=found.is_rejected
        )
        inputs[usable] |= ~found.is_rejected * int(Input.FORECAST)
        sd = found.estimate.sd
        share = (sd / instruments.sd) ** 2
        parts = _physical(found.estimate.mean), sd, share, _physical(instruments.mean) - state
        for half, names in enumerate(_NAMES[: 1 + profiles.has_humidity]):
            values |= {n: np.hsplit(p, 2)[half] for n, p in zip(names, parts, strict=True)}
    results = window_results(PRODUCT, profiles, lambda _: values)
    results = replace(
        results, flags=flags, inputs=inputs, values={**results.values, "forecast_lead_h": lead_h}
    )
    return rows_of(results, np.isfinite(lead_h))


def _physical(state: Floats) -> Floats:
    temperature_k, percent = np.hsplit(state, 2)
    return np.hstack([temperature_k, percent.clip(0, 100)])


def _variables(
    names: tuple[str, ...], unit: str, decimals: int, meaning: str, standard_name: str
) -> tuple[Variable, ...]:
    value, sd, share, departure = names
    return (
        *estimate(Variable(value, unit, decimals, meaning, HEIGHT.name, standard_name), sd),
        Variable(share, "1", 2, f"The instruments' weight in {value}, from 0 to 1", HEIGHT.name),
        Variable(
            departure,
            unit,
            decimals,
            f"The instruments' own {value} less the forecast's",
            HEIGHT.name,
        ),
    )


PRODUCT: Product = Product(
    name="analysis_profile",
    meaning="Temperature and humidity by height, from the instruments and a forecast together",
    axes=(HEIGHT,),
    variables=(
        *_variables(_NAMES[0], "K", 2, "Air temperature", "air_temperature"),
        *_variables(_NAMES[1], "%", 1, "Relative humidity over water", "relative_humidity"),
        Variable(
            "forecast_lead_h",
            "h",
            3,
            "The run that was used started this long before `time`",
            standard_name="forecast_period",
            always=True,
        ),
        *WINDOW_EXCLUSIONS,
    ),
    made_from=Retrieval,
    compute=compute,
    needs=("radiometer", "nwp"),
    shares_names=True,
)
