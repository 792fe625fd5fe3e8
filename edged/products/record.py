"""The former names of `recent_weather`."""

from edged.products.recent_weather import RECENT_S as RECORD_S
from edged.products.recent_weather import RecentWeather as Record
from edged.products.recent_weather import VapourColumns

__all__ = ["RECORD_S", "Record", "VapourColumns"]
