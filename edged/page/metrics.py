"""Prometheus metrics from stations' statuses and newest messages."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from edged.messages.status import seconds

FRESH_S = 2 * 3600  # older values are left out; some instruments deliver only hourly

# By name, less "edged_": the meaning, and the labels that follow `station`.
GAUGES: dict[str, tuple[str, ...]] = {
    "station_info": ("Always 1", "name", "version"),
    "station_up": ("1 while the station is online and reports",),
    "status_time_seconds": ("When the station last reported, by its own clock",),
    "problem_start_time_seconds": ("When a current problem began", "code", "severity", "subject"),
    "instrument_up": ("1 while the instrument delivers data", "instrument", "kind"),
    "instrument_age_seconds": ("Time since the instrument last delivered", "instrument", "kind"),
    "product_time_seconds": ("The time of the product's newest message", "product"),
    "product_usable_ratio": ("The usable share of the product's last 24 hours", "product"),
    "broker_connected": ("1 while the station is connected to the broker",),
    "backlog_messages": ("Messages that wait to be sent",),
    "disk_free_bytes": ("Free space on the disk of the data folder",),
    "channel_bias_kelvin": ("The bias from the newest `calibration`", "frequency_ghz"),
    "iwv_kg_m2": ("Integrated water vapour",),
    "lwp_g_m2": ("Liquid water path",),
    "surface_temperature_kelvin": ("Air temperature at the station",),
    "surface_relative_humidity_ratio": ("Relative humidity at the station",),
    "surface_pressure_pascals": ("Air pressure at the station",),
}
# The product and the value that a gauge shows, and the factor to its unit.
_VALUES = {
    "iwv_kg_m2": ("column", "iwv_kg_m2", 1),
    "lwp_g_m2": ("column", "lwp_g_m2", 1),
    "surface_temperature_kelvin": ("observations", "temperature_k", 1),
    "surface_relative_humidity_ratio": ("observations", "relative_humidity_percent", 0.01),
    "surface_pressure_pascals": ("observations", "pressure_hpa", 100),
}


@dataclass(frozen=True)
class Snapshot:
    station: str
    name: str
    status: Mapping[str, Any]  # it has no `time` until the station has reported
    newest: Mapping[str, Mapping[str, Any]]  # each product's newest message

    @property
    def is_up(self) -> bool:
        return self.status.get("state") == "online"

    def values(self) -> dict[str, float]:
        """The measured values that are current, by the names of their gauges."""
        if not self.is_up or "time" not in self.status:
            return {}
        oldest_s = seconds(self.status["time"]) - FRESH_S
        return {
            gauge: round(value * factor, 6)
            for gauge, (product, key, factor) in _VALUES.items()
            if (value := self.newest.get(product, {}).get(key)) is not None
            and seconds(self.newest[product]["time"]) > oldest_s
        }


def exposition(snapshots: Iterable[Snapshot], more: Iterable[Metric] = ()) -> Iterator[bytes]:
    found: dict[str, dict[tuple[str, ...], float]] = {name: {} for name in GAUGES}
    for snapshot in snapshots:
        for name, value, *labels in _samples(snapshot):
            found[name][snapshot.station, *labels] = value  # a series must not come twice
    for name, (meaning, *label_names) in GAUGES.items():
        family = GaugeMetricFamily(f"edged_{name}", meaning, labels=["station", *label_names])
        for key, value in found.pop(name).items():
            family.add_metric(key, value)
        yield _text([family])
    yield _text(more)


def _text(families: Iterable[Metric]) -> bytes:
    return generate_latest(SimpleNamespace(collect=lambda: families))


def _samples(snapshot: Snapshot) -> Iterator[tuple[Any, ...]]:
    """Each is a gauge's name, a value, and the labels."""
    status = snapshot.status
    yield "station_info", 1, snapshot.name, status.get("version", "")
    yield "station_up", snapshot.is_up
    for each in status.get("problem_details", ()):
        labels = each["code"], each["severity"], each["subject"]
        yield "problem_start_time_seconds", seconds(each["start"]), *labels
    for product, message in snapshot.newest.items():
        yield "product_time_seconds", seconds(message["time"]), product
    calibration = snapshot.newest.get("calibration", {})
    channels = calibration.get("frequency_ghz", ()), calibration.get("bias_k") or ()
    for frequency_ghz, bias_k in zip(*channels, strict=False):
        if bias_k is not None:
            yield "channel_bias_kelvin", bias_k, f"{frequency_ghz:g}"
    yield from snapshot.values().items()
    if "time" in status:
        yield "status_time_seconds", seconds(status["time"])
        if snapshot.is_up:  # or else these are no longer known
            yield from _health(status)


def _health(status: Mapping[str, Any]) -> Iterator[tuple[Any, ...]]:
    for name, each in status["instruments"].items():
        yield "instrument_up", each["state"] == "ok", name, each.get("kind", "")
        if each["age_s"] is not None:
            yield "instrument_age_seconds", each["age_s"], name, each.get("kind", "")
    for name, each in status["products"].items():
        yield "product_usable_ratio", each["usable_share"], name
    yield "broker_connected", status["broker"]["connected"]
    yield "backlog_messages", status["broker"]["backlog"]
    yield "disk_free_bytes", status["disk"]["free_mb"] * 1e6
