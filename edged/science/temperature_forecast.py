"""The inputs of the temperature forecast: a run's eight steps, and how earlier runs turned out."""

from collections.abc import Sequence

import numpy as np

from edged.science.days import DAY_S
from edged.science.recent_errors import correction_k, first_known, mean_of_known
from edged.science.series import HOUR_S, lookup
from edged.science.site import Site, sun_position_deg
from edged_drivers.blocks import Booleans, Floats, Integers
from edged_drivers.formats.nwp.layout import FIELDS, LEADS_H, field
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Forecast, Surface

STEP_H = 3
STEPS_H = np.arange(STEP_H, 25, STEP_H)
REMEMBERED_DAYS = 7
LOOKS_BACK_S = (REMEMBERED_DAYS + 1) * DAY_S + 2 * STEP_H * HOUR_S
# A model is never this wrong about the air, so the thermometer is.
BELIEVABLE_ERROR_K = 20.0

TEMPERATURE = "temperature_2m_k"
HUMIDITY = "relative_humidity_2m_percent"
WIND = "wind_speed_10m_m_s"
_PARTS = ("dew_point_2m_k", "wind_u_10m_m_s", "wind_v_10m_m_s", "final")
NWP_FIELDS = tuple(name for name in FIELDS if name not in _PARTS)


def nwp_fields(runs: Forecast) -> dict[str, Floats]:
    """Each of NWP_FIELDS as (run, lead), made from its parts where it did not come itself."""
    fields = {name: field(runs, name) for name in NWP_FIELDS}
    dew_point_k, u_m_s, v_m_s, _ = (field(runs, name) for name in _PARTS)
    made = {
        HUMIDITY: 100 * saturation_hpa(dew_point_k) / saturation_hpa(fields[TEMPERATURE]),
        WIND: np.hypot(u_m_s, v_m_s),
    }
    return fields | {name: first_known(fields[name], values) for name, values in made.items()}


def is_complete(runs: Forecast, names: Sequence[str]) -> Booleans:
    """Whether each run has these fields at its start and all steps, or will get no more of them."""
    fields = nwp_fields(runs)
    arrived = np.all([np.isfinite(fields[name]) for name in names], axis=0)
    return np.asarray((arrived | (field(runs, "final") == 1))[:, ::STEP_H].all(axis=1))


def fill_gaps(hours: Floats) -> Floats:
    """Fills (row, 25 hours) with the mean of the two neighbours, as Ni and Liang (2018) do.

    The nearest pair is taken, up to one step away. The last hour may continue the two before it.
    """
    filled = hours.copy()
    for away in range(1, STEP_H + 1):
        between = (hours[:, : -2 * away] + hours[:, 2 * away :]) / 2
        filled[:, away:-away] = first_known(filled[:, away:-away], between)
    filled[:, -1] = first_known(filled[:, -1], 2 * hours[:, -2] - hours[:, -3])
    return filled


def step_features(site: Site, runs: Forecast, hours: Surface, rows: Integers) -> dict[str, Floats]:
    """Everything that a model may take, by name, as (one of `rows`, step). Missing is NaN.

    A run's features rest on `runs` and `hours` up to its start. An error is observed minus NWP.
    """
    delivered = nwp_fields(runs)
    fields = {name: fill_gaps(values) for name, values in delivered.items()}
    now = {name: values[rows][:, STEPS_H] for name, values in fields.items()}
    start_s = runs.time_s[rows, None]
    valid_s = start_s + STEPS_H * HOUR_S
    days_ago_s = valid_s - DAY_S * np.arange(1, REMEMBERED_DAYS + 1)[:, None, None]

    def observed_k(time_s: Floats) -> Floats:
        return lookup(hours.time_s, hours.temperature_k, time_s)

    def error_k(time_s: Floats, nwp_k: Floats) -> Floats:
        error = observed_k(time_s) - nwp_k
        return np.where(abs(error) <= BELIEVABLE_ERROR_K, error, np.nan)

    past = {
        name: _earlier_forecasts(runs.time_s, fields[name], days_ago_s)
        for name in (TEMPERATURE, HUMIDITY, WIND)
    }
    errors_k = error_k(days_ago_s, past[TEMPERATURE])
    week_k = mean_of_known(errors_k)
    own = fields[TEMPERATURE][rows]
    # The last step falls at the hour of the start, so its history is that of the start.
    start_error_k = error_k(start_s, first_known(own[:, :1], past[TEMPERATURE][0, :, -1:]))
    yesterday_k = fill_gaps(observed_k(start_s - DAY_S + LEADS_H * HOUR_S))[:, STEPS_H]
    unexpected_k = yesterday_k - now[TEMPERATURE]
    # Errors depend on the lead, so these are of the runs that began at this hour, where there were
    # any. A run's start is an analysis: its error is put on the footing of the last lead's.
    earlier_s = start_s - DAY_S * np.arange(1, REMEMBERED_DAYS + 1)[:, None, None]
    at_start_k, *by_step_k = (
        error_k(
            earlier_s + lead * HOUR_S, lookup(runs.time_s, fields[TEMPERATURE][:, lead], earlier_s)
        )
        for lead in (0, *STEPS_H)
    )
    same_lead_k = first_known(np.concatenate(by_step_k, axis=-1), errors_k)
    footing_k = np.nan_to_num(mean_of_known(same_lead_k[1:, :, -1:] - at_start_k[:-1]))
    error_now_k = start_error_k + footing_k * np.isfinite(own[:, :1])
    added_k, added_sd_k = correction_k(same_lead_k, error_now_k, STEPS_H * 1.0)
    moments_s, moment = np.unique(valid_s, return_inverse=True)
    elevation_deg, azimuth_deg = (angle[moment] for angle in sun_position_deg(site, moments_s))

    features = now | {
        "sun_elevation_deg": elevation_deg,
        "sun_azimuth_deg": azimuth_deg,
        "yesterday_k": np.where(abs(unexpected_k) <= 2 * BELIEVABLE_ERROR_K, yesterday_k, np.nan),
        "lead_h": STEPS_H.astype(np.float64),
        "sun_height": np.sin(np.radians(elevation_deg)),
        "sun_east": np.sin(np.radians(azimuth_deg)) * np.cos(np.radians(elevation_deg)),
        "interpolated": np.isnan(delivered[TEMPERATURE][rows][:, STEPS_H]).astype(np.float64),
        "days_remembered": np.isfinite(errors_k).sum(axis=0).astype(np.float64),
        "correction_k": added_k,
        "correction_sd_k": added_sd_k,
        "error_week_k": week_k,
        "error_week_all_hours_k": mean_of_known(week_k.T)[:, None],
        "error_week_spread_k": mean_of_known(abs(errors_k - week_k)),
        "error_three_days_k": mean_of_known(errors_k[:3]),
        "error_yesterday_k": errors_k[0],
        "error_last_day_k": mean_of_known(errors_k[0].T)[:, None],
        "error_now_k": error_now_k,
        "error_now_unusual_k": error_now_k - mean_of_known(same_lead_k[1:, :, -1:]),
        # These two are for the models of release 0.1.0.
        "error_at_start_k": start_error_k,
        "error_at_start_unusual_k": start_error_k - mean_of_known(errors_k[1:, :, -1:]),
        "warmer_than_start_k": now[TEMPERATURE] - own[:, :1],
        "warmer_than_mean_k": now[TEMPERATURE] - mean_of_known(now[TEMPERATURE].T)[:, None],
        "warmer_than_yesterday_k": now[TEMPERATURE] - past[TEMPERATURE][0],
        "warmer_than_week_k": now[TEMPERATURE] - mean_of_known(past[TEMPERATURE]),
        "moister_than_week_percent": now[HUMIDITY] - mean_of_known(past[HUMIDITY]),
        "windier_than_week_m_s": now[WIND] - mean_of_known(past[WIND]),
    }
    return {name: np.broadcast_to(values, valid_s.shape) for name, values in features.items()}


def model_inputs(features: dict[str, Floats], names: Sequence[str]) -> dict[str, Floats]:
    """(run, step, feature) twice: the values with 0 for the missing, and 1 where there is one."""
    steps = np.stack([features[name] for name in names], axis=-1, dtype=np.float32)
    return {"steps": np.nan_to_num(steps), "present": np.isfinite(steps).astype(np.float32)}


def _earlier_forecasts(start_s: Floats, values: Floats, wanted_s: Floats) -> Floats:
    """For each wanted time, the value from the newest run that began before it."""
    run, lead = np.nonzero(np.isfinite(values[:, 1:]))
    run, lead = run[::-1], lead[::-1] + 1
    valid_s, newest = np.unique(start_s[run] + LEADS_H[lead] * HOUR_S, return_index=True)
    return lookup(valid_s, values[run[newest], lead[newest]], wanted_s)
