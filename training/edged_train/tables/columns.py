"""The quantities that a table may hold, and the headings and units that they come under."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

# A unit as a heading spells it: the factor, then the offset, that lead to the column's own unit.
Units = Mapping[str, tuple[float, float]]
SAME = (1.0, 0.0)
CELSIUS: Units = {
    "c|degc|deg_c|celsius": SAME,
    "k|kelvin": (1, -273.15),
    "f|degf|deg_f|fahrenheit": (5 / 9, -160 / 9),
}
HECTOPASCALS: Units = {"hpa|mb|mbar": SAME, "pa": (0.01, 0), "kpa": (10, 0), "inhg": (33.8639, 0)}
MILLIMETRES: Units = {"mm": SAME, "cm": (10, 0), "in|inch|inches": (25.4, 0)}
METRES_A_SECOND: Units = {
    "m_s|ms|mps|m_s_1": SAME,
    "km_h|kmh|kph": (1 / 3.6, 0),
    "kt|kts|kn|knots": (0.514444, 0),
    "mph": (0.44704, 0),
}
DEGREES: Units = {"deg|degree|degrees|gr_gr": SAME}
PERCENT: Units = {"pct|percent": SAME}


def plain(heading: str) -> str:
    """Lower-case words without accents, joined by underscores. Undecodable letters are dropped."""
    letters = unicodedata.normalize("NFKD", heading).casefold()
    return "_".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f\ufffd]", "", letters)))


@dataclass(frozen=True)
class Column:
    name: str  # in the table that is returned, unit included; always accepted as a heading
    aliases: str = ""  # other headings: a regular expression over `plain` text, without the unit
    limits: tuple[float, float] = (-1e30, 1e30)  # beyond them, a value is taken for missing
    units: Units = field(default_factory=dict)

    def conversion(self, heading: str) -> tuple[float, float] | None:
        """The factor and offset for a column with this heading, if that is this quantity."""
        text = plain(heading)
        if text == self.name or (text and re.fullmatch(self.aliases, text)):
            return SAME
        for spellings, conversion in self.units.items():
            if re.fullmatch(f"({self.name}|{self.aliases})_({spellings})", text):
                return conversion
        return None

    def conversion_from(self, heading: str) -> tuple[float, float]:
        """For any heading that the user says is this quantity: by the unit at its end."""
        units = self.units.items()
        ends = (found for unit, found in units if re.search(f"_({unit})$", plain(heading)))
        return self.conversion(heading) or next(ends, SAME)


STATION = Column("station", "(station|site|stn)_?(id|name|code)?|stid|estacao|站号|站名|区站号")
TIME = Column(
    "time_s",
    "(valid|obs)?_?(time|date_?time|timestamp|valid|hour|hora|hr|uhrzeit|时间|时)(_utc|_gmt|_local)?",
)
DATE = Column("date", "(date|data|datum|fecha|日期)(_utc|_gmt|_local)?")
YEAR = Column("year", "(年_)?year|yr|yyyy|年")
MONTH = Column("month", "(月_)?month|mon|mo|月")
DAY = Column("day", "(日_)?day|dy|dd|日")

LATITUDE = Column("latitude", "lat|latitude|纬度", (-90, 90), DEGREES)
LONGITUDE = Column("longitude", "lon|long|lng|longitude|经度", (-180, 180), DEGREES)
ALTITUDE = Column(
    "altitude_m",
    "altitude|alt|elevation|elev|height|海拔",
    (-500, 9000),
    {"m": SAME, "ft": (0.3048, 0)},
)
POSITION = (LATITUDE, LONGITUDE, ALTITUDE)
PRESSURE = Column(
    "pressure_hpa",
    "((station|stn|air|surface)_?)?(pressure|press|pres)|p|bp|prs|(本站)?气压"
    "|pressao_atmosferica_ao_nivel_da_estacao_horaria",
    (400, 1100),
    HECTOPASCALS,
)
TEMPERATURE = Column(
    "temperature_c",
    "((air|mean|daily_mean|avg)_?)?(temperature|temp)(_2m|_mean|_avg)?|t|ta|tem|t2m|t_?mean|t_?avg"
    "|(平均)?气温|temperatura_do_ar_bulbo_seco_horaria",
    (-90, 60),
    CELSIUS,
)
HUMIDITY = Column(
    "relative_humidity_percent",
    "((relative|rel)_?)?(humidity|hum)(_2m)?|rh|rhu|相对湿度|umidade_relativa_do_ar_horaria",
    (1, 105),
    PERCENT,
)
DEW_POINT = Column(
    "dew_point_c",
    "(td_)?dew_?point(_temperature|_2m)?|td|dewp|露点(温度)?|temperatura_do_ponto_de_orvalho",
    (-90, 40),
    CELSIUS,
)
WIND_SPEED = Column(
    "wind_speed_m_s",
    "wind_?speed(_10m)?|ws|wspd|风速|vento_velocidade_horaria",
    (0, 90),
    METRES_A_SECOND,
)
WIND_DIRECTION = Column(
    "wind_direction_deg",
    "wind_?dir(ection)?(_10m)?|wd|wdir|风向|vento_dire(ca)?o_horaria",
    (0, 360),
    DEGREES,
)
RAIN = Column(
    "rain_mm",
    "((daily|hourly)_)?(total_)?(rain|rainfall|precipitation|precip|precp|prcp|pre)(_1h)?|降水量?"
    "|precipita(ca)?o_total_hora?rio",
    (0, 990),
    MILLIMETRES,
)
