"""A check of a netCDF-3 file's header, made before the library sees it.

The library trusts a header's counts, so a damaged one can crash it or make it allocate
gigabytes, and it reads a file that is cut short without complaint. The layout is that of the
netCDF User's Guide, "File Format Specifications" (classic, 64-bit offset and 64-bit data).
"""

from math import prod

from edged_drivers.errors import DriverError, Incomplete

_DIMENSIONS, _VARIABLES, _ATTRIBUTES = 10, 11, 12
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8), start=1))
_MOST_ITEMS = 8192  # in one list; the library's own limit on variables and attributes
_LONGEST_NAME = 256
_MOST_DIMENSIONS = 32  # of one variable


class _Header:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.at = 4
        self.count_bytes = 8 if data[3] == 5 else 4
        self.offset_bytes = 4 if data[3] == 1 else 8

    def integer(self, size: int) -> int:
        self.skip(size)
        return int.from_bytes(self._data[self.at - size : self.at], "big")

    def count(self, least: int = 0, most: int = 2**31 - 1) -> int:
        if not least <= (count := self.integer(self.count_bytes)) <= most:
            raise self.damage(f"it claims a count of {count:,}")
        return count

    def skip(self, size: int) -> None:
        self.at += _padded(size)
        if self.at > len(self._data):
            raise Incomplete("it is cut off inside its header, or the header is corrupt")

    def list_length(self, tag: int) -> int:
        found, length = self.integer(4), self.count(most=_MOST_ITEMS)
        if found != tag and (found or length):
            raise self.damage("a list has the wrong tag")
        return length

    def skip_name(self) -> None:
        self.skip(self.count(1, _LONGEST_NAME))

    def type_bytes(self) -> int:
        code = self.integer(4)
        if code not in _TYPE_BYTES or (code > 6 and self.count_bytes == 4):
            raise self.damage(f"there is no type {code}")
        return _TYPE_BYTES[code]

    def skip_attributes(self) -> None:
        for _ in range(self.list_length(_ATTRIBUTES)):
            self.skip_name()
            self.skip(self.type_bytes() * self.count())

    def damage(self, what: str) -> DriverError:
        if not self._data[self.at - 4 :].strip(b"\0"):
            return Incomplete("it ends in zeros, as while it is being copied")
        return DriverError(f"its netCDF header is corrupt: {what}")


def _padded(size: int) -> int:
    return size + -size % 4


def check_whole(data: bytes) -> int:
    """The header's length. Raises unless it is sound and the file holds all that it promises."""
    header = _Header(data)
    records = header.integer(header.count_bytes)
    lengths = []
    for _ in range(header.list_length(_DIMENSIONS)):
        header.skip_name()
        lengths.append(header.count())
    header.skip_attributes()
    fixed_ends, in_record = [], []
    for _ in range(header.list_length(_VARIABLES)):
        header.skip_name()
        rank = header.count(most=_MOST_DIMENSIONS)
        shape = [lengths[header.count(most=len(lengths) - 1)] for _ in range(rank)]
        header.skip_attributes()
        size = header.type_bytes() * prod(length or 1 for length in shape)
        header.skip(header.count_bytes)
        begin = header.integer(header.offset_bytes)
        if begin < header.at:
            raise header.damage("a variable starts inside it")
        if shape[:1] == [0]:
            in_record.append((begin, size))
        else:
            fixed_ends.append(begin + size)
    if not (fixed_ends or in_record) and len(data) > header.at:
        raise Incomplete("it ends in zeros, as while it is being copied")
    # A lone record variable is not padded.
    stride = sum(_padded(size) if len(in_record) > 1 else size for _, size in in_record)
    record_ends = [begin + (records - 1) * stride + size for begin, size in in_record if records]
    if (promised := max(fixed_ends + record_ends, default=0)) > len(data):
        raise Incomplete(f"it is cut off: it has {len(data):,} of {promised:,} bytes")
    return header.at
