"""Exported models: what they declare, how they run, and which one a station uses."""
