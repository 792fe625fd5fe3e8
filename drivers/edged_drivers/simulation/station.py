"""Simulated instruments that share one clock, and the configuration that connects to them."""

import json
import re
import select
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf
from pathlib import Path
from typing import Any

from edged_drivers.errors import DriverError
from edged_drivers.registry import load_driver
from edged_drivers.simulation.catalogue import PORT_LINKS
from edged_drivers.simulation.faults import FAULTS, Fault, Sensor
from edged_drivers.simulation.instruments import Instrument, Spec, build
from edged_drivers.simulation.weather import ALTITUDE_M, LATITUDE, LONGITUDE, Weather

TICK_S = 0.1
_SLACK_S = 5  # real seconds that a busy PC may lose, which accelerated time multiplies
_LONGEST_WAIT_S, _SLOW_S = 180, 1800  # as the daemon has them by default
_UNITS_S = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_ORDER = re.compile(r"(?:([^:]+):)?([a-z]+)(?:=(\d+\.?\d*))?(?:@([^+]+))?(?:\+(.+))?")


def seconds(text: str) -> float:
    """From "90", "90s", "1.5m", "2h" or "1d"."""
    parts = re.fullmatch(r"(\d{1,9}\.?\d*) *([a-z]*)", text.strip().lower(), re.ASCII)
    if not parts or parts[2] not in _UNITS_S:
        raise DriverError(f"{text!r} is no length of time; write one like 90s, 20m or 2h")
    return float(parts[1]) * _UNITS_S[parts[2]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    instruments: Sequence[Spec]
    weather: Weather
    start_s: float | None = None  # by default, the PC's time
    speed: float = 1
    history_s: float = 0  # already in the files at the start
    end_s: float = inf
    site: tuple[float, float, float] = (LATITUDE, LONGITUDE, ALTITUDE_M)

    def __post_init__(self) -> None:
        names = [spec.name for spec in self.instruments]
        if len(set(names)) < len(names):
            raise DriverError("two instruments have one name: write one as NAME=DRIVER")
        kinds = [kind for spec in self.instruments for kind in load_driver(spec.driver).kinds]
        for kind in ("radiometer", "radar", "gnss", "nwp"):
            if kinds.count(kind) > 1:
                raise DriverError(f"a station has only one instrument of the kind {kind}")
        for spec in self.instruments:
            needed = [output.kind for output in spec.outputs[-1:]] or ["surface"]
            if self.weather.records(needed[0], 0, 0) is None:
                raise DriverError(f"{spec.name} needs {needed[0]} records, and the files have none")

    def faults(self, order: str, now_s: float) -> dict[str, Fault]:
        """By instrument, from [NAME:]FAULT[@AFTER][+LASTING]. With no name it is for all."""
        parts = _ORDER.fullmatch(order.strip())
        if not parts or parts[2] not in (*FAULTS, "ok"):
            raise DriverError(
                f"{order.strip()[:60]!r} is no fault; write one like rpg:unplug@10m+5m, "
                f"with one of {', '.join(FAULTS)}, or ok"
            )
        name, kind, channel, after, lasting = parts.groups()
        specs = [spec for spec in self.instruments if name in (None, spec.name)]
        if not specs:
            names = ", ".join(spec.name for spec in self.instruments)
            raise DriverError(f"no instrument is called {name!r}; there are {names}")
        if kind == "checksum" and not (specs := [spec for spec in specs if spec.has_checksum]):
            raise DriverError(f"{name or 'this station'} sends no checksums; try noise or torn")
        if kind == "ok" and (after or lasting):
            raise DriverError("ok acts at once; give a fault its length instead, as in noise+5m")
        if channel and kind != "drift":
            raise DriverError("only drift takes a value, its channel in GHz")
        start_s = now_s + seconds(after or "0")
        end_s = start_s + seconds(lasting) if lasting else inf
        fault = Fault(kind, start_s, end_s, float(channel or Fault.channel_ghz))
        return {spec.name: fault for spec in specs}


class SimulatedStation:
    """Making one writes the history and starts the clock. Call `tick` until it is false."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder.absolute()
        self.start_s = time.time() if plan.start_s is None else plan.start_s
        self._sensors = {spec.name: Sensor(plan.weather) for spec in plan.instruments}
        self._instruments: dict[str, Instrument] = {}
        with ExitStack() as opened:
            # The radiometer goes last, so that a step's other records are there when it closes.
            for spec in sorted(plan.instruments, key=_is_radiometer):
                first_s = self.start_s - (0 if spec.link in PORT_LINKS else plan.history_s)
                sensor, path = self._sensors[spec.name], self._folder / spec.name
                instrument = build(spec, sensor, path, first_s, plan.site[:2])
                opened.callback(instrument.close)
                instrument.advance(self.start_s)
                self._instruments[spec.name] = instrument
            self.close = opened.pop_all().close
        self._started_at = self.start_s if plan.start_s is None else time.time()
        self._next_tick_at = 0.0

    def now_s(self) -> float:
        """The same sum as the daemon's [simulated_clock]."""
        now_s = self.start_s + (time.time() - self._started_at) * self._plan.speed
        return min(now_s, self._plan.end_s)

    def order(self, text: str, from_s: float | None = None) -> None:
        """A fault, its times counted from now or from `from_s`; or "ok", which ends those begun."""
        now_s = self.now_s() if from_s is None else from_s
        for name, fault in self._plan.faults(text, now_s).items():
            if fault.kind == "ok":
                self._sensors[name].mend(now_s)
            else:
                self._sensors[name].faults.append(fault)

    def tick(self) -> bool:
        """Answers requests until the next tick, then moves every instrument on."""
        while (wait_s := self._next_tick_at - time.monotonic()) > 0:
            owners = {at: each for each in self._instruments.values() for at in each.descriptors()}
            for descriptor in select.select(list(owners), [], [], wait_s)[0]:
                owners[descriptor].serve(self.now_s())
        self._next_tick_at = time.monotonic() + TICK_S
        now_s = self.now_s()
        for instrument in self._instruments.values():
            instrument.advance(now_s)
        return now_s < self._plan.end_s

    def configuration(self, mqtt: Mapping[str, Any], station_id: str = "simulated") -> str:
        site = dict(zip(("latitude", "longitude", "altitude_m"), self._plan.site, strict=True))
        state = str(self._folder / ".state")
        tables = [("[station]", {"id": station_id, **site, "data_dir": state})]
        for spec in self._plan.instruments:
            keys = {"name": spec.name, "driver": spec.driver, **self._instruments[spec.name].keys}
            devices = keys.pop("device", [])
            tables.append(("[[instrument]]", keys | self._pace(spec)))
            tables += [("[[instrument.device]]", device) for device in devices]
        tables += [("[mqtt]", dict(mqtt)), ("[page]", {"port": 0})]
        if self._plan.start_s is not None or self._plan.speed != 1:
            moments = {"start": self.start_s, "at": self._started_at}
            clock = {key: datetime.fromtimestamp(at, UTC) for key, at in moments.items()}
            tables.append(("[simulated_clock]", clock | {"speed": self._plan.speed}))
        return "\n".join(_toml(title, keys) for title, keys in tables)

    def _pace(self, spec: Spec) -> dict[str, float]:
        """Polls are in real time and waits in simulated time, so both must suit the speed."""
        if (speed := self._plan.speed) <= 1:
            return {}
        keys = {"poll_s": round(min(max(10 / speed, TICK_S), 2), 2)}
        usual_lag_s = load_driver(spec.driver).wait_s
        if (
            spec.link == "finished" or usual_lag_s > _SLOW_S
        ):  # the daemon revises, and does not wait
            return keys
        return keys | {"wait_s": round(min(usual_lag_s, _LONGEST_WAIT_S) + _SLACK_S * speed)}


def _is_radiometer(spec: Spec) -> bool:
    return "radiometer" in load_driver(spec.driver).kinds


def _toml(title: str, keys: Mapping[str, Any]) -> str:
    """JSON spells text, numbers, truth and lists as TOML does."""
    lines = (
        f"{key} = {v.isoformat() if isinstance(v, datetime) else json.dumps(v, ensure_ascii=False)}"
        for key, v in keys.items()
    )
    return "\n".join([title, *lines, ""])
