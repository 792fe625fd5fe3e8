"""Moved to the daemon."""

from edged.science.radiance import brightness_k

__all__ = ["brightness_k"]
