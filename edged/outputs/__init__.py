"""Products as others receive them: messages, netCDF, CSV and pictures."""
