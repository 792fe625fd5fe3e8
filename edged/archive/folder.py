"""The archive: a folder with one netCDF file a UTC day, to which writing only ever adds."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import count
from itertools import product as pairs
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from edged.archive.layout import Day, require_same_site
from edged.archive.reader import whole_day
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
from edged.science.inputs import holds_more, on_channels
from edged.science.steps import WINDOW_STEPS, Steps
from edged_drivers.blocks import Block, Booleans
from edged_drivers.errors import DriverError
from edged_drivers.isolation import run_isolated

if TYPE_CHECKING:
    from edged.store.reader import StoreReader

FOLDER = "archive"  # in the station's data_dir
MAX_FILE_BYTES = 100_000_000  # a day has about a million
_OTHER_SKY_K = 1.0  # two radiometers, or two places, differ by more than this in some channel
_READ_S = 3 * 3600  # of messages at a time, to spare the daemon's memory
_LACK_OF_DATA = Flag.TOO_FEW_SAMPLES | Flag.MISSING_INPUT | Flag.MODEL_FAILED
# Spoiled steps leave too few samples as well, but then the old values were wrong.
_SPOILED = SPOILING & ~_LACK_OF_DATA

T = TypeVar("T")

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


def read(path: Path, part: Callable[..., T], *arguments: object) -> T:
    """With one of the functions of `reader`, in a process that a damaged file cannot hold up."""
    try:
        return run_isolated(part, _contents(path), *arguments)
    except DriverError as error:
        raise EdgedError(f"{path}: {error}") from error


def read_day(path: Path) -> Day:
    return read(path, whole_day)[0]


def stored_day(reader: "StoreReader", identity: Identity, day_s: float) -> Day:
    spans = [(day_s + start_s, day_s + start_s + _READ_S) for start_s in range(0, DAY_S, _READ_S)]
    results = {
        name: [
            piece for span in spans for piece in results_of(product, reader.messages(name, *span))
        ]
        for name, product in all_products().items()
    }
    return Day.of(identity, day_s, results, reader.inputs(day_s))


def archive_stored_day(
    reader: "StoreReader", folder: Path, identity: Identity, day_s: float
) -> Path:
    day = stored_day(reader, identity, day_s)
    # In another process, so that the daemon does not hold the netCDF library all the time.
    encode = partial(run_isolated, encode_day, cpu_s=120)
    return write_day(folder, identity, day_s, day.results, day.inputs, encode)


def write_day(
    folder: Path,
    identity: Identity,
    day_s: float,
    results: Mapping[str, Sequence[Results]],
    inputs: Sequence[Block],
    encode: Callable[[Day], bytes] = encode_day,
) -> Path:
    """Adds results that are `as_published`, and their inputs, to the day's file."""
    path = day_path(folder, identity.id, day_s)
    day = Day.of(identity, day_s, results, inputs)

    def encoded(day: Day) -> bytes:
        try:
            return encode(day)
        except RuntimeError as error:  # netCDF's own
            raise EdgedError(f"{path} could not be made: {error}") from error

    alone = None if path.exists() else encoded(day)  # while writers of other days have their turn
    with replacing(path) as file:
        obstacle = None
        if path.exists():
            try:
                day, alone = merged(_read_to_extend(path, day), day), None
            except DriverError as error:
                obstacle = error
        file.write(alone or encoded(day))
        if obstacle:
            names = (path.with_suffix(f".kept-{number}.nc") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            log.warning("%s cannot be added to, and is now %s: %s", path, kept.name, obstacle)
    return path


def _contents(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DriverError(f"it is over an archive file's limit of {MAX_FILE_BYTES:,} bytes")
    return path.read_bytes()


def _read_to_extend(path: Path, new: Day) -> Day:
    old, unknown = run_isolated(whole_day, _contents(path))
    if unknown:
        raise DriverError(f"it holds {min(unknown)}, which this edged does not know")
    require_same_site(old.identity.site, new.identity.site.latitude, new.identity.site.longitude)
    if is_other_sky(old.steps, new.steps):
        raise DriverError("it holds other measurements for the same times")
    return old


def is_other_sky(old: Sequence[Steps], new: Sequence[Steps]) -> bool:
    """Whether most steps that both have were not measured by the same radiometer."""
    differing = []
    for was, now in pairs(old, new):
        _, before, after = np.intersect1d(was.time_s, now.time_s, return_indices=True)
        was, now = on_channels(was[before], now.frequency_ghz), now[after]
        change_k = np.abs((was.tb_k - was.tb_offset_k) - (now.tb_k - now.tb_offset_k))
        # Where an offset is unknown, only a change in most channels tells.
        unknown = np.isnan(was.tb_offset_k) & (np.abs(was.tb_k - now.tb_k) > _OTHER_SKY_K)
        is_other = (change_k > _OTHER_SKY_K).any(axis=1) | (unknown.mean(axis=1) > 0.5)
        differing += is_other[(was.samples > 0) & (now.samples > 0)].tolist()
    return len(differing) >= WINDOW_STEPS / 2 and 2 * sum(differing) > len(differing)


def merged(old: Day, new: Day) -> Day:
    """Every record of both. Where both have one the new counts, unless it was made from less."""
    results = {}
    for name in {*old.results, *new.results}:
        before, after = old.results.get(name, ()), new.results.get(name, ())
        kept = [rows_of(piece, _results_to_keep(piece, after)) for piece in before]
        results[name] = [*after, *kept]
    steps = [*new.steps, *(piece[holds_more(piece, new.steps)] for piece in old.steps)]
    return replace(new, results=results, steps=steps, records=[*old.records, *new.records])


def _results_to_keep(old: Results, pieces: Sequence[Results]) -> Booleans:
    keep = np.ones(len(old.time_s), np.bool_)
    for new in pieces:
        _, was, now = np.intersect1d(old.time_s, new.time_s, return_indices=True)
        flags = new.flags[now]
        lacks_data = (flags & int(_LACK_OF_DATA) != 0) & (flags & int(_SPOILED) == 0)
        lost_an_input = (old.inputs[was] & ~new.inputs[now] != 0) & (old.model == new.model)
        is_worse = np.where(new.usable[now], lost_an_input, old.usable[was] & lacks_data)
        before, after = old.revisions()[was], new.revisions()[now]
        # A replay's results have no number, and count as newer than a station's.
        keep[was] = np.where((before == after) | (new.revision is None), is_worse, before > after)
    return keep
