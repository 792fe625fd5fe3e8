"""Open-Meteo's names for the fields, which its JSON and the CSV files share, and their units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from edged_drivers import units
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError


class Variable(NamedTuple):
    field: str  # of the layout
    usual_unit: str


VARIABLES = {
    "temperature_2m": Variable("temperature_2m_k", "°C"),
    "relative_humidity_2m": Variable("relative_humidity_2m_percent", "%"),
    "dew_point_2m": Variable("dew_point_2m_k", "°C"),
    "wind_speed_10m": Variable("wind_speed_10m_m_s", "m/s"),
    "cloud_cover": Variable("cloud_cover_percent", "%"),
    "temperature_850hPa": Variable("temperature_850hpa_k", "°C"),
    "relative_humidity_850hPa": Variable("relative_humidity_850hpa_percent", "%"),
    "relative_humidity_700hPa": Variable("relative_humidity_700hpa_percent", "%"),
    "vorticity_850hPa": Variable("vorticity_850hpa_per_s", "1/s"),
    "vorticity_700hPa": Variable("vorticity_700hpa_per_s", "1/s"),
}
_QUANTITIES = {"°C": "temperature_k", "%": "relative_humidity_percent", "m/s": "wind_speed_m_s"}
_PER_SECOND = ("1s", "s1", "pers", "s", "")


def bare(text: str) -> str:
    """Lower-case letters and digits, so that the older `windspeed_10m` is `wind_speed_10m`."""
    return re.sub("[^a-z0-9]", "", text.lower())


def unit_of(variable: str, spelling: str) -> units.Unit:
    usual = VARIABLES[variable].usual_unit
    if (usual == "1/s" and bare(spelling) in _PER_SECOND) or (usual == "%" and not spelling):
        return units.Unit()
    if usual in _QUANTITIES and (found := units.find_unit(_QUANTITIES[usual], spelling)):
        return found
    fault = f"the unknown unit {spelling[:30]!r}" if spelling else "no unit"
    raise DriverError(f"{variable} has {fault}; head it like `{variable} ({usual})`")


def choose_columns(names: Iterable[str], origin: Origin) -> dict[str, str]:
    """Each variable's column. With several models, each name ends in that of its model."""
    columns = {bare(name): name for name in names}
    stem = "temperature2m"
    models = [name.removeprefix(stem) for name in columns if name.startswith(stem)]
    model = ""
    if models and "" not in models:
        model = bare(getattr(origin.settings, "model", None) or models[0])
        if model not in models:
            offered = ", ".join(columns[stem + each] for each in models)
            raise DriverError(f"it has no 2 m temperature of the configured model, only {offered}")
    keys = {variable: bare(variable) + model for variable in VARIABLES}
    return {variable: columns[key] for variable, key in keys.items() if key in columns}
