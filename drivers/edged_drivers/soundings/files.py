"""Finds which format a file is in. This is the package's only module that reads files."""

import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from edged_drivers.errors import DriverError, PassedOver
from edged_drivers.soundings import bufr, cma, cma_l_band, igra, research, wyoming, wyoming_csv
from edged_drivers.soundings.sounding import Ascent, Skipped, Sounding

MAX_BYTES = 2_000_000_000  # unzipped; IGRA's longest records are several hundred MB
MAX_TABLE_BYTES = 100_000_000  # of the other text formats, which take many times that in memory
MAX_PACKING = 50  # soundings pack to between a third and a fifteenth of their size
_NEVER_TOO_PACKED_BYTES = 10_000_000
_HEAD_BYTES = 16_384
_FORMATS = (research, igra, wyoming, wyoming_csv, cma, bufr)
_KNOWN = "IGRA2, Wyoming text or CSV, ARM or GRUAN netCDF, CMA text, or BUFR TEMP"
_TABLE, _INFORMATION = "_data.txt", "_info.txt"  # Wyoming's two blocks, saved apart

log = logging.getLogger(__name__)


def sounding_files(paths: Iterable[Path]) -> list[Path]:
    """The given files, and those in and below the given folders."""
    found = [
        file
        for path in paths
        for file in (_visible(path) if path.is_dir() else [path])
        if not file.is_dir()
    ]
    return list(dict.fromkeys(found))


def read_soundings(path: Path) -> list[Sounding]:
    """A file's ascents, oldest first. Any that cannot be used are logged; none is a DriverError."""
    try:
        if _INFORMATION in path.name and _renamed(path, _INFORMATION, _TABLE).exists():
            raise PassedOver(f"it is read with its {_TABLE} file")
        data = _read(path)
        if _TABLE in path.name and (below := _renamed(path, _TABLE, _INFORMATION)).exists():
            data += b"\n" + _read(below)
        soundings, skipped = decode_soundings(data, path.name)
    except OSError as error:
        raise DriverError(f"{path}: {error.strerror}") from error
    except MemoryError:
        raise DriverError(f"{path}: it does not fit into this PC's memory; split it") from None
    except DriverError as error:
        raise type(error)(f"{path}: {error}") from error
    if skipped:
        total = len(skipped) + len(soundings)
        log.warning("%s: %d of %d ascents left out; %s", path, len(skipped), total, skipped[0])
    return soundings


def decode_soundings(data: bytes, file_name: str = "") -> tuple[list[Sounding], list[str]]:
    """The ascents in a file's bytes, oldest first, and why each of the others was left out."""
    zipped = data.startswith(b"PK\x03\x04")
    ascents = list(_unzipped(data) if zipped else _ascents(data, file_name))
    soundings = [found for found in ascents if isinstance(found, Sounding)]
    skipped = [found.reason for found in ascents if isinstance(found, Skipped)]
    if not soundings:
        raise DriverError(skipped[0] if skipped else "it holds no ascent")
    return sorted(soundings, key=lambda found: (found.release_s, found.station)), skipped


def _ascents(data: bytes, file_name: str) -> Iterator[Ascent]:
    head = data[:_HEAD_BYTES]
    if not any(layout.recognises(head) for layout in (research, igra, bufr)):
        _check_size(len(data), MAX_TABLE_BYTES)
    if cma_l_band.recognises(head):
        return cma_l_band.decode(data, file_name)
    for layout in _FORMATS:
        if layout.recognises(head):
            ascents: Iterator[Ascent] = layout.decode(data)
            return ascents
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise DriverError("it is UTF-16 text; save it as UTF-8")
    raise DriverError(f"it is not {_KNOWN}" if data.strip() else "it is empty")


def _unzipped(data: bytes) -> Iterator[Ascent]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_size(sum(member.file_size for member in members), _most_unpacked_bytes(data))
            for member in members:
                try:
                    yield from _ascents(archive.read(member), member.filename)
                except DriverError as error:
                    yield Skipped(f"{member.filename}: {error}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DriverError(f"the zip file is cut off, corrupt or locked ({error})") from error


def _gunzipped(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    most_bytes = _most_unpacked_bytes(data)
    try:
        with gzip.open(io.BytesIO(data)) as file:
            unpacked = file.read(most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DriverError(f"the gzip file is cut off or corrupt ({error})") from error
    _check_size(len(unpacked), most_bytes)
    return unpacked


def _most_unpacked_bytes(data: bytes) -> int:
    return min(max(MAX_PACKING * len(data), _NEVER_TOO_PACKED_BYTES), MAX_BYTES)


def _visible(folder: Path) -> list[Path]:
    below = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    return [folder / path for path in below if not any(p.startswith(".") for p in path.parts)]


def _read(path: Path) -> bytes:
    _check_size(path.stat().st_size, MAX_BYTES)
    return _gunzipped(path.read_bytes())


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise DriverError(f"it holds {size:,} bytes or more, and the limit is {limit:,} for it")


def _renamed(path: Path, ending: str, other: str) -> Path:
    return path.with_name(path.name.replace(ending, other))
