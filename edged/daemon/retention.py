"""Deletes the days that the limits in `[storage]` call for, where that is safe."""

from math import inf

from edged.archive.folder import FOLDER, archived_days, day_path
from edged.config import Storage
from edged.science.days import DAY_S
from edged.store.days import Days
from edged.store.writer import Store

_ALWAYS_KEPT_DAYS = 2


def prune_store(store: Store, storage: Storage, now_s: float) -> None:
    days = Days(store)
    days.thin_checkpoints()
    days_s, today_s = days.all_s(), _today_s(store, now_s)
    for day_s in days_s[:-_ALWAYS_KEPT_DAYS]:
        if today_s - day_s <= storage.keep_days * DAY_S and store.size_mb() <= storage.max_mb:
            return
        days.delete_if_safe(day_s)


def prune_archive(store: Store, station: str, storage: Storage, now_s: float) -> None:
    """The archive is the only copy of old days, so it is kept unless limits are set."""
    if storage.archive_keep_days is None and storage.archive_max_mb is None:
        return
    folder, today_s = store.path.parent / FOLDER, _today_s(store, now_s)
    paths = {day_s: day_path(folder, station, day_s) for day_s in archived_days(folder, station)}
    size_mb = sum(path.stat().st_size for path in paths.values()) / 1e6
    for day_s in sorted(paths)[:-1]:
        is_old = today_s - day_s > (storage.archive_keep_days or inf) * DAY_S
        if is_old or size_mb > (storage.archive_max_mb or inf):
            size_mb -= paths[day_s].stat().st_size / 1e6
            paths[day_s].unlink()


def _today_s(store: Store, now_s: float) -> float:
    """By the data or by the clock, whichever is earlier: one of them may have jumped ahead."""
    return min(max(Days(store).all_s(), default=-inf), now_s)
