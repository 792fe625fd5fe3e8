"""Stored products for people: exports, pictures, and comparisons with radiosondes."""
