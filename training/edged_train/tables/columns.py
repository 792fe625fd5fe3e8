"""The station's own columns as training takes them, and those that only training has."""

from dataclasses import replace

from edged_drivers import columns as station
from edged_drivers.columns import ALTITUDE, PRESSURE, WIND_DIRECTION, WIND_SPEED, Column, plain
from edged_drivers.units import UNITS, ZERO_CELSIUS_K, Unit, Units

__all__ = ["ALTITUDE", "PRESSURE", "WIND_DIRECTION", "WIND_SPEED", "Column", "Units", "plain"]

SAME = Unit()
CELSIUS: Units = {
    spellings: Unit(unit.scale, unit.offset - ZERO_CELSIUS_K)
    for spellings, unit in UNITS["temperature_k"].items()
}
HECTOPASCALS, MILLIMETRES = UNITS["pressure_hpa"], UNITS["rain_mm"]
METRES_A_SECOND, PERCENT = UNITS["wind_speed_m_s"], UNITS["relative_humidity_percent"]

_DEGREES: Units = {"deg|north|n|east|e": SAME}
LATITUDE = Column("latitude", "lat|纬度", (-90, 90), _DEGREES)
LONGITUDE = Column("longitude", "lon|long|lng|经度", (-180, 180), _DEGREES, missing_codes=())
POSITION = (LATITUDE, LONGITUDE, ALTITUDE)


def _celsius(name: str, aliases: str) -> Column:
    return Column(name, aliases, (-90, 60), CELSIUS)


TEMPERATURE = _celsius("temperature_c", station.TEMPERATURE.aliases)
DEW_POINT = _celsius(
    "dew_point_c",
    "(td)?dewpoint(temperature|2m)?|td|dewp|露点(温度)?|temperaturadopontodeorvalho",
)
HUMIDITY = replace(station.HUMIDITY, limits=(1, 105))  # so that fractions are not taken for percent
# In a table of hours or of days, the rain of an hour or a day is the row's own amount.
RAIN = replace(station.RAIN, aliases=f"(daily|hourly)?({station.RAIN.aliases})(1h)?")
