"""Precipitable water from the surface: Huang, Wei and Ren's network, and an improvement."""
