"""Runs of numerical weather models at the station: Open-Meteo, CSV, GRIB2 and Cloudnet."""

from edged_drivers.driver import Driver
from edged_drivers.formats.nwp.cloudnet import CLOUDNET_MODEL
from edged_drivers.formats.nwp.grib import GRIB2
from edged_drivers.formats.nwp.layout import NwpSettings
from edged_drivers.formats.nwp.open_meteo import OPEN_METEO
from edged_drivers.formats.nwp.table import CSV

# Nothing waits for a run: it is hours old when it arrives.
DRIVER = Driver(
    kinds=("nwp",), formats=(OPEN_METEO, CSV, GRIB2, CLOUDNET_MODEL), wait_s=0, settings=NwpSettings
)
