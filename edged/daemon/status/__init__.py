"""What the station says of its own health."""
