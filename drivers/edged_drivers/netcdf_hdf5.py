"""Checks of a netCDF-4 file, which is an HDF5 file, made before the library sees it.

The layout is that of the HDF5 File Format Specification, version 3: sections II.A and III.E.
"""

import re
import struct

from edged_drivers.errors import Incomplete

# By the superblock's version: where it says how wide an address is, and where the file ends.
_SUPERBLOCKS = {0: (13, 40), 1: (13, 44), 2: (9, 28), 3: (9, 28)}
_SUPERBLOCK_BYTES = 52
_HEAP = re.compile(rb"GCOL\x01\0\0\0(.{8})", re.DOTALL)
_HEAP_OBJECT = struct.Struct("<H6xQ")  # its index, which is 0 for free space, and its size


def promised_bytes(data: bytes) -> int | None:
    """The file's length by its superblock, unless that has a layout that netCDF does not write."""
    if len(data) < _SUPERBLOCK_BYTES:
        raise Incomplete("it is cut off inside its header")
    width_at, end_at = _SUPERBLOCKS.get(data[8], (0, 0))
    return int.from_bytes(data[end_at : end_at + 8], "little") if data[width_at] == 8 else None


def check_whole(data: bytes) -> None:
    if (promised := promised_bytes(data)) is None:
        return
    if promised > len(data):
        raise Incomplete(f"it is cut off: it has {len(data):,} of {promised:,} bytes")
    # A global heap has no checksum, and the library loops for ever on zeros inside one.
    at = 0
    while heap := _HEAP.search(data, at):
        at, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while at + _HEAP_OBJECT.size <= min(end, len(data)):
            index, size = _HEAP_OBJECT.unpack_from(data, at)
            at += _HEAP_OBJECT.size + size + -size % 8 if index else size
            if not (index or size >= _HEAP_OBJECT.size) or at > end:
                raise Incomplete("it is still being written, or corrupt (in a global heap)")
