"""The message with which `edged check` tries the broker."""

import orjson
from typing_extensions import TypedDict

from edged.messages.encoding import SCHEMA, iso_time


class Check(TypedDict):
    """Not retained. A subscriber can ignore it."""

    schema: int
    station: str
    time: str
    padding: str  # spaces, to make it as large as the station's largest message


def check_message(station: str, time_s: float, size_bytes: int) -> bytes:
    check = Check(schema=SCHEMA, station=station, time=iso_time(time_s), padding="")
    return orjson.dumps(check | {"padding": " " * (size_bytes - len(orjson.dumps(check)))})
