"""A product's message in one line of plain text."""

from collections.abc import Callable

import numpy as np

from edged.demo.broker import Message
from edged_drivers.units import ZERO_CELSIUS_K

_HEIGHTS_KM = (0, 0.5, 1, 2, 3, 5, 8)


def at_heights(message: Message, name: str, heights_m: list[float]) -> list[float]:
    values = np.interp(heights_m, message["height_m"], np.array(message[name], float))
    return list(values.tolist())


def _profile(message: Message, name: str, unit: str, offset: float = 0) -> str:
    values = at_heights(message, name, [1000.0 * km for km in _HEIGHTS_KM])
    numbers = " ".join(f"{round(value - offset):3d}" for value in values)
    return f"{numbers} {unit} at {' '.join(map(str, _HEIGHTS_KM))} km"


def _clouds(message: Message) -> str:
    layers = zip(message["base_m"], message["top_m"], message["class"], strict=True)
    texts = (f"{base / 1000:.1f}-{top / 1000:.1f} km {kind}" for base, top, kind in layers)
    return ", ".join(texts).replace("_", " ") or "clear"


def _values(*shown: tuple[str, str]) -> Callable[[Message], str]:
    """From each value's name and its pattern. One that is null is left out."""
    return lambda message: ", ".join(
        pattern.format(message[name] - ZERO_CELSIUS_K * pattern.endswith(" C"))
        for name, pattern in shown
        if message[name] is not None
    )


def _bias(message: Message) -> str:
    channels = zip(message["bias_k"], message["frequency_ghz"], strict=True)
    known = [channel for channel in channels if channel[0] is not None]
    largest = sorted(known, key=lambda channel: -abs(channel[0]))[:3]
    return ", ".join(f"{bias_k:+.1f} K at {ghz:g} GHz" for bias_k, ghz in largest)


def _numbers(message: Message) -> str:
    """For a product that has no line of its own here."""
    return ", ".join(
        f"{name} {value}"
        for name, value in message.items()
        if isinstance(value, float) and "_sd" not in name
    )


_SUMMARIES: dict[str, Callable[[Message], str]] = {
    "humidity_profile": lambda message: _profile(message, "relative_humidity_percent", "%"),
    "temperature_profile": lambda message: _profile(message, "temperature_k", "C", ZERO_CELSIUS_K),
    "analysis_profile": lambda message: _profile(message, "temperature_k", "C", ZERO_CELSIUS_K),
    "boundary_layer": _values(
        ("surface_inversion_k", "surface inversion {:.1f} K"),
        ("mixing_height_m", "mixed up to {:.0f} m"),
    ),
    "observations": _values(
        ("temperature_k", "air {:.1f} C"),
        ("relative_humidity_percent", "{:.0f} %"),
        ("pressure_hpa", "{:.1f} hPa"),
    ),
    "calibration": _bias,
    "cloud_layers": _clouds,
    "column": _values(("iwv_kg_m2", "vapour {:.1f} kg/m2"), ("lwp_g_m2", "liquid {:.0f} g/m2")),
    "stability": _values(
        ("cape_j_kg", "CAPE {:.0f} J/kg"),
        ("k_index_k", "K index {:.0f}"),
        ("freezing_level_m", "freezing at {:.0f} m"),
    ),
    "heavy_rain": _values(
        ("probability_this_hour", "chance of heavy rain: this hour {:.1%}"),
        ("probability_next_hour", "next {:.1%}"),
    ),
    "cold_wet_outlook": _values(("probability_tomorrow", "chance of a cold, wet tomorrow {:.0%}")),
    "precipitable_water": _values(
        ("pwv_gnss_kg_m2", "by GNSS {:.1f} kg/m2"),
        ("pwv_surface_kg_m2", "by surface weather {:.0f} kg/m2"),
    ),
    "temperature_forecast": _values(
        ("minimum_temperature_k", "next 24 h: lowest {:.1f} C"),
        ("maximum_temperature_k", "highest {:.1f} C"),
    ),
}


def summary(message: Message) -> str:
    flags = ", ".join(message["quality"]["flags"])
    if not message["quality"]["usable"]:
        return f"no values: {flags}"
    text = _SUMMARIES.get(message["product"], _numbers)(message)
    return f"{text} ({flags})" if flags else text


def clock(message: Message) -> str:
    return str(message["time"][11:19])


def line(message: Message) -> str:
    revised = f" [revision {message['revision']}]" if message["revision"] else ""
    return f"{message['time']} {message['product']:20} {summary(message)}{revised}"
