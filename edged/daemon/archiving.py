"""Writes the archive from the store: hourly, and when days have been revised."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from math import inf

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from edged.archive.folder import FOLDER, archive_stored_day
from edged.config import Config, Storage
from edged.daemon.retention import prune_archive, prune_store
from edged.errors import EdgedError
from edged.heap import give_back
from edged.identity import Identity
from edged.store.days import Days
from edged.store.reader import StoreReader
from edged.store.writer import Store
from edged_drivers.driver import Clock

log = logging.getLogger(__name__)

_PROMPT_RUNS, _REST_S = 200, 1800  # so many at once, and then one for each rest


class _HourFromNow(BaseTrigger):  # type: ignore[misc]
    """An interval trigger would list every run that a clock step skipped, from 1970 on."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + timedelta(hours=1)


class Archiver:
    """Each run does all that is due, so a lost or doubled one does no harm."""

    def __init__(self, config: Config, store: Store, now_s: Clock) -> None:
        self.error: str | None = None
        self._config, self._store, self._now_s = config, store, now_s
        self._is_stopping, self._rested_at = False, -inf
        self._scheduler = BackgroundScheduler(timezone=UTC)
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # an overlapping run is expected
        self._job = self._scheduler.add_job(self.run, _HourFromNow(), misfire_grace_time=None)

    def start(self) -> None:
        self._scheduler.start()

    def wake(self) -> None:
        """Run now. That also mends the schedule after the PC's clock was set back."""
        now = time.monotonic()
        self._rested_at = max(self._rested_at, now - _PROMPT_RUNS * _REST_S)
        # A logger that is always late must not have the day written again every few minutes.
        wait_s = max(self._rested_at - now, 0)
        self._rested_at += _REST_S * (not wait_s)
        self._job.modify(next_run_time=datetime.now(UTC) + timedelta(seconds=wait_s))

    def stop(self) -> None:
        self._is_stopping = True
        self._scheduler.shutdown()

    def run(self) -> None:
        station, storage = self._config.station, self._config.storage
        self.error = archive_and_prune(
            self._store, station.identity, storage, self._now_s(), lambda: self._is_stopping
        )
        give_back()


def archive_and_prune(
    store: Store,
    identity: Identity,
    storage: Storage,
    now_s: float,
    is_stopping: Callable[[], bool] = lambda: False,
) -> str | None:
    """All that is due in one data folder. Gives the first error, if there was one."""
    errors = []
    jobs: tuple[Callable[[], None], ...] = (
        lambda: _archive(store, identity, is_stopping),
        lambda: prune_store(store, storage, now_s),
        lambda: prune_archive(store, identity.id, storage, now_s),
    )
    for job in jobs:
        try:
            job()
        except (EdgedError, OSError) as error:
            errors.append(str(error))
            log.warning("%s", error)
    return next(iter(errors), None)


def _archive(store: Store, identity: Identity, is_stopping: Callable[[], bool]) -> None:
    data_dir, days, failure = store.path.parent, Days(store), None
    for day_s, revision in days.unarchived():
        if is_stopping():
            return
        try:
            (data_dir / FOLDER).mkdir(exist_ok=True)
            with StoreReader(data_dir) as reader:
                archive_stored_day(reader, data_dir / FOLDER, identity, day_s)
        except Exception as error:  # one damaged day must not hold up the others
            failure = error
            continue
        days.note_archived(day_s, revision)
    if failure:
        store.verify()
        raise EdgedError(f"the archive cannot be written: {failure}")
