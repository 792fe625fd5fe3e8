"""Pure functions of arrays: no clock, thread, file or socket."""
