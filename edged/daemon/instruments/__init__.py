"""Each instrument's thread, and its way into the station."""
