"""Simulated instruments: weather, through a real encoder, to a folder, a terminal or a socket."""
