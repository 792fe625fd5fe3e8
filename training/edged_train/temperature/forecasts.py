"""A table of forecasts and observations, as the runs and hours that the daemon would hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import atmoslib
import numpy as np
import pandas as pd

from edged.errors import EdgedError
from edged.replay.weather import Weather
from edged.science.series import HOUR_S, hourly, lookup, trusted
from edged.science.site import Site
from edged.science.temperature_forecast import STEP_H
from edged.science.thermodynamics import FREEZING_K
from edged_drivers.blocks import Floats
from edged_drivers.formats.nwp.layout import FIELDS, LEADS_H, LIMITS, field, lay_out
from edged_drivers.humidity import saturation_hpa
from edged_drivers.samples import Forecast, Surface
from edged_drivers.units import Unit
from edged_train.sources import Sources, hourly_rows, site_of
from edged_train.tables import Column
from edged_train.tables.columns import (
    CELSIUS,
    METRES_A_SECOND,
    PERCENT,
    PRESSURE,
    SAME,
    Units,
)

RUN = Column("run_s", "(run|init|issue|reference)(_?time|_start)?(_utc|_gmt)?")
OBSERVED = Column(
    "observed_c",
    "(obs|observed)(_(temperature|temp|t)(_?2m)?)?|(air_)?(temperature|temp)",
    (-90, 60),
    CELSIUS,
)
_PRESSURE = replace(PRESSURE, aliases=f"obs_pressure|{PRESSURE.aliases}")


def _nwp(
    name: str, aliases: str, units: Units, limits: tuple[float, float] | None = None
) -> Column:
    return Column(name, f"(nwp_)?({aliases})", limits or LIMITS[name], units)


def _nwp_celsius(name: str, aliases: str) -> Column:
    return _nwp(name, aliases, CELSIUS, (-90, 60))


_NWP_TEMPERATURE = _nwp_celsius("temperature_2m_c", "temperature_2m|t2m|nwp_temperature|forecast")
_PER_SECOND = {"1_s|s_1|per_s": SAME}
_GRAMS_A_KILOGRAM = {"gkg|g_kg": SAME, "kg_kg": Unit(1000)}
_NWP_OTHERS = (
    _nwp("relative_humidity_2m_percent", "relative_?humidity_2m|rh2m", PERCENT),
    _nwp_celsius("dew_point_2m_c", "dew_?point_2m|td2m"),
    _nwp("wind_speed_10m_m_s", "wind_?speed_10m|nwp_wind_speed", METRES_A_SECOND),
    _nwp("wind_u_10m_m_s", "wind_u_10m|u10", METRES_A_SECOND),
    _nwp("wind_v_10m_m_s", "wind_v_10m|v10", METRES_A_SECOND),
    _nwp("cloud_cover_percent", "cloud_?cover|tcc", PERCENT),
    *(
        column
        for hpa in (850, 700)
        for column in (
            _nwp_celsius(f"temperature_{hpa}hpa_c", f"temperature_{hpa}hpa|t{hpa}"),
            _nwp(
                f"relative_humidity_{hpa}hpa_percent",
                f"relative_?humidity_{hpa}hpa|rh{hpa}",
                PERCENT,
            ),
            _nwp(f"specific_humidity_{hpa}hpa_g_kg", f"q{hpa}", _GRAMS_A_KILOGRAM, (0, 40)),
            _nwp(f"vorticity_{hpa}hpa_per_s", f"vorticity_{hpa}hpa|vo{hpa}", _PER_SECOND),
        )
    ),
)


@dataclass(frozen=True)
class RunsAndHours:
    site: Site
    runs: Forecast
    hours: Surface


def read_forecasts(sources: Sources) -> list[RunsAndHours]:
    """One for each station."""
    table = sources.read(
        [OBSERVED, _NWP_TEMPERATURE], [*_NWP_OTHERS, _PRESSURE], _as_rows, other_times=[RUN]
    )
    return [_station(rows) for _, rows in table.groupby("station")]


def _as_rows(weather: Weather, site: Site) -> pd.DataFrame:
    observed = hourly_rows(weather, site).rename(columns={"temperature_c": OBSERVED.name})
    if not (runs := weather.forecasts):
        return observed
    run_s = np.repeat(runs.time_s, len(LEADS_H))
    rows = pd.DataFrame({name: field(runs, name).ravel() for name in FIELDS})
    rows = rows.join(rows.filter(regex="_k$").rename(columns=lambda k: f"{k[:-1]}c") - FREEZING_K)
    valid_s = run_s + np.tile(LEADS_H, len(runs)) * HOUR_S
    return pd.concat([observed, rows.assign(run_s=run_s, time_s=valid_s)])


def _station(rows: pd.DataFrame) -> RunsAndHours:
    observed_c = rows.groupby("time_s")[OBSERVED.name].mean().dropna()
    hours = hourly(trusted(Surface.of(observed_c.index, temperature_k=observed_c + FREEZING_K)))
    forecasts = rows.dropna(subset=_NWP_TEMPERATURE.name)
    has_run_times = bool(forecasts[RUN.name].notna().any())
    if has_run_times:
        forecasts = forecasts.dropna(subset=RUN.name)
    valid_s, fields = forecasts["time_s"].to_numpy(), _fields(forecasts)
    if has_run_times:
        runs = lay_out(forecasts[RUN.name].to_numpy(), valid_s, fields)
    else:
        runs = _cut_into_runs(valid_s, fields)
    if (runs.time_s % HOUR_S).any():
        raise EdgedError("each run must start on a full UTC hour")
    return RunsAndHours(site_of(rows), runs, hours)


def _fields(rows: pd.DataFrame) -> dict[str, Floats]:
    found = {
        column.name: rows[column.name].to_numpy() for column in (_NWP_TEMPERATURE, *_NWP_OTHERS)
    }
    for name in [name for name in found if name.endswith("_c")]:
        found[name.removesuffix("_c") + "_k"] = found[name] + FREEZING_K
    for hpa in 850, 700:
        specific = found[f"specific_humidity_{hpa}hpa_g_kg"] / 1000
        vapour_hpa = atmoslib.vapor_pressure(np.array(100.0 * hpa), specific) / 100
        percent = 100 * vapour_hpa / saturation_hpa(found[f"temperature_{hpa}hpa_k"])
        name = f"relative_humidity_{hpa}hpa_percent"
        found[name] = np.where(np.isnan(found[name]), percent, found[name])
    return {name: values for name, values in found.items() if name in LIMITS}


def _cut_into_runs(time_s: Floats, fields: Mapping[str, Floats]) -> Forecast:
    """One unbroken series of forecasts, as a run at every third hour."""
    phase_s = time_s % (STEP_H * HOUR_S)  # a three-hourly table may follow local time
    start_s = time_s[phase_s == phase_s.min(initial=np.inf)]
    run_s = np.repeat(start_s, len(LEADS_H))
    valid_s = (start_s[:, None] + LEADS_H * HOUR_S).ravel()
    return lay_out(
        run_s, valid_s, {name: lookup(time_s, values, valid_s) for name, values in fields.items()}
    )
