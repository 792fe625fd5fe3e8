"""The outer layer: threads, clocks, the store and the broker."""
