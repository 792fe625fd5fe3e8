"""Reads an instrument briefly, outside the daemon, to see what it delivers."""

import threading
import time
from dataclasses import dataclass, field
from math import inf

from edged.config import Config, Instrument
from edged.daemon.clock import station_clock
from edged.daemon.instruments.worker import Failure, Worker
from edged.daemon.lock import is_running
from edged_drivers.blocks import Block
from edged_drivers.transports.folder import FolderSource


@dataclass
class Probe:
    newest: dict[str, Block] = field(default_factory=dict)  # the latest block of each kind
    problems: list[str] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)  # of its newest file


def is_held_by_daemon(config: Config, instrument: Instrument) -> bool:
    """A second reader would take part of a port's bytes."""
    return instrument.settings.path is None and is_running(config.station.data_dir)


def probe(config: Config, instrument: Instrument, wait_s: float) -> Probe:
    """A folder's newest day, or what a port sends first."""
    found, wake = Probe(), threading.Event()
    worker = Worker(instrument, config, {}, station_clock(config), wake)
    deadline, is_done = time.monotonic() + wait_s, False
    while not is_done and wake.wait(deadline - time.monotonic()) and time.monotonic() < deadline:
        wake.clear()
        for news in worker.take():
            if isinstance(news, Failure):
                found.problems.append(news.text)
                is_done = True
                continue
            found.problems += news.problems
            found.newest |= {block.kind: block for block in news.blocks if len(block)}
            has_main_kind = instrument.driver.kinds[0] in found.newest
            is_done |= has_main_kind if worker.is_port else news.waiting_from_s == inf
    worker.stop()
    if isinstance(worker.source, FolderSource):
        found.unused_columns = worker.source.unused_columns()
    return found
