"""Samples in, products out, by data time. Live and replay share all of it."""
