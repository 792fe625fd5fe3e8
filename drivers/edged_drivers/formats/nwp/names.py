"""Open-Meteo's names for the fields, which its JSON and the CSV files share, and their units."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from edged_drivers import units
from edged_drivers.driver import Origin
from edged_drivers.errors import DriverError
from edged_drivers.formats.nwp.levels import LEVELS_HPA


class Variable(NamedTuple):
    field: str  # of the layout
    usual_unit: str


# By the stem of a variable on a pressure level: how its field's name ends, and its usual unit.
STEMS = {
    "temperature": ("k", "°C"),
    "relative_humidity": ("percent", "%"),
    "dew_point": ("k", "°C"),
    "geopotential_height": ("m", "m"),
}
VARIABLES = {
    "temperature_2m": Variable("temperature_2m_k", "°C"),
    "relative_humidity_2m": Variable("relative_humidity_2m_percent", "%"),
    "dew_point_2m": Variable("dew_point_2m_k", "°C"),
    "wind_speed_10m": Variable("wind_speed_10m_m_s", "m/s"),
    "cloud_cover": Variable("cloud_cover_percent", "%"),
    "vorticity_850hPa": Variable("vorticity_850hpa_per_s", "1/s"),
    "vorticity_700hPa": Variable("vorticity_700hpa_per_s", "1/s"),
} | {
    f"{stem}_{hpa}hPa": Variable(f"{stem}_{hpa}hpa_{ending}", unit)
    for stem, (ending, unit) in STEMS.items()
    for hpa in LEVELS_HPA
}
_QUANTITIES = {
    "°C": "temperature_k",
    "%": "relative_humidity_percent",
    "m/s": "wind_speed_m_s",
    "hPa": "pressure_hpa",
}
_OTHER_UNITS = {
    "1/s": dict.fromkeys(("1s", "s1", "pers", "s", ""), units.Unit()),
    "m": {"m": units.Unit(), "gpm": units.Unit(), "ft": units.Unit(0.3048)},
}
# What may follow a variable's name and is neither a model nor a unit: it is another variable.
OTHER_VARIABLE = re.compile("max|min|mean|spread|anomaly|member|previous|low|mid|high")
_TEMPERATURE = re.compile(r"temperature(?:2m|\d+hpa)(.*)")


@lru_cache(1024)
def bare(text: str) -> str:
    """Lower-case letters and digits, so that the older `windspeed_10m` is `wind_speed_10m`."""
    return re.sub("[^a-z0-9]", "", text.lower())


def unit_of(variable: str, spelling: str, usual: str | None = None) -> units.Unit:
    usual = usual or VARIABLES[variable].usual_unit
    if found := _unit(usual, spelling):
        return found
    fault = f"the unknown unit {spelling[:30]!r}" if spelling else "no unit"
    raise DriverError(f"{variable} has {fault}; head it like `{variable} ({usual})`")


@lru_cache(64)
def _unit(usual: str, spelling: str) -> units.Unit | None:
    if usual in _OTHER_UNITS:
        return _OTHER_UNITS[usual].get(bare(spelling))
    return units.find_unit(_QUANTITIES[usual], spelling or "%" * (usual == "%"))


def models_of(names: Iterable[str]) -> list[str]:
    """With several models, each name ends in that of its model. With one, the ending is empty."""
    endings = (found[1] for name in names if (found := _TEMPERATURE.fullmatch(bare(name))))
    return [ending for ending in dict.fromkeys(endings) if not OTHER_VARIABLE.match(ending)]


def choose_columns(names: Iterable[str], origin: Origin) -> tuple[dict[str, str], str]:
    """Each variable's column, and the model's name if it is known."""
    columns = {bare(name): name for name in names}
    models, model = models_of(columns), bare(getattr(origin.settings, "model", None) or "")
    ending = "" if "" in models or not models else model or models[0]
    if ending and ending not in models:
        offered = ", ".join(models)
        raise DriverError(f"it has no temperature of the configured model, only of {offered}")
    keys = {variable: bare(variable) + ending for variable in VARIABLES}
    found = {variable: columns[key] for variable, key in keys.items() if key in columns}
    return found, ending or model


def is_over_ice(model: str) -> bool | None:
    """Open-Meteo passes on each model's own relative humidity. None if the model does not tell."""
    if re.search("ecmwf|ifs|gfs", model):
        return True
    return False if re.search("icon|ukmo|gem|hrrr", model) else None
