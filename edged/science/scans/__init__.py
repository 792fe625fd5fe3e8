"""Elevation scans: which views to trust, what they see, and what they say of the station."""
