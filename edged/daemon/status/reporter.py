"""Puts the station's status together, for the broker, the page and `edged status`."""

import logging
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from math import inf
from pathlib import Path

import orjson

from edged.config import Config
from edged.daemon import systemd
from edged.daemon.archiving import Archiver
from edged.daemon.mqtt.publisher import Publisher
from edged.daemon.station import Station
from edged.daemon.status.page import StationPage
from edged.daemon.status.products import ProductHealth, product_health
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
    ProblemDetail,
    Status,
    detailed,
)
from edged.models.runner import Model
from edged.problems import Problem
from edged.science.days import DAY_S
from edged.store.outbox import Outbox
from edged.store.writer import SET_ASIDE, Store, StoreError

log = logging.getLogger(__name__)

LONGEST_MAINTENANCE_S = 12 * 3600
_AT_START = ("instrument_starting", "broker_connecting")
_LOOK_EVERY_S = 5  # at the store and the disk, unless a commit or a backlog calls for it


class Reporter:
    """A status goes out when something changes, and every REPORT_EVERY_S regardless."""

    def __init__(
        self,
        config: Config,
        store: Store,
        station: Station,
        publisher: Publisher,
        archiver: Archiver,
    ) -> None:
        self._config, self._store, self._station = config, store, station
        self._publisher, self._archiver = publisher, archiver
        self._version = version("edged")
        self._status: Status | None = None
        self._gist: object = None
        self._reported_at = -inf
        self._health, self._health_commits = ProductHealth(), -1
        self._backlog: tuple[int, float | None] = (0, None)
        self._disk = DiskStatus(free_mb=0, store_mb=0, full=False)
        self._disk_problems: list[Problem] = []
        self._looked_at = -inf
        self._path = config.station.data_dir / FILE_NAME
        self._details = _last_details(self._path)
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
        with suppress(OSError):  # on a full disk, `edged status` sees that for itself
            self._path.with_suffix(".new").write_bytes(payload)
            self._path.with_suffix(".new").replace(self._path)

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
            problems += found
        has_news = self._health_commits != station.commits or self._backlog[0]
        if has_news or time.monotonic() - self._looked_at >= _LOOK_EVERY_S:
            self._look_at_storage()
        problems += [*station.problems(), *self._health.problems]
        broker = self._broker(problems)
        problems += self._disk_problems
        clock, maintenance = self._clock(problems), self._maintenance(problems)
        self._follow(problems)
        return Status(
            schema=SCHEMA,
            station=self._config.station.id,
            state="online",
            time=iso_time(station.clock.now_s()),
            version=self._version,
            healthy=not problems,
            problems=[each["text"] for each in self._details],
            problem_details=self._details,
            instruments=instruments,
            broker=broker,
            products=self._health.products,
            trends=self._health.trends,
            disk=self._disk,
            clock=clock,
            models={each.manifest["name"]: each.manifest["version"] for each in self._described},
            maintenance=maintenance,
            page_url=self._page.url,
        )

    def _follow(self, problems: list[Problem]) -> None:
        """Keeps each problem's start, and logs its end."""
        before = self._details
        self._details = detailed(problems, self._station.clock.now_s(), before)
        lasting = {(problem.code, problem.subject) for problem in problems}
        starting = {each.subject for each in problems if each.code == "instrument_starting"}
        for each in before:
            is_over = (each["code"], each["subject"]) not in lasting
            if is_over and each["code"] not in _AT_START and each["subject"] not in starting:
                log.info(
                    "This problem, which began at %s, is over: %s", each["start"], each["text"]
                )

    def _broker(self, problems: list[Problem]) -> BrokerStatus:
        (count, oldest_s), error = self._backlog, self._publisher.error
        if error:
            problems.append(Problem("broker_unreachable", error))
        elif not self._publisher.is_connected:
            problems.append(Problem("broker_connecting", "not yet connected to the broker"))
        return BrokerStatus(
            connected=self._publisher.is_connected,
            reports_refusals=self._config.mqtt.protocol == "5",
            backlog=count,
            oldest_unsent_time=None if oldest_s is None else iso_time(oldest_s),
            last_error=error,
        )

    def _look_at_storage(self) -> None:
        station, data_dir = self._station, self._config.station.data_dir
        self._looked_at, store_mb = time.monotonic(), self._disk["store_mb"]
        with suppress(StoreError):  # the station reports it
            self._backlog, store_mb = Outbox(self._store).backlog(), self._store.size_mb()
            if self._health_commits != station.commits:
                self._health = product_health(self._store, station.pipeline)
                self._health_commits = station.commits
        free_mb = shutil.disk_usage(data_dir).free / 1e6
        problems = self._disk_problems = []
        if free_mb < LOW_DISK_MB:
            problems.append(Problem("disk_full", f"the disk of {data_dir} is full or nearly so"))
        if store_mb > 1.1 * self._config.storage.max_mb:
            text = "the store is over max_mb, with days that are unsent or unarchived"
            problems.append(Problem("store_too_large", text))
        if any(data_dir.glob(f"{SET_ASIDE}*")):
            text = f"a corrupt store was set aside; move {SET_ASIDE}* out of {data_dir}"
            problems.append(Problem("store_set_aside", text))
        if self._archiver.error:
            problems.append(Problem("archive_failed", self._archiver.error))
        is_full = station.cannot_store and free_mb < LOW_DISK_MB
        self._disk = DiskStatus(free_mb=round(free_mb), store_mb=round(store_mb, 1), full=is_full)

    def _clock(self, problems: list[Problem]) -> ClockStatus:
        clock = self._station.clock
        offset_s = 0 if self._config.simulated_clock else round(clock.pc_offset_s())
        if not clock.is_trusted:
            text = "the PC's clock is earlier than it has been before; set it"
            problems.append(Problem("clock_not_set", text))
        elif abs(offset_s) > 60:
            text = "the PC's clock has stepped, and no instrument confirms the new time"
            problems.append(Problem("clock_stepped", text))
        return ClockStatus(trusted=clock.is_trusted, pc_offset_s=offset_s, steps=clock.steps)

    def _maintenance(self, problems: list[Problem]) -> MaintenanceStatus:
        work, now_s = self._station.work, self._station.clock.now_s()
        is_active = bool(work) and work[-1]["stop_s"] is None
        if is_active and now_s - work[-1]["start_s"] > LONGEST_MAINTENANCE_S:
            text = "maintenance is still marked; end it with `edged maintenance stop`"
            problems.append(Problem("maintenance_forgotten", text))
        days = {
            each["kind"]: round((now_s - (each["stop_s"] or now_s)) / DAY_S, 1) for each in work
        }
        return MaintenanceStatus(active=is_active, days_since=days)


def _last_details(path: Path) -> list[ProblemDetail]:
    """A problem that outlasts a restart keeps its start."""
    try:
        details: list[ProblemDetail] = orjson.loads(path.read_bytes())["problem_details"]
    except (OSError, ValueError, KeyError):
        return []
    return details
