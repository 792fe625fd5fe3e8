"""Ten-minute surface records for the hourly and daily products."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from edged.science.site import Site
from edged_drivers.samples import Surface

BEIJING = Site(39.81, 116.47, 32)
GUANGZHOU = Site(23.22, 113.48, 70)


def seconds(text):
    return datetime.fromisoformat(text + "Z").timestamp()


def fair_weather(start, hours, temperature_k, pressure_hpa):
    time_s = seconds(start) + 600 * np.arange(1, 6 * hours + 1)
    sun = np.cos(2 * np.pi * (time_s / 86_400 - 0.27))
    noise = np.random.default_rng(0).normal(size=(5, len(time_s)))
    return Surface.of(
        time_s,
        pressure_hpa=pressure_hpa - 0.8 * sun + 0.05 * noise[0],
        temperature_k=temperature_k + 3 * sun + 0.1 * noise[1],
        relative_humidity_percent=68 - 10 * sun + 0.4 * noise[2],
        wind_speed_m_s=2 + 0.2 * noise[3],
        wind_direction_deg=170 + 8 * noise[4],
        rain_mm=np.zeros(len(time_s)),
    )


def with_front(weather, start, hours, cooling_k, rain_mm_h):
    """Cooler, moister air that stays, and rain for some hours."""
    after_h = (weather.time_s - seconds(start)) / 3600
    passed = np.clip(after_h / 0.8, 0, 1).astype(np.float32)
    raining = (after_h > 0) & (after_h <= hours)
    uneven = 0.5 + weather.time_s // 600 % 2  # even rain would be taken for a running total
    return replace(
        weather,
        pressure_hpa=weather.pressure_hpa + 2 * passed,
        temperature_k=weather.temperature_k - cooling_k * passed,
        relative_humidity_percent=weather.relative_humidity_percent * (1 - 0.9 * passed)
        + 88 * passed,
        wind_speed_m_s=weather.wind_speed_m_s + 3 * passed,
        wind_direction_deg=weather.wind_direction_deg + 140 * passed,
        rain_mm=(raining * uneven * rain_mm_h / 6).astype(np.float32),
    )


def summer_storm():
    """Two days in Beijing. 30 mm falls in each of the hours to 11 and 12 UTC on the second."""
    return with_front(fair_weather("2024-07-20T00:00", 48, 301, 1001), "2024-07-21T10:00", 2, 6, 30)


def cold_surge():
    """Seven of Guangzhou's days, which end at 12 UTC. The last two are cold and rainy."""
    mild = fair_weather("2024-01-14T11:00", 7 * 24 + 2, 290, 1012)
    return with_front(mild, "2024-01-19T12:00", 48, 10, 0.6)
