"""Zenith delays from GNSS."""
