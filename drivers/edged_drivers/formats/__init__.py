"""Decoders and encoders, one module an instrument. None does I/O or reads a clock."""
