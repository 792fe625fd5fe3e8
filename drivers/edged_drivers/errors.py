"""What a driver can raise. Each message says what was found and, where it can, what to do."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edged_drivers.blocks import Block


class DriverError(Exception):
    """The input cannot be used."""


class Incomplete(DriverError):
    """The file stops short. It may still be being written, so it is tried again when it changes."""

    blocks: Sequence["Block"] = ()  # the whole records before that, where they are known


class MissingZone(DriverError):
    """The stamps are in local time, and no zone is configured."""


class OtherFormat(DriverError):
    """The container is right, but it holds another format's contents.

    The message says what was sought, such as "a MIRA radar's file has Zg".
    """

    found = ""  # what the file is, where that is known


class PassedOver(DriverError):
    """A known file with nothing to retrieve from, such as a scan or a vendor's product."""


def plainly(error: BaseException) -> str:
    """An error as a user should read it: the system's without its number, and its file first."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__
