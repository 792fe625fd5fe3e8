"""A station's stored profiles beside radiosondes."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np
import orjson

from edged.archive.history import History
from edged.messages.encoding import Message
from edged.science.days import day_of
from edged.science.scores import Scores, score
from edged.science.site import Site
from edged.science.steps import STEP_S, WINDOW_S
from edged.science.thermodynamics import absolute_humidity_g_m3
from edged_drivers.blocks import Floats
from edged_drivers.formats.gnss.geodesy import Position
from edged_drivers.soundings import Sounding

LARGEST_SHIFT_S = 3.5 * STEP_S  # to the nearest window that has values
SAME_GROUND_M = 30  # a smaller difference in altitude is the sonde's or the site's own error
BAND_TOPS_M = (500, 1000, 2000, 3000, 4000, 6000, 8000, 10_000)

_ANCHOR, _ANALYSIS = "temperature_profile", "analysis_profile"  # every radiometer gives the first
_RELEASE = attrgetter("sounding.release_s")


@dataclass(frozen=True)
class Quantity:
    product: str
    name: str
    sd_name: str
    label: str
    unit: str
    departure_name: str = ""  # if the analysis has it too


QUANTITIES = (
    Quantity(
        "humidity_profile",
        "relative_humidity_percent",
        "relative_humidity_sd_percent",
        "Relative humidity",
        "%",
        "relative_humidity_departure_percent",
    ),
    Quantity(
        "humidity_profile",
        "absolute_humidity_g_m3",
        "absolute_humidity_sd_g_m3",
        "Absolute humidity",
        "g/m³",
    ),
    Quantity(
        "temperature_profile",
        "temperature_k",
        "temperature_sd_k",
        "Temperature",
        "K",
        "temperature_departure_k",
    ),
)


@dataclass(frozen=True)
class Match:
    sounding: Sounding
    payloads: Mapping[str, Any]  # by product


@dataclass(frozen=True)
class Pairs:
    """One quantity, as (launch, height)."""

    height_m: Floats
    retrieved: Floats
    sd: Floats | None
    truth: Floats

    def by_height(self) -> Scores:
        return score(self.retrieved, self.truth, self.sd, axis=0)

    def stated_sd(self) -> Floats:
        """By height: the RMSE that the stated standard deviations promise."""
        return score(np.asarray(self.sd, float), 0 * self.truth, axis=0).rmse

    def between(self, base_m: float, top_m: float) -> Scores:
        """Over the levels with base_m < height <= top_m; a base of 0 includes the ground."""
        levels = self._levels(base_m, top_m)
        sd = None if self.sd is None else self.sd[:, levels]
        return score(self.retrieved[:, levels], self.truth[:, levels], sd)

    def baseline_rmse(self, base_m: float, top_m: float) -> float:
        """Of taking the mean of the other launches for each one; NaN if there are no others."""
        truth = self.truth[:, self._levels(base_m, top_m)]
        others = np.isfinite(truth).sum(axis=0) - 1
        means = (np.nansum(truth, axis=0) - truth) / np.where(others > 0, others, np.nan)
        return float(score(means, truth).rmse)

    def _levels(self, base_m: float, top_m: float) -> slice:
        return slice(*np.searchsorted(self.height_m, [base_m or -1, top_m], side="right"))


@dataclass(frozen=True)
class Comparison:
    quantity: Quantity
    instruments: Pairs
    with_forecast: Mapping[str, Pairs]  # see `with_forecast`


def compare(matches: list[Match], site: Site) -> list[Comparison]:
    """Of each quantity that the station's radiometer gives."""
    return [
        Comparison(quantity, pairs(matches, quantity, site), with_forecast(matches, quantity, site))
        for quantity in QUANTITIES
        if any(quantity.product in found.payloads for found in matches)
    ]


def distance_km(site: Site, sounding: Sounding) -> float:
    """Along the great circle; NaN if the sounding has no position."""
    station = Position(site.latitude, site.longitude, site.altitude_m)
    return station.distance_km((sounding.latitude, sounding.longitude))


def match(history: History, soundings: Iterable[Sounding]) -> tuple[list[Match], Counter[str]]:
    """Each launch with the window that starts at its release, and why the others have none."""
    days_s = set(history.days())
    matches: list[Match] = []
    unmatched: Counter[str] = Counter()
    # Of one launch in two files, the copy that knows its release comes first.
    for sounding in sorted(soundings, key=lambda s: (s.release_is_estimated, s.release_s)):
        end_s = sounding.release_s + WINDOW_S
        span_s = (end_s - LARGEST_SHIFT_S, end_s + LARGEST_SHIFT_S)
        recorded = not days_s.isdisjoint(map(day_of, span_s))
        near = history.messages(_ANCHOR, *span_s) if recorded else []
        near.sort(key=lambda message: (not message.usable, abs(message.time_s - end_s)))
        if not near:
            unmatched["no profile at that time"] += 1
        elif not near[0].usable:
            flags = orjson.loads(near[0].payload)["quality"]["flags"]
            unmatched[f"no values ({', '.join(flags)})"] += 1
        elif _is_among(sounding, matches):
            unmatched["given twice"] += 1
        else:
            insort(matches, Match(sounding, _payloads(history, near[0])), key=_RELEASE)
    return matches, unmatched


def pairs(matches: list[Match], quantity: Quantity, site: Site, product: str = "") -> Pairs:
    """On the heights of the latest profile. By default, of the instruments alone."""
    height_m = np.array(matches[-1].payloads[_ANCHOR]["height_m"], float)
    truth = [_truth(found.sounding, height_m, site)[quantity.name] for found in matches]
    return Pairs(
        height_m=height_m,
        retrieved=_stored(matches, product or quantity.product, quantity.name, height_m),
        sd=_stored(matches, product or quantity.product, quantity.sd_name, height_m),
        truth=np.array(truth),
    )


def with_forecast(matches: list[Match], quantity: Quantity, site: Site) -> dict[str, Pairs]:
    """The analysis and its two sources, where there are all three. Empty if that is nowhere."""
    if not quantity.departure_name:
        return {}
    instruments = pairs(matches, quantity, site)
    departure = _stored(matches, _ANALYSIS, quantity.departure_name, instruments.height_m)
    forecast = instruments.retrieved - departure
    if np.isnan(forecast).all():
        return {}
    sources = {
        "analysis": pairs(matches, quantity, site, _ANALYSIS),
        "instruments": instruments,
        "forecast": replace(instruments, retrieved=forecast, sd=None),
    }
    truth = np.where(np.isnan(forecast), np.nan, instruments.truth)
    return {name: replace(found, truth=truth) for name, found in sources.items()}


def _stored(matches: list[Match], product: str, name: str, height_m: Floats) -> Floats:
    values = np.full((len(matches), len(height_m)), np.nan)
    for row, found in enumerate(matches):
        if (payload := found.payloads.get(product)) and payload[name] is not None:
            stored = np.array(payload[name], float)
            values[row] = np.interp(height_m, payload["height_m"], stored, right=np.nan)
    return values


def _is_among(sounding: Sounding, matches: list[Match]) -> bool:
    limit_s = WINDOW_S if sounding.release_is_estimated else LARGEST_SHIFT_S
    first, end = (
        bisect(matches, sounding.release_s + s, key=_RELEASE) for s in (-limit_s, limit_s)
    )
    return end > first


def _payloads(history: History, anchor: Message) -> dict[str, Any]:
    found = [anchor]
    for product in ("humidity_profile", _ANALYSIS):
        found += history.messages(product, anchor.time_s - 1, anchor.time_s)
    return {message.product: orjson.loads(message.payload) for message in found}


def _truth(sounding: Sounding, height_m: Floats, site: Site) -> dict[str, Floats]:
    """At the same altitudes above the sea as the instrument's heights."""
    if abs(rise_m := site.altitude_m - sounding.altitude_m) > SAME_GROUND_M:
        height_m = height_m + rise_m
    kelvin = sounding.at(sounding.temperature_k, height_m)
    percent = sounding.at(sounding.relative_humidity_percent, height_m)
    return {
        "relative_humidity_percent": percent,
        "absolute_humidity_g_m3": absolute_humidity_g_m3(kelvin, percent),
        "temperature_k": kelvin,
    }
