"""Replies of Open-Meteo's forecast API (open-meteo.com/en/docs), saved as JSON."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from edged_drivers.blocks import Floats
from edged_drivers.driver import HEAD_BYTES, FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, OtherFormat, PassedOver
from edged_drivers.formats.nwp.layout import HOUR_S, from_model, lay_out_final
from edged_drivers.formats.nwp.levels import LEADS_H, TERRAIN
from edged_drivers.formats.nwp.names import VARIABLES, choose_columns, is_over_ice, unit_of
from edged_drivers.formats.nwp.place import stations_place
from edged_drivers.samples import Forecast
from edged_drivers.stamps import is_believable

MAX_BYTES = 20_000_000
_KEPT_HOURS = len(LEADS_H) + 1
_FIRST_HOUR = re.compile(rb'"utc_offset_seconds":(-?\d+),.*"hourly":\{"time":\[([^,\]]{10,20}),')
NO_HOURS = "it has no hourly field that edged uses; request hourly=temperature_2m"


def encode(
    position_deg: tuple[float, float], valid_s: Floats, fields: Mapping[str, Floats]
) -> bytes:
    """A reply for a run that starts at `valid_s[0]`. `fields` are as `lay_out` takes them."""
    times = np.datetime_as_string(valid_s.astype(np.int64).astype("datetime64[s]"), "m")
    units, hourly = {"time": "iso8601"}, {"time": times.tolist()}
    for variable, (name, usual_unit) in VARIABLES.items():
        if name in fields:
            units[variable] = usual_unit
            values = unit_of(variable, usual_unit).from_standard(fields[name].astype(np.float64))
            hourly[variable] = np.round(values, 7 if "vorticity" in name else 1).tolist()
    return orjson.dumps(
        {
            "latitude": position_deg[0],
            "longitude": position_deg[1],
            "elevation": float(fields[TERRAIN][0]) if TERRAIN in fields else None,
            "utc_offset_seconds": 0,
            "timezone": "GMT",
            "hourly_units": units,
            "hourly": hourly,
        }
    )


def zone_offset_s(written: str) -> int:
    """A spreadsheet may have grouped its thousands, or given it decimals."""
    digits = re.sub(r"[.,]00?$|[.,'\s](?=\d{3}\b)", "", written)
    if not re.fullmatch(r"[-+]?\d{1,5}", digits) or int(digits) % 900:
        raise DriverError(f"utc_offset_seconds is {written[:40]!r}, which is no time zone's")
    return int(digits)


def one_run(
    valid_s: Floats, fields: Mapping[str, Floats], elevation_m: float, model: str, origin: Origin
) -> Forecast:
    """A reply does not say which run it is from, so its first full UTC hour counts as the start.

    It begins with the hour in which it was fetched, and so it has no delay.
    """
    if not fields:
        raise PassedOver(NO_HOURS)
    fields = {**fields, TERRAIN: np.full(len(valid_s), elevation_m)}
    if not is_believable(valid_s).all() or (np.diff(valid_s) <= 0).any():
        raise DriverError("its times are missing, repeated or out of order")
    start_s = math.ceil(valid_s[0] / HOUR_S) * HOUR_S
    if valid_s[0] != start_s:  # local hours of a zone such as India's
        hours_s = start_s + HOUR_S * LEADS_H.astype(np.float64)
        hours_s = hours_s[hours_s <= max(valid_s[-1], start_s)]
        fields = {
            name: np.interp(hours_s, valid_s, values, right=np.nan)
            for name, values in fields.items()
        }
        valid_s = hours_s
    runs = lay_out_final(np.full(len(valid_s), start_s), valid_s, fields)
    return from_model(runs, origin, 0, is_over_ice=is_over_ice(model))


def _decode(data: bytes, origin: Origin) -> list[Forecast]:
    if len(data) > MAX_BYTES:
        raise DriverError(f"it is over the limit of {MAX_BYTES:,} bytes; request fewer days")
    try:
        replies = orjson.loads(data.decode("utf-8-sig", "replace"))
    except orjson.JSONDecodeError as error:
        raise Incomplete(f"its JSON is cut off or damaged: {error}") from error
    try:
        return [_run(replies if isinstance(replies, list) else [replies], origin)]
    except KeyError as error:
        raise OtherFormat(f"it lacks {error}, so it is no reply of Open-Meteo") from error
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise DriverError(f"it is not laid out as Open-Meteo's replies are: {error}") from error


def _run(replies: list[Any], origin: Origin) -> Forecast:
    if replies[0].get("error"):
        raise DriverError(f"Open-Meteo refused the request: {replies[0]['reason']!r:.200}")
    places_deg = [(float(reply["latitude"]), float(reply["longitude"])) for reply in replies]
    reply = replies[stations_place(places_deg, origin)]
    hourly = reply.get("hourly", {})
    if not hourly.get("time"):
        raise PassedOver(NO_HOURS)
    times = hourly["time"]
    valid_s = _times_s(times[:_KEPT_HOURS], reply["utc_offset_seconds"])
    fields = {}
    columns, model = choose_columns(hourly, origin)
    for variable, key in columns.items():
        values = np.array(hourly[key][:_KEPT_HOURS], np.float64)
        if len(hourly[key]) != len(times) or values.ndim != 1:
            raise DriverError(f"{key} has {len(hourly[key])} values for {len(times)} times")
        if hourly[key].count(None) < len(times):  # or else its unit is "undefined"
            unit = unit_of(variable, reply["hourly_units"][key])
            fields[VARIABLES[variable].field] = unit.to_standard(values)
    elevation_m = math.nan if reply.get("elevation") is None else float(reply["elevation"])
    return one_run(valid_s, fields, elevation_m, model, origin)


def _times_s(times: list[Any], offset_s: object) -> Floats:
    if not isinstance(times[0], str):
        return np.array(times, np.float64)
    # One offset holds for the whole reply, even across a change of summer time.
    return np.array(times, "datetime64[s]").astype(np.float64) - zone_offset_s(str(offset_s))


def _first_time_s(data: bytes, origin: Origin) -> float:
    """A reply as Open-Meteo sends it need not be parsed for that."""
    if data.startswith(b"{") and (found := _FIRST_HOUR.search(data[:HEAD_BYTES])):
        with suppress(ValueError):
            first_s = _times_s([orjson.loads(found[2])], found[1].decode())[0]
            return float(math.ceil(first_s / HOUR_S) * HOUR_S)
    return float(_decode(data, origin)[0].time_s[0])


def _recognises(head: bytes) -> bool:
    marks = (b'"utc_offset_seconds"', b'"hourly_units"', b'"hourly"')
    refusal = b'"error"' in head and b'"reason"' in head
    is_json = head.removeprefix(b"\xef\xbb\xbf").lstrip().startswith((b"{", b"["))
    return is_json and (refusal or any(mark in head for mark in marks))


OPEN_METEO = FileFormat(
    name="open-meteo", recognises=_recognises, decode=_decode, first_time_s=_first_time_s
)
