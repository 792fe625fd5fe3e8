"""Learning from a station's own measurements."""
