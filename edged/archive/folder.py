"""The archive: a folder with one netCDF file a UTC day, to which writing only ever adds."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edged.archive.layout import Day
from edged.archive.reader import ArchiveFile, open_archive
from edged.archive.writer import encode_day
from edged.atomic import replacing
from edged.errors import EdgedError
from edged.identity import Identity
from edged.messages.encoding import results_of
from edged.products import all_products
from edged.products.product import Results, rows_of
from edged.science.days import DAY_S
from edged.science.flags import Flag
from edged.science.guards import SPOILING
from edged.science.inputs import holds_more
from edged.science.steps import Steps
from edged_drivers.blocks import Booleans
from edged_drivers.errors import DriverError

if TYPE_CHECKING:
    from edged.store.reader import StoreReader

FOLDER = "archive"  # in the station's data_dir
MAX_FILE_BYTES = 100_000_000  # a day has about a million
SAME_SITE_DEG = 0.05  # allows for a position that was corrected
_READ_S = 3 * 3600  # of messages at a time, to spare the daemon's memory
_LACK_OF_DATA = Flag.TOO_FEW_SAMPLES | Flag.MISSING_INPUT | Flag.MODEL_FAILED
# Spoiled steps leave too few samples as well, but then the old values were wrong.
_SPOILED = SPOILING & ~_LACK_OF_DATA

log = logging.getLogger(__name__)


def day_path(folder: Path, station: str, day_s: float) -> Path:
    return folder / f"{station}_{time.strftime('%Y%m%d', time.gmtime(day_s))}.nc"


def archived_days(folder: Path, station: str) -> list[float]:
    """The start of each day that has a file, oldest first."""
    days_s = []
    for path in folder.glob("*_????????.nc"):
        name, _, date = path.stem.rpartition("_")
        if name == station:
            with suppress(ValueError):
                days_s.append(datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp())
    return sorted(days_s)


@contextmanager
def opened(path: Path) -> Iterator[ArchiveFile]:
    try:
        with open_archive(_contents(path)) as file:
            yield file
    except DriverError as error:
        raise EdgedError(f"{path}: {error}") from error


def read_day(path: Path) -> Day:
    with opened(path) as file:
        return file.day()


def stored_day(reader: "StoreReader", identity: Identity, day_s: float) -> Day:
    spans = [(day_s + start_s, day_s + start_s + _READ_S) for start_s in range(0, DAY_S, _READ_S)]
    results = {
        name: [
            piece for span in spans for piece in results_of(product, reader.messages(name, *span))
        ]
        for name, product in all_products().items()
    }
    return Day(identity, day_s, results, reader.steps(day_s))


def archive_stored_day(
    reader: "StoreReader", folder: Path, identity: Identity, day_s: float
) -> Path:
    day = stored_day(reader, identity, day_s)
    return write_day(folder, identity, day_s, day.results, day.steps)


def write_day(
    folder: Path,
    identity: Identity,
    day_s: float,
    results: Mapping[str, Sequence[Results]],
    steps: Sequence[Steps],
) -> Path:
    """Adds results that are `as_published`, and their input steps, to the day's file."""
    path = day_path(folder, identity.id, day_s)
    day = Day(identity, day_s, results, steps)
    with replacing(path) as file:
        obstacle = None
        if path.exists():
            try:
                day = merged(_read_to_extend(path, identity), day)
            except DriverError as error:
                obstacle = error
        try:
            file.write(encode_day(day))
        except RuntimeError as error:  # netCDF's own
            raise EdgedError(f"{path} could not be made: {error}") from error
        if obstacle:
            names = (path.with_suffix(f".kept-{number}.nc") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            log.warning("%s cannot be added to, and is now %s: %s", path, kept.name, obstacle)
    return path


def _contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DriverError(f"it is over an archive file's limit of {MAX_FILE_BYTES:,} bytes")
    return path.read_bytes()


def _read_to_extend(path: Path, identity: Identity) -> Day:
    with open_archive(_contents(path)) as file:
        old = file.day()
    if file.unread:
        raise DriverError(f"it holds {min(file.unread)}, which this edged does not know")
    was, now = old.identity.site, identity.site
    if max(abs(was.latitude - now.latitude), abs(was.longitude - now.longitude)) > SAME_SITE_DEG:
        raise DriverError(f"it is from another site, at {was.latitude:g}, {was.longitude:g}")
    return old


def merged(old: Day, new: Day) -> Day:
    """Every record of both. Where both have one the new counts, unless it was made from less."""
    results = {}
    for name in {*old.results, *new.results}:
        before, after = old.results.get(name, ()), new.results.get(name, ())
        kept = [rows_of(piece, _results_to_keep(piece, after)) for piece in before]
        results[name] = [*after, *kept]
    steps = [*new.steps, *(piece[holds_more(piece, new.steps)] for piece in old.steps)]
    return replace(new, results=results, steps=steps)


def _results_to_keep(old: Results, pieces: Sequence[Results]) -> Booleans:
    keep = np.ones(len(old.time_s), np.bool_)
    for new in pieces:
        _, was, now = np.intersect1d(old.time_s, new.time_s, return_indices=True)
        flags = new.flags[now]
        lacks_data = (flags & int(_LACK_OF_DATA) != 0) & (flags & int(_SPOILED) == 0)
        lost_an_input = (old.inputs[was] & ~new.inputs[now] != 0) & (old.model == new.model)
        keep[was] = old.usable[was] & np.where(new.usable[now], lost_an_input, lacks_data)
    return keep
