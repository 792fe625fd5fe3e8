"""A Chinese station's own one-second file, Z_UPAR_I_<station>_<release>_O_TEMP-L.txt.

Written from a description of the layout. It has not been tried on a file from a station.
"""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from edged_drivers.errors import DriverError
from edged_drivers.lines import lines_of
from edged_drivers.soundings.sounding import Ascent, Launch, ascent
from edged_drivers.units import ZERO_CELSIUS_K

_START, _END = b"ZCZC SECOND", b"ZCZC MINUTE"
_NAME = re.compile(r"Z_UPAR_I_(\w{5})_(\d{14})", re.IGNORECASE)
_FIELDS = 12
_USED = (1, 2, 3, 11)  # degC, hPa, %, and m above the sea


def recognises(head: bytes) -> bool:
    return _START in head


def decode(data: bytes, file_name: str) -> Iterator[Ascent]:
    named = _NAME.search(file_name)
    if not named:
        raise DriverError("its release is in its name: keep Z_UPAR_I_<station>_<time>_O_TEMP-L.txt")
    rows = [line.split() for line in lines_of(data.partition(_START)[2].partition(_END)[0])]
    try:
        release_s = datetime.strptime(f"{named[2]}Z", "%Y%m%d%H%M%S%z").timestamp()
        levels = [
            [np.nan if "/" in row[at] else float(row[at]) for at in _USED]
            for row in rows
            if len(row) == _FIELDS
        ]
    except ValueError as error:
        raise DriverError(f"it is damaged ({error})") from error
    celsius, hpa, percent, metres = np.reshape(levels, (-1, len(_USED))).T
    launch = Launch(station=named[1], release_s=release_s)
    yield ascent(launch, hpa, celsius + ZERO_CELSIUS_K, percent, metres)
