"""Recorded files through the same pipeline as the daemon's."""
