"""Open-Meteo's names and units for the fields. Its JSON and the CSV files share them."""

from edged_drivers.blocks import Floats
from edged_drivers.errors import DriverError

# A unit as a factor and an offset to the field's own. The first of each is what is written.
_TEMPERATURE = {"°C": (1.0, 273.15), "K": (1.0, 0.0), "°F": (5 / 9, 273.15 - 32 * 5 / 9)}
_PERCENT = {"%": (1.0, 0.0), "percent": (1.0, 0.0), "pct": (1.0, 0.0)}
_SPEED = {
    "m/s": (1.0, 0.0),
    "km/h": (1 / 3.6, 0.0),
    "kn": (1852 / 3600, 0.0),
    "mph": (0.44704, 0.0),
}
_RATE = {"1/s": (1.0, 0.0), "per_s": (1.0, 0.0), "s-1": (1.0, 0.0)}

VARIABLES = {
    "temperature_2m": ("temperature_2m_k", _TEMPERATURE),
    "relative_humidity_2m": ("relative_humidity_2m_percent", _PERCENT),
    "dew_point_2m": ("dew_point_2m_k", _TEMPERATURE),
    "wind_speed_10m": ("wind_speed_10m_m_s", _SPEED),
    "cloud_cover": ("cloud_cover_percent", _PERCENT),
    "temperature_850hPa": ("temperature_850hpa_k", _TEMPERATURE),
    "relative_humidity_850hPa": ("relative_humidity_850hpa_percent", _PERCENT),
    "relative_humidity_700hPa": ("relative_humidity_700hpa_percent", _PERCENT),
    "vorticity_850hPa": ("vorticity_850hpa_per_s", _RATE),
    "vorticity_700hPa": ("vorticity_700hpa_per_s", _RATE),
}


def bare(text: str) -> str:
    """Lower-case letters, digits and %. The older `windspeed_10m` then equals `wind_speed_10m`."""
    return "".join(
        sign for sign in text.lower() if sign == "%" or (sign.isascii() and sign.isalnum())
    )


def in_field_unit(variable: str, unit: str, values: Floats) -> Floats:
    units = VARIABLES[variable][1]
    for known, (factor, offset) in units.items():
        if bare(unit).removeprefix("deg") == bare(known):
            return values * factor + offset
    found = f"the unit {unit!r:.30}" if unit else "no unit"
    raise DriverError(f"{variable} has {found}; it needs one of {', '.join(units)}")
