"""One netCDF file a day: its layout, how it is written and read, and the folder of them."""
