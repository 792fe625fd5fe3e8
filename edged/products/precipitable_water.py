"""Water vapour in the column: at each GNSS delay, and hourly from the surface weather."""

import math

import numpy as np

from edged.models.runner import Model
from edged.products.common import estimate
from edged.products.product import ModelStamp, Product, Results, Variable
from edged.products.recent_weather import RecentWeather
from edged.science import precipitable_water as water
from edged.science.features import outside
from edged.science.flags import Flag, Input
from edged.science.series import HOUR_S, latest, lookup, period_end_s
from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.samples import Surface

COMPARED_S = 900  # the window: its last delay is used, and the radiometer's columns are averaged
FEWEST_COLUMNS = 3
_AGREES_SD = 3  # of the surface estimate
_AIR_K = (180, 335)
_STANDARD_NAME = "atmosphere_mass_content_of_water_vapor"


def compute(recent: RecentWeather) -> Results | None:
    if not (model := recent.model):
        return None
    surface = (recent.surface or Surface.of([])).between(recent.after_s - HOUR_S, recent.until_s)
    time_s = _due_s(recent, surface)
    if not len(time_s):
        return None
    pressure_hpa, temperature_k, humidity_percent = (
        latest(surface.time_s, values.astype(np.float64), time_s, HOUR_S - 1)
        for values in (
            surface.pressure_hpa,
            surface.temperature_k,
            surface.relative_humidity_percent,
        )
    )
    guess, guess_sd = _from_surface(recent, model, time_s, temperature_k, humidity_percent)
    gnss, gnss_sd, gnss_flags, is_doubtful = _from_gnss(
        recent, model, time_s, pressure_hpa, temperature_k, humidity_percent
    )
    gnss[is_doubtful & (abs(gnss - guess) > _AGREES_SD * guess_sd)] = np.nan
    gnss_sd[np.isnan(gnss)] = np.nan
    measured = np.isfinite(temperature_k + humidity_percent)
    usable = np.isfinite(gnss) | np.isfinite(guess)
    difference = _radiometer_kg_m2(recent, time_s, gnss) - gnss
    flags = (
        gnss_flags
        | np.where(measured & np.isnan(guess), Flag.OUTSIDE_MODEL_RANGE, 0)
        | np.where(~usable & ~measured & (gnss_flags == 0), Flag.MISSING_INPUT, 0)
    )
    return Results(
        time_s=time_s,
        window_start_s=time_s - COMPARED_S,
        usable=usable,
        flags=flags,
        inputs=usable * Input.SURFACE.value
        + np.isfinite(gnss) * Input.GNSS.value
        + np.isfinite(difference) * Input.RADIOMETER.value,
        values={
            "pwv_gnss_kg_m2": gnss,
            "pwv_gnss_sd_kg_m2": gnss_sd,
            "pwv_surface_kg_m2": guess,
            "pwv_surface_sd_kg_m2": guess_sd,
            "radiometer_minus_gnss_kg_m2": difference,
        },
        model=ModelStamp.of(model),
    )


def _due_s(recent: RecentWeather, surface: Surface) -> Floats:
    """Each delay's time, and the end of each hour that has surface weather."""
    delay_s: Floats = np.empty(0)
    if recent.delays:
        delays = recent.delays.between(recent.after_s - HOUR_S, recent.until_s)
        delay_s = delays.time_s[np.isfinite(delays.delay_mm)]
    read = np.isfinite(surface.temperature_k) | np.isfinite(surface.relative_humidity_percent)
    hour_s = set(period_end_s(surface.time_s[read], HOUR_S).tolist())
    time_s = np.array(sorted(hour_s.union(delay_s.tolist())))
    return time_s[(time_s > recent.after_s) & (time_s <= recent.until_s)]


def _from_gnss(
    recent: RecentWeather,
    model: Model,
    time_s: Floats,
    pressure_hpa: Floats,
    temperature_k: Floats,
    humidity_percent: Floats,
) -> tuple[Floats, Floats, Integers, Booleans]:
    """The column, its standard deviation, flags, and whether the antenna's height is in doubt.

    The antenna's own weather is preferred. Where its file gives no height, the barometers do. An
    implausible pressure may then be a fault, or a sign of an antenna far above or below.
    """
    if not recent.delays:
        none = np.full_like(time_s, np.nan)
        return none, none.copy(), np.zeros(len(time_s), int), np.isfinite(none)
    delays = recent.delays[np.isfinite(recent.delays.delay_mm)]
    delay_s = latest(delays.time_s, delays.time_s, time_s, COMPARED_S)
    own = {
        name: lookup(delays.time_s, values, delay_s) for name, values in delays.columns().items()
    }
    site, parameters = recent.site, model.manifest["parameters"]
    own_is_good = (own["temperature_k"] > _AIR_K[0]) & (own["temperature_k"] < _AIR_K[1])
    temperature_k = np.where(own_is_good, own["temperature_k"], temperature_k)
    with np.errstate(invalid="ignore", divide="ignore"):  # a failed barometer may give 0
        implied_m = water.height_of_pressure_m(own["pressure_hpa"] / pressure_hpa, temperature_k)
    is_shown = water.believable_pressure(site, own["pressure_hpa"], humidity_percent)
    is_shown &= water.believable_pressure(site, pressure_hpa, humidity_percent)
    has_height = np.isfinite(own["above_station_m"])
    above_m = np.select([has_height, is_shown], [own["above_station_m"], implied_m])
    aloft = water.pressure_share_aloft(above_m, temperature_k)
    own_hpa = own["pressure_hpa"] / aloft  # pressures are judged at the station's height
    own_is_good = water.believable_pressure(site, own_hpa, humidity_percent)
    excluded = np.isfinite(own_hpa) & ~own_is_good
    pressure_hpa = np.where(own_is_good, own_hpa, pressure_hpa)
    believable = water.believable_pressure(site, pressure_hpa, humidity_percent)
    excluded |= np.isfinite(pressure_hpa) & ~believable
    mean_k = parameters["mean_temperature_a_k"] + parameters["mean_temperature_b"] * temperature_k

    column, sd = water.water_from_delay_kg_m2(
        site, own["delay_mm"], own["delay_sd_mm"], pressure_hpa * aloft, mean_k
    )
    column, sd = water.at_station_kg_m2(column, sd, above_m)
    good = (
        believable & (column >= water.BELIEVABLE_KG_M2[0]) & (column <= water.BELIEVABLE_KG_M2[1])
    )
    flags = (
        excluded * Flag.SURFACE_EXCLUDED.value
        | (~believable | np.isnan(temperature_k)) * Flag.MISSING_INPUT.value
        | (believable & ~good) * Flag.OUTSIDE_MODEL_RANGE.value
    ) * np.isfinite(own["delay_mm"])
    return np.where(good, np.maximum(column, 0), np.nan), sd, flags, excluded & ~has_height


def _from_surface(
    recent: RecentWeather,
    model: Model,
    time_s: Floats,
    temperature_k: Floats,
    humidity_percent: Floats,
) -> Floats:
    """The column and its standard deviation, as two rows."""
    features = water.surface_features(
        **vars(recent.site),
        time_s=time_s,
        temperature_k=temperature_k,
        relative_humidity_percent=humidity_percent,
    )
    rows = np.isfinite(temperature_k + humidity_percent)
    rows &= ~outside(features, model.manifest["input_ranges"])
    estimates = np.full((2, len(time_s)), np.nan)
    if rows.any():
        names = model.manifest["parameters"]["features"]
        found = model.run(surface=np.stack([features[name][rows] for name in names], axis=1))
        estimates[:, rows] = found["pwv_kg_m2"], found["pwv_sd_kg_m2"]
    return estimates


def _radiometer_kg_m2(recent: RecentWeather, time_s: Floats, gnss: Floats) -> Floats:
    means = np.full_like(time_s, np.nan)
    if recent.columns:
        for row in np.flatnonzero(np.isfinite(gnss)):
            columns = recent.columns.between(time_s[row] - COMPARED_S, time_s[row]).iwv_kg_m2
            if len(columns) >= FEWEST_COLUMNS:
                means[row] = math.fsum(columns.tolist()) / len(columns)
    return means


PRODUCT = Product(
    name="precipitable_water",
    meaning="Water vapour above the station, from GNSS delay and from the surface weather alone",
    variables=(
        *estimate(
            Variable(
                "pwv_gnss_kg_m2",
                "kg m-2",
                2,
                "Precipitable water from GNSS delay",
                standard_name=_STANDARD_NAME,
            ),
            "pwv_gnss_sd_kg_m2",
        ),
        *estimate(
            Variable(
                "pwv_surface_kg_m2",
                "kg m-2",
                1,
                "Precipitable water estimated from the surface weather",
                standard_name=_STANDARD_NAME,
            ),
            "pwv_surface_sd_kg_m2",
        ),
        Variable(
            "radiometer_minus_gnss_kg_m2",
            "kg m-2",
            2,
            "The radiometer's mean column of the last 15 minutes, less that from GNSS",
        ),
    ),
    needs=(),
    waits_for=("surface", "gnss", "vapour_columns"),
    made_from=RecentWeather,
    compute=compute,
    is_every_step=False,
    needs_model=True,
    training_command="edged-train precipitable-water",
)
