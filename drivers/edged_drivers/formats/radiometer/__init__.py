"""Microwave radiometers."""
