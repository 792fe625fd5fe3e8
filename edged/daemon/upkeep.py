"""Hourly jobs: writing the archive, and deleting what is safe to delete."""

import logging
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from edged.archive.folder import FOLDER, archive_stored_day, archived_days, day_path
from edged.config import Config
from edged.daemon.heap import give_back
from edged.errors import EdgedError
from edged.products import all_products
from edged.science.days import DAY_S
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.driver import Clock

log = logging.getLogger(__name__)

_ALWAYS_KEPT_DAYS = 2


class _HourFromNow(BaseTrigger):  # type: ignore[misc]
    """An interval trigger would list every run that a clock step skipped, from 1970 on."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + timedelta(hours=1)


class Upkeep:
    """Each run does all that is due, so a lost or doubled one does no harm."""

    def __init__(self, config: Config, store: Store, now_s: Clock) -> None:
        self.error: str | None = None
        self._config, self._store, self._now_s = config, store, now_s
        self._folder = config.station.data_dir / FOLDER
        self._is_stopping = False
        self._scheduler = BackgroundScheduler(timezone=UTC)
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # an overlapping run is expected
        self._job = self._scheduler.add_job(self.run, _HourFromNow(), misfire_grace_time=None)

    def start(self) -> None:
        self._scheduler.start()

    def wake(self) -> None:
        """Run now. That also mends the schedule after the PC's clock was set back."""
        self._job.modify(next_run_time=datetime.now(UTC))

    def stop(self) -> None:
        self._is_stopping = True
        self._scheduler.shutdown()

    def run(self) -> None:
        errors = []
        for job in (self._archive, self._prune_store, self._prune_archive):
            try:
                job()
            except (EdgedError, OSError) as error:
                errors.append(str(error))
                log.warning("%s", error)
        self.error = next(iter(errors), None)
        give_back()

    def _archive(self) -> None:
        station, failure = self._config.station, None
        behind = (
            "SELECT day_s, revision FROM days WHERE revision > archived_revision ORDER BY day_s"
        )
        for day_s, revision in self._store.rows(behind):
            if self._is_stopping:
                return
            try:
                self._folder.mkdir(exist_ok=True)
                with StoreReader(station.data_dir) as reader:
                    archive_stored_day(reader, self._folder, station.identity, day_s)
            except Exception as error:  # one damaged day must not hold up the others
                failure = error
                continue
            self._store.rows(
                "UPDATE days SET archived_revision = ? WHERE day_s = ?", revision, day_s
            )
        if failure:
            self._store.verify()
            raise EdgedError(f"the archive cannot be written: {failure}")

    def _prune_store(self) -> None:
        storage, days_s = self._config.storage, self._days_s()
        for day_s in days_s[:-_ALWAYS_KEPT_DAYS]:
            if (
                self._age_days(day_s) <= storage.keep_days
                and self._store.size_mb() <= storage.max_mb
            ):
                return
            self._delete_if_safe(day_s)

    def _delete_if_safe(self, day_s: float) -> None:
        """Only if all of the day is both sent and archived."""
        of_day = "product = ? AND time_s > ? AND time_s <= ?"
        days = [(name, day_s, day_s + DAY_S) for name in all_products()]
        unsent = f"SELECT 1 FROM products WHERE {of_day} AND id IN (SELECT id FROM outbox)"
        archived = "DELETE FROM days WHERE day_s = ? AND archived_revision = revision"
        with self._store.transaction() as db:
            if any(db.execute(unsent, day).fetchone() for day in days):
                return
            if db.execute(archived, (day_s,)).rowcount:
                db.executemany(f"DELETE FROM products WHERE {of_day}", days)
                db.execute("DELETE FROM steps WHERE day_s = ?", (day_s,))
                db.executescript("PRAGMA incremental_vacuum")  # commits, then frees every page

    def _prune_archive(self) -> None:
        """The archive is the only copy of old days, so it is kept unless limits are set."""
        storage, station = self._config.storage, self._config.station.id
        if storage.archive_keep_days is None and storage.archive_max_mb is None:
            return
        paths = {
            s: day_path(self._folder, station, s) for s in archived_days(self._folder, station)
        }
        size_mb = sum(path.stat().st_size for path in paths.values()) / 1e6
        for day_s in sorted(paths)[:-1]:
            is_old = self._age_days(day_s) > (storage.archive_keep_days or float("inf"))
            if is_old or size_mb > (storage.archive_max_mb or float("inf")):
                size_mb -= paths[day_s].stat().st_size / 1e6
                paths[day_s].unlink()

    def _days_s(self) -> list[float]:
        return [day_s for (day_s,) in self._store.rows("SELECT day_s FROM days ORDER BY day_s")]

    def _age_days(self, day_s: float) -> float:
        """By the data or by the clock, whichever says less: one of them may have jumped ahead."""
        ((newest_s,),) = self._store.rows("SELECT max(day_s) FROM days")
        return float(min(newest_s or day_s, self._now_s()) - day_s) / DAY_S
