"""Puts the station's status together, for the broker, the page and `edged status`."""

import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from math import inf

import orjson

from edged.config import Config
from edged.daemon import systemd
from edged.daemon.mqtt.publisher import Publisher
from edged.daemon.station import Station
from edged.daemon.status.page import StationPage
from edged.daemon.status.products import ProductHealth, product_health
from edged.daemon.upkeep import Upkeep
from edged.messages.description import describe
from edged.messages.encoding import SCHEMA, iso_time
from edged.messages.status import (
    FILE_NAME,
    LOW_DISK_MB,
    REPORT_EVERY_S,
    BrokerStatus,
    ClockStatus,
    DiskStatus,
    MaintenanceStatus,
    Status,
)
from edged.models.runner import Model
from edged.science.days import DAY_S
from edged.store.outbox import Outbox
from edged.store.writer import SET_ASIDE, Store, StoreError

LONGEST_MAINTENANCE_S = 12 * 3600


class Reporter:
    """A status goes out when something changes, and every REPORT_EVERY_S regardless."""

    def __init__(
        self, config: Config, store: Store, station: Station, publisher: Publisher, upkeep: Upkeep
    ) -> None:
        self._config, self._store, self._station = config, store, station
        self._publisher, self._upkeep = publisher, upkeep
        self._version = version("edged")
        self._status: Status | None = None
        self._gist: object = None
        self._reported_at = -inf
        self._health, self._health_commits = ProductHealth(), -1
        self._backlog: tuple[int, float | None] = (0, None)
        self._store_mb = 0.0
        self._described: list[Model] = []
        self._page = StationPage(config, lambda: self._status)

    def report(self) -> None:
        if self._described != (models := self._station.pipeline.models()):
            self._describe(models)
        is_due = time.monotonic() - self._reported_at >= REPORT_EVERY_S
        if is_due:
            self._page.open()
        self._status = status = self._gather()
        gist: list[object] = [status["problems"], status["broker"], status["products"], models]
        gist += [
            status["maintenance"]["active"],
            status["clock"]["steps"],
            self._publisher.connections,
        ]
        gist += [
            (each["state"], each["last_error"], each["damaged"] > 0, each["mistimed"] > 0)
            for each in status["instruments"].values()
        ]
        if not is_due and gist == self._gist:
            return
        self._gist, self._reported_at = gist, time.monotonic()
        payload = orjson.dumps(status)
        self._publisher.announce("status", payload)
        systemd.notify("STATUS=" + " ".join(next(iter(status["problems"]), "healthy").split()))
        path = self._config.station.data_dir / FILE_NAME
        with suppress(OSError):  # on a full disk, `edged status` sees that for itself
            path.with_suffix(".new").write_bytes(payload)
            path.with_suffix(".new").replace(path)

    def close(self) -> None:
        self._page.close()

    def _describe(self, models: list[Model]) -> None:
        self._described, products = models, self._station.pipeline.products()
        self._publisher.announce(
            "description", describe(self._config.station.identity, models, products)
        )

    def _gather(self) -> Status:
        station, problems = self._station, []
        instruments = {}
        for intake in station.intakes:
            instruments[intake.name], found = intake.status()
            problems += [problem.text for problem in found]
        with suppress(StoreError):  # the station reports it
            self._backlog, self._store_mb = Outbox(self._store).backlog(), self._store.size_mb()
            if self._health_commits != station.commits:
                self._health = product_health(self._store, station.pipeline)
                self._health_commits = station.commits
        problems += [problem.text for problem in (*station.problems(), *self._health.problems)]
        broker, disk = self._broker(problems), self._disk(problems)
        clock, maintenance = self._clock(problems), self._maintenance(problems)
        return Status(
            schema=SCHEMA,
            station=self._config.station.id,
            state="online",
            time=iso_time(station.clock.now_s()),
            version=self._version,
            healthy=not problems,
            problems=problems,
            instruments=instruments,
            broker=broker,
            products=self._health.products,
            trends=self._health.trends,
            disk=disk,
            clock=clock,
            models={each.manifest["name"]: each.manifest["version"] for each in self._described},
            maintenance=maintenance,
            page_url=self._page.url,
        )

    def _broker(self, problems: list[str]) -> BrokerStatus:
        (count, oldest_s), error = self._backlog, self._publisher.error
        if error or not self._publisher.is_connected:
            problems.append(error or "not yet connected to the broker")
        return BrokerStatus(
            connected=self._publisher.is_connected,
            backlog=count,
            oldest_unsent_time=None if oldest_s is None else iso_time(oldest_s),
            last_error=error,
        )

    def _disk(self, problems: list[str]) -> DiskStatus:
        data_dir = self._config.station.data_dir
        free_mb = shutil.disk_usage(data_dir).free / 1e6
        if free_mb < LOW_DISK_MB:
            problems.append(f"the disk of {data_dir} is full or nearly so")
        if self._store_mb > 1.1 * self._config.storage.max_mb:
            problems.append("the store is over max_mb, with days that are unsent or unarchived")
        if any(data_dir.glob(f"{SET_ASIDE}*")):
            problems.append(f"a corrupt store was set aside; move {SET_ASIDE}* out of {data_dir}")
        if self._upkeep.error:
            problems.append(self._upkeep.error)
        is_full = self._station.cannot_store and free_mb < LOW_DISK_MB
        return DiskStatus(free_mb=round(free_mb), store_mb=round(self._store_mb, 1), full=is_full)

    def _clock(self, problems: list[str]) -> ClockStatus:
        clock = self._station.clock
        offset_s = 0 if self._config.simulated_clock else round(clock.pc_offset_s())
        if not clock.is_trusted:
            problems.append("the PC's clock is earlier than it has been before; set it")
        elif abs(offset_s) > 60:
            problems.append("the PC's clock has stepped, and no instrument confirms the new time")
        return ClockStatus(trusted=clock.is_trusted, pc_offset_s=offset_s, steps=clock.steps)

    def _maintenance(self, problems: list[str]) -> MaintenanceStatus:
        work, now_s = self._station.work, self._station.clock.now_s()
        is_active = bool(work) and work[-1]["stop_s"] is None
        if is_active and now_s - work[-1]["start_s"] > LONGEST_MAINTENANCE_S:
            problems.append("maintenance is still marked; end it with `edged maintenance stop`")
        days = {
            each["kind"]: round((now_s - (each["stop_s"] or now_s)) / DAY_S, 1) for each in work
        }
        return MaintenanceStatus(active=is_active, days_since=days)
