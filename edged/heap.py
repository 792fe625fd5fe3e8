"""Tells glibc what to do with freed memory. See mallopt(3)."""

import ctypes
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def share_one_arena() -> None:
    """Call it before any thread starts; otherwise each keeps its own peak."""
    with suppress(AttributeError):  # not glibc
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def keep_for_reuse() -> None:
    """For a batch job, which would otherwise fetch the same pages for each of its arrays."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def give_back() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
