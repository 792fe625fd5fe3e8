"""netCDF files as bytes: opened under one lock, read as floats, and written in memory."""

import re
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from edged_drivers import netcdf_classic, netcdf_hdf5
from edged_drivers.blocks import Block, Floats
from edged_drivers.driver import Decoded, FileFormat, Origin
from edged_drivers.errors import DriverError, Incomplete
from edged_drivers.stamps import is_believable

if TYPE_CHECKING:
    from netCDF4 import Dataset

# The library is not thread-safe, even on separate files. Hold this around every use of it.
LOCK = threading.RLock()
MAX_VALUES = 100_000_000  # of one variable; a day of 1 s profiles with 1,000 gates is 86 million
UNIX_TIME = "seconds since 1970-01-01 00:00:00"

_CLASSIC_MAGIC, _HDF5_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05"), b"\x89HDF\r\n\x1a\n"
_HEADER_BLOCK_BYTES = 65_536
UNWRITTEN = "it holds zeros where data should be, as while it is being copied"
_SECONDS_IN = {"ms": 1e-3, "millisec": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_TIME_UNITS = re.compile(
    r"\s*(ms|millisec|min|s|h|d)[a-z]* +since +(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:[ t]+(\d\d?)(?::(\d\d?))?(?::(\d\d?(?:\.\d*)?))?)?"
    r" *(?:z|utc|gmt)? *(?:([+-]?)(\d\d?)(?::?(\d\d))?)?\s*"
)

Variable = tuple[tuple[str, ...], ArrayLike, str]  # dimensions, values, units


def is_netcdf(head: bytes) -> bool:
    return head.startswith((*_CLASSIC_MAGIC, _HDF5_MAGIC))


@contextmanager
def open_dataset(data: bytes) -> Iterator["Dataset"]:
    """Holds LOCK while open. What the library raises meanwhile becomes a driver's error."""
    import netCDF4

    if data.startswith(_CLASSIC_MAGIC):
        # The library reads a header in blocks, and fails if the last one passes the file's end.
        data = data.ljust(netcdf_classic.check_whole(data) + _HEADER_BLOCK_BYTES, b"\0")
    else:
        netcdf_hdf5.check_whole(data)
    with LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of attributes that it cannot apply
        # Made in two steps, as one that fails to open keeps `data` for good unless it is closed.
        dataset: Any = netCDF4.Dataset.__new__(netCDF4.Dataset)
        try:
            dataset.__init__("in memory", memory=data)
            yield dataset
        except (OSError, RuntimeError) as error:
            # HDF5 reports a file that is cut off, still being copied or corrupt in the same words.
            cause = getattr(error, "strerror", None) or error
            raise Incomplete(f"it is cut off, still being written, or corrupt ({cause})") from error
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise DriverError(f"its netCDF contents are corrupt ({error!s:.80})") from error
        finally:
            dataset._close(check_err=False)


def text_attribute(holder: Any, name: str) -> str:
    """An attribute of a dataset or of a variable, or "" if it has none."""
    return str(holder.getncattr(name)) if name in holder.ncattrs() else ""


def floats(dataset: "Dataset", name: str, shape: tuple[int, ...] | None = None) -> Floats:
    """A variable with NaN where it is missing: float32 if so stored, else float64.

    With `shape`, the variable must have that shape or be a scalar, which is repeated.
    """
    if name not in dataset.variables:
        raise DriverError(f"it has no variable {name!r}")
    variable = dataset.variables[name]
    if prod(variable.shape) > MAX_VALUES:
        raise DriverError(f"{name} claims the size {variable.shape}; the limit is {MAX_VALUES:,}")
    if shape is not None and variable.shape not in (shape, (), (1,)):
        raise DriverError(f"{name} has the shape {variable.shape}, where {shape} is expected")
    if getattr(variable.dtype, "kind", "") not in ("f", "i", "u"):
        raise DriverError(f"{name} does not hold numbers")
    if dataset.data_model.startswith("NETCDF4"):
        variable.set_var_chunk_cache(size=0)  # it is read once
    with np.errstate(invalid="ignore", over="ignore"):  # damage can be any bit pattern
        stored = variable[...]
        values = np.asarray(np.ma.getdata(stored), "f4" if stored.dtype == "f4" else "f8")
    if np.ma.is_masked(stored):
        values = values if values.ndim else values.copy()
        np.copyto(values, np.nan, where=stored.mask)
    return values if shape in (None, values.shape) else np.full(shape or (), values, values.dtype)


def measured(dataset: "Dataset", name: str, shape: tuple[int, ...]) -> Floats:
    """As `floats`, for a quantity that is as good as never exactly zero.

    A copy that sets the file's size first leaves zeros where it has not yet been, and the
    library reads those as data. They are Incomplete at the very end, or filling a row's end.
    """
    values = floats(dataset, name, shape)
    if values.size:
        is_zero = np.atleast_2d(values)[..., -4:].view(f"u{values.itemsize}") == 0
        if is_zero.flat[-1] or is_zero.all(axis=-1).any():
            raise Incomplete(UNWRITTEN)
    return values


def time_units(units: str) -> tuple[float, float]:
    """The Unix time of the origin and the seconds in one unit (CF conventions, section 4.4).

    >>> time_units("hours since 1970-01-02 00:00:00 +1:00")
    (82800.0, 3600)
    """
    if found := _TIME_UNITS.fullmatch(units.lower()):
        year, month, day, hour, minute, second = (float(x or 0) for x in found.groups()[1:7])
        zone_s = (int(found[9] or 0) * 3600 + int(found[10] or 0) * 60) * int(f"{found[8] or ''}1")
        try:
            midnight_s = datetime(int(year), int(month), int(day), tzinfo=UTC).timestamp()
            return midnight_s + hour * 3600 + minute * 60 + second - zone_s, _SECONDS_IN[found[1]]
        except ValueError:
            pass
    raise DriverError(f"its time has the units {units[:60]!r}, not such as {UNIX_TIME!r}")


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
    """`times` raises OtherFormat for another's file. A record without a time counts as damage."""

    def first_time_s(data: bytes, _origin: Origin) -> float:
        with open_dataset(data) as dataset:
            return float(np.fmin.reduce(times(dataset), initial=np.inf))

    def with_times(data: bytes, _origin: Origin) -> Decoded:
        blocks = decode(data)
        if damaged := int(np.isnan(blocks[0].time_s).sum()):
            blocks = [block[~np.isnan(block.time_s)] for block in blocks]
        return Decoded(blocks, damaged)

    return FileFormat(name=name, recognises=is_netcdf, decode=with_times, first_time_s=first_time_s)


def write(
    variables: Mapping[str, Variable], attributes: Mapping[str, str], *, classic: bool = False
) -> bytes:
    """A whole file, for encoders. Each variable keeps its array's type; `time` is unlimited."""
    import netCDF4

    with LOCK:
        model: Any = "NETCDF3_CLASSIC" if classic else "NETCDF4_CLASSIC"
        dataset = netCDF4.Dataset("in memory", "w", format=model, memory=1)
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
        data = bytes(dataset.close())
    return data if classic else data[: netcdf_hdf5.promised_bytes(data)]  # memory comes in blocks
