"""Writes the stations' daily files and deletes old days, one station at a time."""

import threading
import time
from collections.abc import Mapping
from contextlib import closing
from math import inf

from edged.config import Storage
from edged.daemon.archiving import archive_and_prune
from edged.heap import give_back
from edged.network.station import FollowedStation
from edged_drivers.isolation import thread_time_s

CPU_SHARE = 0.1  # of one core, however many stations there are
_SHORTEST_REST_S = 30  # the process that writes netCDF has to start again after each
_LIVE_EVERY_S = 3600  # as on a station. Revisions, backlogs and a finished day do not wait
_PAUSE_S = 3


class Archiver:
    def __init__(self, stations: Mapping[str, FollowedStation], storage: Storage) -> None:
        self.errors: dict[str, str] = {}  # by station
        self._stations, self._storage = stations, storage
        self._archived_at: dict[str, float] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="archiver")
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        rested_at = -inf
        while not self._stopping.wait(_PAUSE_S):
            for station in filter(self._is_due, list(self._stations.values())):
                started, cpu_s = time.monotonic(), thread_time_s()
                self._archive(station)
                rested_at = max(rested_at, started) + (thread_time_s() - cpu_s) / CPU_SHARE
                rest_s = rested_at - time.monotonic()
                if self._stopping.wait(rest_s if rest_s > _SHORTEST_REST_S else 0):
                    return

    def _is_due(self, station: FollowedStation) -> bool:
        waited_s = time.monotonic() - self._archived_at.get(station.id, -inf)
        return station.has_news and (station.has_urgent_news or waited_s > _LIVE_EVERY_S)

    def _archive(self, station: FollowedStation) -> None:
        station.has_news = station.has_urgent_news = False
        self._archived_at[station.id] = time.monotonic()
        with closing(station.store):
            error = archive_and_prune(
                station.store, station.identity, self._storage, time.time(), self._stopping.is_set
            )
        if error:
            self.errors[station.id], station.has_news = error, True
        else:
            self.errors.pop(station.id, None)
        give_back()
