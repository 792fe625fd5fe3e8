"""What instruments would read in that weather."""
