"""netCDF files as bytes: opened under one lock, read as floats, and written.

The library can crash or hang on a damaged file, so it belongs in `edged_drivers.isolation`.
`file_format` sees to that.
"""

import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC
from functools import partial
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Decoded, FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete, OtherFormat
from edged_drivers.isolation import can_be_isolated
from edged_drivers.stamps import is_believable

if TYPE_CHECKING:
    from netCDF4 import Dataset

# The library is not thread-safe, even on separate files. Hold this around every use of it.
LOCK = threading.RLock()
MAX_VALUES = 100_000_000  # of one variable; a day of 1 s profiles with 1,000 gates is 86 million
UNIX_TIME = "seconds since 1970-01-01 00:00:00"

_CLASSIC_MAGIC, _HDF5_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05"), b"\x89HDF\r\n\x1a\n"
_HEADER_BLOCK_BYTES = 65_536
_MOST_DEFLATED = 1032  # bytes that zlib can pack into one
_PIECE_VALUES = 1 << 20
_ALL = slice(None)
UNWRITTEN = "it holds zeros where data should be, as while it is being copied"
_file_bytes: dict[int, int] = {}  # of the open datasets, by their id

Variable = tuple[tuple[str, ...], ArrayLike, str]  # dimensions, values, units


def is_netcdf(head: bytes) -> bool:
    return head.startswith((*_CLASSIC_MAGIC, _HDF5_MAGIC))


@contextmanager
def open_dataset(data: bytes) -> Iterator["Dataset"]:
    """Holds LOCK while open. What the library raises meanwhile becomes a driver's error."""
    with LOCK, warnings.catch_warnings(), ExitStack() as opened:
        warnings.simplefilter("ignore")  # of attributes that it cannot apply
        try:
            is_classic = data.startswith(_CLASSIC_MAGIC)
            dataset = _open_classic(data, opened) if is_classic else _open(data, opened)
            _file_bytes[id(dataset)] = len(data)
            opened.callback(_file_bytes.pop, id(dataset))
            yield dataset
        except OtherFormat as error:
            names = list(dataset.variables)
            listed = ", ".join(name[:40] for name in names[:20]) + " and more" * (len(names) > 20)
            error.found = f"netCDF with the variables {listed}" if names else "empty netCDF"
            raise
        except (OSError, RuntimeError) as error:
            # A file that is cut off, still being copied or corrupt is reported in the same words.
            cause = getattr(error, "strerror", None) or error
            raise Incomplete(f"it is cut off, still being written, or corrupt ({cause})") from error
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise DriverError(f"its netCDF contents are corrupt ({error!s:.80})") from error


def _open(data: bytes, opened: ExitStack) -> "Dataset":
    import netCDF4

    # Made in two steps, as one that fails to open keeps `data` for good unless it is closed.
    dataset: Any = netCDF4.Dataset.__new__(netCDF4.Dataset)
    opened.callback(dataset._close, check_err=False)
    dataset.__init__("in memory", memory=data)
    return dataset  # type: ignore[no-any-return]


def _open_classic(data: bytes, opened: ExitStack) -> "Dataset":
    """The library notices that netCDF-3 is cut off only when it reads past the end."""
    try:
        dataset = _open(data, opened)
    except PermissionError:
        # It reads a header in blocks, and the last one passes the end of a small file. Such a
        # file is whole if it reads alike whatever follows it.
        dataset, other = (
            _open(data + filler * _HEADER_BLOCK_BYTES, opened) for filler in (b"\0", b"\1")
        )
        if _last_values(dataset) != _last_values(other):
            raise Incomplete("it is cut off") from None
    try:
        if not _last_values(dataset) and data.endswith(bytes(16)):
            raise Incomplete(UNWRITTEN)
    except RuntimeError:
        raise Incomplete("it is cut off, or its header is corrupt") from None
    return dataset


def _last_values(dataset: Any) -> list[bytes]:
    """Of the last variable that has records, and of the last that has none: one ends the file."""
    last = {
        any(dimension.isunlimited() for dimension in variable.get_dims()[:1]): variable
        for variable in dataset.variables.values()
        if variable.size
    }
    return [np.asarray(variable[(-1,) * variable.ndim]).tobytes() for variable in last.values()]


def text_attribute(holder: Any, name: str) -> str:
    """An attribute of a dataset or of a variable, or "" if it has none."""
    return str(holder.getncattr(name)) if name in holder.ncattrs() else ""


def pieces(dataset: "Dataset", name: str) -> list[slice]:
    """The rows in which to read a large variable, so that only the result takes much memory."""
    variable = _variable(dataset, name)
    chunks = variable.chunking()
    chunk_rows = chunks[0] if isinstance(chunks, list) else 1  # a chunk is unpacked whole
    rows = max(_PIECE_VALUES // max(prod(variable.shape[1:]), 1) // chunk_rows, 1) * chunk_rows
    return [slice(start, start + rows) for start in range(0, len(variable) or 1, rows)]


def _variable(dataset: "Dataset", name: str) -> Any:
    if name not in dataset.variables:
        raise DriverError(f"it has no variable {name!r}")
    variable = dataset.variables[name]
    if getattr(variable.dtype, "kind", "") not in ("f", "i", "u"):
        raise DriverError(f"{name} does not hold numbers")
    # netCDF-4 stores nothing of what was never written, so a small file can claim any size.
    room = _MOST_DEFLATED * _file_bytes.get(id(dataset), MAX_VALUES) // variable.dtype.itemsize
    if prod(variable.shape) > (most := min(max(room, _PIECE_VALUES), MAX_VALUES)):
        raise DriverError(
            f"{name} claims the size {variable.shape}; for this file the limit is {most:,} values"
        )
    return variable


def floats(
    dataset: "Dataset", name: str, shape: tuple[int, ...] | None = None, rows: slice = _ALL
) -> Floats:
    """A variable with NaN where it is missing: float32 if so stored, else float64.

    With `shape`, the variable must have that shape or be a scalar, which is repeated.
    """
    variable = _variable(dataset, name)
    if shape is not None and variable.shape not in (shape, (), (1,)):
        raise DriverError(f"{name} has the shape {variable.shape}, where {shape} is expected")
    if dataset.data_model.startswith("NETCDF4"):
        variable.set_var_chunk_cache(size=0)  # it is read once
    is_repeated = shape not in (None, variable.shape)
    with np.errstate(invalid="ignore", over="ignore"):  # damage can be any bit pattern
        stored = variable[... if is_repeated or rows == _ALL else rows]
        values = np.asarray(np.ma.getdata(stored), "f4" if stored.dtype == "f4" else "f8")
    if np.ma.is_masked(stored):
        values = values if values.ndim else values.copy()
        np.copyto(values, np.nan, where=stored.mask)
    if not is_repeated:
        return values
    return np.broadcast_to(values, shape)[rows].copy() if shape else values.reshape(())


def measured(dataset: "Dataset", name: str, shape: tuple[int, ...], rows: slice = _ALL) -> Floats:
    """As `floats`, for a quantity that is as good as never exactly zero.

    A copy that sets the file's size first leaves zeros where it has not yet been, and the
    library reads those as data. They are Incomplete at the very end, or filling a row's end.
    """
    values = floats(dataset, name, shape, rows)
    if values.size:
        is_zero = np.atleast_2d(values)[..., -4:].view(f"u{values.itemsize}") == 0
        is_last = rows.indices(shape[0])[1] == shape[0]
        if (is_last and is_zero.flat[-1]) or is_zero.all(axis=-1).any():
            raise Incomplete(UNWRITTEN)
    return values


def time_units(units: str) -> tuple[float, float]:
    """The Unix time of the origin and the seconds in one unit (CF conventions, section 4.4).

    >>> time_units("hours since 1970-01-02 00:00:00 +1:00")
    (82800.0, 3600.0)
    """
    import cftime

    # cftime passes over a time of day that follows two blanks, or that has no minutes.
    tidy = re.sub(r"(-\d+[ T]\d\d?)(?![\d:])", r"\1:00", " ".join(units.split()), count=1)
    try:
        origin, later = cftime.num2pydate([0, 1], tidy)
    except (ValueError, TypeError, OverflowError):
        raise DriverError(
            f"its time has the units {units[:60]!r}, not such as {UNIX_TIME!r}"
        ) from None
    return origin.replace(tzinfo=UTC).timestamp(), (later - origin).total_seconds()


def unix_times(dataset: "Dataset", name: str = "time", *, units: str = "") -> Floats:
    """A time axis in Unix seconds, NaN where it is missing or wild. `units` overrides its own."""
    stored = floats(dataset, name)
    if stored.ndim != 1:
        raise DriverError(f"{name} has the shape {stored.shape}, where one dimension is expected")
    if ((stored[1:] == 0) & (np.fmax.accumulate(stored)[:-1] > 0)).any() or (
        len(stored) > 2 and not stored.any()
    ):
        raise Incomplete(UNWRITTEN)
    origin_s, unit_s = time_units(units or text_attribute(dataset[name], "units"))
    with np.errstate(invalid="ignore", over="ignore"):
        # Hours in float32 are good to 7 ms, and a stamp on a step's edge must not slip over it.
        time_s = origin_s + (stored.astype("f8") * unit_s).round(1 if stored.dtype == "f4" else 3)
    return np.where(is_believable(time_s), time_s, np.nan)


def axis(dataset: "Dataset", name: str) -> Floats:
    """A radar's ranges or a radiometer's frequencies."""
    values = floats(dataset, name)
    if values.ndim != 1:
        raise DriverError(f"{name} has the shape {values.shape}, where one dimension is expected")
    if len(values) and values[-1] == 0:
        raise Incomplete(UNWRITTEN)
    return values * (1000 if text_attribute(dataset[name], "units") == "km" else 1)


def file_format(
    name: str,
    times: Callable[["Dataset"], Floats],
    decode: Callable[[bytes], Sequence[Block]],
) -> FileFormat:
    """`times` raises OtherFormat for another's file. A record without a time counts as damage.

    Both run isolated if they are functions at the top level of a module.
    """
    return FileFormat(
        name=name,
        recognises=is_netcdf,
        decode=partial(_with_times, decode),
        first_time_s=partial(_first_time_s, times),
        is_isolated=can_be_isolated(times) and can_be_isolated(decode),
    )


def _first_time_s(times: Callable[["Dataset"], Floats], data: bytes, _origin: Origin) -> float:
    with open_dataset(data) as dataset:
        return float(np.fmin.reduce(times(dataset), initial=np.inf))


def _with_times(
    decode: Callable[[bytes], Sequence[Block]], data: bytes, _origin: Origin
) -> Decoded:
    blocks = decode(data)
    main = [block for block in blocks if block.kind == blocks[0].kind]
    if damaged := sum(int(np.isnan(block.time_s).sum()) for block in main):
        blocks = [block[~np.isnan(block.time_s)] for block in blocks]
    return Decoded(blocks, damaged)


def write(
    variables: Mapping[str, Variable], attributes: Mapping[str, str], *, classic: bool = False
) -> bytes:
    """A whole file, for encoders. Each variable keeps its array's type; `time` is unlimited."""
    import tempfile

    import netCDF4

    with LOCK, tempfile.TemporaryDirectory() as folder:  # in memory it would be padded with zeros
        model: Any = "NETCDF3_CLASSIC" if classic else "NETCDF4_CLASSIC"
        dataset = netCDF4.Dataset(path := Path(folder, "new.nc"), "w", format=model)
        dataset.setncatts(dict(attributes))
        for name, (dimensions, values, units) in variables.items():
            array = np.asarray(values)
            for dimension, length in zip(dimensions, array.shape, strict=True):
                if dimension not in dataset.dimensions:
                    dataset.createDimension(dimension, None if dimension == "time" else length)
            chunks = [max(length, 1) for length in array.shape] or None
            variable = dataset.createVariable(
                name, array.dtype, dimensions, zlib=True, complevel=1, chunksizes=chunks
            )
            variable.setncattr("units", units)
        for name, (_, values, _) in variables.items():
            dataset[name][...] = values
        dataset.close()
        return path.read_bytes()
