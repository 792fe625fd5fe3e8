"""Radiosonde ascents from the files that users have. Each format is a pure decoder of bytes."""

from edged_drivers.soundings.files import decode_soundings, read_soundings, sounding_files
from edged_drivers.soundings.sounding import Sounding

__all__ = ["Sounding", "decode_soundings", "read_soundings", "sounding_files"]
