"""Keeps glibc from holding on to what a backlog or a page load has freed. See mallopt(3)."""

import ctypes
from contextlib import suppress

_M_ARENA_MAX = -8


def share_one_arena() -> None:
    """Call it before any thread starts; otherwise each keeps its own peak."""
    with suppress(AttributeError):  # not glibc
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
